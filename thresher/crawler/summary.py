"""What a run of the crawler did, for the person who started it."""

from collections import Counter
from typing import NamedTuple

from thresher.crawler.crawl import FINISHED, Crawl, Progress
from thresher.crawler.frontier.priority import Host, Tier
from thresher.crawler.frontier.queue import Frontier
from thresher.crawler.scheduler import DISALLOWED, TRAPPED
from thresher.crawler.spider import REDIRECTS
from thresher.records.verdicts import Label
from thresher.text.urls import host_of
from thresher.view import View
from thresher.view.verdicts import counts

_MOST_NAMED = 20


class CrawlSummary(NamedTuple):
    reason: str  # why the run stopped
    progress: Progress
    fetches: int  # requests of this run, robots.txt and failures included
    trapped: int  # URLs that this run left as parts of traps
    disallowed: int  # and those that robots.txt refused
    over_budget: int  # queued URLs on hosts that their domain has no place for
    judged: dict[Label, int]  # hosts
    unjudged: int  # hosts with pages and no verdict yet
    parked_seeds: list[str]
    failed_seeds: dict[str, str]  # hosts that gave no page, and why


def summarise(view: View, frontier: Frontier, run: Crawl, done: Counter[str]) -> CrawlSummary:
    hosts, progress = frontier.tables.hosts, run.progress()
    parked = hosts.where(f"seeded AND tier IN ({Tier.PARKED}, {Tier.SHUNNED}) LIMIT {_MOST_NAMED}")
    failed = hosts.where(f"seeded AND NOT pages AND (trouble != '' OR tier = {Tier.BARRED}) LIMIT {_MOST_NAMED}")
    reason = run.reason or FINISHED
    waiting = "SELECT total(queued) FROM hosts WHERE NOT admitted AND ready IS NOT NULL AND tier < ?"
    over_budget = int(frontier.tables.db.execute(waiting, (Tier.PARKED,)).get) if reason == FINISHED else 0
    if reason == FINISHED and progress.queued > over_budget:
        reason = "what is left lies on hosts that are down or ask for a long wait"
    return CrawlSummary(
        reason,
        progress,
        done["fetches"],
        done[TRAPPED],
        done[DISALLOWED],
        over_budget,
        counts(view)["host"],
        frontier.tables.db.execute("SELECT count(*) FROM hosts WHERE pages AND label = ''").get,
        [host.name for host in parked],
        {host.name: _trouble(host) for host in failed if not _moved_well(host, frontier)},
    )


def _trouble(seed: Host) -> str:
    return "it is blocked; see `thresher block --undo`" if seed.tier == Tier.BARRED else seed.trouble


def _moved_well(seed: Host, frontier: Frontier) -> bool:
    """Whether a seed only redirects, as to its www, and pages came from there."""
    target = seed.trouble.removeprefix(REDIRECTS)
    return target != seed.trouble and bool(frontier.tables.hosts.where("name = ? AND pages", host_of(target)))
