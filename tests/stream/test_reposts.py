"""The text of a post that is deleted, edited or forgotten does not live on in other users' reposts."""

import json
import time

import pytest

from tests.ingest.samples import lines, status, tweet_v1
from tests.searching import in_the_files, left_in
from tests.stream.erasing import close, everywhere, run_users
from tests.waves import Flow
from thresher.analysis.accounts import accounts_behind
from thresher.analysis.held import held_posts
from thresher.analysis.trends import timeline
from thresher.operations.explain import explain_verdict
from thresher.operations.forget import forget
from thresher.operations.labels import Subject
from thresher.records.control import Forget, Withdraw
from thresher.records.posts import as_edit
from thresher.records.public import Delete, Post
from thresher.records.topics import POSTS
from thresher.stream.router import route
from thresher.view.verdicts import verdict_of

TEXT, LINK = "my Zq8xWv0Kj7 is a secret", "https://a.test/Hy4tRb9M"
USERS = [f"user{n}" for n in range(8)]  # enough for every partition


def reposts(original="1"):
    return [Post(f"r{user}", user, f"RT @ann: {TEXT}", time.time(), repost_of=original, links=[LINK]) for user in USERS]


def texts(log):
    return sorted(post.text for posts in held_posts(log, list).posts.values() for post in posts.values())


def test_reposts_lose_their_text_in_every_partition_and_keep_their_verdicts(both_logs, log, settings, view):
    other = Post("3", "bo", "RT @cy: a wren", repost_of="2")
    run_users(log, settings, [Post("1", "ann", TEXT, time.time()), *reposts(), other], *close(log, *USERS))
    verdicts = [verdict_of(view, "user", user) for user in USERS]
    run_users(log, settings, [Delete("ann", "0")])  # after this erasure, records are found by the index or the archive
    run_users(log, settings, [Delete("ann", "1")])
    assert left_in(everywhere(log, settings), TEXT, LINK) == []
    assert texts(log) == [""] * len(USERS) + [other.text]
    assert [verdict_of(view, "user", user) for user in USERS] == verdicts


@pytest.mark.parametrize("order", [Delete("ann", "1"), Forget("ann")], ids=["deleted", "forgotten"])
def test_trends_neither_find_nor_name_an_erased_post_by_its_reposts(both_logs, log, settings, view, order):
    other = Post("3", "bo", "RT @cy: a secret wren", time.time(), repost_of="2")
    run_users(log, settings, [Post("1", "ann", TEXT, time.time()), *reposts(), other])
    assert timeline(view, "Zq8xWv0Kj7").total.count == len(USERS) + 1
    run_users(log, settings, [order])
    run_users(log, settings, [Post("9", user, TEXT, time.time(), repost_of="1") for user in USERS])
    assert [timeline(view, query).total.count for query in ("Zq8xWv0Kj7", "https://a.test", "secret")] == [0, 0, 1]
    assert left_in(everywhere(log, settings), "Zq8xWv0Kj7") == []


def test_a_repost_that_comes_after_the_deletion_loses_its_text_and_is_judged_with_it(both_logs, log, settings, view):
    run_users(log, settings, [Delete("ann", "1")])
    twin = Post("3", "twin", f"RT @ann: {TEXT}", time.time(), repost_of="2", links=[LINK])
    run_users(log, settings, [*reposts(), twin], *close(log, "user0", "twin"))
    assert texts(log) == [""] * len(USERS) + [twin.text]
    assert verdict_of(view, "user", "user0").score == verdict_of(view, "user", "twin").score


def test_a_live_deletion_reaches_the_reposts_of_a_post_that_was_never_seen(log, settings):
    run_users(log, settings, [*reposts(), Delete("", "1")], live=True, server="a.test")
    assert left_in(everywhere(log, settings), TEXT, LINK) == []


def test_the_reposts_of_a_forgotten_user_lose_their_text_and_no_others_do(both_logs, log, settings, view):
    other = Post("3", "bo", "RT @cy: a wren", repost_of="ann")  # a post may have a user's id
    run_users(log, settings, [Post("1", "ann", TEXT), *reposts(), other, Delete("ann", "0")])
    forget(view, Subject("user", "ann"))
    if log.is_shared:
        run_users(log, settings)
    assert left_in(everywhere(log, settings), TEXT, LINK) == []
    assert texts(log) == [""] * len(USERS) + [other.text]


@pytest.mark.parametrize(
    ("user", "posts", "reposted"),
    [
        ("ann", [as_edit(Post("1", "ann", TEXT), ["2"])], "2"),
        ("ann@a.test", [Post("2", "ann@a.test", TEXT, handle="ann@a.test", url="https://a.test/@ann/1")], "2"),
        ("ann", [Post(str(n), "ann", "a wren") for n in range(2500)], "2499"),
        ("did:plc:ann", [], "at://did:plc:ann/app.bsky.feed.post/1"),
    ],
    ids=["a later version", "another server's copy", "a long timeline", "a Bluesky post that was never seen"],
)
def test_a_deleted_account_is_found_by_each_id_of_its_posts(log, settings, user, posts, reposted):
    other = Post("3", "bo", "a finch", repost_of="at://did:plc:anna/app.bsky.feed.post/1")
    run_users(log, settings, [*posts, *reposts(reposted), other, Delete("cy", "none")])
    run_users(log, settings, [Forget(user)], live=True)
    assert texts(log) == [""] * len(USERS) + [other.text]


@pytest.mark.parametrize(("order", "later_text"), [(Forget, ""), (Withdraw, TEXT)])
def test_a_later_repost_keeps_its_text_only_if_the_account_may_come_back(both_logs, log, settings, order, later_text):
    run_users(log, settings, [Post("1", "ann", TEXT), *reposts(), order("ann")])
    run_users(log, settings, [Post("9", user, TEXT, repost_of="1") for user in USERS])
    assert texts(log) == [""] * len(USERS) + [later_text] * len(USERS)


def test_an_edit_takes_the_text_of_earlier_reposts_and_not_that_of_later_ones(both_logs, log, settings):
    run_users(log, settings, [Post("1", "ann", TEXT, time.time()), *reposts()])
    run_users(log, settings, [as_edit(Post("1", "ann", "a wren", time.time()))])
    run_users(log, settings, [Post("9", user, "RT @ann: a wren", time.time(), repost_of="1") for user in USERS])
    assert left_in(everywhere(log, settings), TEXT, LINK) == []
    assert texts(log).count("RT @ann: a wren") == len(USERS)


def test_reposts_of_an_edit_keep_their_text_though_no_worker_has_read_it_yet(both_logs, log, settings):
    run_users(log, settings, [Post("1", "ann", TEXT, time.time()), *reposts()])
    edit = as_edit(Post("1", "ann", "a wren", time.time()))
    later = [Post("9", user, "RT @ann: a wren", time.time(), repost_of="1") for user in USERS]
    run_users(log, settings, [edit], *route(later, log.partitions(POSTS)))
    assert texts(log) == [""] * len(USERS) + ["RT @ann: a wren"] * len(USERS) + ["a wren"]


@pytest.mark.parametrize(
    ("orders", "are_spared"),
    [
        ([as_edit(Post("1", "ann", TEXT, links=[LINK]))], True),
        ([as_edit(Post("1", "ann", TEXT))], False),
        ([as_edit(Post("1", "ann", "is a secret", links=[LINK]))], False),
        ([as_edit(Post("1", "ann", TEXT, links=[LINK])), as_edit(Post("1", "ann", "a wren"))], False),
        ([as_edit(Post("1", "ann", TEXT, links=[LINK])), Delete("ann", "1")], False),
    ],
    ids=["nothing changes", "a link goes", "the start goes", "edited again", "then deleted"],
)
def test_an_edit_spares_only_the_reposts_of_what_the_post_says_now(log, settings, orders, are_spared):
    run_users(log, settings, [Post("1", "ann", TEXT, links=[LINK]), *reposts()])
    run_users(log, settings, orders)
    assert texts(log).count(f"RT @ann: {TEXT}") == (len(USERS) if are_spared else 0)


def test_reposts_of_the_present_text_keep_it(log, settings):
    on_x = Post("1", "ann", "a wren")
    status = as_edit(Post("3", "bo@m.test", "a finch"), edited=1000)
    run_users(log, settings, [on_x, status, Post("8", "cy", TEXT, repost_of="2"), Post("9", "cy", TEXT, repost_of="3")])
    run_users(log, settings, [as_edit(on_x, ["2"]), status])
    assert texts(log).count(TEXT) == 2


def test_an_edit_without_a_time_outlasts_one_with_a_time(log, settings):
    run_users(log, settings, [as_edit(Post("1", "bo@m.test", "a finch"), edited=1000)])
    run_users(log, settings, [as_edit(Post("1", "bo@m.test", "a wren"))])
    assert texts(log) == ["a wren"]


def test_a_deletion_reaches_the_reposts_of_a_later_version(log, settings):
    edit = as_edit(Post("1", "ann", TEXT), ["2"])
    run_users(log, settings, [edit, *reposts("2"), Delete("ann", "1")])
    assert left_in(everywhere(log, settings), TEXT, LINK) == []


@pytest.mark.parametrize(
    ("repost", "deletion"),
    [
        (status(2, "", user=8, reblog=status(1, TEXT)), {"event": "delete", "payload": "1"}),
        (tweet_v1(2, f"RT @name7: {TEXT}", 8, retweeted_status=tweet_v1(1, TEXT)), {"id": "1", "action": "delete"}),
    ],
    ids=["mastodon", "x"],
)
def test_a_bare_id_in_a_file_reaches_the_reposts_of_a_post_that_was_never_seen(thresher, settings, repost, deletion):
    thresher("ingest", "-", input=lines(repost))
    assert left_in(in_the_files(settings.data), TEXT) == [TEXT]
    thresher("ingest", "-", input=lines(deletion))
    thresher("compact")
    assert left_in(in_the_files(settings.data), TEXT) == []


@pytest.mark.parametrize("repost", [{"text": TEXT, "repost_of": "1"}, {"text": f"RT @ann: {TEXT}"}])
def test_a_repost_is_counted_but_is_no_sample_and_no_example(thresher, repost):
    posts = [{"id": str(n), "user": f"user{n}", "time": 1_700_000_000, **repost} for n in range(100, 164)]
    thresher("ingest", "-", input=lines(*posts))
    trend = thresher.json("trends", "secret", "--include-spam")
    assert trend[0]["count"] == len(posts)
    accounts = thresher.json("accounts", "secret")
    assert len(accounts) == len(posts)
    assert TEXT not in json.dumps([trend, accounts, thresher.json("explain", "user100"), thresher.json("campaigns")])


def test_the_example_of_an_account_is_its_first_listed_post_that_is_no_repost(log, settings, view):
    posts = [
        Post("1", "bo", f"RT @ann: {TEXT}", 1000),
        Post("2", "bo", "an unlisted secret", 2000, unlisted=True),
        Post("3", "bo", "an open secret", 3000),
    ]
    run_users(log, settings, posts)
    (row,) = accounts_behind(view, "secret")
    assert (row.posts, row.first, row.example) == (3, "1970-01-01T00:16:40Z", "an open secret")


def test_a_sample_that_is_edited_into_a_repost_is_no_sample(log, settings, view):
    run_users(log, settings, [Post("1", "bo", "a wren")], *close(log, "bo"))
    assert explain_verdict(view, "bo").samples == ["a wren"]
    run_users(log, settings, [as_edit(Post("1", "bo", f"RT @ann: {TEXT}"))])
    assert explain_verdict(view, "bo").samples == []


@pytest.mark.parametrize(("count", "is_spam"), [(1, False), (2, False), (6, True)])
def test_one_or_two_reposts_of_a_scam_do_not_make_a_spammer(view, count, is_spam):
    scam = "Claim your free crypto airdrop now, connect your wallet and win 5000 USDT https://drop.test/"
    flow = Flow(view)
    flow.run([Post(str(n), "ann", scam, repost_of=f"o{n}") for n in range(count)], close=True)
    flow.run([Post("o0", "eve", scam)], close=True)
    assert flow.spammers() == ({"ann", "eve"} if is_spam else {"eve"})
