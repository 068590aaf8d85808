"""A set-aside record goes with its user or its post, however it spells them."""

import json
from pathlib import Path

import pytest

from tests.ingest.samples import commit, lines, status, tweet_v1
from tests.searching import in_the_files, left_in
from thresher.records.reports import MAX_KEPT_BYTES
from thresher.state.erasures import handle_subject, loose_subjects, post_id_subject, post_subject, subject_of
from thresher.stream.reject_subjects import may_name

LOCAL = status(12, account={"id": "5", "acct": "Ann", "url": "https://a.test/profile/5"}, url=None)
EVENT = json.dumps({"event": "update", "payload": json.dumps(LOCAL).replace("/", "\\/")})


def goes_with_user(record, user):
    return may_name(record if isinstance(record, bytes) else record.encode(), {subject_of(user), handle_subject(user)})


def goes_with_post(record, user, id):
    return may_name(record.encode(), {post_subject(user, id), post_id_subject(id), *loose_subjects(user, id)})


@pytest.mark.parametrize(
    ("user", "record"),
    [
        ("ann@a.test", json.dumps(LOCAL)),
        ("ann@a.test", EVENT),
        ("ann@a.test", EVENT[:-9]),
        ("ann@a.test", '{"actor": "https://a.test/users/ann", "type": "Like"}'),
        ("Ann", "2,@ANN,words,yesterday"),
        ("Ann Lee", "2;Ann Lee;words"),
        ("Ann Lee", '2,Ann Lee,"an open quote'),
        ("Ann Lee", '{"app": 1},Ann Lee,words'),
        ("Lee, Ann", "2,Lee, Ann,words"),
        ('Ann "Al" Lee', '2,"Ann ""Al"" Lee",words'),
        ("Ann O'Lee", repr(("2", "Ann O'Lee", None))),
        ("Zoë/1", r'{"user": "Zo\u00eb\/1"}'),
        ("Zoë", "2,Zoë,words".encode("cp1252")),
        ("12", '{"user": 12.0}'),
        ("ann", '{"user": "cy", "following": "ann"}'),
        ("7", '{"user": {"id": 7}}'),
    ],
)
def test_a_user_is_found_in_any_spelling(user, record):
    assert goes_with_user(record, user)
    assert not goes_with_user(record, "bob")
    assert not goes_with_user(record, "ann@b.test")


@pytest.mark.parametrize(
    "record",
    [
        '{"id": "7", "user": "bob", "time": "?"}',
        '{"id": 9, "user": "bob", "author": {"followers": 7}, "like_count": 7}',
        '{"user": "bob", "deletes": 7}',
    ],
)
def test_a_posts_id_or_a_count_is_not_taken_for_a_user(record):
    assert not goes_with_user(record, "7")


@pytest.mark.parametrize(
    ("user", "id", "record"),
    [
        ("ann@a.test", "12", EVENT),
        ("ann", "a b", "a b,ann,words"),
        ("Ann", "7", "7,@ANN,words"),
        ("ann", "7", "7,@ANN,words"),
        ("McAnn", "7", "7,mcann,words"),
        ("ann", "7", '{"id": 7, "text": "it has no user"}'),
        ("ann", "7", '{"id": 8, "user": "bob", "repost_of": "7", "text": "a copy"}'),
        ("ann", "1149830000000000001", "1149830000000000001,bob,words"),
        ("did:plc:ann", "at://did:plc:ann/app.bsky.feed.post/3", json.dumps(commit(3, {"text": 5}))),
    ],
)
def test_a_post_is_found_by_its_id(user, id, record):
    assert goes_with_post(record, user, id)


@pytest.mark.parametrize(
    ("id", "record"),
    [
        ("7", "7,bob,words,yesterday"),
        ("7", "8,bob,words,yesterday,7"),
        ("7", "8,bob,I have 7 cats,yesterday"),
        ("7", '{"id": "7", "user": "bob"}'),
        ("7", json.dumps(tweet_v1(1))),
        ("12", EVENT),
    ],
)
def test_a_short_id_alone_does_not_make_a_record_the_posts(id, record):
    assert not goes_with_post(record, "cy", id)


@pytest.mark.parametrize("record", [b"", b"(", b"(1)", b"\0\r\xff", rb'{"a": "\ud800", "b": "\x', b"(" * 9999])
def test_any_bytes_can_be_searched(record):
    assert not goes_with_user(record, "ann")


@pytest.mark.parametrize(
    ("user", "content"),
    [
        (
            "name7@m.test",
            lines(status(1), status(2, "kingfisher", created_at="?"), status(3, "wren", 8, created_at="?")),
        ),
        ("Ann", "id,username,text,time\n1,Ann,hello,2024-03-05\n2,ann,kingfisher,?\n3,bob,wren,?\n"),
        ("Ann Lee", "id,user,text,time\n1,Ann Lee,hello,2024-03-05\n2,Ann Lee,kingfisher,?\n3,Bob Lee,wren,?\n"),
        ("7", lines(tweet_v1(1), {"handle": "Name7", "text": "kingfisher"}, {"handle": "name8", "text": "wren"})),
        ("7", lines(tweet_v1(1), {"text": "kingfisher " * MAX_KEPT_BYTES, "user": "7"}, {"text": "wren"})),
    ],
    ids=["mastodon", "case", "space", "handle", "cut short"],
)
def test_forget_erases_the_users_bad_records_and_leaves_the_others(thresher, settings, user, content):
    Path("posts").write_text(content.replace("?", "yesterday"))
    thresher("ingest", "posts")
    assert len(thresher.json("status", "--rejects")) == 2
    thresher("forget", user)
    assert left_in(in_the_files(settings.data), "kingfisher", "wren") == ["wren"]


def test_forgetting_a_user_leaves_the_posts_of_an_id_in_another_case(thresher, settings):
    Path("posts.csv").write_text("id,user_id,text\n1,Ann,kingfisher\n2,ann,wren\n")
    thresher("ingest", "posts.csv")
    thresher("forget", "Ann")
    assert left_in(in_the_files(settings.data), "kingfisher", "wren") == ["wren"]


def test_deleting_a_post_leaves_another_users_row_with_the_same_id(thresher, settings):
    rows = ["id,user,text,time", "1,ann,hello,2024-03-05", "7,ann,kingfisher,?", "7,bob,wren,?", "8,cy,7 owls,?"]
    rows.append("7,,heron,2024-03-05")
    Path("posts.csv").write_text("\n".join(rows).replace("?", "yesterday"))
    Path("deletions.jsonl").write_text(lines({"user": "ann", "deletes": "7"}))
    thresher("ingest", "posts.csv")
    thresher("ingest", "deletions.jsonl")
    assert left_in(in_the_files(settings.data), "kingfisher", "heron", "wren", "owls") == ["wren", "owls"]


def test_deleting_a_post_erases_its_row_however_that_spells_the_user(thresher, settings):
    Path("posts.csv").write_text("id,user_id,text,time\n1,McAnn,hello,2024-03-05\n7,mcann,kingfisher,yesterday")
    thresher("ingest", "posts.csv")
    thresher("ingest", "-", input=lines({"user": "McAnn", "deletes": "7"}))
    assert left_in(in_the_files(settings.data), "kingfisher", "hello") == ["hello"]


def test_a_long_record_that_says_whose_it_is_goes_only_with_its_own_post(thresher, settings):
    long = [
        {"id": "7", "user": user, "text": word * MAX_KEPT_BYTES} for user, word in (("ann", "ibis"), ("bo", "wren"))
    ]
    Path("posts.jsonl").write_text(lines({"id": "1", "user": "ann", "text": "hello"}, *long))
    thresher("ingest", "posts.jsonl")
    thresher("ingest", "-", input=lines({"user": "ann", "deletes": "7"}))
    assert [row["place"] for row in thresher.json("status", "--rejects")] == ["posts.jsonl:3"]
