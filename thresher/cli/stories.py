"""`thresher stories`: what changed around a topic between two dates."""

import logging
from pathlib import Path
from typing import TYPE_CHECKING

import click

from thresher.cli.analyses import without_gc
from thresher.cli.common import FILE_OR_NAME, INPUT_FILE, REREAD_FILE, Command, current_settings, json_option
from thresher.cli.options import plot_option
from thresher.cli.output import print_json, print_table
from thresher.errors import BadCall

if TYPE_CHECKING:
    from thresher.analysis.stories.change import Comparison
    from thresher.analysis.stories.rank import Ranking

logger = logging.getLogger(__name__)


@click.command(cls=Command)
@click.argument("query")
@click.option(
    "--before",
    type=FILE_OR_NAME,
    metavar="FILE|TIME",
    help="An edge list, or a date.  [default: before the first revisit]",
)
@click.option("--after", type=FILE_OR_NAME, metavar="FILE|TIME", help="An edge list, or a date.  [default: now]")
@click.option("--text", type=REREAD_FILE, help="A table of page,text for both edge lists.")
@click.option("--before-text", type=INPUT_FILE, help="The same, for the first alone.")
@click.option("--after-text", type=INPUT_FILE, help="The same, for the second alone.")
@click.option("--mix", type=click.FloatRange(0, 1), default=0.5, show_default=True, help="0: relevance; 1: change.")
@click.option("--rank", type=click.Choice(["pagerank", "hits"]), default="pagerank", show_default=True)
@click.option("--top", type=click.IntRange(1), default=15, show_default=True, help="How many pages to show.")
@plot_option("the pages and their links")
@json_option
@without_gc()
def stories(
    query: str,
    before: str | None,
    after: str | None,
    text: Path | None,
    before_text: Path | None,
    after_text: Path | None,
    mix: float,
    rank: "Ranking",
    top: int,
    plot: Path | None,
    as_json: bool,
) -> None:
    """Show what changed around a topic between two dates.

    They are two edge lists with the columns source and target, or a crawl before and after `crawl --revisit AGE`.
    """
    from thresher.analysis.stories.rank import story

    comparison = _compare(query, (before, after), (before_text or text, after_text or text))
    pages = story(comparison, mix=mix, ranking=rank, top=top)
    if not pages:
        logger.info("None of the %s pages has a word of the query.", f"{len(comparison.pages):,}")
    if plot:
        from thresher.analysis.stories.plot import plot_story

        plot_story(plot, query, pages)
    if as_json:
        print_json(page._asdict() for page in pages)
    else:
        rows = ((each.score, each.relevance, each.change, len(each.links), each.page) for each in pages)
        print_table(("score", "relevance", "change", "links", "page"), rows)


def _compare(query: str, dates: tuple[str | None, str | None], texts: tuple[Path | None, Path | None]) -> "Comparison":
    from thresher.analysis.stories.change import compare
    from thresher.analysis.stories.snapshots import crawl_snapshots, read_snapshot
    from thresher.log import open_log

    files = [date for date in dates if date and Path(date).exists()]
    if len(files) == 2:
        return compare(query, *map(read_snapshot, files, texts))
    before, after = (None if date in files else _time(date) for date in dates)
    if files or any(texts):
        raise BadCall("give an edge list to both --before and --after")
    with open_log(current_settings(), create=False) as log:
        return compare(query, *crawl_snapshots(log, before, after))


def _time(text: str | None) -> float | None:
    from thresher.text.times import parse_time

    try:
        return parse_time(text, end_of_day=True) if text else None
    except BadCall:
        raise BadCall(f"{text} is neither a file nor a time such as 2024-01-31") from None
