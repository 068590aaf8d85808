"""`export --since` on a broker that compacts the verdicts and archives the pages."""

import time
from contextlib import closing

from tests.operations.export.made import RELABELLED, article, exported, relabelled_after_an_export
from tests.waiting import wait_for
from thresher.log import Erasure, open_log, read_all
from thresher.log.kafka.plan import ARCHIVES
from thresher.operations.export.pages import NOT_SPAM
from thresher.records.topics import PAGES, VERDICTS, Message
from thresher.stream.router import page_message
from thresher.view import View


def test_changes_of_label_are_reported_exactly(log, settings):
    with closing(View(log, settings)) as view:
        assert not relabelled_after_an_export(view, NOT_SPAM, lambda: None)


def test_no_change_is_missed_by_a_view_that_is_built_after_compaction(quick_cleaner, settings):
    def is_compacted():
        log.write([Message(VERDICTS, None, b"user:nobody", part) for part in log.ends(VERDICTS)])  # ends a segment
        keys = [record.key for record in read_all(log, VERDICTS) if record.value]
        return len(keys) == len(set(keys))

    def lose_history():
        wait_for(is_compacted, 60)
        view.db.execute("DELETE FROM projections")

    with open_log(settings) as log, closing(View(log, settings)) as view:
        assert set() < relabelled_after_an_export(view, NOT_SPAM, lose_history) <= RELABELLED


def test_pages_count_from_their_arrival_though_they_have_moved_to_the_archive(log, settings):
    log.write([page_message(article("/", host=f"{name}.test")) for name in ("same", "removed")])
    since = int(time.time()) + 1
    wait_for(lambda: time.time() > since)
    later = [article("/", host="removed.test", visit=1, status=404), article("/", host="new.test")]
    log.write(list(map(page_message, later)))
    for partition, end in log.ends(PAGES).items():
        for messages in log.erase(PAGES, partition, end, Erasure(lambda record: record, lambda _: ())):
            log.write(messages)
    assert any(log.ends(ARCHIVES[PAGES]).values())
    with closing(View(log, settings)) as view:
        changes = {page.url: page.change for page in exported(view, since=since)}
    assert changes == {"http://removed.test/": "gone", "http://new.test/": "new"}
