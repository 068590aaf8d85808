"""A generated web with traps and subdomain farms, crawled on loopback: memory, rate and disk as it grows.

python -m benchmarks.crawl_scale [HOSTS]     each host has ten pages; the default is 100,000 hosts
"""

import asyncio
import os
import random
import subprocess
import sys
import time
from contextlib import closing, suppress
from pathlib import Path

import psutil

from benchmarks.common import THRESHER, report, rows, scratch, serving
from thresher.log.embedded import EmbeddedLog
from thresher.records.topics import PAGES, URLS
from thresher.settings import Settings
from thresher.view import open_view
from thresher.view.reports import totals

PAGES_PER_HOST = 10
TRAP_EVERY = 1000
FARM_EVERY = 2000
SYLLABLES = [consonant + vowel for consonant in "bdfgklmnprstvz" for vowel in "aeiou"]
WORDS = ["".join(random.Random(n).choices(SYLLABLES, k=3)) for n in range(20_000)]


def page_at(host: str, path: str, hosts: int) -> str | None:
    """Hosts form a tree, three to a parent. Some also hold an endless calendar, or link to endless subdomains."""
    chance = random.Random(host + path)
    text = " ".join(chance.choices(WORDS, k=100))
    links = []
    if path in ("/robots.txt", "/.well-known/tdmrep.json", "/sitemap.xml"):
        return None
    if ".farm" in host:
        links = [f"http://n{chance.getrandbits(40)}.{host.partition('.')[2]}/" for _ in range(3)]
    elif path.startswith("/calendar"):
        text = "No events this month."
        links = [f"/calendar?month={int(path.partition('=')[2]) + 1}"]
    elif path == "/":
        number = int(host.removeprefix("site").removesuffix(".test"))
        links = [f"/p{n}" for n in range(1, PAGES_PER_HOST)]
        links += [f"http://site{child}.test/" for child in range(3 * number + 1, min(hosts, 3 * number + 4))]
        links += ["/calendar?month=0"] * (number % TRAP_EVERY == 1)
        links += [f"http://www.farm{number}.test/"] * (number % FARM_EVERY == 2)
    return f"<title>{text[:40]}</title><p>{text}</p>" + "".join(f'<a href="{link}">more</a>' for link in links)


async def serve(hosts: int) -> None:
    async def respond(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        with suppress(asyncio.IncompleteReadError, ConnectionError), closing(writer):
            while True:
                _, _, host, path = (await reader.readuntil(b"\r\n\r\n")).split()[1].decode().split("/", 3)
                body = (page_at(host, f"/{path}", hosts) or "").encode()
                head = b"HTTP/1.1 %d -\r\nContent-Type: text/html\r\nContent-Length: %d\r\n\r\n"
                writer.write(head % (200 if body else 404, len(body)) + body)

    server = await asyncio.start_server(respond, "127.0.0.1", 0, backlog=1024)
    print(server.sockets[0].getsockname()[1], flush=True)
    await server.serve_forever()


def watch(crawl: subprocess.Popen[bytes], data: Path) -> tuple[list[tuple[float, float]], float]:
    """Pages against CPU seconds as the crawl goes, and the peak memory of all its processes together."""
    marks = []
    peak = 0.0
    while crawl.poll() is None:
        time.sleep(2)
        with suppress(psutil.Error), open_view(Settings(data=data), create=True) as view:
            family = [parent := psutil.Process(crawl.pid), *parent.children()]
            peak = max(peak, sum(process.memory_info().rss for process in family) / 2**20)
            if len(family) == 2 and (pages := totals(view)["hosts"]["pages"]):
                marks.append((pages, sum(sum(process.cpu_times()[:2]) for process in family)))
    return marks, peak


def rate_between(marks: list[tuple[float, float]], start: float, end: float) -> float:
    total, _ = marks[-1]

    def nearest(share: float) -> tuple[float, float]:
        return min(marks, key=lambda mark: abs(mark[0] - share * total))

    first_pages, first_seconds = nearest(start)
    last_pages, last_seconds = nearest(end)
    return (last_pages - first_pages) / (last_seconds - first_seconds)


def main(hosts: int) -> None:
    with scratch() as data, serving("-m", "benchmarks.crawl_scale", "serve", hosts) as env:
        command = [*THRESHER, "crawl", "http://site0.test/", "--delay", "0", "--max-pages", "0", "--no-steer"]
        with subprocess.Popen([*command, "--data", data], env=os.environ | env, stderr=subprocess.DEVNULL) as crawl:
            marks, peak = watch(crawl, data)
        [status] = rows("status", "--data", data)
        pages = status["counts"]["hosts"]["pages"]
        judged = sum(status["verdicts"]["host"].values())
        with closing(EmbeddedLog(Settings(data=data))) as log:
            in_pages, in_urls = (log.file.size(topic, 0, log.ends(topic)[0]) for topic in (PAGES, URLS))
    first = rate_between(marks, 0.02, 0.12)
    last = rate_between(marks, 0.88, 0.98)
    report("pages", pages)
    report("hosts judged", judged)
    report("peak memory of all processes, MB", peak, "target < 1,024")
    report("pages per CPU second, first tenth", first)
    report("pages per CPU second, last tenth", last)
    report("  ratio", last / first, "target ≥ 0.8")
    disk = status["disk"]
    report("disk per URL (frontier and its topic), bytes", (disk["frontier"] + in_urls) / pages)
    report("disk per page of 100 words (its topic), bytes", in_pages / pages)
    report(
        "disk per host (state, view, other topics), bytes",
        (disk["state"] + disk["view"] + disk["log"] - in_pages - in_urls) / judged,
    )


if __name__ == "__main__":
    if sys.argv[1:2] == ["serve"]:
        asyncio.run(serve(int(sys.argv[2])))
    else:
        main(int(sys.argv[1]) if sys.argv[1:] else 100_000)
