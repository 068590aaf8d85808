"""Host labels that may name further classes, and training from files with such labels."""

import re
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from thresher.classifiers.files import ModelFile
from thresher.classifiers.hosts.training.fine_tuning import LEAST_OF_A_CLASS, SPAM_OR_NORMAL, FineTuner, TuningResult
from thresher.classifiers.hosts.training.pipeline import train
from thresher.classifiers.hosts.traits import GENRE, QUALITY, TOPIC
from thresher.classifiers.hosts.translation import Translation
from thresher.errors import BadCall, BadRecord
from thresher.files.tables import NoSuchTable
from thresher.ingest.labelled_hosts import HostLabels, read_corpus
from thresher.ingest.labels import read_labels

_NAME = re.compile(r"[^\W\d_][\w-]{1,29}")
_NO_CLASSES = {
    *SPAM_OR_NORMAL,
    GENRE,
    TOPIC,
    QUALITY,
    "clear",
    "unsure",
    "undecided",
    "unknown",
    "yes",
    "no",
    "true",
    "false",
}


def read_with_classes(path: Path) -> HostLabels:
    """A further class is a word that labels several hosts. Any other word is taken for a typo, and refused."""
    counts = Counter[str]()
    with suppress(BadRecord, NoSuchTable):  # the second reading names the fault, or finds that the table has no header
        counts.update(read_labels(path, "host", allowed=None).values())
    common = {word for word, count in counts.items() if count >= LEAST_OF_A_CLASS}
    return HostLabels.read(path, [*SPAM_OR_NORMAL, *sorted(filter(_NAME.fullmatch, common - _NO_CLASSES))])


def train_on_files(
    files: Sequence[Path], labels: HostLabels, translation: Translation
) -> tuple[ModelFile, list[TuningResult]]:
    """A new model from the labels spam and normal. With further classes and no spam, the default gains the classes."""
    corpus = read_corpus(files, labels)
    words = set(labels.labels.values())
    if "spam" in words or words <= set(SPAM_OR_NORMAL):
        examples = [example for example in corpus.examples if labels.labels[example.host] in SPAM_OR_NORMAL]
        file = train(examples, corpus.spellings, translation)
    elif len(translation.sources):
        raise BadCall("--translate carries over a model of spam, and no host is labelled spam")
    else:
        file = ModelFile.named("default", "host")
    if words <= set(SPAM_OR_NORMAL):
        return file, []
    aggregates = {example.host: example.aggregate for example in corpus.examples}
    return FineTuner(aggregates, labels.labels).add_classes(file)
