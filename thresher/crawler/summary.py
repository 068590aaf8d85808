"""What a run of the crawler did, for the person who started it."""

from collections import Counter
from typing import NamedTuple

from thresher.crawler.crawl import FINISHED, Crawl, Progress
from thresher.crawler.frontier import statistics
from thresher.crawler.frontier.priority import Host, Tier
from thresher.crawler.frontier.queue import Frontier
from thresher.crawler.scheduler import DISALLOWED, TRAPPED
from thresher.crawler.spider import REDIRECTS
from thresher.records.verdicts import Label
from thresher.text.urls import host_of
from thresher.view import View
from thresher.view.verdicts import counts

_MAX_SEEDS_NAMED = 20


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
    progress = run.progress()
    reason = run.reason or FINISHED
    over_budget = statistics.urls_over_budget(frontier) if reason == FINISHED else 0
    if reason == FINISHED and progress.queued > over_budget:
        reason = "what is left lies on hosts that are down or ask for a long wait"
    failed = statistics.failed_seeds(frontier, _MAX_SEEDS_NAMED)
    return CrawlSummary(
        reason,
        progress,
        fetches=done["fetches"],
        trapped=done[TRAPPED],
        disallowed=done[DISALLOWED],
        over_budget=over_budget,
        judged=counts(view)["host"],
        unjudged=statistics.unjudged_hosts(frontier),
        parked_seeds=[host.name for host in statistics.parked_seeds(frontier, _MAX_SEEDS_NAMED)],
        failed_seeds={host.name: _trouble(host) for host in failed if not _redirects_to_pages(host, frontier)},
    )


def _trouble(seed: Host) -> str:
    return "it is blocked; see `thresher block --undo`" if seed.tier == Tier.EXCLUDED else seed.trouble


def _redirects_to_pages(seed: Host, frontier: Frontier) -> bool:
    """Whether a seed only redirects, as to its www, and pages came from there."""
    target = seed.trouble.removeprefix(REDIRECTS)
    return target != seed.trouble and statistics.has_pages(frontier, host_of(target))
