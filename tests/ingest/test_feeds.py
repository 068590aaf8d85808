"""Each feed against a loopback server that behaves as the service's documents say."""

import itertools
import json
import signal
import threading
import time
from contextlib import closing, suppress
from email.utils import formatdate
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, urlsplit

import pytest
from websockets.exceptions import ConnectionClosed
from websockets.sync.server import serve

from tests.ingest.samples import NOON, as_v2, commit, lines, outcomes, tweet_v2
from tests.waiting import wait_for
from thresher.errors import BadCall, ThresherError
from thresher.ingest.feeds import connection
from thresher.ingest.feeds.bluesky import BlueskyFeed
from thresher.ingest.feeds.client import token_url
from thresher.ingest.feeds.connection import reconnecting
from thresher.ingest.feeds.follow import capped
from thresher.ingest.feeds.x import XFeed
from thresher.log import open_log, read_all
from thresher.records.posts import DECODER, Posts
from thresher.records.public import iso_time
from thresher.records.topics import POSTS

TOKEN = "sesame-123"
SILENCE = object()  # in a response: stay open and say nothing, until the client hangs up
PING = object()


class Http(ThreadingHTTPServer):
    """Gives its responses in turn: a status, the parts of the body, and perhaps headers."""

    def __init__(self, responses):
        super().__init__(("127.0.0.1", 0), Handler)
        self.responses, self.asked, self.url = list(responses), [], f"http://127.0.0.1:{self.server_port}"
        self.ended = []
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        address = urlsplit(self.path)
        self.server.asked.append((address.path, parse_qs(address.query), self.headers["Authorization"]))
        code, parts, *headers = self.server.responses.pop(0) if self.server.responses else (200, [SILENCE])
        self.send_response(code)
        for header in headers:
            self.send_header(*header)
        self.end_headers()
        with suppress(OSError):
            for part in parts:
                self.rfile.read() if part is SILENCE else self.wfile.write(part.encode())
        self.server.ended.append(code)

    def log_message(self, *_):
        pass


@pytest.fixture
def http(monkeypatch):
    monkeypatch.setenv("X_BEARER_TOKEN", TOKEN)
    monkeypatch.setenv("MASTODON_ACCESS_TOKEN", TOKEN)
    servers = []
    yield lambda *responses: servers.append(Http(responses)) or servers[-1]
    for server in servers:
        server.shutdown()
        server.server_close()


@pytest.fixture
def jetstream():
    """Each connection is sent the next list of events, and then closed unless the list ends in SILENCE."""
    scripts, asked = [], []

    def handle(socket):
        asked.append(parse_qs(urlsplit(socket.request.path).query))
        with suppress(ConnectionClosed):
            for event in scripts.pop(0) if scripts else [SILENCE]:
                if event is SILENCE:
                    socket.recv()
                elif event is PING:
                    socket.ping().wait()
                    time.sleep(0.25)
                else:
                    socket.send(json.dumps(event))

    with serve(handle, "127.0.0.1", 0, select_subprotocol=lambda _, offered: next(iter(offered), None)) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"ws://127.0.0.1:{server.socket.getsockname()[1]}", scripts, asked


def take(feed, count, cursor=None):
    """The first records of a feed, and the waits that it asked for."""
    waits = []
    events = reconnecting(feed, cursor, waits.append)
    records = list(itertools.islice((record for arrival in events for record in arrival.records), count))
    events.close()
    return records, waits


def streamed(*ids):
    return [lines({"data": tweet_v2(id)}) + "\r\n" for id in ids]


def sent(event, data):
    return f":thump\nevent: {event}\ndata: {json.dumps(data)}\n\n"


def test_x_backs_off_by_the_kind_of_failure(http):
    server = http(
        (200, []), (200, []), (503, []), (500, []), (429, []), (429, [], ("Retry-After", "500")), (200, streamed(1))
    )
    [post], waits = take(XFeed(server.url), 1)
    assert (post.id, waits) == ("1", [0.25, 0.5, 5, 10, 60, 500])
    assert server.asked[0][::2] == ("/2/tweets/search/stream", f"Bearer {TOKEN}")


def test_a_feed_obeys_a_retry_after_that_is_a_date(http):
    until = ("Retry-After", formatdate(time.time() + 300, usegmt=True))
    server = http((503, [], until), (200, streamed(1)))
    _, waits = take(XFeed(server.url), 1)
    assert waits == [pytest.approx(300, abs=30)]


def test_bluesky_shows_why_it_was_refused(http):
    server = http((400, ["the cursor is too old"], ("Content-Length", "21")))
    with pytest.raises(ThresherError, match="Bluesky refused: HTTP 400 the cursor is too old"):
        take(BlueskyFeed(server.url), 1)


def test_a_feed_goes_through_the_proxy_of_the_environment(http, monkeypatch):
    proxy = http((200, streamed(1)))
    origin = http((200, streamed(2)))
    monkeypatch.setenv("http_proxy", proxy.url)
    monkeypatch.setenv("no_proxy", "other.test")
    [post], _ = take(XFeed(origin.url), 1)
    assert post.id == "1"


def test_x_hangs_up_on_silence_and_asks_for_what_it_missed(http, monkeypatch):
    monkeypatch.setattr(connection, "SILENCE_SECONDS", 1)
    server = http((200, [*streamed(1), '{"data": {"id": "cut', SILENCE]), (200, streamed(2)))
    records, _ = take(XFeed(server.url), 2)
    assert [record.id for record in records] == ["1", "2"]
    assert "backfill_minutes" in server.asked[1][1]


@pytest.mark.parametrize("code", [200, 429])
def test_x_closes_one_connection_before_it_opens_the_next(http, monkeypatch, code):
    monkeypatch.setattr(connection, "SILENCE_SECONDS", 1)
    server = http((code, ["\r\n", SILENCE]), (200, streamed(1)))
    with closing(reconnecting(XFeed(server.url), None, lambda _: wait_for(lambda: server.ended == [code]))) as events:
        assert next(post.id for arrival in events for post in arrival.records) == "1"


def test_x_does_without_what_the_project_may_not_ask_for(http):
    server = http((403, ["no backfill"]), (400, ["tweet.fields is unknown"]), (200, streamed(1)))
    _, waits = take(XFeed(server.url), 1, cursor=str(time.time() - 30))
    assert (waits, sorted(server.asked[-1][1])) == ([], ["expansions", "post.fields", "user.fields"])


def test_a_token_that_the_server_repeats_is_never_shown_or_kept(http, caplog):
    server = http((503, [f"not now, {TOKEN}"]), (200, [lines({"errors": [TOKEN]})]), (401, [f"bad token {TOKEN}"]))
    feed = XFeed(server.url)
    [reject], _ = take(feed, 1)
    with pytest.raises(ThresherError, match=r"HTTP 401 bad token \[token\]; check the token"):
        take(feed, 1)
    assert TOKEN not in caplog.text + repr(reject)


def test_a_token_is_not_sent_in_the_clear():
    with pytest.raises(BadCall, match="in the clear"):
        token_url("http://feed.test")


def test_x_asks_for_a_short_gap_after_a_long_quiet_spell(http):
    server = http((200, ["\r\n"]), (200, streamed(1)))
    take(XFeed(server.url), 1, cursor=str(time.time() - 3600))
    assert [query.get("backfill_minutes") for _, query, _ in server.asked] == [None, ["1"]]


def test_the_cap_of_x_counts_the_posts_that_are_billed_beside_those_that_match(http):
    replies = [{"data": tweet_v2(n), "includes": {"tweets": [tweet_v2(n), tweet_v2(100 + n)]}} for n in range(5)]
    arrivals = capped(reconnecting(XFeed(http((200, [lines(*replies)])).url), None), 4)
    assert [post.id for arrival in arrivals for post in arrival.records] == ["0", "1"]


def test_x_stops_at_its_cap_with_a_verdict_and_live_posts(http, thresher, settings):
    server = http((200, [*streamed(1, 2, 3, 4), SILENCE]))
    assert "Read 3 posts" in thresher("ingest", "x", "--max-posts", 3, env={"THRESHER_X_URL": server.url}).stderr
    assert outcomes(thresher) == {"7": ("final", 3)}
    with open_log(settings) as log:
        packs = [DECODER.decode(record.value) for record in read_all(log, POSTS)]
    assert all(pack.received for pack in packs if isinstance(pack, Posts))


def test_the_cause_of_a_live_reject_quotes_no_text_and_no_id(http):
    missing = {"errors": [{"title": "Not Found Error", "detail": "Could not find user with ids: [4242]."}]}
    bad = [missing, {"data": tweet_v2(1, created_at="my secret")}, {"data": tweet_v2(1, user=4.242e18)}]
    rejects, _ = take(XFeed(http((200, [lines(*bad)])).url), 3)
    assert [reject.cause for reject in rejects] == [
        "X sent an error: Not Found Error",
        "… is not a time",
        "the id … has lost digits as a float; export ids as text",
    ]


@pytest.mark.parametrize(
    ("path", "version", "parameter"),
    [("", dict, "wantedCollections"), ("/xrpc/network.bsky.jetstream.subscribeEvents", as_v2, "collections")],
)
def test_bluesky_goes_on_a_little_before_its_cursor(jetstream, monkeypatch, path, version, parameter):
    monkeypatch.setattr(connection, "SILENCE_SECONDS", 1)
    url, scripts, asked = jetstream
    slow = {"$type": "error", "error": "ConsumerTooSlow", "message": "bye"}
    scripts += [
        [version(commit(1, {"text": "a"})), slow],
        [SILENCE],
        [version(commit(2, {"text": 5})), version(commit(1))],
    ]
    (post, reject, deletion), _ = take(BlueskyFeed(url + path), 3)
    assert (post.text, reject.place, deletion.deletes) == ("a", "Bluesky", post.id)
    assert "app.bsky.feed.post" in asked[0][parameter]
    assert [query.get("cursor") for query in asked] == [None, *[[f"{NOON - 2}000000"]] * 2]


def test_bluesky_stays_on_a_quiet_feed_that_pings(jetstream, monkeypatch):
    monkeypatch.setattr(connection, "SILENCE_SECONDS", 1)
    url, scripts, asked = jetstream
    scripts.append([*[PING] * 8, commit(1, {"text": "At last"})])
    scripts.append([commit(2, {"text": "After a needless gap"})])
    [post], _ = take(BlueskyFeed(url), 1)
    assert (post.text, len(asked)) == ("At last", 1)


def test_bluesky_has_a_cursor_before_its_first_event(jetstream):
    url, scripts, asked = jetstream
    scripts += [[], [commit(1, {"text": "a"})]]
    start = time.time()
    take(BlueskyFeed(url), 1)
    assert int(asked[1]["cursor"][0]) / 1e6 == pytest.approx(start, abs=10)


def test_bluesky_closes_the_idle_survives_a_kill_and_forgets_deleted_accounts(jetstream, thresher, settings):
    url, scripts, asked = jetstream
    posts = [commit(n, {"text": f"Thought {n}"}, time=NOON + n) for n in range(4)]
    gone = {"did": "did:plc:bo", "time_us": NOON * 10**6, "kind": "account", "account": {"status": "deleted"}}
    scripts += [[commit(9, {"text": "Bye"}, did="did:plc:bo"), *posts[:3], SILENCE], [gone, *posts[1:], SILENCE]]
    with open_log(settings):
        first = thresher.start("ingest", "bluesky", "--url", url, env={"THRESHER_IDLE_SECONDS": "0.5"})
        wait_for(lambda: outcomes(thresher) == {"did:plc:ann": ("final", 3), "did:plc:bo": ("final", 1)})
        first.kill()
        second = thresher.start("ingest", "bluesky", "--url", url, env={"THRESHER_IDLE_SECONDS": "0.5"})
        wait_for(lambda: outcomes(thresher) == {"did:plc:ann": ("final", 4)})
    second.send_signal(signal.SIGINT)
    assert (second.wait(), asked[1]["cursor"]) == (0, [f"{NOON}000000"])
    assert "Read 3 posts" in second.stderr.read()


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGTERM])
def test_a_feed_stops_cleanly_though_it_was_started_in_the_background(jetstream, thresher, how):
    url, _, asked = jetstream
    feed = thresher.start(
        "ingest", "bluesky", "--url", url, preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_IGN)
    )
    wait_for(lambda: asked)
    feed.send_signal(how)
    assert (feed.wait(), "Read nothing" in feed.stderr.read()) == (0, True)


def test_x_asks_again_for_the_rest_of_a_backfill_that_broke_off(http):
    missed = {"data": tweet_v2(1, created_at=iso_time(time.time() - 140))}
    server = http((200, [lines(missed)]), (200, streamed(2)))
    take(XFeed(server.url), 2, cursor=str(time.time() - 200))
    assert [query["backfill_minutes"] for _, query, _ in server.asked] == [["4"], ["3"]]


def test_posts_that_bluesky_sends_again_do_not_use_up_the_cap(jetstream):
    url, scripts, _ = jetstream
    scripts.append([commit(n, {"text": str(n)}, time=NOON + n) for n in range(6)])
    arrivals = capped(reconnecting(BlueskyFeed(url), str(NOON + 2)), 2)
    assert [post.text for arrival in arrivals for post in arrival.records] == list("01234")


def test_each_selection_of_bluesky_accounts_has_a_cursor_of_its_own(jetstream, thresher):
    url, scripts, asked = jetstream
    for did, seconds in (("did:plc:a", 10), ("did:plc:b", 50), ("did:plc:a", 20)):
        scripts.append([commit(seconds, {"text": "Hi"}, did=did, time=NOON + seconds), SILENCE])
        thresher("ingest", "bluesky", "--url", f"{url}?wantedDids={did}", "--max-posts", 1)
    assert asked[2]["cursor"] == [f"{NOON + 8}000000"]
