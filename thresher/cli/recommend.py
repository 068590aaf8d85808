"""`thresher recommend`: items for users, from ratings, or from what they and their friends have used."""

import itertools
import logging
from pathlib import Path
from typing import TYPE_CHECKING

import click

from thresher.cli.analyses import without_gc
from thresher.cli.common import INPUT_FILE, Command, current_settings, json_option
from thresher.cli.options import plot_option
from thresher.cli.output import print_rows
from thresher.errors import BadCall

if TYPE_CHECKING:
    from thresher.analysis.recommend.history import History
    from thresher.analysis.recommend.recommender import Method

logger = logging.getLogger(__name__)

_METHODS = ("ratings", "blend", "popular", "recent", "factors", "influence", "learnt")
_TABLE_USERS = 3


@click.command(cls=Command)
@click.argument("table", type=INPUT_FILE, required=False)
@click.option("--friends", type=INPUT_FILE, help="A table of user,friend (both ways) or user,follows (one way).")
@click.option("--user", "users", metavar="ID", multiple=True, help="List this user's top items.  [default: all users']")
@click.option("--top", type=click.IntRange(1), default=10, show_default=True, help="How many items for each user.")
@click.option("--predict", type=INPUT_FILE, metavar="PAIRS", help="Score each row of this table of user,item instead.")
@click.option("--method", type=click.Choice(_METHODS), help="[default: ratings if there are any, else blend]")
@plot_option("influence and densification")
@json_option
@without_gc()
def recommend(
    table: Path | None,
    friends: Path | None,
    users: tuple[str, ...],
    top: int,
    predict: Path | None,
    method: "Method | None",
    plot: Path | None,
    as_json: bool,
) -> None:
    """Recommend items to users, or predict their ratings.

    TABLE has the columns user, item, and rating or time. Without it, the items are the hashtags and links of the
    posts that were ingested, spam accounts left out.
    """
    from thresher.analysis.recommend.history import read_pairs
    from thresher.analysis.recommend.recommender import Recommender, Scored

    if users and predict:
        raise BadCall("give --user or --predict, not both")
    pairs = read_pairs(predict) if predict else None
    history = _history(table, friends)
    ids = _ids_of({*users, *(user for user, _ in pairs or ())}, history, is_ingested=not table)
    users = tuple(ids[user] for user in users)
    pairs = pairs and [(ids[user], item) for user, item in pairs]
    recommender = Recommender(history, method)
    if friends and recommender.ratings:
        logger.info("Ratings are predicted without friends; --method blend uses them.")
    if unknown := set(ids.values()) - history.user_names.keys():
        logger.info("Users not in the data get what suits anyone: %d, such as %s.", len(unknown), min(unknown))
    if plot:
        from thresher.analysis.recommend.report import plot_report

        plot_report(plot, history)
    names = users or list(itertools.islice(history.user_names, None if as_json else _TABLE_USERS))
    scored = recommender.top(names, top) if pairs is None else recommender.predict(pairs)
    print_rows((each._asdict() for each in scored), Scored._fields, as_json=as_json)
    if pairs is None and history.used.nnz == len(history.user_names) * len(history.item_names):
        logger.info("Every user in the data has every item, so none is new to them.")
    if not (users or predict) and len(names) < len(history.user_names):
        logger.info("The first %d of %s users; name one with --user.", len(names), f"{len(history.user_names):,}")


def _ids_of(names: set[str], history: "History", *, is_ingested: bool) -> dict[str, str]:
    """A user who was ingested may be named by a handle."""
    from thresher.operations.user_ids import user_id_among, user_id_in
    from thresher.view import open_view

    ids = {name: user_id_among(history.user_names, name) for name in names}
    unknown = [name for name, id in ids.items() if id not in history.user_names]
    if is_ingested and unknown:
        with open_view(current_settings()) as view:
            ids |= {name: user_id_in(view, name) for name in unknown}
    return ids


def _history(table: Path | None, friends: Path | None) -> "History":
    from thresher.analysis.friends import read_friends
    from thresher.analysis.recommend.history import read_history

    following = read_friends(friends) if friends else None
    if table:
        return read_history(table, following)
    from thresher.analysis.recommend.posts import held_history
    from thresher.view import open_view

    with open_view(current_settings()) as view:
        return held_history(view, following)
