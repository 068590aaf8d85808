from contextlib import closing

import pytest

from thresher.records.public import Post
from thresher.stream import policy
from thresher.stream.jobs import CAMPAIGN_JOB, USERS, lag
from thresher.stream.router import route
from thresher.stream.runtime import turns
from thresher.stream.runtime.runner import BACKLOG_RECORDS, Runner


@pytest.mark.parametrize(
    ("records", "longest_wait", "must_wait"),
    [(BACKLOG_RECORDS, 600, True), (BACKLOG_RECORDS, 0, False), (BACKLOG_RECORDS - 1, 600, False)],
)
def test_campaigns_wait_only_behind_a_backlog_and_not_for_long(
    log, settings, monkeypatch, records, longest_wait, must_wait
):
    monkeypatch.setattr(turns, "_CAMPAIGN_SECONDS", longest_wait)
    monkeypatch.setattr(turns, "_PAUSE_SECONDS", 600)
    policy.adopt(log, settings, "user")
    with closing(Runner(log, settings, USERS)) as users, closing(Runner(log, settings, CAMPAIGN_JOB)) as campaigns:
        users.catch_up()
        for number in range(records):
            log.write(route([Post(str(number), f"user{number}", f"look at https://site{number}.test/")], 1))
        worker = turns.Turns(log, [users, campaigns])
        assert worker.step()
        assert bool(lag(log, CAMPAIGN_JOB)) == must_wait
        monkeypatch.setattr(turns, "_PAUSE_SECONDS", 0)
        worker.step()
        assert not lag(log, CAMPAIGN_JOB)
