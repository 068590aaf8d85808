"""A web on loopback for the crawler's tests. It is an HTTP proxy that forwards nothing, so any name can be served."""

import random
import re
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import pairwise
from typing import NamedTuple
from urllib.parse import urlsplit

from thresher.demo.sites import honest_site, spam_site

TDMREP = "/.well-known/tdmrep.json"
RULES = ("/robots.txt", TDMREP)
SYLLABLES = [consonant + vowel for consonant in "bdfgklmnprstvz" for vowel in "aeiou"]


class Answer(NamedTuple):
    body: object = ""  # text, bytes, or an iterable of bytes to stream
    status: int = 200
    headers: dict = {}  # noqa: RUF012


class Hit(NamedTuple):
    time: float
    host: str
    path: str
    agent: str
    headers: object


def words(seed, count=60):
    chance = random.Random(seed)
    return " ".join("".join(chance.choices(SYLLABLES, k=3)) for _ in range(count))


def html(text, *links):
    return f"<html><body><p>{text}</p>" + "".join(f'<a href="{link}">more</a> ' for link in links) + "</body></html>"


def site(size, *further):
    """A host whose home page links to all its other pages, and to `further` URLs."""

    def serve(host, path):
        if path == "/":
            return html(words(host), *(f"/p{n}" for n in range(1, size)), *further)
        return html(words(host + path)) if path.startswith("/p") else None

    return serve


def redirect(target):
    return Answer(status=301, headers={"Location": target})


def platform(people, spammer):
    """A folder of eight pages for each person. The home page links to all but the spammer's."""
    pages = {}
    honest = [page for _, page in honest_site(0, 8 * len(people) + 1)]
    texts = {person: honest[1 + 8 * n : 9 + 8 * n] for n, person in enumerate(people)}
    texts[spammer] = [page for _, page in spam_site(0, 8)]
    for person, own in texts.items():
        paths = [f"/@{person}/", *(f"/@{person}/p{n}" for n in range(1, 8))]
        pages |= {path: _relinked(page, "/", *paths) for path, page in zip(paths, own, strict=True)}
    return pages | {"/": _relinked(honest[0], *(f"/@{person}/" for person in people))}


def _relinked(page, *links):
    anchors = "".join(f'<a href="{link}">more</a> ' for link in links)
    return re.sub(r"<a .*?</a>", "", page).replace("</body>", f"{anchors}</body>")


class Web(ThreadingHTTPServer):
    """`hosts` maps a name, or `*`, to a dict of paths or to a function of host and path. None is a 404."""

    request_queue_size = 256

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.hosts = {}
        self.hits = []
        self.address = f"http://127.0.0.1:{self.server_port}"
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()

    def handle_error(self, request, client_address):
        """A crawler that hangs up is doing its job."""

    def paths(self, host):
        """What was asked of a host, in order, its rules and the guess at a sitemap aside."""
        return [hit.path for hit in self.hits if hit.host == host and hit.path not in (*RULES, "/sitemap.xml")]

    def gaps(self, suffix):
        times = [hit.time for hit in self.hits if hit.host.endswith(suffix)]
        return [later - earlier for earlier, later in pairwise(times)]


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_GET(self):
        url = urlsplit(self.path if "://" in self.path[:8] else f"http://{self.headers['Host']}{self.path}")
        path = url.path + (f"?{url.query}" if url.query else "")
        self.server.hits.append(Hit(time.monotonic(), url.hostname, path, self.headers["User-Agent"], self.headers))
        host = self.server.hosts.get(url.hostname) or self.server.hosts.get("*", {})
        answer = host(url.hostname, path) if callable(host) else host.get(path)
        body, status, headers = answer if isinstance(answer, Answer) else Answer(answer or "", 200 if answer else 404)
        body = body.encode() if isinstance(body, str) else body
        self.send_response(status)
        framing = {"Content-Length": len(body)} if isinstance(body, bytes) else {"Connection": "close"}
        for name, value in ({"Content-Type": "text/html"} | framing | headers).items():
            self.send_header(name, value)
        self.end_headers()
        for chunk in [body] if isinstance(body, bytes) else body:
            self.wfile.write(chunk)

    def do_POST(self):
        self.rfile.read(int(self.headers["Content-Length"]))
        self.do_GET()

    def log_message(self, *args):
        pass
