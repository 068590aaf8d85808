"""Examples as a training set: their features, and the weight of each."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from thresher.classifiers.hosts.features import LEAST_TERMS, HostFeatures, HostVectoriser, all_columns
from thresher.classifiers.hosts.lexicon import Lexicon
from thresher.classifiers.hosts.training.examples import HostExample
from thresher.classifiers.hosts.translation import Translation
from thresher.errors import ThresherError
from thresher.state.arrays import Flags, Floats, Indices
from thresher.state.hosts import HostAggregate
from thresher.state.points import POINTS

LEAST_HOSTS = 3  # of each label
_SMALL_HOSTS_SHARE = 0.1
_LEAST_SMALL_HOST_WEIGHT = 0.01


class HostDataset(NamedTuple):
    """Columns of the same length. A host has a row for each of its snapshots."""

    features: list[HostFeatures]
    hosts: NDArray[np.str_]
    operators: NDArray[np.str_]
    pages: Indices
    spam: Flags
    skipped: Indices

    @classmethod
    def of(cls, examples: Sequence[HostExample], lexicon: Lexicon, translation: Translation) -> "HostDataset":
        """Examples with almost no text are left out."""
        vectoriser = HostVectoriser(lexicon, translation, all_columns(lexicon))
        features = []
        pages = []
        for example in examples:
            host = HostAggregate.from_bytes(example.aggregate)
            features.append(vectoriser.transform(host))
            pages.append(host.pages)
        data = cls(
            features,
            np.array([example.host for example in examples], str),
            np.array([example.operator for example in examples], str),
            np.array(pages, np.int64),
            np.array([example.is_spam for example in examples], bool),
            np.array([example.skipped for example in examples], np.int64),
        )
        return data.only(np.array([row.length >= LEAST_TERMS for row in features], bool))

    def only(self, rows: Flags) -> "HostDataset":
        features = [self.features[row] for row in np.flatnonzero(rows)]
        return HostDataset(
            features, self.hosts[rows], self.operators[rows], self.pages[rows], self.spam[rows], self.skipped[rows]
        )

    @property
    def total_pages(self) -> Indices:
        """For each row, the pages of its host's last snapshot."""
        _, hosts = np.unique(self.hosts, return_inverse=True)
        most = np.zeros(len(hosts), np.int64)
        np.maximum.at(most, hosts, self.pages)
        return most[hosts]

    @property
    def is_last(self) -> Flags:
        """Whether each row is its host's last snapshot."""
        is_last: Flags = self.pages == self.total_pages
        return is_last

    def sample_weights(self) -> Floats:
        """A host's rows share its weight, and an operator's hosts weigh as the square root of their number.

        Within a label, the hosts of a few pages together weigh at most a tenth as much as the rest.
        Then both labels are given the same total weight.
        """
        rows_of = Counter(self.hosts.tolist())
        hosts_of = Counter(self.operators[self.is_last].tolist())
        owners = zip(self.hosts, self.operators, strict=True)
        weights = np.array([1 / rows_of[host] / hosts_of[operator] ** 0.5 for host, operator in owners])
        is_small = self.total_pages < POINTS[0]
        labels = (self.spam, ~self.spam)
        for label in labels:
            small = label & is_small
            large = label & ~is_small
            if small.any() and large.any():
                allowed = _SMALL_HOSTS_SHARE * weights[large].sum()
                weights[small] *= np.clip(allowed / weights[small].sum(), _LEAST_SMALL_HOST_WEIGHT, 1)
        total = min(weights[label].sum() for label in labels)
        for label in labels:
            weights[label] *= total / weights[label].sum()
        return weights


def check_labels(spam: Flags, least: int = LEAST_HOSTS) -> None:
    """Given whether each host is spam, refuse labels that nothing can be learnt from."""
    if min(spam.sum(), (~spam).sum()) < least:
        raise ThresherError(
            f"this needs at least {least} spam and {least} normal hosts with a label and something to learn from; "
            f"there are {spam.sum()} spam and {(~spam).sum()} normal"
        )
