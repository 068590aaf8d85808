import pytest
from msgspec.structs import replace

from benchmarks.long_feed import Feed, back_up, follow


@pytest.mark.slow
def test_a_worker_that_runs_for_weeks_erases_in_time_and_any_backup_goes_on_alike(settings, tmp_path):
    feed = Feed(days=38, posts_a_day=40)

    def each_day(day):
        if day in (3, 12, 37):
            assert feed.overdue(settings.data, day) == []
        if day == 33:
            back_up(settings.data, tmp_path / "backup")

    verdicts = follow(feed, settings, each_day=each_day)
    assert len(verdicts) > 100
    assert follow(feed, replace(settings, data=tmp_path / "backup"), first_day=33) == verdicts
