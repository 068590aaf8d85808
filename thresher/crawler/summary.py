"""What a run of the crawler did, for the person who started it."""

from collections import Counter
from typing import NamedTuple

from thresher.crawler.crawl import FINISHED, Crawl, Progress
from thresher.crawler.frontier import Frontier
from thresher.crawler.priority import Tier
from thresher.records.verdicts import Label
from thresher.stream.view import View
from thresher.stream.view.verdicts import counts

_MOST_NAMED = 20


class Summary(NamedTuple):
    reason: str  # why the run stopped
    progress: Progress
    fetches: int  # requests of this run, robots.txt and failures included
    trapped: int  # URLs that this run left as parts of traps
    judged: dict[Label, int]  # hosts
    unjudged: int  # hosts with pages and no verdict yet
    parked_seeds: list[str]
    failed_seeds: dict[str, str]  # hosts that gave no page, and why


def summarise(view: View, frontier: Frontier, run: Crawl, done: Counter[str]) -> Summary:
    hosts, progress = frontier.tables.hosts, run.progress()
    parked = hosts.where(f"seeded AND tier IN ({Tier.PARKED}, {Tier.SHUNNED}) LIMIT {_MOST_NAMED}")
    failed = hosts.where(f"seeded AND NOT pages AND (trouble != '' OR tier = {Tier.BARRED}) LIMIT {_MOST_NAMED}")
    reason = run.reason or FINISHED
    if reason == FINISHED and progress.queued:
        reason = "what is left lies on hosts that are down, ask for a long wait, or are past their domain's budget"
    return Summary(
        reason,
        progress,
        done["fetches"],
        done["trapped"],
        counts(view)["host"],
        frontier.tables.db.execute("SELECT count(*) FROM hosts WHERE pages AND label = ''").get,
        [host.name for host in parked],
        {host.name: host.trouble or "blocked" for host in failed},
    )
