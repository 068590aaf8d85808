"""`crawl --from-posts`: the hosts that posts link to most, as seeds.

Anyone can post a link, so such a seed is never allowed a private address.
"""

import itertools
import logging
import re
from collections import Counter
from contextlib import suppress
from functools import lru_cache

from thresher.analysis.held import held_posts
from thresher.crawler.fetching.download import is_private
from thresher.crawler.frontier.queue import Frontier
from thresher.errors import BadCall, BadRecord
from thresher.log import Log
from thresher.records.public import Post
from thresher.records.urls import Queued
from thresher.stream.urls import url_message
from thresher.text.plurals import counted
from thresher.text.post_links import SHORTENERS, links_of
from thresher.text.urls import canonical, domain_of, host_of

_PAGES_PER_HOST = 10  # of a run's limit, so that its hosts can reach a verdict
_MIN_HOSTS = 10
_MAX_HOSTS = 10_000
_ORIGIN = re.compile(r"https?://(?:[^\s/?#@]++@)?[\w-]++(?:\.[\w-]++)++(?::\d++)?", re.IGNORECASE)

logger = logging.getLogger(__name__)


def publish_linked_hosts(log: Log, frontier: Frontier) -> None:
    """Seed the home pages of the most linked hosts that are not seeds yet. So each run takes the next ones."""
    ranked = linked_hosts(log)
    if not ranked:
        raise BadCall("--from-posts: no post that is held links to a site; ingest some first")
    max_pages = frontier.settings.max_pages
    limit = min(max(max_pages // _PAGES_PER_HOST, _MIN_HOSTS), _MAX_HOSTS) if max_pages else _MAX_HOSTS
    homes = list(itertools.islice((home for home in ranked if not frontier.hosts.is_in_scope(host_of(home))), limit))
    log.write([url_message(Queued(home, start=True)) for home in homes])
    logger.info("Seeded %s, of the %s that posts link to.", counted(len(homes), "new host"), f"{len(ranked):,}")


def linked_hosts(log: Log) -> list[str]:
    """A home page for each host, in the order of how many posts link there. No path is kept: a post may be deleted."""
    held = held_posts(log, lambda posts: [_homes_linked_by(post) for post in posts])
    by_home = Counter(home for posts in held.posts.values() for homes in posts.values() for home in homes)
    by_host = Counter[str]()
    usual_home: dict[str, str] = {}
    for home, posts in by_home.most_common():
        by_host[host_of(home)] += posts
        usual_home.setdefault(host_of(home), home)
    return [usual_home[host] for host, _ in by_host.most_common()]


def _homes_linked_by(post: Post) -> tuple[str, ...]:
    homes = (_home_at(origin[0]) for origin in map(_ORIGIN.match, links_of(post)) if origin)
    return tuple(dict.fromkeys(filter(None, homes)))


@lru_cache(1 << 16)
def _home_at(origin: str) -> str | None:
    """None for a link shortener, and for what cannot be crawled."""
    with suppress(BadRecord):
        home = canonical(origin)
        host = host_of(home)
        if not (is_private(host) or domain_of(host) in SHORTENERS):
            return home
    return None
