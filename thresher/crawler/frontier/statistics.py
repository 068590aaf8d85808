"""What the frontier can tell about a crawl when it ends."""

from collections.abc import Iterator

from thresher.crawler.frontier.priority import Host, Tier
from thresher.crawler.frontier.queue import Frontier

_MAX_MOVES = 10


def parked_seeds(frontier: Frontier) -> Iterator[Host]:
    return frontier.tables.hosts.each("seeded AND tier IN (?, ?)", Tier.PARKED, Tier.PARKED_BY_LABEL)


def failed_seeds(frontier: Frontier) -> Iterator[Host]:
    """The seeds that gave no page, because of an error or a block, and led to no host that did."""
    failed = frontier.tables.hosts.each("seeded AND NOT pages AND (trouble != '' OR tier = ?)", Tier.EXCLUDED)
    return (host for host in failed if not _destination(frontier, host).pages)


def _destination(frontier: Frontier, seed: Host) -> Host:
    """The host that a seed stands for: its own, the one that it redirects to, or the `www` that responded for it."""
    host = seed
    for _ in range(_MAX_MOVES):
        following = None if host.pages else frontier.tables.hosts.get(host.moved_to or f"www.{host.name}")
        if not (following and (host.moved_to or following.pages or following.moved_to)):
            break
        host = following
    return host


def urls_over_budget(frontier: Frontier) -> int:
    """The queued URLs of hosts for which their domain's budget has no room."""
    query = "SELECT total(queued) FROM hosts WHERE NOT admitted AND ready IS NOT NULL AND tier < ?"
    return int(frontier.tables.db.execute(query, (Tier.PARKED,)).get)


def unjudged_hosts(frontier: Frontier) -> int:
    """How many hosts have pages and no verdict yet."""
    return int(frontier.tables.db.execute("SELECT count(*) FROM hosts WHERE pages AND label = ''").get)


def partly_parked_hosts(frontier: Frontier) -> int:
    """How many hosts are served, except for the URLs of their spam sections."""
    query = "SELECT count(*) FROM hosts WHERE parked AND tier NOT IN (?, ?)"
    return int(frontier.tables.db.execute(query, (Tier.PARKED, Tier.PARKED_BY_LABEL)).get)
