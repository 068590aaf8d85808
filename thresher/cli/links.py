"""`thresher links`: the scores of the host graph."""

import csv
import itertools
import logging
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import click

from thresher.cli.common import INPUT_FILE, Command, current_settings, json_option
from thresher.cli.output import print_rows
from thresher.records.links import STORED, ListName

logger = logging.getLogger(__name__)

_SHOWN = ("id", "pagerank", "truncated_2_ratio", "trustrank", "distrust", "in_degree", "supporters_4", "promise")


@click.command(cls=Command)
@click.option("--trusted", type=INPUT_FILE, help="From now on, spread trust from the hosts of this list.")
@click.option("--blocked", type=INPUT_FILE, help="From now on, spread distrust from the hosts of this list.")
@click.option("--by", type=click.Choice(STORED), default="pagerank", show_default=True, help="The score to sort by.")
@click.option("--top", type=click.IntRange(1), help="How many hosts to list.  [default: 20 in a table, else all]")
@click.option("--csv", "as_csv", is_flag=True, help="Print every score as a feature table, for `evaluate hosts`.")
@json_option
def links(trusted: Path | None, blocked: Path | None, by: str, top: int | None, as_csv: bool, as_json: bool) -> None:
    """Score the host graph now, and list the hosts.

    A list holds plain names, lines of a hosts file or uBlacklist rules. It replaces the last one of its kind.
    """
    from thresher.files.hostlists import read_hosts
    from thresher.stream.graph import remember_list, update
    from thresher.stream.runtime.worker import settle_ratings
    from thresher.view import open_view

    if as_csv and as_json:
        raise click.UsageError("give --csv or --json, not both")
    given: dict[ListName, Path | None] = {"trusted": trusted, "blocked": blocked}
    lists = {name: read_hosts(path) for name, path in given.items() if path}
    with open_view(current_settings(), create=bool(lists)) as view:
        for name, entries in lists.items():
            remember_list(view, name, entries)
            logger.info("The %s list now has %s entries.", name, f"{len(entries):,}")
        settle_ratings(view.log, view.settings)
        scores = update(view)
    assert scores
    if not scores.hosts:
        logger.info("No link between two domains is known yet.")
    rows = itertools.islice(scores.rows(by), top or (None if as_csv or as_json else 20))
    if as_csv:
        _print_csv(rows)
    else:
        print_rows(rows, _SHOWN if by in _SHOWN else (*_SHOWN, by), as_json=as_json)


def _print_csv(rows: Iterable[dict[str, Any]]) -> None:
    """`promise` is left out: for a labelled host it is the label."""
    from thresher.operations.export.formats import inert

    writer = csv.writer(sys.stdout, lineterminator="\n")
    for number, row in enumerate(rows):
        del row["promise"]
        if number == 0:
            writer.writerow(row)
        host, *values = row.values()
        writer.writerow([inert(host), *(f"{v:.7g}" for v in values)])
