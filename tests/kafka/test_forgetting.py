"""`forget` reaches what lies in other partitions, in the inbox, and on machines that only query."""

import time

import msgspec
import pytest
from msgspec.structs import replace

from tests.searching import in_the_files, left_in
from tests.stream.erasing import close, in_the_topics, run_users
from thresher.log import read_all
from thresher.operations.explain import NoVerdict, explain_verdict
from thresher.operations.forget import forget
from thresher.operations.label_history import LabelOrder
from thresher.operations.labels import Subject, label
from thresher.operations.moderation import set_label
from thresher.records.labels import Target
from thresher.records.pages import ParsedPage
from thresher.records.public import Page, Post
from thresher.records.topics import INBOX, PAGES, Message
from thresher.stream.jobs import JOBS, is_drained
from thresher.stream.policy import adopt
from thresher.stream.router import page_message
from thresher.stream.runtime.worker import work
from thresher.view import open_view
from thresher.view.labels import history_of
from thresher.view.verdicts import current

TEXT = "zqxwvkjtext"
HOST = "gone-hy4trb9m.test"


def drain(log, settings):
    work(log, settings, JOBS.values(), until=lambda: is_drained(log, JOBS.values()))


def test_a_forgotten_hosts_links_leave_the_partitions_of_their_targets(log, settings, view):
    adopt(log, settings, "host")
    links = [f"http://target{n}.test/" for n in range(9)]
    log.write([page_message(ParsedPage(f"http://{HOST}/", "Some links", links=links))])
    drain(log, settings)
    assert all(log.ends(PAGES).values())
    forget(view, Subject("host", HOST))
    drain(log, settings)
    assert [record for record in read_all(log, PAGES) if HOST.encode() in record.value] == []


def test_what_waited_in_the_inbox_is_forgotten_too_and_a_later_label_stays(log, settings, view):
    records = [Post("1", "ann", TEXT), Page(f"http://{HOST}/", text=TEXT), Post("2", "bo", "a wren")]
    log.write([Message(INBOX, msgspec.json.encode(record), route=n) for n, record in enumerate(records)])
    forget(view, Subject("user", "ann"))
    forget(view, Subject("host", HOST))
    label(view, [(Subject("host", HOST), "spam")])
    drain(log, settings)
    assert left_in(in_the_topics(log), TEXT, "a wren") == ["a wren"]
    assert [(each.id, each.stage, each.evidence) for each in current(view)] == [(HOST, "manual", 0)]


def test_a_label_for_a_verdict_on_screen_is_refused_though_no_worker_has_read_the_forget(log, settings, view):
    run_users(log, settings, [Post("1", "ann", TEXT), Post("2", "bo", "a wren")], *close(log, "ann", "bo"))
    on_screen = LabelOrder(needs_verdict=True)
    forget(view, Subject("user", "ann"))
    with pytest.raises(NoVerdict, match="forgotten"):
        set_label(view, Target("user", "ann"), "spam", order=on_screen)
    set_label(view, Target("user", "bo"), "spam", order=on_screen)
    drain(log, settings)
    assert [verdict.id for verdict in current(view)] == ["bo"]
    run_users(log, settings, [Post("3", "ann", "a finch")], *close(log, "ann"))
    assert set_label(view, Target("user", "ann"), "spam", order=on_screen).label == "spam"


@pytest.mark.parametrize("is_in_inbox", [False, True])
def test_a_label_that_follows_a_forget_holds_and_starts_a_new_history(log, settings, view, is_in_inbox):
    targets = [Target("user", "ann"), Target("host", HOST), Target("section", f"{HOST}/blog/")]
    for target in targets:
        set_label(view, target, "spam", TEXT, LabelOrder("al"))
    drain(log, settings)
    waiting = [Post("1", "ann", "a wren"), Page(f"http://{HOST}/", text="a wren")] if is_in_inbox else []
    log.write([Message(INBOX, msgspec.json.encode(record), route=0) for record in waiting])
    forget(view, Subject("user", "ann"))
    forget(view, Subject("host", HOST))
    for target in targets:
        set_label(view, target, "spam", order=LabelOrder("bo"))
    drain(log, settings)
    histories = [[(each.by, each.note, each.replaced) for each in history_of(view, target)] for target in targets]
    assert histories == [[("bo", "", None)]] * len(targets)
    verdicts = {verdict.id: verdict for verdict in current(view)}
    assert [(verdicts[id].label, verdicts[id].stage) for id in ("ann", HOST)] == [("spam", "manual")] * 2
    assert [(section.path, section.label) for section in verdicts[HOST].sections or ()] == [("/blog/", "spam")]
    assert left_in(in_the_topics(log), TEXT) == []


def test_what_is_ingested_after_forget_stays_though_others_wait_in_the_inbox(log, settings, view):
    log.write([Message(INBOX, msgspec.json.encode(Post("2", "bo", "a wren")), route=0)])
    forget(view, Subject("user", "ann"))
    run_users(log, settings, [Post("1", "ann", TEXT)])
    drain(log, settings)
    assert left_in(in_the_topics(log), TEXT) == [TEXT]


def test_any_later_query_takes_erased_text_out_of_a_view_that_no_worker_keeps(log, settings, view, tmp_path, later):
    elsewhere = replace(settings, data=tmp_path / "queries")
    run_users(log, settings, [Post("1", "ann", TEXT, time.time())], *close(log, "ann"))
    with open_view(elsewhere) as querying:
        assert explain_verdict(querying, "ann").samples == [TEXT]
    forget(view, Subject("user", "ann"))
    drain(log, settings)
    later(days=1)
    with open_view(elsewhere) as querying:
        assert list(current(querying)) == []
    assert left_in(in_the_files(elsewhere.data), TEXT) == []
