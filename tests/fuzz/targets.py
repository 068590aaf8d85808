"""What is fuzzed: each reader, with what must hold of any input, and some inputs to start from."""

import gzip
import io
import json
import lzma
from contextlib import suppress

import msgspec

from tests.ingest.samples import as_v2, commit, lines, post, status, tweet_v1, tweet_v2, warc_record
from tests.ingest.test_archives import ARCHIVE_OF_X, activity, captured, outbox, tarred, zipped
from thresher.analysis.trends.query import parse as parse_query
from thresher.crawler.fetching.sitemaps import read_sitemap
from thresher.crawler.frontier.traps import without_session
from thresher.crawler.seeds import seed_of
from thresher.errors import BadRecord, ThresherError
from thresher.files.cells import ID, NUMBER, TIME
from thresher.files.compression import DamagedStream, unpacked
from thresher.files.hostlists import entries_of
from thresher.files.reading import as_utf8, whole_lines
from thresher.files.tables import Column, TableReader
from thresher.files.zstd import zstd
from thresher.ingest.files import ReadOptions, Source
from thresher.ingest.summary import as_public
from thresher.records.posts import DECODER
from thresher.records.public import decode_posts, decode_public
from thresher.records.topics import POSTS
from thresher.stream.router import route
from thresher.text.durations import parse_duration
from thresher.text.page import parse_html
from thresher.text.robots import Rules
from thresher.text.times import parse_time
from thresher.text.urls import canonical, host_of


def file(data):
    """A file is refused with our own error, or gives records that can be shown, published and read back."""
    middle = len(data) // 2
    with suppress(ThresherError):
        for batch in Source("fuzzed", ReadOptions()).read([data[:middle], data[middle:]]):
            msgspec.json.encode(as_public(batch, len(batch)))
            for message in route(batch, 3):
                if message.topic is POSTS:
                    DECODER.decode(message.value)


def public(data):
    """The fast way agrees with the slow one."""
    with suppress(BadRecord):
        decode_public(data)
    if (fast := decode_posts(data)) and len(fast) == 1:
        assert fast == [decode_public(data)]


def table(data):
    columns = [Column("id", ID), Column("n", NUMBER, required=False), Column("at", TIME, required=False)]
    with suppress(ThresherError):
        for batch in TableReader("fuzzed", whole_lines(as_utf8([data])), columns, headerless=True).batches(
            lambda *_: None
        ):
            msgspec.json.encode(batch)


def packed(data):
    with suppress(DamagedStream):
        for _, part in zip(range(100), unpacked(io.BytesIO(data).read, 1 << 16), strict=False):
            assert len(part) <= 1 << 16


def page(data):
    """Any response is a page that can be stored, with canonical links."""
    for content_type in (None, "text/html; charset=utf-8"):
        parsed = parse_html("http://a.test/x/y?z", data, content_type)
        msgspec.msgpack.encode(parsed)
        for link in parsed.links + parsed.unvouched:
            assert canonical(link) == link
            assert host_of(without_session(link)) == host_of(link)


def site_files(data):
    assert all(host_of(listed.url) for listed in read_sitemap(data))
    rules = Rules("http://a.test", data.decode(errors="ignore"), 0)
    assert (rules.allows("http://a.test/robots.txt"), rules.delay >= 0) == (True, True)
    rules.allows("http://a.test/a?b")


def typed(data):
    """What a person types: a seed, a line of a host list, a query, a time."""
    for read in (seed_of, entries_of, parse_query, parse_duration, parse_time):
        with suppress(ThresherError):
            read(data.decode(errors="replace"))


_REPOST = tweet_v2(2, "RT @a: b", referenced_tweets=[{"type": "retweeted", "id": "1"}])
_FACET = {"index": {"byteStart": 0, "byteEnd": 2}, "features": [{"uri": "http://a.test"}]}
OBJECTS = [
    post(1, time="2024-03-02T12:00:00Z", repost_of="1.0", handle="\ud83d"),
    {"user": "a", "follows": 1},
    {"url": "http://a.test/", "html": "<a href=b>c", "time": 5, "links": ["/d"], "status": 200},
    tweet_v1(1, retweeted_status=tweet_v1(2, extended_tweet={"full_text": "a"})),
    {"data": [_REPOST], "includes": {"users": [{"id": "7"}], "tweets": [tweet_v2(1)]}, "errors": []},
    {"delete": {"status": {"id": 1, "user_id": 2}}},
    {"data": tweet_v2(2, "https://t.co/a", entities={"urls": [{"url": "https://t.co/a", "expanded_url": "b"}]})},
    tweet_v2(2, edit_history_tweet_ids=["1", "2"], author={"public_metrics": {"tweet_count": 1}, "created_at": "2020"}),
    {"data": {"user_protect": {"user": {"id": "7"}}}},
    {"data": {"event_type": "post.create", "payload": tweet_v2(1)}},
    {"id": "1", "action": "delete"},
    {"source_platform": "x.com", "data": captured(1, "a", retweeted_status_result={"result": captured(2, "b")})},
    activity(1, "https://m.test/users/ann"),
    {"$type": "message", "payload": {"did": "a", "time": "2024-03-02T12:00:00Z", "sync": {}, "account": {}}},
    status(1, reblog=status(2), card={"url": "a"}, edited_at="b"),
    {"event": "update", "payload": json.dumps(status(1))},
    commit(1, {"text": "éa", "facets": [_FACET], "embed": {"external": {"uri": "b"}}}),
    as_v2(commit(1, {"subject": {"uri": "a"}}, "feed.repost")),
]
_CODED = "Content-Type: text/html\r\nTransfer-Encoding: chunked\r\nContent-Encoding: gzip"
_ROWS = 'title\nid;n;at\n1.0;"1.200,5";15/03/2024 10:00\nb;2e3;Sat Mar 02 12:00:00 +0000 2024\nc;1;2024-03-02T12:00Z'

TARGETS = {
    "json": (
        file,
        [*map(lines, OBJECTS), json.dumps(OBJECTS[:2], indent=1), "window.YTD.t = " + lines([{"tweet": post(1)}])],
    ),
    "csv": (
        file,
        ['id,user,text,time\n1,a,"b\nc",3/15/24 1:00 PM\n', "user\tfollows\na\tb", "url,html\nhttp://a.test,b"],
    ),
    "warc": (
        file,
        [warc_record("http://a.test", b"<p>a") * 2, warc_record("http://a.test", b"1\r\n<\r\n0\r\n", _CODED)],
    ),
    "archive": (file, [zipped(ARCHIVE_OF_X), gzip.decompress(tarred({"outbox.json": outbox("https://m.test/a")}))]),
    "public": (public, [lines(post(1, time=5)), *map(lines, OBJECTS[:3])]),
    "table": (table, [_ROWS, "# edges\n1 2\n", _ROWS.encode("utf-16")]),
    "page": (page, ['<base href=/b/><meta charset=koi8-r><a rel=ugc href="c.html?sid=1#d">e</a><a href=//b.test/%2e>']),
    "site_files": (
        site_files,
        [
            "<urlset><url><loc>http://a.test/?a&amp;b</loc>",
            "User-agent: *\nDisallow: /*a$\nCrawl-delay: 1\nSitemap: /s",
        ],
    ),
    "typed": (typed, ["1,a.test:80/b", "*://*.a.test/*", '(a OR "b c") AND #d', "1h30m", "2024-03-02 12:00"]),
    "packed": (packed, [pack(b"abc" * 99) * 2 for pack in (gzip.compress, lzma.compress, zstd.compress)]),
}
