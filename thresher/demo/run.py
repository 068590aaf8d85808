"""The demo's two halves, each through the same calls as the real commands."""

import itertools
import shutil
import time
from collections.abc import Callable
from pathlib import Path

from msgspec.structs import replace

from thresher.crawler.crawl import Progress
from thresher.crawler.run import crawl
from thresher.crawler.summary import CrawlSummary
from thresher.demo import posts, sites
from thresher.demo.server import proxy_for
from thresher.errors import ThresherError
from thresher.ingest.publisher import open_publisher
from thresher.log import read_all
from thresher.records.topics import POSTS, URLS
from thresher.records.urls import decode_url_record
from thresher.settings import Settings
from thresher.stream.router import close_messages
from thresher.stream.urls import host_in
from thresher.view import open_view
from thresher.view.verdicts import current

FOLDER = Path("thresher-demo")
DELAY = 0.05


def fresh_folder() -> Path:
    """The demo's own data directory, emptied. Made-up hosts and users stay out of real data."""
    marker = FOLDER / "made-by-the-demo"
    if marker.exists():
        shutil.rmtree(FOLDER)
    elif FOLDER.exists():
        raise ThresherError(f"{FOLDER} is not the demo's; name a directory for it with --data")
    FOLDER.mkdir()
    marker.touch()
    return FOLDER


def refuse_real_data(settings: Settings) -> None:
    """The made-up web would answer a real crawl's queued URLs with 404, and they would count as fetched."""
    made_up = {*sites.HONEST_HOSTS, *sites.SPAM_HOSTS, sites.TRACKER, *(post.user for post in posts.posts(end=0))}
    with open_view(settings, create=True) as view:
        crawled = (host_in(decode_url_record(record.value)) for record in read_all(view.log, URLS) if record.value)
        for name in itertools.chain(crawled, (verdict.id for verdict in current(view))):
            if name not in made_up:
                remedy = "set another kafka_prefix" if view.log.is_shared else "name an empty directory with --data"
                raise ThresherError(f"{view.log.place} holds other data than the demo's, such as {name}; {remedy}")


def crawl_web(settings: Settings, on_progress: Callable[[Progress], None]) -> CrawlSummary:
    seed = ("the demo", f"http://{sites.HONEST_HOSTS[0]}/")
    with proxy_for(sites.web()) as proxy:
        return crawl(replace(settings, proxy=proxy, delay=DELAY), [seed], on_progress=on_progress)


def replay_posts(settings: Settings) -> int:
    """Ingest the made-up posts, and return how many there were."""
    made = posts.posts(end=time.time() // 3600 * 3600 - 1)
    with open_publisher(settings) as publisher:
        users = sorted({post.user for post in made})
        publisher.prepare("user")
        publisher.write([*posts.follows(), *made], close_messages("user", users, publisher.log.partitions(POSTS)))
        publisher.drain()
    return len(made)
