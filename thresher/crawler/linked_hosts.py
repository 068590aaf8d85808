"""`crawl --from-posts`: the hosts that posts link to most, and a few of those links, as seeds.

Anyone can post a link, so such a seed is never allowed a private address. It holds nothing of its post but the URL,
which `unseeding.py` erases when no post has it any longer.
"""

import itertools
import logging
import re
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import lru_cache

from thresher.analysis.held import held_posts
from thresher.crawler.fetching.download import is_private
from thresher.crawler.frontier.folders import folder_of
from thresher.crawler.frontier.queue import Frontier
from thresher.crawler.frontier.traps import without_session
from thresher.crawler.outbox import names_a_file
from thresher.errors import BadCall, BadRecord
from thresher.log import Log
from thresher.records.public import Post
from thresher.records.urls import Queued
from thresher.settings import Settings
from thresher.stream.history import posts_expire_before
from thresher.stream.posted_links import posted_messages
from thresher.stream.urls import url_message
from thresher.text.plurals import counted
from thresher.text.post_links import SHORTENERS, links_of
from thresher.text.urls import canonical, domain_of, home_of, host_of

_PAGES_PER_HOST = 10  # of a run's limit, so that its hosts can reach a verdict
_MIN_HOSTS = 10
_MAX_HOSTS = 10_000
_LINKS_PER_HOST = 5  # beside its home page
_ORIGIN = re.compile(r"https?://(?:[^\s/?#@]++@)?[\w-]++(?:\.[\w-]++)++(?::\d++)?", re.IGNORECASE)

Urls = tuple[str, ...]

logger = logging.getLogger(__name__)


def publish_linked_hosts(log: Log, frontier: Frontier) -> None:
    """Seed the most linked hosts that have something new to seed. So each run takes the next ones."""
    ranked = linked_hosts(log, frontier.settings)
    if not ranked:
        raise BadCall("--from-posts: no post that is held links to a site; ingest some first")
    max_pages = frontier.settings.max_pages
    limit = min(max(max_pages // _PAGES_PER_HOST, _MIN_HOSTS), _MAX_HOSTS) if max_pages else _MAX_HOSTS
    new_by_host = (_new_seeds(frontier, host, links) for host, links in ranked.items())
    chosen = list(itertools.islice(filter(None, new_by_host), limit))
    seeds = list(itertools.chain.from_iterable(chosen))
    log.write([*(url_message(Queued(url, start=True)) for url in seeds), *posted_messages(seeds)])
    hosts = counted(len(chosen), "host")
    logger.info("Seeded %s on %s, of the %s that posts link to.", counted(len(seeds), "URL"), hosts, f"{len(ranked):,}")


def linked_hosts(log: Log, settings: Settings) -> dict[str, list[str]]:
    """The URLs that posts link to on each host. Hosts and URLs are in the order of how many posts link there."""
    by_url = Counter[str]()
    by_host = Counter[str]()
    for urls in links_in_posts(log, settings):
        by_url.update(urls)
        by_host.update(dict.fromkeys(map(host_of, urls), 1))
    ranked: dict[str, list[str]] = {host: [] for host, _ in by_host.most_common()}
    for url, _ in by_url.most_common():
        ranked[host_of(url)].append(url)
    return ranked


def links_in_posts(log: Log, settings: Settings, is_wanted: Callable[[Urls], bool] = bool) -> Iterator[Urls]:
    """Of each post that is neither deleted, forgotten nor expired, the URLs as they would be seeded."""

    def keep(posts: list[Post]) -> list[Urls]:
        return [urls if urls and is_wanted(urls) else () for urls in map(_urls_linked_by, posts)]

    held = held_posts(log, keep, posts_expire_before(settings, time.time()), sparse=True)
    return (urls for posts in held.posts.values() for urls in posts.values() if urls)


def _new_seeds(frontier: Frontier, name: str, links: list[str]) -> list[str]:
    """None on a host that a person has seeded, since that one may be private."""
    host = frontier.tables.hosts.get(name)
    if host and host.seeded:
        return []
    home = home_of(links[0])
    others = [link for link in links if link != home]
    seeds = [home, *_in_turns_by_folder(others)[:_LINKS_PER_HOST]]
    return [url for url in seeds if not frontier.entry_at(url)] if host and host.in_scope else seeds


def _in_turns_by_folder(urls: list[str]) -> list[str]:
    """So that the links into one folder do not hide those into another.

    >>> _in_turns_by_folder(["http://a.test/x/1", "http://a.test/x/2", "http://a.test/y/1"])
    ['http://a.test/x/1', 'http://a.test/y/1', 'http://a.test/x/2']
    """
    by_folder = defaultdict(list)
    for url in urls:
        by_folder[folder_of(url)].append(url)
    return [url for turn in itertools.zip_longest(*by_folder.values()) for url in turn if url]


def _urls_linked_by(post: Post) -> Urls:
    return tuple(dict.fromkeys(filter(None, map(_url_of, links_of(post)))))


@lru_cache(1 << 16)
def _url_of(link: str) -> str | None:
    """Without session ids and tracking parameters. The home page stands in for a file, or for a malformed path."""
    origin = _ORIGIN.match(link)
    if not (origin and (home := _home_at(origin[0]))):
        return None
    with suppress(BadRecord):
        url = without_session(canonical(link))
        if url.startswith(home) and not names_a_file(url):
            return url
    return home


@lru_cache(1 << 16)
def _home_at(origin: str) -> str | None:
    """None for a link shortener, and for what cannot be crawled."""
    with suppress(BadRecord):
        home = canonical(origin)
        host = host_of(home)
        if not (is_private(host) or domain_of(host) in SHORTENERS):
            return home
    return None
