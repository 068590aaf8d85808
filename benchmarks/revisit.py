"""What a revisit of an unchanged site costs: bytes downloaded and bytes added to the log, against its first crawl.

The site is real pages under new URLs, with a sitemap. It is served once with validators, and once with none.
"""

import json
import lzma
import re
import threading
from contextlib import closing
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import islice
from pathlib import Path
from urllib.parse import urlsplit

from isal import igzip
from xxhash import xxh3_64_hexdigest

from benchmarks.common import DATA, THRESHER, report, run, scratch
from thresher.system.sqlite import connect

PAGES = 300


def site() -> dict[str, bytes]:
    """Bodies are gzipped, as real servers send them. No page links anywhere, so only the sitemap leads to them."""
    with lzma.open(DATA / "web/modern-pages.jsonl.xz", "rt") as lines:
        pages = [re.sub(r"(?i)\bhref=", "data-href=", json.loads(line)["html"]) for line in islice(lines, PAGES)]
    bodies = {f"/{number or ''}": page for number, page in enumerate(pages)}
    urls = "".join(f"<url><loc>http://site.test{path}</loc></url>" for path in bodies)
    bodies["/sitemap.xml"] = f"<urlset>{urls}</urlset>"
    return {path: igzip.compress(body.encode(errors="replace")) for path, body in bodies.items()}


class Proxy(ThreadingHTTPServer):
    def __init__(self, bodies: dict[str, bytes], *, gives_validators: bool) -> None:
        super().__init__(("127.0.0.1", 0), Handler)
        self.bodies = bodies
        self.gives_validators = gives_validators
        self.sent = 0  # bytes, headers included
        threading.Thread(target=self.serve_forever, daemon=True).start()


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def do_GET(self) -> None:
        body = self.server.bodies.get(urlsplit(self.path).path, b"")
        status = "200 OK" if body else "404 Not Found"
        headers = {"Date": self.date_time_string(), "Content-Type": "text/html; charset=utf-8"}
        if body and self.server.gives_validators:
            headers["ETag"] = f'"{xxh3_64_hexdigest(body)}"'
            if self.headers["If-None-Match"] == headers["ETag"]:
                status = "304 Not Modified"
                body = b""
        headers |= {"Content-Encoding": "gzip", "Content-Length": len(body)}
        lines = [f"HTTP/1.1 {status}", *(f"{name}: {value}" for name, value in headers.items()), "", ""]
        self.server.sent += self.wfile.write("\r\n".join(lines).encode() + body)


def log_bytes(data: Path) -> int:
    with closing(connect(data / "log.db")) as db:
        return db.execute("SELECT sum(payload) FROM dbstat").get


def main() -> None:
    bodies = site()
    for gives_validators in (True, False):
        with Proxy(bodies, gives_validators=gives_validators) as proxy, scratch() as data:
            env = {"http_proxy": f"http://127.0.0.1:{proxy.server_port}", "no_proxy": ""}
            crawl = (*THRESHER, "crawl", "--delay", 0, "--no-steer", "--same-host", "--data", data)
            run(*crawl, "http://site.test/", env=env)
            first_sent = proxy.sent
            first_size = log_bytes(data)
            run(*crawl, "--revisit", 0, env=env)
            name = "with validators" if gives_validators else "without"
            share = (proxy.sent - first_sent) / first_sent
            report(f"{name}: downloaded, of the first crawl's bytes", f"{share:.1%}", "target ≤ 5%" * gives_validators)
            report(f"{name}: bytes added to the log for a page", (log_bytes(data) - first_size) / PAGES)
            proxy.shutdown()


if __name__ == "__main__":
    main()
