"""The accuracy of the user model on users that it was not trained on. With --save, the default model is rebuilt first.

python -m benchmarks.user_model [--save]
"""

import csv
import sys
import zlib
from collections.abc import Iterable

import numpy as np
from msgspec.structs import replace

from benchmarks.common import DATA, report
from thresher.classifiers import metrics
from thresher.classifiers.files import ModelFile
from thresher.classifiers.model import probability
from thresher.classifiers.names import default_path
from thresher.classifiers.users import UserModel
from thresher.classifiers.users.training import evaluation
from thresher.classifiers.users.training.corpus import UserCorpus, bare, count
from thresher.classifiers.users.training.ensemble import train
from thresher.ingest.files import read_records
from thresher.records.public import Post
from thresher.settings import DEFAULT_SPAM_PRIOR

Labels = dict[str, str]

CYRILLIC = str.maketrans("abcdefghijklmnopqrstuvwxyz", "абцдефгхийклмнопщрстувшжыз")


def labels_of(name: str) -> tuple[Labels, Labels]:
    """Those to train on and those held back: by the set's own split, or else a fifth of the users by hash."""
    known, held = {}, {}
    with (DATA / "posts" / name / "labels.csv").open() as file:
        for row in csv.DictReader(file):
            is_held = row["split"] != "train" if "split" in row else zlib.crc32(row["id"].encode()) % 5 == 0
            (held if is_held else known)[row["id"]] = row["label"]
    return known, held


def posts_of(*names: str) -> Iterable[Post]:
    return read_records([DATA / "posts" / name / "posts.jsonl.xz" for name in names])


def in_cyrillic(post: Post) -> Post:
    """The same behaviour in a language that no model has seen."""
    words = [
        w if w == "RT" or w.startswith(("@", "http")) else w.lower().translate(CYRILLIC) for w in post.text.split(" ")
    ]
    return replace(post, text=" ".join(words))


def show(title: str, rows: list[evaluation.Row], targets: dict[int, str]) -> None:
    for row in rows:
        if row["posts"] in targets:
            name = f"{title}, {row['method']}"
            report(
                f"{name}: accuracy",
                str(metrics.Estimate(row["accuracy"], *row["accuracy_interval"])),
                targets[row["posts"]],
            )
            report(f"{name}: AUC, recall at 1% FP", f"{row['auc']:.3f}, {row['recall_at_1pct']:.3f}")


def show_verdicts(title: str, corpus: UserCorpus, labels: Labels, model: UserModel) -> None:
    """What final verdicts would say, at the default prior and at 0.5."""
    ratios = model.log_ratios([corpus.aggregates[id] for id in labels])
    is_spam = np.array([label == "spam" for label in labels.values()])
    for prior in (DEFAULT_SPAM_PRIOR, 0.5):
        called = np.array([probability(ratio, prior) > 0.5 for ratio in ratios])
        shares = f"{called[~is_spam].mean():.3f}, {called[is_spam].mean():.3f}"
        report(f"{title}, prior {prior}: false positives, recall", shares)


def main(save: bool) -> None:
    (english, dev), (spanish, spanish_held), weibo = map(labels_of, ("pan19-en", "pan19-es", "weibo"))
    weibo, all_spanish = weibo[0] | weibo[1], spanish | spanish_held
    corpus = count(posts_of("pan19-en", "pan19-es", "weibo"), english | dev | all_spanish | weibo)
    if save:
        train(corpus, english | spanish, "automated").save(default_path("user"))

    model = UserModel(train(corpus, english))
    show("English → dev", evaluation.of_model(corpus, dev, model), {20: "≥ .93", 100: "≥ .95"})
    show("English → Spanish", evaluation.of_model(corpus, all_spanish, model), {100: ""})
    show_verdicts("English → Spanish", corpus, all_spanish, model)
    row = evaluation.of_training(corpus, weibo, evaluation.splits(weibo, {}))[-1]
    report("weibo, five folds: AUC", str(metrics.Estimate(row["auc"], *row["auc_interval"])), "≥ .88")

    model = UserModel(ModelFile.load(default_path("user")))
    show("default → dev", evaluation.of_model(corpus, dev, model), {5: "", 20: "", 100: ""})
    show("default → Spanish", evaluation.of_model(corpus, spanish_held, model), {100: ""})
    for title, labels in (("dev", dev), ("Spanish", spanish_held), ("weibo", weibo)):
        show_verdicts(f"default → {title}", corpus, labels, model)
    posts = [post for post in posts_of("pan19-en") if post.user in dev]
    for title, change in (("in Cyrillic", in_cyrillic), ("bare", lambda post: bare(post, post.user))):
        show_verdicts(f"default → dev, {title}", count(map(change, posts), ()), dev, model)


if __name__ == "__main__":
    main("--save" in sys.argv)
