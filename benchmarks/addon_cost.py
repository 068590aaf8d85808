"""What the add-on costs for each request, against stock Scrapy with its disk queue (JOBDIR).

Both spiders follow links with Scrapy's LinkExtractor over `replay_web.py load`.
"""

import asyncio
import os
import sys
import time

from scrapy import Request, Spider
from scrapy.crawler import AsyncCrawlerProcess
from scrapy.linkextractors import LinkExtractor
from scrapy.spiders import CrawlSpider, Rule

from benchmarks.common import DATA, TOOLS, report, run, scratch, serving

REQUESTS = 20_000
PAGES = 1000


class Queueing(Spider):
    """Times the scheduler alone: so many requests in, and all of them out."""

    name = "queueing"
    hosts = 1

    async def start(self):
        scheduler = self.crawler.engine.scheduler
        requests = [Request(f"http://site{n % self.hosts}.test/p/{n}") for n in range(REQUESTS)]
        await asyncio.sleep(2)
        start = time.thread_time()
        for request in requests:
            scheduler.enqueue_request(request)
        taken = sum(1 for _ in iter(scheduler.next_request, None))
        print((time.thread_time() - start) / taken * 1e6)
        return
        yield


class Following(CrawlSpider):
    name = "following"
    start_urls = ("http://hub.test/",)
    rules = (Rule(LinkExtractor(), follow=True),)


def crawl(spider: str, with_addon: str, hosts: str) -> None:
    with scratch() as folder:
        settings = {
            "ADDONS": {"thresher.crawler.addon.Addon": 0} if with_addon == "True" else {},
            "THRESHER_DATA": str(folder / "data"),
            "JOBDIR": str(folder / "job"),
            "CLOSESPIDER_PAGECOUNT": PAGES,
            "LOG_LEVEL": "ERROR",
            "TELNETCONSOLE_ENABLED": False,
            "REMOTE_CONTROL_ENABLED": False,
        }
        process = AsyncCrawlerProcess(settings)
        process.crawl(globals()[spider], hosts=int(hosts))
        process.start()


def main() -> None:
    me = (sys.executable, "-m", "benchmarks.addon_cost")
    for hosts in (1, 10, 500):
        stock, ours = (
            min(float(run(*me, "Queueing", addon, hosts).stdout) for _ in range(3)) for addon in (False, True)
        )
        report(f"scheduling over {hosts} hosts, µs a request: stock, add-on", f"{stock:.0f}, {ours:.0f}")
        report("  ratio", ours / stock, "target ≤ 1")
    with serving(TOOLS / "replay_web.py", "load", DATA / "web/modern-pages.jsonl.xz", "--log", os.devnull) as env:
        stock, ours = (run(*me, "Following", addon, 0, env=env).cpu for addon in (False, True))
    report(f"a whole crawl of {PAGES:,} pages, judging included, CPU s: stock, add-on", f"{stock:.1f}, {ours:.1f}")
    report("  ratio", ours / stock)


if __name__ == "__main__":
    crawl(*sys.argv[1:]) if sys.argv[1:] else main()
