"""What was deleted, forgotten or has expired leaves every topic and file, and all else stays."""

import time
from functools import partial

import pytest
from msgspec.structs import replace

from tests.posting import person
from tests.searching import left_in
from tests.stream.erasing import close, everywhere, run_users
from tests.stream.hosting import closes, honest, process
from thresher.analysis.held import held_posts
from thresher.log import open_log
from thresher.operations.export.pages import kept_pages
from thresher.operations.forget import forget
from thresher.operations.labels import Subject
from thresher.records.control import Forget
from thresher.records.public import Delete, Follow, Post
from thresher.records.reports import Reject
from thresher.records.topics import POSTS
from thresher.stream.jobs import HOSTS
from thresher.stream.router import control_message, route
from thresher.stream.runtime.worker import work
from thresher.view.reports import rejects
from thresher.view.verdicts import verdict_of

ANN, TEXT, POST_ID = "ann-Qv7xKw2Z", "Zq8xWv0Kj7", "post-Hy4tRb9M"
on_both_logs = pytest.mark.usefixtures("both_logs")


@pytest.fixture
def run(log, settings):
    return partial(run_users, log, settings)


def post_ids(log):
    return sorted(id for posts in held_posts(log, list).posts.values() for id in posts)


@on_both_logs
def test_a_deleted_post_goes_and_no_other_does(log, settings, run):
    others = [Post(f"other{n}", f"user{n}", "some words", time.time()) for n in range(9)]
    run([Post(POST_ID, ANN, TEXT, time.time()), Post("own", ANN, "more words"), *others], *close(log, ANN))
    assert left_in(everywhere(log, settings), TEXT, POST_ID) == [TEXT, POST_ID]
    run([Delete(ANN, POST_ID)])
    assert left_in(everywhere(log, settings), TEXT, POST_ID) == []
    run([Delete("user3", "other3")])
    assert post_ids(log) == [*(f"other{n}" for n in range(9) if n != 3), "own"]


@on_both_logs
def test_a_forgotten_user_leaves_no_id_post_or_follow(log, settings, view, run):
    follows = [follow for n in range(6) for follow in (Follow(ANN, f"user{n}"), Follow(f"user{n}", ANN))]
    bad = Reject("posts.jsonl:3", "the text is missing", b'{"user": "%s"}' % ANN.encode())
    run([Post(POST_ID, ANN, TEXT, time.time()), *follows, Follow("user1", "user2"), bad], *close(log, ANN))
    forget(view, Subject("user", ANN))
    if log.is_shared:
        run()
    assert left_in(everywhere(log, settings), ANN, TEXT, POST_ID) == []
    assert held_posts(log, list).following == {"user1": {"user2"}}


@on_both_logs
def test_a_forgotten_hosts_pages_go_and_the_others_are_still_exported(log, settings, view):
    hosts = [f"site{n}.test" for n in range(6)]
    process(log, settings, [*(page for host in hosts for page in honest(host, 3)), *closes(log, *hosts)])
    for host in hosts[:2]:
        forget(view, Subject("host", host))
        work(log, settings, [HOSTS], until=lambda: True)
    assert left_in(everywhere(log, settings), *(f"//{host}/" for host in hosts[:3])) == ["//site2.test/"]
    process(log, settings, honest("new.test", 2))
    assert len(list(kept_pages(view))) == 4 * 3 + 2


@on_both_logs
def test_a_post_that_comes_after_its_deletion_goes_too(log, settings, run):
    run([Delete(ANN, POST_ID)])
    run([Post("kept", ANN, "some words"), Post(POST_ID, ANN, TEXT, time.time())], *close(log, ANN))
    assert left_in(everywhere(log, settings), TEXT, POST_ID) == []
    assert post_ids(log) == ["kept"]


def test_what_a_user_posts_after_being_forgotten_is_kept(log, run):
    before, after = (route([Post(id, ANN, "some words")], 1) for id in ("old", "new"))
    run([], *before, control_message("user", ANN, Forget(ANN)), *after)
    assert post_ids(log) == ["new"]


def test_live_text_goes_after_a_week_and_its_user_after_a_month_though_no_run_lasts_long(log, settings, run, later):
    run([Post("filed", "bo", "from a file")])
    run([Post(POST_ID, ANN, TEXT, time.time()), Follow(ANN, "bo")], live=True)
    for days, left in ((6, [ANN, TEXT, POST_ID]), (8, [ANN]), (31, [])):
        later(days)
        run()
        assert left_in(everywhere(log, settings), ANN, TEXT, POST_ID) == left
    assert post_ids(log) == ["filed"]


def test_one_sweep_serves_for_some_hours(log, run):
    run(person("ann", 2), live=True)
    ends = log.ends(POSTS)
    run()
    assert log.ends(POSTS) == ends


@on_both_logs
def test_a_live_reject_loses_its_record_within_hours_and_a_files_stays(log, settings, view, run, later):
    run([Reject("posts.jsonl:1", "no id", b"from a file")])
    run([Reject("Bluesky", "bad facets", TEXT.encode())], live=True)
    for days, left in ((0, [TEXT.encode()]), (0.3, [b""]), (8, [])):
        later(days)
        run()
        assert [reject.record for reject in rejects(view)] == [b"from a file", *left]


def test_a_bad_record_goes_with_the_deletion_of_its_post(view, run):
    bad = [Reject(f"posts.jsonl:{id}", "bad time", b'{"id": "%d", "user": "ann"}' % id) for id in (1, 2)]
    run([*bad, Delete("ann", "1")])
    assert [reject.place for reject in rejects(view)] == ["posts.jsonl:2"]


def test_pages_are_kept_until_a_retention_is_set_and_their_verdict_stays(log, settings, view, later):
    process(log, settings, honest("a.test", 6) + closes(log, "a.test"))
    before = verdict_of(view, "host", "a.test")
    later(days=400)
    work(log, settings, [HOSTS], until=lambda: True)
    assert len(list(kept_pages(view))) == 6
    brief = replace(settings, page_retention_days=30)
    with open_log(brief) as same:
        work(same, brief, [HOSTS], until=lambda: True)
    assert list(kept_pages(view)) == []
    process(log, settings, closes(log, "a.test"))
    assert verdict_of(view, "host", "a.test") == before
