"""`thresher crawl` and `fetched`."""

import itertools
import os
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from thresher.cli.common import DURATION, INPUT_FILE, Command, current_settings, json_option
from thresher.cli.output import print_rows, printable
from thresher.errors import BadCall, ThresherError
from thresher.settings import Settings
from thresher.system.tuning import tune_for_crawling, tune_process
from thresher.text.plurals import counted

if TYPE_CHECKING:
    from thresher.crawler.crawl import Progress
    from thresher.crawler.summary import CrawlSummary

_LINE_SECONDS = 10  # between lines of progress, where standard error is not a terminal


@click.command(cls=Command)
@click.argument("urls", nargs=-1)
@click.option("--seeds", type=INPUT_FILE, multiple=True, help="A file of URLs, one a line, or a table with a header.")
@click.option("--from-posts", is_flag=True, help="Seed the hosts that posts link to most, and those links.")
@click.option("--max-pages", type=int, metavar="N", help="Pages in this run; 0 is no limit.  [default: 1000]")
@click.option("--max-depth", type=int, metavar="N", help="Links from a seed; 0 is the seeds alone.")
@click.option("--max-time", type=DURATION, help="How long this run may take, such as 90 or 2h.")
@click.option("--max-pages-per-host", type=int, metavar="N", help="Pages of one host, over all runs.")
@click.option("--delay", type=float, metavar="S", help="Seconds between requests to one domain.  [default: 1]")
@click.option("--same-domain", is_flag=True, default=None, help="Stay within the seeds' registered domains.")
@click.option("--same-host", is_flag=True, default=None, help="Stay on the seeds' hosts.")
@click.option("--include", multiple=True, metavar="REGEX", help="Fetch only the URLs that match. May be repeated.")
@click.option("--exclude", multiple=True, metavar="REGEX", help="Leave out the URLs that match. May be repeated.")
@click.option("--steer/--no-steer", default=None, help="Act on verdicts, or only classify.  [default: steer]")
@click.option("--prefer", multiple=True, metavar="NAME", help="A genre, topic or class, or `quality`, to fetch first.")
@click.option("--contact", metavar="TEXT", help="A URL or address for site owners, sent in the user agent.")
@click.option("--revisit", type=DURATION, metavar="AGE", help="Fetch again the pages older than this, such as 7d.")
@click.option("--warc", type=click.Path(file_okay=False, path_type=Path), help="Also write the responses as WARC here.")
def crawl(
    urls: tuple[str, ...],
    seeds: tuple[Path, ...],
    from_posts: bool,
    revisit: float | None,
    warc: Path | None,
    **options: Any,
) -> None:
    """Crawl, judge each host, and turn away from spam. Run again to go on."""
    settings = current_settings(**{name: value for name, value in options.items() if value != ()})
    if file := next(filter(os.path.isfile, urls), None):
        raise BadCall(f"{file} is a file: say --seeds {file}, or https://{file}/ for a site of that name")
    if not (urls or seeds or settings.data.exists()):
        _check_log_exists(settings)
    tune_process()
    from thresher.crawler.run import crawl as run
    from thresher.crawler.seeds import read_seeds

    tune_for_crawling()
    given = ((f"argument {number}", url) for number, url in enumerate(urls, 1))
    click.echo(_limits(settings), err=True)
    all_seeds = itertools.chain(given, *map(read_seeds, seeds))
    with live_progress() as show:
        summary = run(settings, all_seeds, revisit=revisit, warc=warc, from_posts=from_posts, on_progress=show)
    print_summary(summary)


def _check_log_exists(settings: Settings) -> None:
    """So that a crawl with no seeds leaves no empty log behind."""
    from thresher.log import open_log

    try:
        with open_log(settings, create=False):
            pass
    except ThresherError as error:
        raise BadCall(f"there is nothing to crawl: give a URL, or a file of them with --seeds ({error})") from None


def _limits(settings: Settings) -> str:
    limits = [
        f"up to {settings.max_pages:,} pages" if settings.max_pages else "no limit on pages",
        settings.max_time and f"for {settings.max_time:g} s",
        settings.max_pages_per_host and f"{settings.max_pages_per_host:,} pages a host",
        settings.max_depth is not None and f"to depth {settings.max_depth}",
        settings.same_host and "on the seeds' hosts",
        settings.same_domain and "within the seeds' domains",
        f"{settings.delay:g} s between requests to a domain",
        "parking spam hosts" if settings.steer else "not acting on verdicts",
    ]
    return f"Crawling: {', '.join(str(limit) for limit in limits if limit)}."


@contextmanager
def live_progress() -> Iterator[Callable[["Progress"], None]]:
    """One line that changes in place on a terminal, and a line now and then elsewhere."""
    shown = time.monotonic()

    def show(now: "Progress") -> None:
        nonlocal shown
        line = f"{now.pages:,} pages, {now.rate:,.1f}/s, {now.queued:,} queued, {now.parked_hosts:,} hosts parked"
        if sys.stderr.isatty():
            click.echo(f"\x1b[K{line}\r", err=True, nl=False)
        elif time.monotonic() - shown >= _LINE_SECONDS:
            click.echo(line, err=True)
            shown = time.monotonic()

    try:
        yield show
    finally:
        if sys.stderr.isatty():
            click.echo("\x1b[K", err=True, nl=False)


def print_summary(summary: "CrawlSummary") -> None:
    for line in _summary_lines(summary):
        click.echo(printable(line))


def _summary_lines(summary: "CrawlSummary") -> Iterator[str]:
    now = summary.progress
    judged = ", ".join(f"{count:,} {label}" for label, count in summary.judged.items())
    unjudged = f"; too few pages yet of {summary.unjudged:,}" if summary.unjudged else ""
    yield f"The crawl stopped because {summary.reason}."
    yield f"Fetched: {counted(now.pages, 'page')} in {counted(summary.fetches, 'request')}."
    if any(summary.revisited):
        changed, unchanged, gone, vouched_for = summary.revisited
        spared = f"; {vouched_for:,} more are unchanged by their sitemaps' dates" if vouched_for else ""
        yield f"Revisited: {changed:,} changed, {unchanged:,} unchanged, {gone:,} gone{spared}."
    if summary.withdrawn:
        yield f"Opted out since the last visit, and no longer exported: {counted(summary.withdrawn, 'page')}."
    yield f"Hosts judged: {judged}{unjudged}."
    parked = counted(now.parked_hosts, "parked host")
    if summary.partly_parked:
        parked += f" and in the spam sections of {counted(summary.partly_parked, 'other host')}"
    yield f"Fetches saved: {counted(now.parked_urls, 'known URL')} on {parked}."
    if summary.trapped:
        yield f"Traps: {counted(summary.trapped, 'URL')} cut off."
    if summary.disallowed:
        yield f"Disallowed by robots.txt: {counted(summary.disallowed, 'URL')}."
    if summary.refused:
        yield f"Refused by their sites: {counted(summary.refused, 'URL')}. --revisit asks for them again."
    if summary.over_budget:
        yield f"Past their domain's budget: {counted(summary.over_budget, 'URL')}. See hosts_per_domain."
    if now.queued > summary.over_budget:
        yield f"Queued: {counted(now.queued - summary.over_budget, 'URL')}. Run again to go on."
    for name in summary.parked_seeds:
        yield f"Seed {name} was parked as spam; `thresher label {name} normal` releases it."
    if summary.more_parked_seeds:
        yield f"And {counted(summary.more_parked_seeds, 'more seed')} parked; `thresher verdicts` lists the spam."
    for name, trouble in summary.failed_seeds.items():
        yield f"Seed {name} gave no page: {trouble}."
    if summary.more_failed_seeds:
        yield f"And {counted(summary.more_failed_seeds, 'more seed')} gave no page; `thresher check` gives every cause."


@click.command(cls=Command)
@click.argument("site")
@json_option
def fetched(site: str, as_json: bool) -> None:
    """List what was fetched from a site, and when."""
    from thresher.log import open_log
    from thresher.operations.labels import host_given
    from thresher.records.public import iso_time
    from thresher.stream.urls import fetches

    with open_log(current_settings(), create=False) as log:
        rows = (
            {"time": iso_time(f.time), "status": f.status, "bytes": f.size, "url": f.url, "outcome": f.outcome}
            for f in fetches(log, host_given(site))
        )
        print_rows(rows, ["time", "status", "bytes", "url", "outcome"], as_json=as_json)
