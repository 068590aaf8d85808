"""Files as people download them: archives of accounts, captures, and zip files of anything."""

import gzip
import io
import json
import zipfile
from functools import partial
from pathlib import Path

import pytest

from tests.ingest.samples import NOON, lines, outcomes, post, read, tarred, warc_record, zipped
from thresher.errors import ThresherError
from thresher.ingest.formats import objects
from thresher.records.public import Author
from thresher.records.reports import Reject

WRITTEN = "Sat Mar 02 12:00:00 +0000 2024"
LONG = "We took the boat through the locks & it rained the whole way. " * 6 + "https://t.co/a1"
PUBLIC = ["https://www.w3.org/ns/activitystreams#Public"]


def script(part, key, *entries):
    return f"window.YTD.{part}.part0 = " + json.dumps([{key: entry} for entry in entries], indent=2)


def tweet(id, text, **more):
    return {"id_str": str(id), "full_text": text, "created_at": WRITTEN, **more}


def note(text, **more):
    return {"createdAt": "2024-03-02T11:59:59.000Z", "core": {"text": text, **more}}


CUT = tweet(1, f"@bo {LONG[:260].replace('&', '&amp;')}… https://t.co/self")
ARCHIVE_OF_X = {
    "Your archive.html": "<html>",
    "data/account.js": script("account", "account", {"accountId": "7", "username": "ann"}),
    "data/tweets.js": script("tweets", "tweet", CUT),
    "data/tweets-part1.js": script("tweets", "tweet", tweet(2, "Short…")),
    "data/note-tweet.js": script(
        "note_tweet",
        "noteTweet",
        note("Another of the same thread, sent in the same second."),
        note(LONG, urls=[{"shortUrl": "https://t.co/a1", "expandedUrl": "https://locks.test/"}]),
    ),
    "data/deleted-tweets.js": script("deleted_tweets", "tweet", tweet(3, "Regretted")),
    "data/direct-messages.js": script("direct_messages", "dmConversation", {"messages": ["secret"]}),
}


def test_an_archive_of_x_gives_its_public_posts_whole():
    long, short = read(zipped(ARCHIVE_OF_X))
    assert (long.user, long.handle, long.links, short.text) == ("7", "ann", ["https://locks.test/"], "Short…")
    assert long.text == "@bo " + LONG.replace("https://t.co/a1", "https://locks.test/")


def test_an_unpacked_archive_gives_the_same_though_every_part_is_named():
    zipfile.ZipFile(io.BytesIO(zipped(ARCHIVE_OF_X))).extractall()
    parts = [name for name in ARCHIVE_OF_X if name.startswith("data/")]
    assert [post for name in parts for post in read(ARCHIVE_OF_X[name], name)] == read(zipped(ARCHIVE_OF_X))


def test_a_long_post_that_stays_cut_is_told(caplog):
    read(ARCHIVE_OF_X["data/tweets.js"])
    assert "stay cut short" in caplog.text


def test_the_versions_in_an_archive_are_one_post():
    ids = {"editTweetIds": ["1", "2"]}
    versions = [
        tweet(2, "New", edit_info={"edit": {"editControlInitial": ids}}),
        tweet(1, "Old", edit_info={"initial": ids}),
    ]
    assert [post.id for post in read(script("tweets", "tweet", *versions))] == ["1", "1"]


def activity(id, actor, to=PUBLIC, cc=(), boosts=None):
    address = f"{actor}/statuses/{id}"
    content = {"id": address, "url": f"https://m.test/@Ann/{id}", "content": f"<p>Day {id}</p>", "summary": None}
    fields = {"id": f"{address}/activity", "type": "Announce" if boosts else "Create", "actor": actor, "to": to}
    return fields | {"published": "2024-03-02T12:00:00Z", "cc": cc, "object": boosts or content}


def outbox(actor, indent=None):
    followers = [f"{actor}/followers"]
    items = [
        activity(1, actor, boosts="https://b.test/notes/9"),
        activity(2, actor),
        activity(3, actor, to=followers, cc=PUBLIC),
        activity(4, actor, to=followers),
        activity(5, actor, to=["https://b.test/users/bo"]),
    ]
    context = ["https://www.w3.org/ns/activitystreams", {"sensitive": "as:sensitive"}]
    return json.dumps({"@context": context, "id": "outbox.json", "orderedItems": items}, indent=indent)


@pytest.mark.parametrize("actor", ["https://m.test/users/Ann", "https://m.test/ap/users/1170"])
@pytest.mark.parametrize("indent", [None, 2])
def test_an_outbox_gives_the_posts_that_anyone_may_read(actor, indent, caplog):
    assert [(p.id, p.user, p.text, p.time, p.repost_of, p.unlisted) for p in read(outbox(actor, indent))] == [
        ("1", "ann@m.test", "", NOON, "https://b.test/notes/9", False),
        ("2", "ann@m.test", "Day 2", NOON, None, False),
        ("3", "ann@m.test", "Day 3", NOON, None, True),
    ]
    assert "left out 2 direct or followers-only posts" in caplog.text


def test_the_keys_of_an_outbox_may_come_in_any_order():
    text = outbox("https://m.test/users/Ann")
    assert read(json.dumps(dict(reversed(json.loads(text).items())))) == read(text)


def test_an_outbox_may_hold_its_first_page():
    text = outbox("https://m.test/users/Ann")
    assert read("\n " + json.dumps({"type": "OrderedCollection", "first": json.loads(text)})) == read(text)


@pytest.mark.parametrize("field", [{"raw": {"replies": {"orderedItems": []}}}, {"orderedItems": []}])
@pytest.mark.parametrize("write", [lambda posts: lines(*posts), json.dumps, partial(json.dumps, indent=2)])
def test_a_collection_in_an_unknown_field_makes_no_outbox(field, write):
    for posts in ([field | post(1), post(2)], [post(1), post(2) | field]):
        assert [each.id for each in read(write(posts))] == ["1", "2"]


def test_an_outbox_may_be_longer_than_any_record(monkeypatch):
    monkeypatch.setattr(objects, "MAX_LINE_BYTES", 1000)
    assert len(read(outbox("https://m.test/users/Ann"))) == 3


@pytest.mark.parametrize("pack", [zipped, tarred])
def test_an_archive_of_mastodon_says_what_its_owner_asks_for(pack):
    actor = {"id": "https://m.test/ap/users/1170", "type": "Service", "preferredUsername": "Ann", "indexable": False}
    files = {"outbox.json": outbox(actor["id"]), "actor.json": json.dumps(actor), "likes.json": '{"id": "likes"}'}
    assert [(p.user, p.unlisted, p.author) for p in read(pack(files))] == [("ann@m.test", True, Author(bot=True))] * 3


def test_a_wacz_gives_the_pages_of_its_warc_files():
    files = {f"archive/{name}.warc.gz": gzip.compress(warc_record(f"http://{name}.test/", b"<p>a")) for name in "ab"}
    files |= {"pages/pages.jsonl": lines({"url": "http://a.test/", "text": "again"}), "datapackage.json": "{}"}
    assert [page.url for page in read(zipped(files))] == ["http://a.test/", "http://b.test/"]


def test_any_other_zip_file_is_read_member_by_member(caplog):
    files = {"a.jsonl": lines(post(1)) + "broken\n", "b/c.csv": "id,user,text\n2,bo,Hi", "README": "Some posts."}
    first, reject, second = read(zipped(files | {"__MACOSX/._a.jsonl": "\0\5"}))
    assert (first.id, reject.place, second.id) == ("1", "file/a.jsonl:2", "2")
    assert "Passed over: file/README" in caplog.text


def test_a_folder_named_archive_makes_no_wacz():
    files = {f"proj/{name}.warc": warc_record(f"http://a.test/{name}", b"<p>a") for name in ("archive/old", "new")}
    old, new, written = read(zipped(files | {"proj/posts.jsonl": lines(post(1))}))
    assert (old.url, new.url, written.id) == ("http://a.test/archive/old", "http://a.test/new", "1")


@pytest.mark.parametrize("archive", [ARCHIVE_OF_X, {"outbox.json": outbox("https://m.test/users/Ann")}])
def test_an_account_s_archive_takes_only_its_own_folder(archive, caplog):
    alone = read(zipped(archive))
    assert "other file" not in caplog.text
    files = {f"proj/ann/{name}": content for name, content in archive.items()}
    files |= {"proj/ann/messages.csv": "user,text\nann,Secret", "proj/posts.jsonl": lines(post(8))}
    *own, beside, above = read(zipped(files | {"../more.jsonl": lines(post(9))}))
    assert (own, beside.id, above.id) == (alone, "8", "9")
    assert "left out 1 other file in the folder of an archive" in caplog.text
    assert "proj/ann/messages.csv" in caplog.text


def test_all_the_files_that_are_passed_over_are_counted(caplog):
    read(zipped({f"{number}.pdf": "%PDF-1.7" for number in range(7)} | {"a.jsonl": lines(post(1))}))
    assert "passed over 7 files in all" in caplog.text


def test_a_zip_file_may_come_through_a_pipe(thresher):
    Path("archive.zip").write_bytes(zipped(ARCHIVE_OF_X))
    with Path("archive.zip").open("rb") as file:
        assert thresher.start("ingest", "-", stdin=file).wait() == 0
    assert outcomes(thresher) == {"7": ("final", 2)}


def three_members():
    """A plain tar file, and its posts."""
    files = {f"{user}.jsonl": lines(*(post(id, user) for id in range(400))) for user in "abc"}
    return gzip.decompress(tarred(files)), read("".join(files.values()))


@pytest.mark.parametrize("pack", [bytes, partial(gzip.compress, compresslevel=0)])
@pytest.mark.parametrize(("mark", "least"), [(b"./c.jsonl", 800), (b'"200", "user": "c"', 1000)])
@pytest.mark.parametrize("beyond", [0, 10])
def test_a_truncated_tar_file_gives_all_before_the_cut_and_says_so(pack, mark, least, beyond):
    archive, posts = three_members()
    packed = pack(archive)
    records = read(packed[: packed.index(mark) + beyond])
    assert [record for record in records if not isinstance(record, Reject)] == posts[:least]
    assert all("cut short" in reject.cause for reject in records[least:])
    assert records[-1].place == "file"


def test_a_damaged_header_is_not_taken_for_the_end_of_a_tar_file():
    archive, posts = three_members()
    *kept, reject = read(archive.replace(b"./b.jsonl", b"./?.jsonl"))
    assert kept == posts[:400]
    assert "the archive is cut short or damaged" in reject.cause


def test_a_damaged_member_costs_only_itself():
    archive = bytearray(zipped({"a.jsonl": lines(post(1)), "b.jsonl": lines(post(2))}))
    archive[50] ^= 0xFF
    *_, reject, kept = read(bytes(archive))
    assert (reject.place, kept.id) == ("file/a.jsonl", "2")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (gzip.compress(b"filedesc://a.arc 0.0.0.0 20240302120000 text/plain 76\n1 0 A\n", mtime=0), "is an ARC web"),
        (b" CDX N b a m s k r M S V g\n", "is a CDX index"),
        (b'{\n "log": {\n "version": "1.2"}}', "is a browser's HAR"),
        (b"<!DOCTYPE html>\n<title>a</title>", "is an HTML page"),
        (b"SQLite format 3\0", "is an SQLite database"),
        (b"\x3a\xa2eroots\x81", "is a CAR file"),
        (zipped({"xl/workbook.xml": ""}), "is a workbook"),
        (zipped({"a.pdf": "%PDF-1.7"}), "a.pdf is a PDF"),
        (zipped({"a.jsonl": lines(post(1))})[:-30], "cut short or damaged"),
    ],
    ids=range(9),
)
def test_a_file_that_is_not_read_is_named_for_what_it_is(content, message):
    with pytest.raises(ThresherError, match=message):
        read(content)


def captured(id, text, user=7, **more):
    account = {"rest_id": str(user), "core": {"screen_name": f"name{user}"}, "legacy": {"followers_count": 5}}
    legacy = {"id_str": str(id), "full_text": text, "created_at": WRITTEN, **more}
    return {"rest_id": str(id), "core": {"user_results": {"result": account}}, "legacy": legacy}


def test_zeeschuimer_gives_whole_posts_of_x_and_names_other_platforms():
    long = captured(1, "Cut…", 6) | {"note_tweet": {"note_tweet_results": {"result": {"text": "Whole"}}}}
    repost = captured(2, "RT @name6: Cu…", retweeted_status_result={"result": {"tweet": long}})
    items = [{"source_platform": "twitter.com", "data": repost}, repost, {"source_platform": "tiktok.com", "data": {}}]
    saved, passed_on, other = read(lines(*items))
    assert (saved.user, saved.handle, saved.text, saved.time) == ("7", "name7", "RT @name6: Whole", NOON)
    assert (saved.repost_of, saved.author, passed_on) == ("1", Author(followers=5), saved)
    assert "tiktok.com" in other.cause
