"""What the frontier can tell about a crawl when it ends."""

from thresher.crawler.frontier.priority import Host, Tier
from thresher.crawler.frontier.queue import Frontier


def parked_seeds(frontier: Frontier, limit: int) -> list[Host]:
    return frontier.tables.hosts.where("seeded AND tier IN (?, ?) LIMIT ?", Tier.PARKED, Tier.PARKED_BY_LABEL, limit)


def failed_seeds(frontier: Frontier, limit: int) -> list[Host]:
    """The seeds that gave no page, because of an error or a block."""
    failed = "seeded AND NOT pages AND (trouble != '' OR tier = ?) LIMIT ?"
    return frontier.tables.hosts.where(failed, Tier.EXCLUDED, limit)


def has_pages(frontier: Frontier, name: str) -> bool:
    host = frontier.tables.hosts.get(name)
    return host is not None and host.pages > 0


def urls_over_budget(frontier: Frontier) -> int:
    """The queued URLs of hosts for which their domain's budget has no room."""
    query = "SELECT total(queued) FROM hosts WHERE NOT admitted AND ready IS NOT NULL AND tier < ?"
    return int(frontier.tables.db.execute(query, (Tier.PARKED,)).get)


def unjudged_hosts(frontier: Frontier) -> int:
    """How many hosts have pages and no verdict yet."""
    return int(frontier.tables.db.execute("SELECT count(*) FROM hosts WHERE pages AND label = ''").get)
