"""`thresher cascades`: repost trees, and how large each will grow."""

import logging
from pathlib import Path

import click

from thresher.cli.analyses import without_gc
from thresher.cli.common import INPUT_FILE, Command, current_settings, json_option
from thresher.cli.options import plot_option
from thresher.cli.output import print_rows
from thresher.errors import BadCall
from thresher.text.durations import parse_duration

logger = logging.getLogger(__name__)

_TABLE_ROWS = 20


@click.command(cls=Command)
@click.argument("table", type=INPUT_FILE, required=False)
@click.option("--train", type=INPUT_FILE, help="Learn from these finished cascades.  [default: from the others]")
@click.option("--observe", default="60m", show_default=True, metavar="TIME", help="How much of each start to use.")
@click.option("--follows", type=INPUT_FILE, help="Rebuild the trees from this table of user,follows.")
@click.option("--trees", is_flag=True, help="List every repost with its parent, and predict nothing.")
@plot_option("the forecasts")
@json_option
@without_gc()
def cascades(
    table: Path | None,
    train: Path | None,
    observe: str,
    follows: Path | None,
    trees: bool,
    plot: Path | None,
    as_json: bool,
) -> None:
    """Rebuild repost trees and predict the final size of each.

    TABLE has the columns cascade, user, parent and minutes. Without it, the posts that were ingested are used.
    """
    from thresher.analysis.cascades.forecast import Forecast, forecast
    from thresher.analysis.cascades.plot import plot_forecasts
    from thresher.analysis.cascades.trees import held_cascades, read_cascades
    from thresher.analysis.friends import read_friends
    from thresher.log import open_log

    minutes = parse_duration(observe) / 60
    if not minutes or not observe.strip()[-1].isalpha():
        raise BadCall(f"--observe {observe}: give a time above zero with its unit, such as 60m")
    if trees and (plot or train):
        raise BadCall("--trees predicts nothing, so it takes neither --train nor --plot")
    following = read_friends(follows, unnamed="follows") if follows else None
    if table:
        found = read_cascades(table, following)
    else:
        with open_log(current_settings(), create=False) as log:
            found = held_cascades(log, following)
    if not found:
        logger.info("The table has no rows." if table else "No repost with a time has been ingested.")
    if trees:
        rows = (row for cascade in found for row in cascade.rows())
        return print_rows(rows, ("cascade", "user", "parent", "minutes"), as_json=as_json)
    forecasts = forecast(found, minutes, read_cascades(train, following) if train else None)
    if plot:
        plot_forecasts(plot, found, forecasts, minutes)
    if not as_json:
        forecasts = sorted(forecasts, key=lambda each: -each.size)[:_TABLE_ROWS]
    print_rows((each._asdict() for each in forecasts), Forecast._fields, as_json=as_json)
    if len(forecasts) < len(found):
        logger.info("The largest %d of %s; --json lists all.", len(forecasts), f"{len(found):,}")
    return None
