"""`forget` reaches what lies in other partitions, in the inbox, and on machines that only query."""

import time

import msgspec
from msgspec.structs import replace

from tests.searching import in_the_files, left_in
from tests.stream.erasing import close, in_the_topics, run_users
from thresher.log import read_all
from thresher.operations.explain import explain_verdict
from thresher.operations.forget import forget
from thresher.operations.labels import Subject, label
from thresher.records.pages import ParsedPage
from thresher.records.public import Page, Post
from thresher.records.topics import INBOX, PAGES, Message
from thresher.stream.jobs import JOBS, is_drained
from thresher.stream.policy import adopt
from thresher.stream.router import page_message
from thresher.stream.runtime.worker import work
from thresher.view import open_view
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
