"""How well users are told apart: by the user model as posts come in, and by the methods of the SSDM paper."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from sklearn.metrics import roc_curve
from sklearn.model_selection import StratifiedKFold

from thresher.classifiers import metrics, plots
from thresher.classifiers.users.model import UserModel
from thresher.classifiers.users.training.corpus import UserCorpus
from thresher.classifiers.users.training.ensemble import LEAST_LABELS, Network, train
from thresher.classifiers.users.training.paper import SWEEP, Method, Methods
from thresher.errors import ThresherError
from thresher.state.arrays import Flags, Floats, Indices
from thresher.state.points import FINAL, POINTS
from thresher.state.users.aggregate import posts_in

Row = dict[str, Any]

_FOLDS = 5


class Split(NamedTuple):
    """Users by their place among the labels."""

    known: Indices
    tested: Indices


def splits(labels: Mapping[str, str], parts: Mapping[str, str]) -> list[Split]:
    """By the part that a label file gives each user: `train` against the rest, or else each part in turn.

    With no parts, five random folds.
    """
    is_spam = _is_spam(labels)
    named = np.array([parts.get(id, "").casefold() for id in labels])
    if len(names := np.unique(named)) > 1:
        masks = [named != "train"] if "train" in names else [named == name for name in names]
        found = [Split(np.flatnonzero(~mask), np.flatnonzero(mask)) for mask in masks]
    else:
        least = min(_FOLDS, is_spam.sum(), (~is_spam).sum())
        found = [Split(*fold) for fold in StratifiedKFold(least, shuffle=True, random_state=0).split(named, is_spam)]
    if any(np.bincount(is_spam[split.known], minlength=2).min() < LEAST_LABELS for split in found):
        raise ThresherError(
            f"too few labels to hold some back: {LEAST_LABELS} spam and {LEAST_LABELS} normal users must be left to "
            f"train on, and there are {is_spam.sum()} and {(~is_spam).sum()} in all"
        )
    return found


def of_model(corpus: UserCorpus, labels: Mapping[str, str], model: UserModel) -> list[Row]:
    """A model as it is, on all the labelled users."""
    return _by_posts(corpus, labels, [(model, np.arange(len(labels)))])


def of_training(corpus: UserCorpus, labels: Mapping[str, str], folds: list[Split]) -> list[Row]:
    """Models as `train` makes them, each on the users that it was not trained on."""
    ids = np.array(list(labels), object)
    models = [(UserModel(train(corpus, {id: labels[id] for id in ids[known]})), tested) for known, tested in folds]
    return _by_posts(corpus, labels, models)


def _by_posts(corpus: UserCorpus, labels: Mapping[str, str], models: list[tuple[UserModel, Indices]]) -> list[Row]:
    ids = np.array(list(labels), object)
    rows = []
    is_spam = _is_spam(labels)[np.concatenate([tested for _, tested in models])]
    most = max(posts_in(corpus.aggregates[id]) for id in labels)
    for posts in [*(point for point in POINTS if point < most and point <= FINAL), most]:
        ratios = [model.log_ratios([corpus.at(id, posts) for id in ids[tested]]) for model, tested in models]
        about = {"experiment": "user model", "method": f"up to {posts:,} post{'s' * (posts > 1)}", "posts": posts}
        rows.append(about | _measures(is_spam, np.nan_to_num(np.concatenate(ratios))))
    return rows


def of_paper(corpus: UserCorpus, labels: Mapping[str, str], folds: list[Split]) -> Iterator[Row]:
    """The paper's experiments. Tested users lend their terms and edges to training, and never their labels."""
    network = Network.of(corpus, labels)
    methods = Methods(network)
    is_spam = network.is_spam

    def row(experiment: str, name: str, method: Method, folds: list[Split] = folds) -> Row:
        scores = np.concatenate([method(known)[tested] for known, tested in folds])
        tested = np.concatenate([fold.tested for fold in folds])
        return {"experiment": experiment, "method": name} | _measures(is_spam[tested], scores)

    halves = [Split(_half(known, is_spam), tested) for known, tested in folds]
    yield from (row("all labels", name, method) for name, method in methods.compared().items())
    yield from (row("half the labels", name, method, halves) for name, method in methods.compared().items())
    yield from (row("one source", name, method) for name, method in methods.alone().items())
    for l1 in SWEEP:
        for smoothing in SWEEP if methods.has_graph else (0.0,):
            penalties = {"l1": l1, "smoothing": smoothing}
            yield row("sweep", f"SSDM, l1 {l1:g}, smoothing {smoothing:g}", methods.ssdm(**penalties)) | penalties


def _is_spam(labels: Mapping[str, str]) -> Flags:
    return np.array([label == "spam" for label in labels.values()])


def _half(known: Indices, is_spam: Flags) -> Indices:
    shuffled = np.random.default_rng(0).permutation(known)
    return np.sort(shuffled[np.argsort(is_spam[shuffled], kind="stable")][::2])


def _measures(is_spam: Flags, scores: Floats) -> Row:
    """Spam is a score above 0, which for the user model is a `spam_prior` of 0.5. What has no value is None."""
    called = scores > 0
    estimates = {
        "accuracy": metrics.share(called == is_spam),
        "precision": metrics.share(is_spam[called]),
        "recall": metrics.share(called[is_spam]),
        "false_positives": metrics.share(called[~is_spam]),
        "f1": metrics.f1(is_spam, called),
        "auc": metrics.auc(is_spam, scores),
    }
    row: Row = {"users": len(is_spam), "recall_at_1pct": None}
    if is_spam.any() and not is_spam.all():
        false_alarms, recalls, _ = roc_curve(is_spam, scores)
        row["recall_at_1pct"] = round(float(recalls[false_alarms <= 0.01].max()), 4)
    for name, estimate in estimates.items():
        value, *interval = estimate.rounded().values()
        row |= {name: value, f"{name}_interval": interval}
    return row


def draw(rows: list[Row], path: Path) -> None:
    """The user model's accuracy by posts and, if it was run, SSDM's F1 over the sweep."""
    by_posts, sweep = ([row for row in rows if row["experiment"] == name] for name in ("user model", "sweep"))
    with plots.figure(path, 2 if sweep else 1) as panels:
        accuracies = [metrics.Estimate(row["accuracy"], *row["accuracy_interval"]) for row in by_posts]
        plots.draw_estimates(panels[0], range(len(by_posts)), accuracies)
        panels[0].set_xticks(range(len(by_posts)), [f"{row['posts']:,}" for row in by_posts])
        panels[0].set(title="The user model", xlabel="posts", ylabel="accuracy")
        if sweep:
            _draw_sweep(panels[1], sweep)


def _draw_sweep(panel: Any, rows: list[Row]) -> None:
    scores = np.array([row["f1"] or 0 for row in rows]).reshape(len(SWEEP), -1)
    panel.imshow(scores, origin="lower", aspect="auto", cmap="YlGn", alpha=0.6)
    for (y, x), score in np.ndenumerate(scores):
        panel.text(x, y, f"{score:.3f}", ha="center", va="center")
    panel.set_xticks(range(scores.shape[1]), [f"{row['smoothing']:g}" for row in rows[: scores.shape[1]]])
    panel.set_yticks(range(len(SWEEP)), [f"{l1:g}" for l1 in SWEEP])
    panel.set(title="F1 of SSDM", xlabel="λs (smoothing)", ylabel="λ1")
    panel.grid(False)
