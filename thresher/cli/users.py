"""`thresher train users` and `thresher evaluate users`."""

import logging
from collections.abc import Container
from pathlib import Path
from typing import TYPE_CHECKING

import click

from thresher.cli.common import FILE_OR_NAME, INPUT_FILE, REREAD_FILE, Command, current_settings, json_option
from thresher.cli.learning import print_results
from thresher.cli.options import model_out_option, plot_option
from thresher.cli.output import print_rows
from thresher.errors import BadCall

if TYPE_CHECKING:
    from thresher.classifiers.users.training.corpus import UserCorpus

logger = logging.getLogger(__name__)

_COLUMNS = ("experiment", "method", "users", "accuracy", "precision", "recall", "f1", "auc", "recall_at_1pct")
_LABELS_HELP = "A table with the columns id and label."


@click.command("users", cls=Command)
@click.argument("files", metavar="[FILE]...", nargs=-1, type=INPUT_FILE)
@click.option("--labels", metavar="CSV", type=INPUT_FILE, help=_LABELS_HELP)
@model_out_option
@click.option(
    "--spam-means",
    metavar="WORDS",
    default="known spam",
    show_default=True,
    help='With FILEs: what the label stands for. Reasons say "behaves like WORDS accounts".',
)
@json_option
def train_users(files: tuple[Path, ...], labels: Path | None, out: Path, spam_means: str, as_json: bool) -> None:
    """Train a user model on the posts and follows in FILEs, in any format that `ingest` reads.

    With no FILE, fine-tune the model in force on the manual labels in the data directory, and any in --labels.
    """
    if not files:
        _fine_tune(labels, out, as_json=as_json)
    elif labels:
        _train(files, labels, out, spam_means)
    else:
        raise BadCall("files of posts need --labels")


def _train(files: tuple[Path, ...], labels: Path, out: Path, spam_means: str) -> None:
    from thresher.classifiers.users.model import with_default_automation
    from thresher.classifiers.users.training.ensemble import LEAST_LABELS, train

    corpus, found = _read(files, labels, LEAST_LABELS)
    with_default_automation(train(corpus, found, spam_means)).save(out)
    click.echo(f"Trained on {len(found):,} users. `thresher model use {out}` puts the model in force.", err=True)


def _fine_tune(labels: Path | None, out: Path, *, as_json: bool) -> None:
    from thresher.ingest.labels import read_labels
    from thresher.operations.labels import users_labelled
    from thresher.operations.user_learning import learn_users
    from thresher.view import open_view
    from thresher.view.verdicts import VERDICTS_TABLE

    given = read_labels(labels, "user") if labels else {}
    with open_view(current_settings()) as view:
        with view.caught_up(VERDICTS_TABLE):
            more_labels = users_labelled(view, given)
        model, result = learn_users(view, more_labels)
    model.save(out)
    logger.info("Wrote %s.", out)
    print_results([result], as_json=as_json, of="Users")
    logger.info("See what it would change with `thresher model diff %s`.", out)


@click.command("users", cls=Command)
@click.argument("files", metavar="FILE...", nargs=-1, required=True, type=INPUT_FILE)
@click.option("--labels", metavar="CSV", required=True, type=REREAD_FILE, help=_LABELS_HELP)
@click.option(
    "--model",
    type=FILE_OR_NAME,
    metavar="MODEL",
    help="Measure this model on all the labelled users, and train none: a file, an id or `default`.",
)
@plot_option("accuracy by posts, and the sweep")
@json_option
def evaluate_users(files: tuple[Path, ...], labels: Path, model: str | None, plot: Path | None, as_json: bool) -> None:
    """Measure the user model, and SSDM against the baselines of its paper, on users held back from training.

    A column `split` or `fold` among the labels says who is held back. Without one there are five random folds.
    """
    from thresher.classifiers.users import UserModel
    from thresher.classifiers.users.training import ensemble, evaluation
    from thresher.operations.switching import model_file

    given = UserModel(model_file(current_settings(), model, "user")) if model else None
    corpus, found = _read(files, labels, 0 if given else ensemble.LEAST_LABELS)
    if given:
        rows = evaluation.of_model(corpus, found, given)
    else:
        folds = evaluation.splits(found, _parts(labels, found))
        if not corpus.follows:
            click.echo("The files hold no follows, so every method sees content alone.", err=True)
        rows = [*evaluation.of_training(corpus, found, folds), *evaluation.of_paper(corpus, found, folds)]
    print_rows(rows, _COLUMNS, as_json=as_json)
    if plot:
        evaluation.draw(rows, plot)


def _read(files: tuple[Path, ...], path: Path, least: int) -> tuple["UserCorpus", dict[str, str]]:
    from thresher.classifiers.users.training.corpus import count
    from thresher.ingest.files import read_good_records
    from thresher.ingest.labels import read_labels
    from thresher.operations.user_ids import as_user_id, user_id_among

    given = read_labels(path, "user")
    corpus = count(read_good_records(files), {*given, *map(as_user_id, given)})
    labels = {user_id_among(corpus.aggregates, name): label for name, label in given.items()}
    found = corpus.usable(labels, least)
    if len(found) < len(labels):
        click.echo(f"Left out {len(labels) - len(found):,} of the labelled users, who have no posts here.", err=True)
    return corpus, found


def _parts(path: Path, ids: Container[str]) -> dict[str, str]:
    from thresher.files.tables import Column, NoSuchTable
    from thresher.ingest.keyed_tables import read_keyed
    from thresher.operations.user_ids import user_id_among

    try:
        rows = read_keyed(path, "user", [Column("split", aliases=("fold",))])
        return {user_id_among(ids, name): part for _, (name, part) in rows}
    except NoSuchTable:
        return {}
