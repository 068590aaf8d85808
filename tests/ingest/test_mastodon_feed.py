"""The Mastodon feed against a loopback server that answers as Mastodon's own source does."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, urlsplit

import pytest

from tests.ingest.samples import outcomes, status
from tests.ingest.test_feeds import TOKEN, sent, take
from thresher.errors import BadCall, ThresherError
from thresher.ingest.feeds.mastodon import MastodonFeed
from thresher.records.posts import Edit
from thresher.records.public import Delete

NOT_FOUND = (404, {"error": "Not Found"})


class Mastodon(ThreadingHTTPServer):
    """Each connection to a stream is sent the next of `streams`, and then closed."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.streams = []
        self.statuses = []
        self.configuration = {}
        self.permissions = None  # of the token's role, if the token may read them
        self.has_batches = True
        self.asked = []

    def answer(self, path, query):
        held = {each["id"]: each for each in self.statuses}
        match path.split("/")[3:]:
            case ["instance"]:
                return 200, {"configuration": self.configuration}
            case ["accounts", "verify_credentials"] if self.permissions is not None:
                return 200, {"role": {"permissions": str(self.permissions)}}
            case ["accounts", _]:
                return 403, {"error": "This action is outside the authorized scopes"}
            case ["streaming", *_]:
                return 200, "".join(self.streams.pop(0))
            case ["timelines", *_]:
                later = sorted(int(id) for id in held if int(id) > int(query.get("min_id", [0])[0]))
                return 200, [held[str(id)] for id in reversed(later[:2])]
            case ["statuses"] if self.has_batches:
                return 200, [held[id] for id in query["id[]"] if id in held]
            case ["statuses", id] if id in held:
                return 200, held[id]
        return NOT_FOUND


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        address = urlsplit(self.path)
        self.server.asked.append(self.path)
        code, body = self.server.answer(address.path, parse_qs(address.query))
        self.send_response(code if self.headers["Authorization"] == f"Bearer {TOKEN}" else 401)
        self.end_headers()
        self.wfile.write((body if isinstance(body, str) else json.dumps(body)).encode())

    def log_message(self, *_):
        pass


@pytest.fixture
def start(monkeypatch):
    def start_one():
        servers.append(Mastodon())
        threading.Thread(target=servers[-1].serve_forever, args=(0.01,), daemon=True).start()
        return servers[-1]

    monkeypatch.setenv("MASTODON_ACCESS_TOKEN", TOKEN)
    servers = []
    yield start_one
    for server in servers:
        server.shutdown()
        server.server_close()


@pytest.fixture
def server(start):
    return start()


def updates(*ids):
    return [sent("update", status(id)) for id in ids]


def test_the_stream_may_be_on_another_host(server, start):
    streaming = start()
    streaming.streams = [[*updates(1), sent("delete", 1)]]
    server.configuration = {"urls": {"streaming": streaming.url.replace("http", "ws")}}
    (post, deletion), _ = take(MastodonFeed(server.url), 2)
    assert (post.id, deletion, streaming.asked) == ("1", Delete("", "1"), ["/api/v1/streaming/public"])


def test_a_gap_is_filled_from_the_greatest_id_and_not_from_a_back_dated_one(server):
    server.streams = [updates(100, 9), updates(104)]
    server.statuses = [status(id) for id in (9, 10, 99, 100, 101, 102, 103)]
    posts, _ = take(MastodonFeed(server.url), 6)
    assert [post.id for post in posts] == ["100", "9", "101", "102", "103", "104"]


@pytest.mark.parametrize("has_batches", [True, False])
def test_deletions_and_edits_during_a_gap_are_found(server, has_batches):
    server.has_batches = has_batches
    server.streams = [updates(1, 2, 3), updates(4)]
    server.statuses = [status(1), status(3, "<p>Changed</p>", edited_at="2024-03-02T13:00:00Z")]
    (*_, edit, deletion, last), _ = take(MastodonFeed(server.url), 6)
    assert (type(edit), edit.text, deletion, last.id) == (Edit, "Changed", Delete("", "2"), "4")


@pytest.mark.parametrize("in_the_gap", [True, False])
def test_a_status_of_an_earlier_run_can_be_deleted(server, thresher, settings, in_the_gap):
    first = status(1, "<p>A kingfisher</p>")
    server.streams = [[sent("update", first)], updates(2) if in_the_gap else [sent("delete", 1), *updates(2)]]
    server.statuses = [] if in_the_gap else [first]
    thresher("ingest", "mastodon", "--url", server.url, "--max-posts", 1)
    assert thresher.json("trends", "kingfisher")[0]["count"] == 1
    thresher("ingest", "mastodon", "--url", server.url, "--max-posts", 1)
    assert sum(row["count"] for row in thresher.json("trends", "kingfisher")) == 0
    assert not (settings.data / "feeds").exists()


@pytest.mark.parametrize(
    ("path", "stream", "timeline"),
    [
        ("/public/local", "public/local", "public?min_id=1&limit=40&local=true"),
        ("/api/v1/streaming/public/remote", "public/remote", "public?min_id=1&limit=40&remote=true"),
        ("/tags/Rain", "hashtag?tag=rain", "tag/rain?min_id=1&limit=40"),
        ("/api/v1/streaming/hashtag/local?tag=rain", "hashtag/local?tag=rain", "tag/rain?min_id=1&limit=40&local=true"),
    ],
)
def test_the_address_names_the_timeline(server, path, stream, timeline):
    server.streams = [updates(2)]
    take(MastodonFeed(server.url + path), 1, cursor="1")
    assert server.asked[1:] == [f"/api/v1/streaming/{stream}", f"/api/v1/timelines/{timeline}"]


@pytest.mark.parametrize("path", ["/@ann", "/home", "/api/v1/streaming/user", "/public?only_media=true", "/tags"])
def test_any_other_path_is_refused(server, path):
    with pytest.raises(BadCall, match="names no timeline"):
        MastodonFeed(server.url + path)


def turn_off(server, local="disabled"):
    feeds = {"live_feeds": {"local": local, "remote": "disabled"}, "hashtag_feeds": {"local": "public"}}
    server.configuration = {"timelines_access": feeds}
    server.streams = [updates(1)]


@pytest.mark.parametrize("permissions", [None, 1 << 16])
def test_feeds_that_are_turned_off_are_named_with_what_is_open(server, permissions):
    turn_off(server)
    server.permissions = permissions
    with pytest.raises(
        ThresherError, match=r"turned off its live feeds .* --url 127.0.0.1/tags/NAME, or use the token"
    ):
        take(MastodonFeed(server.url), 1)
    assert take(MastodonFeed(f"{server.url}/tags/rain"), 1)[0][0].id == "1"


@pytest.mark.parametrize(("permissions", "shown"), [(1 << 20, []), (1, []), (None, [status(1)])])
def test_a_moderator_follows_feeds_that_are_turned_off(server, permissions, shown):
    turn_off(server)
    server.permissions = permissions
    server.statuses = shown
    assert take(MastodonFeed(server.url), 1)[0][0].id == "1"


def test_the_local_feed_is_followed_where_only_that_is_open(server, caplog):
    turn_off(server, local="authenticated")
    assert take(MastodonFeed(server.url), 1)[0][0].id == "1"
    assert "live feeds of remote posts, so only the others will come" in caplog.text


def test_a_status_that_several_servers_give_counts_once_and_their_deletions_erase_it(start, thresher):
    def as_seen(id, home_id, acct):
        account = {"id": "5", "acct": acct, "url": "https://home.test/@ann"}
        return status(id, "<p>A kingfisher</p>", account=account, url=f"https://home.test/@ann/{home_id}")

    home, other = start(), start()
    other_url = other.url.replace("127.0.0.1", "localhost")
    home.streams = [[sent("update", as_seen(1, 1, "ann"))]]
    other.streams = [[sent("update", as_seen(900 + id, id, "ann@home.test")) for id in (1, 2)]]
    thresher("ingest", "mastodon", "--url", home.url, "--max-posts", 1)
    thresher("ingest", "mastodon", "--url", other_url, "--max-posts", 2)
    assert outcomes(thresher) == {"ann@home.test": ("final", 2)}
    assert thresher.json("trends", "kingfisher")[0]["count"] == 2
    assert [row["posts"] for row in thresher.json("accounts", "kingfisher")] == [2]

    for server, url in ((home, home.url), (other, other_url)):  # neither has the statuses any more
        server.streams = [updates(1000)]
        thresher("ingest", "mastodon", "--url", url, "--max-posts", 1)
    assert thresher.json("trends", "kingfisher") == thresher.json("accounts", "kingfisher") == []
