import random
import time

import pytest
from msgspec.structs import replace

from tests.made import publish, verdict
from tests.operations.export.made import RELABELLED, article, prose, records_after, relabelled_after_an_export
from thresher.log import Erasure
from thresher.log.embedded.compaction import compact
from thresher.operations import labels
from thresher.operations.export.pages import parse_since
from thresher.records.topics import DOMAINS, PAGES, VERDICTS
from thresher.records.verdicts import Section
from thresher.stream.policy import adopt
from thresher.view.label_history import LABEL_HISTORY_TABLE


def changes(view, since, *records):
    return {page.url.removeprefix("http://"): page.change for page in records_after(view, *records, since=since)}


def test_only_what_is_new_changed_or_gone_goes_out(view):
    records_after(view, *(article(f"/{name}") for name in ("same", "edited", "removed", "down", "closed")))
    since = time.time()
    closed = article("/closed", visit=1, robots="noindex")
    later = [article("/same", visit=1), article("/edited", body=prose("anew"), visit=1), article("/new"), closed]
    later += [article("/removed", visit=1, status=410), article("/down", visit=1, status=503)]
    expected = {"edited": "changed", "new": "new", "removed": "gone", "closed": "gone"}
    assert changes(view, since, *later) == {f"a.example/{name}": change for name, change in expected.items()}
    assert changes(view, time.time()) == {}


def test_a_page_that_is_gone_has_its_id_and_no_text(view):
    [page] = records_after(view, article("/"))
    [gone] = records_after(view, article("/", visit=1, status=404), since=time.time())
    assert (gone.id, gone.url, gone.text, gone.status, gone.title) == (page.id, page.url, "", 404, None)


@pytest.mark.parametrize("is_compacted", [False, True])
def test_a_change_of_label_or_block_is_a_change_of_the_pages(view, is_compacted):
    names = ("turned", "cleared", "spam", "rescored", "section", "blocked", "unblocked")
    publish(view.log, *(verdict(f"{name}.test", "spam" if name in ("cleared", "spam") else "normal") for name in names))
    labels.block(view, "unblocked.test")
    records_after(view, *(article("/", host=f"{name}.test") for name in names), article("/x/", host="section.test"))
    since = time.time()
    publish(view.log, verdict("turned.test", "spam"), verdict("cleared.test"), verdict("spam.test", "spam", 0.99))
    publish(view.log, verdict("section.test", sections=[Section("/x/", "spam", 0.99, 9)]))
    publish(view.log, verdict("rescored.test", score=0.01))
    labels.block(view, "blocked.test")
    labels.block(view, "unblocked.test", undo=True)
    for topic in (VERDICTS, DOMAINS) if is_compacted else ():
        compact(view.log.file, topic, time.time() + 1)
    gone = dict.fromkeys(["turned.test/", "section.test/x/", "blocked.test/"], "gone")
    assert changes(view, since) == gone | dict.fromkeys(["cleared.test/", "unblocked.test/"], "new")


@pytest.mark.parametrize("is_view_lost", [False, True])
@pytest.mark.parametrize("wanted", [("normal", "unsure"), ("normal",), ("spam",)])
def test_no_change_is_missed_for_want_of_earlier_verdicts(view, wanted, is_view_lost, caplog):
    def lose_history():
        view.catch_up(LABEL_HISTORY_TABLE)
        compact(view.log.file, VERDICTS, time.time() + 1)
        if is_view_lost:
            view.db.execute("DELETE FROM projections")

    again = relabelled_after_an_export(view, wanted, lose_history)
    assert again <= RELABELLED if is_view_lost else not again
    assert ("no longer known" in caplog.text) == is_view_lost


def test_a_verdict_that_the_view_never_saw_may_have_let_pages_out(view):
    publish(view.log, verdict("a.example", "spam"))
    records_after(view, article("/"))
    publish(view.log, replace(verdict("a.example"), version=2))
    since = time.time()  # of an export on another machine
    publish(view.log, replace(verdict("a.example", "spam"), version=3))
    compact(view.log.file, VERDICTS, time.time() + 1)
    assert changes(view, since) == {"a.example/": "gone"}


def test_a_page_keeps_its_time_of_arrival_when_the_log_is_rewritten(view):
    records_after(view, article("/same"), article("/removed"))
    since = time.time()
    records_after(view, article("/removed", visit=1, status=404))
    list(view.log.erase(PAGES, 0, view.log.ends(PAGES)[0], Erasure(lambda record: record, lambda _: ())))
    assert changes(view, since) == {"a.example/removed": "gone"}


def test_a_long_export_tells_how_far_it_has_come(view, monkeypatch, caplog):
    monkeypatch.setattr("thresher.system.progress.SECONDS", 0)
    with caplog.at_level("INFO"):
        records_after(view, *(article(f"/{name}") for name in "abc"))
    assert [message.endswith(": 100%.") for message in caplog.messages] == [True] * 4


def test_an_old_archive_is_new_when_it_is_read(view):
    adopt(view.log, view.settings, "host")
    assert changes(view, time.time(), article("/", time=86400.0)) == {"a.example/": "new"}


def test_before_the_log_began_pages_count_from_their_own_times(view):
    adopt(view.log, view.settings, "host")
    assert changes(view, 500.0, article("/old", time=100.0), article("/new", time=900.0)) == {"a.example/new": "new"}


@pytest.mark.parametrize("seed", range(5))
def test_the_changes_turn_the_earlier_export_into_the_present_one(view, seed):
    chance = random.Random(seed)
    held = {}
    since = 0.0
    for visit in range(6):
        publish(view.log, verdict(chance.choice("abc") + ".test", chance.choice(["spam", "normal", "normal"])))
        pages = [
            article(
                f"/{chance.randrange(4)}",
                host=chance.choice("abc") + ".test",
                body=prose(chance.randrange(5)) + prose("notice", 1),
                canonical=chance.choice([None, "/0", "http://a.test/1"]),
                status=chance.choice([200, 200, 200, 404, 503]),
                visit=visit,
            )
            for _ in range(chance.randrange(8))
        ]
        for page in records_after(view, *pages, since=since):
            assert (page.id in held) == (page.change != "new")
            held[page.id] = page.digest
        held = {id: digest for id, digest in held.items() if digest}
        since = time.time()
        assert held == {page.id: page.digest for page in records_after(view)}


def test_since_is_a_time_or_a_length_of_time():
    assert parse_since("1970-01-02") == parse_since("1970-01-02T00:00:00Z") == 86400
    assert parse_since("2d") == pytest.approx(time.time() - 2 * 86400, abs=60)
