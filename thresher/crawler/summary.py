"""What a run of the crawler did, for the person who started it."""

import itertools
from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from thresher.crawler.crawl import FINISHED, Crawl, Progress
from thresher.crawler.frontier import statistics
from thresher.crawler.frontier.priority import Host, Tier
from thresher.crawler.frontier.queue import Frontier
from thresher.crawler.pages import CHANGED, GONE, WITHDRAWN
from thresher.crawler.scheduler import VOUCHED_FOR
from thresher.crawler.scope import DISALLOWED, TRAPPED
from thresher.crawler.spider import REFUSED
from thresher.records.urls import UNCHANGED
from thresher.records.verdicts import Label
from thresher.view import View
from thresher.view.verdicts import counts

_MAX_SEEDS_NAMED = 20


class Revisited(NamedTuple):
    """Pages of this run."""

    changed: int
    unchanged: int
    gone: int
    vouched_for: int  # not fetched, since their sitemaps date them before the last visit


class CrawlSummary(NamedTuple):
    reason: str  # why the run stopped
    progress: Progress
    fetches: int  # requests of this run, robots.txt and failures included
    revisited: Revisited
    withdrawn: int  # pages of earlier visits that this run took out of the export, since they have opted out
    trapped: int  # URLs that this run left as parts of traps
    disallowed: int  # and those that robots.txt refused
    refused: int  # and those that gave 401 or 403
    over_budget: int  # queued URLs on hosts that their domain has no place for
    judged: dict[Label, int]  # hosts
    unjudged: int  # hosts with pages and no verdict yet
    partly_parked: int  # hosts that are served, but for their spam sections
    parked_seeds: list[str]  # the first few
    more_parked_seeds: int
    failed_seeds: dict[str, str]  # the first few hosts that gave no page, and why
    more_failed_seeds: int


def summarise(view: View, frontier: Frontier, run: Crawl, done: Counter[str]) -> CrawlSummary:
    progress = run.progress()
    reason = run.reason or FINISHED
    over_budget = statistics.urls_over_budget(frontier) if reason == FINISHED else 0
    if reason == FINISHED and progress.queued > over_budget:
        reason = "what is left lies on hosts that are down or ask for a long wait"
    parked, more_parked = _first_few(statistics.parked_seeds(frontier))
    failed, more_failed = _first_few(statistics.failed_seeds(frontier))
    return CrawlSummary(
        reason,
        progress,
        fetches=done["fetches"],
        revisited=Revisited(done[CHANGED], done[UNCHANGED], done[GONE], done[VOUCHED_FOR]),
        withdrawn=done[WITHDRAWN],
        trapped=done[TRAPPED] + frontier.thinned.total(),
        disallowed=done[DISALLOWED],
        refused=done[REFUSED],
        over_budget=over_budget,
        judged=counts(view)["host"],
        unjudged=statistics.unjudged_hosts(frontier),
        partly_parked=statistics.partly_parked_hosts(frontier),
        parked_seeds=[host.name for host in parked],
        more_parked_seeds=more_parked,
        failed_seeds={host.name: trouble_of(host) for host in failed},
        more_failed_seeds=more_failed,
    )


def _first_few(hosts: Iterator[Host]) -> tuple[list[Host], int]:
    """And how many more there are."""
    return list(itertools.islice(hosts, _MAX_SEEDS_NAMED)), sum(1 for _ in hosts)


def trouble_of(host: Host) -> str:
    """Why a seed gave no page."""
    return "it is blocked; see `thresher block --undo`" if host.tier == Tier.EXCLUDED else host.trouble
