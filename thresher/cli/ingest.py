"""`thresher ingest`: files and live feeds."""

import os
from datetime import UTC, tzinfo
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from thresher.cli.common import Command, current_settings
from thresher.cli.output import print_json, printable
from thresher.cli.unseeding import checking_posted_links
from thresher.errors import BadCall, ThresherError
from thresher.system.tuning import tune_process

if TYPE_CHECKING:
    from thresher.ingest.files import ReadOptions
    from thresher.ingest.summary import Summary

SERVICES = ("x", "bluesky", "mastodon")
X_CAP = 1000
_SHOWN = 5


def _columns(ctx: click.Context, option: click.Parameter, text: str | None) -> dict[str, str] | list[str]:
    parts = [[side.strip() for side in part.split("=", 1)] for part in text.split(",")] if text else []
    if all(len(part) == 2 and all(part) for part in parts):
        return {field.lower(): column for field, column in parts}
    if any(len(part) == 2 for part in parts):
        raise click.BadParameter("write FIELD=COLUMN,... or, for a table with no header, FIELD,FIELD,...")
    return [field.lower() for (field,) in parts]


def _zone(ctx: click.Context, option: click.Parameter, name: str | None) -> tzinfo:
    from thresher.text.times import parse_zone

    try:
        return parse_zone(name) if name else UTC
    except BadCall as error:
        raise click.BadParameter(str(error)) from None


@click.command(cls=Command)
@click.argument("sources", metavar="FILE... | x | bluesky | mastodon", nargs=-1, required=True)
@click.option(
    "--format",
    type=click.Choice(["thresher", *SERVICES, "csv", "warc"], case_sensitive=False),
    help="Do not go by the content.",
)
@click.option(
    "--columns",
    metavar="FIELD=COLUMN,...",
    callback=_columns,
    help="Which column of a table is which; with no header, its fields in order.",
)
@click.option(
    "--timezone", "zone", metavar="ZONE", callback=_zone, help="Of times that name no offset.  [default: UTC]"
)
@click.option("--dry-run", is_flag=True, help="Show how the files are read, and store nothing.")
@click.option(
    "--url", metavar="URL", help="The feed's server.  [or THRESHER_X_URL, THRESHER_BLUESKY_URL, THRESHER_MASTODON_URL]"
)
@click.option(
    "--max-posts",
    metavar="N",
    type=click.IntRange(0),
    help=f"Stop a feed after so many; 0 is no limit.  [default: {X_CAP:,} for x]",
)
def ingest(sources: tuple[str, ...], dry_run: bool, url: str | None, max_posts: int | None, **options: Any) -> None:
    """Read pages, posts and follows from files or a live feed.

    Files may be JSON Lines or JSON (thresher's records, X, Bluesky, Mastodon), CSV, WARC, WACZ, or an account's archive
    from X or Mastodon, compressed or not. - is standard input. Tokens are read from X_BEARER_TOKEN and
    MASTODON_ACCESS_TOKEN.
    """
    tune_process()
    if len(sources) == 1 and (name := sources[0]) in SERVICES:
        if dry_run or options["format"] or options["columns"]:
            raise BadCall(f"--dry-run, --format and --columns are for files; a file called {name} is ./{name}")
        _follow(name, url, max_posts)
    elif url or max_posts is not None:
        raise BadCall("--url and --max-posts are for a live feed")
    else:
        _read(sources, dry_run, options)


def _read(paths: tuple[str, ...], dry_run: bool, given: dict[str, Any]) -> None:
    from thresher.ingest.files import ReadOptions, WebArchives
    from thresher.ingest.run import ingest_files

    for path in paths:
        if path != "-" and Path(path).is_dir():
            raise BadCall(f"{path} is a folder; name the files in it")
        if path != "-" and not Path(path).exists():
            raise BadCall(f"{path}: no such file")
    options = ReadOptions(**given, archives=WebArchives())
    if dry_run:
        summary = _dry_run(paths, options)
    else:
        settings = current_settings()
        with checking_posted_links(settings):
            summary = ingest_files(settings, paths, options)
    _report(summary, stored=not dry_run)
    if summary.failures or (summary.read and not summary.usable):
        raise ThresherError("\n".join(summary.failures) or "none of the records could be used")


def _follow(service: str, url: str | None, max_posts: int | None) -> None:
    from thresher.ingest.feeds.follow import follow_feed, open_feed

    settings = current_settings()
    feed = open_feed(service, url or os.environ.get(f"THRESHER_{service.upper()}_URL"))
    cap = (X_CAP if service == "x" else 0) if max_posts is None else max_posts
    until = f"{cap:,} posts have come (--max-posts) or " if cap else ""
    click.echo(printable(f"Following {feed.name} until {until}Ctrl-C is pressed."), err=True)
    if service == "x":
        most = f"about {cap:,} of each at most" if cap else "and there is no limit"
        click.echo(f"X bills each post, those that it refers to included, and each author: {most}.", err=True)
    with checking_posted_links(settings):
        _report(follow_feed(settings, feed, cap), stored=True)


def _dry_run(paths: tuple[str, ...], options: "ReadOptions") -> "Summary":
    from thresher.ingest.files import Source
    from thresher.ingest.run import readable_batches
    from thresher.ingest.summary import Summary, as_public

    summary = Summary()
    for path in paths:
        source = Source(path, options)
        shown = 0
        for batch in readable_batches(source, summary):
            summary.add(batch)
            rows = as_public(batch, _SHOWN - shown)
            print_json(rows)
            shown += len(rows)
        if shown:
            click.echo(printable(f"{source.name} is {source.description}."), err=True)
    return summary


def _report(summary: "Summary", *, stored: bool) -> None:
    from thresher.records.reports import Reject

    click.echo(str(summary) + ("" if stored else " Nothing was stored."), err=True)
    if stored and summary.read[Reject]:
        click.echo("`thresher status --rejects` lists the bad records.", err=True)
    if stored and summary.usable:
        next_step = "`thresher verdicts` shows the outcome." if summary.is_judged else "`thresher process` judges them."
        click.echo(next_step, err=True)
