"""`thresher train hosts` and `thresher evaluate hosts`."""

import logging
from pathlib import Path

import click

from thresher.cli.common import FILE_OR_NAME, INPUT_FILE, REREAD_FILE, Command, current_settings, json_option
from thresher.cli.learning import print_results
from thresher.cli.options import model_out_option, plot_option
from thresher.cli.output import print_rows
from thresher.errors import BadCall
from thresher.settings import DEFAULT_SPAM_PRIOR

logger = logging.getLogger(__name__)

_LABELS_HELP = "A table with the columns id and label, and optionally group and fold."
_translate_option = click.option(
    "--translate",
    "dictionaries",
    type=INPUT_FILE,
    multiple=True,
    metavar="DICTIONARY",
    help="Also judge another language, through a dictd or two-column dictionary from it. May be repeated.",
)


@click.command("hosts", cls=Command)
@click.argument("files", nargs=-1, type=INPUT_FILE)
@click.option("--labels", type=REREAD_FILE, help=f"{_LABELS_HELP} A label such as `adult` trains a further class.")
@model_out_option
@_translate_option
@json_option
def train_hosts(
    files: tuple[Path, ...], labels: Path | None, out: Path, dictionaries: tuple[Path, ...], as_json: bool
) -> None:
    """Train a host model on the pages in FILES.

    With no FILES, fine-tune the model in force on the manual labels in the data directory, and any in --labels.
    """
    from thresher.classifiers.hosts.training.dictionaries import read_dictionaries
    from thresher.ingest.host_classes import read_with_classes, train_on_files
    from thresher.operations.learning import learn
    from thresher.view import open_view

    _check_training(files, labels, dictionaries)
    known = read_with_classes(labels) if labels else None
    if files and known:
        model, results = train_on_files(files, known, read_dictionaries(dictionaries))
    else:
        with open_view(current_settings()) as view:
            model, results = learn(view, known.labels if known else None)
    model.save(out)
    if files and known and "spam" in known.labels.values():
        hosts = model.header["hosts"]
        logger.info("Wrote %s, from %d spam and %d normal hosts.", out, hosts["spam"], hosts["normal"])
    else:
        logger.info("Wrote %s.", out)
    print_results(results, as_json=as_json)
    logger.info("See what it would change with `thresher model diff %s`.", out)


def _check_training(files: tuple[Path, ...], labels: Path | None, dictionaries: tuple[Path, ...]) -> None:
    from thresher.ingest.labelled_hosts import is_table

    if table := next(filter(is_table, files), None):
        raise BadCall(f"{table}: a host model is trained on pages; a table of features can only be evaluated")
    if files and not labels:
        raise BadCall("files of pages need --labels")
    if dictionaries and not files:
        raise BadCall("--translate needs files of pages, from which a new model is trained")


@click.command("hosts", cls=Command)
@click.argument("files", nargs=-1, required=True, type=INPUT_FILE)
@click.option("--labels", type=REREAD_FILE, help=f"{_LABELS_HELP}  [default: the table of features]")
@click.option(
    "--model",
    type=FILE_OR_NAME,
    metavar="MODEL",
    help="Measure this model instead of training on folds: a file, an id or `default`.",
)
@_translate_option
@plot_option("ROC, calibration and accuracy by pages seen")
@json_option
def evaluate_hosts(
    files: tuple[Path, ...],
    labels: Path | None,
    model: str | None,
    dictionaries: tuple[Path, ...],
    plot: Path | None,
    as_json: bool,
) -> None:
    """Compare feature sets on labelled hosts, with 95% intervals.

    FILES hold pages. One may be a CSV or TSV table with a column of hosts and columns of numbers.
    """
    from thresher.classifiers.hosts import HostModel
    from thresher.classifiers.hosts.training import evaluation
    from thresher.classifiers.hosts.training.dictionaries import read_dictionaries
    from thresher.ingest.labelled_hosts import HostLabels, is_table, read_corpus, read_feature_table
    from thresher.operations.switching import model_file

    tables = [file for file in files if is_table(file)]
    pages = [file for file in files if file not in tables]
    _check_evaluation(tables, pages, labels, model, dictionaries)
    known = HostLabels.read(labels or tables[0])
    if not model:
        known.refuse_split_groups()
    prior = current_settings().spam_prior or DEFAULT_SPAM_PRIOR
    table = read_feature_table(tables[0], known.labels) if tables else None
    if model:
        given = HostModel(model_file(current_settings(), model, "host"))
        judged = evaluation.judge(given, read_corpus(pages, known).examples, prior)
    elif pages:
        translation = read_dictionaries(dictionaries)
        judged = evaluation.cross_validate(read_corpus(pages, known), known.folds, translation, prior)
    else:
        judged = {}
    scores = table and evaluation.score_table(table, known.labels, known.groups, known.folds, judged)
    hosts = list(judged.values())
    figures = list(evaluation.figures(hosts)) if hosts else []
    if scores:
        figures += scores.figures()
    rows = [figure.row() for figure in figures]
    print_rows(rows, list(rows[0]), as_json=as_json)
    if plot:
        evaluation.plot(plot, hosts, scores, figures)


def _check_evaluation(
    tables: list[Path], pages: list[Path], labels: Path | None, model: str | None, dictionaries: tuple[Path, ...]
) -> None:
    if len(tables) > 1:
        raise BadCall(f"give one table of features, not {tables[0]} and {tables[1]}")
    if not labels and not tables:
        raise BadCall("pages need --labels")
    if (model or dictionaries) and not pages:
        raise BadCall("--model and --translate need pages; a table of features has no text")
    if model and dictionaries:
        raise BadCall("--translate is for training; a model already holds its dictionaries")
