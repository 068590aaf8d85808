"""`thresher train users` and `thresher evaluate users`."""

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import click

from thresher.cli.common import INPUT_FILE, REREAD_FILE, Command, json_option
from thresher.cli.options import model_out_option, plot_option
from thresher.cli.output import print_rows

if TYPE_CHECKING:
    from thresher.classifiers.users.training.corpus import UserCorpus

_COLUMNS = ("experiment", "method", "users", "accuracy", "precision", "recall", "f1", "auc", "recall_at_1pct")

_files = click.argument("files", metavar="FILE...", nargs=-1, required=True, type=INPUT_FILE)
_labels = partial(click.option, "--labels", metavar="CSV", required=True, help="A table with the columns id and label.")


@click.command("users", cls=Command)
@_files
@_labels(type=INPUT_FILE)
@model_out_option
@click.option(
    "--spam-means",
    metavar="WORDS",
    default="known spam",
    show_default=True,
    help='What the label stands for. Reasons say "behaves like WORDS accounts".',
)
def train_users(files: tuple[Path, ...], labels: Path, out: Path, spam_means: str) -> None:
    """Train a user model on posts, and on follows if there are any, in any format that `ingest` reads."""
    from thresher.classifiers.users.training.ensemble import LEAST_LABELS, train

    corpus, found = _read(files, labels, LEAST_LABELS)
    train(corpus, found, spam_means).save(out)
    click.echo(f"Trained on {len(found):,} users. `thresher model use {out}` puts the model in force.", err=True)


@click.command("users", cls=Command)
@_files
@_labels(type=REREAD_FILE)
@click.option("--model", metavar="MODEL|default", help="Measure this model on all the labelled users, and train none.")
@plot_option("accuracy by posts, and the sweep")
@json_option
def evaluate_users(files: tuple[Path, ...], labels: Path, model: str | None, plot: Path | None, as_json: bool) -> None:
    """Measure the user model, and SSDM against the baselines of its paper, on users held back from training.

    A column `split` or `fold` among the labels says who is held back. Without one there are five random folds.
    """
    from thresher.classifiers.files import ModelFile
    from thresher.classifiers.users import UserModel
    from thresher.classifiers.users.training import ensemble, evaluation

    given = UserModel(ModelFile.named(model, "user")) if model else None
    corpus, found = _read(files, labels, 0 if given else ensemble.LEAST_LABELS)
    if given:
        rows = evaluation.of_model(corpus, found, given)
    else:
        folds = evaluation.splits(found, _parts(labels))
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

    labels = read_labels(path, "user")
    corpus = count(read_good_records(files), labels)
    found = corpus.usable(labels, least)
    if len(found) < len(labels):
        click.echo(f"Left out {len(labels) - len(found):,} of the labelled users, who have no posts here.", err=True)
    return corpus, found


def _parts(path: Path) -> dict[str, str]:
    from thresher.files.tables import Column, NoSuchTable, read_table
    from thresher.ingest.labels import id_column

    try:
        return dict(row for _, row in read_table(path, [id_column("user"), Column("split", aliases=("fold",))]))
    except NoSuchTable:
        return {}
