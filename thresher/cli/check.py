"""`thresher check`: screen a list of sites."""

import os
import sys
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from thresher.cli.common import DURATION, INPUT_FILE, Command, current_settings, json_option
from thresher.cli.crawl import live_progress
from thresher.cli.output import print_json, print_table, printable, tell
from thresher.errors import BadCall
from thresher.settings import Settings
from thresher.system.tuning import tune_process
from thresher.text.plurals import counted

if TYPE_CHECKING:
    from thresher.crawler.screening import Checked

_CSV_COLUMNS = ("name", "host", "label", "score", "evidence", "reasons", "spam_sections", "cause")


@click.command(cls=Command)
@click.argument("names", nargs=-1)
@click.option("--file", "files", type=INPUT_FILE, multiple=True, help="A list of sites, or a table with a header.")
@click.option("--pages", type=click.IntRange(1), default=10, show_default=True, help="Pages to fetch of each site.")
@click.option("--max-time", type=DURATION, help="How long the whole check may take, such as 90 or 2h.")
@click.option("--delay", type=float, metavar="S", help="Seconds between requests to one domain.  [default: 1]")
@click.option("--contact", metavar="TEXT", help="A URL or address for site owners, sent in the user agent.")
@click.option("--format", "form", type=click.Choice(["table", "csv", "json"]), default="table", show_default=True)
@click.option("--csv", "as_csv", is_flag=True, help="Print every row, as CSV.")
@json_option
def check(
    names: tuple[str, ...], files: tuple[Path, ...], pages: int, form: str, as_csv: bool, as_json: bool, **options: Any
) -> None:
    """Fetch a few pages of each site, and give its verdict or why it has none."""
    forms = {form, "csv" if as_csv else form, "json" if as_json else form} - {"table"}
    if len(forms) > 1:
        raise BadCall("give one format: CSV or JSON")
    if file := next(filter(os.path.isfile, names), None):
        raise BadCall(f"{file} is a file: say --file {file}, or https://{file}/ for a site of that name")
    settings = current_settings(**options)
    tune_process()
    from thresher.crawler.screening import check as check_sites
    from thresher.crawler.seeds import read_seeds
    from thresher.log import may_have_log

    if not (given := [*names, *(text for file in files for _, text in read_seeds(file))]):
        raise BadCall("there is nothing to check: give a name, or a file of them with --file")
    if settings.data != Settings().data and not may_have_log(settings):
        tell(f"{settings.data} holds no data, so no labels or blocks apply.")
    tell(f"Checking {counted(len(given), 'site')}: up to {counted(pages, 'page')} of each.")
    with live_progress() as show:
        rows = check_sites(settings, given, pages, show)
    if "json" in forms:
        print_json(rows)
    elif "csv" in forms:
        _print_csv(rows)
    else:
        print_table(["name", "label", "score", "pages", "why"], map(_table_row, rows))
    labels = Counter(row.label or "with no verdict" for row in rows)
    tell(f"Checked: {', '.join(f'{count:,} {label}' for label, count in labels.most_common())}.")


def _table_row(row: "Checked") -> list[Any]:
    return [row.name, row.label, row.score, row.evidence or None, "; ".join(_remarks(row))]


def _remarks(row: "Checked") -> Iterator[str]:
    if row.host and row.host not in row.name.lower():
        yield f"at {row.host}"
    if row.spam_sections:
        yield f"spam in {', '.join(row.spam_sections)}"
    yield from [row.cause] if row.cause else row.reasons[:1]


def _print_csv(rows: "list[Checked]") -> None:
    import csv

    from thresher.operations.export.formats import inert

    def cell(value: Any) -> Any:
        text = " | ".join(value) if isinstance(value, list) else value
        return inert(printable(text)) if isinstance(text, str) else text

    writer = csv.writer(sys.stdout, lineterminator="\n")
    writer.writerow(_CSV_COLUMNS)
    writer.writerows([cell(getattr(row, column)) for column in _CSV_COLUMNS] for row in rows)
