"""The rehearsal set: a few centroids of a model's training hosts, which keep fine-tuning from forgetting them.

They stand in for the training data, which a user does not have. Each is the mean of several
operators' hosts, and holds only words of the lexicon. A model file calls them landmarks.
"""

import warnings
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np
from sklearn.cluster import KMeans

from thresher.classifiers.hosts.training.examples import HostExample, latest_of
from thresher.classifiers.hosts.training.linear import Design, fit_vocabulary, idf_by_rank
from thresher.state.arrays import Arrays, Flags, Floats
from thresher.state.counts import TermCounts
from thresher.state.hosts import HOST_AGGREGATES, HostAggregate
from thresher.state.layout import by_name
from thresher.state.page_features import FEATURES

_MOST_CENTROIDS = 24  # of a label
_MOST_HOSTS = 2000  # of a label; a sample of so many gives the same centroids
_LEAST_OPERATORS = 3  # behind a centroid
_TERMS = 800  # of a centroid
_COUNT_SCALE = 1e4
_LARGEST_COUNT = 6e4  # counts are stored at half precision


class _Centroid(NamedTuple):
    terms: TermCounts
    means: Floats  # of each of FEATURES
    is_spam: bool


def fit_rehearsal_set(examples: Iterable[HostExample]) -> Arrays:
    """Cluster the hosts of each label by their words. A label with too few operators gives none."""
    latest = latest_of(examples)
    centroids = [*_centroids(latest, is_spam=False), *_centroids(latest, is_spam=True)]
    if not centroids:
        return {}
    hashes = np.unique(np.concatenate([centroid.terms.hashes for centroid in centroids]))
    counts = np.zeros((len(centroids), len(hashes)), np.float16)
    for row, centroid in enumerate(centroids):
        counts[row, hashes.searchsorted(centroid.terms.hashes)] = centroid.terms.counts
    return {
        "landmark_hashes": hashes,
        "landmark_counts": counts,
        "landmark_features": np.array(FEATURES),
        "landmark_means": np.array([centroid.means for centroid in centroids], np.float32),
        "landmark_spam": np.array([centroid.is_spam for centroid in centroids]),
    }


def _centroids(examples: list[HostExample], *, is_spam: bool) -> Iterator[_Centroid]:
    examples = [example for example in examples if example.is_spam == is_spam]
    examples = examples[:: len(examples) // _MOST_HOSTS + 1]
    operators = np.array([example.operator for example in examples])
    clusters = min(_MOST_CENTROIDS, len(set(operators)) // (2 * _LEAST_OPERATORS))
    if not clusters:
        return
    hosts = [HostAggregate.from_bytes(example.aggregate) for example in examples]
    vocabulary = fit_vocabulary(hosts, _LEAST_OPERATORS, own_words=False)
    if not len(vocabulary.hashes):
        return
    design = Design(idf_by_rank(vocabulary), titles=0, features=np.zeros(len(FEATURES), np.float32))
    matrix = design.matrix(list(map(vocabulary.transform, hosts)))[:, : vocabulary.width]
    means = np.ma.masked_invalid([host.means() for host in hosts])
    _, first_of_sense = np.unique(vocabulary.columns, return_index=True)
    words = vocabulary.hashes[first_of_sense]
    with warnings.catch_warnings(action="ignore"):  # KMeans warns of hosts that are copies
        cluster_of = KMeans(clusters, random_state=0).fit_predict(matrix)
    for cluster in range(clusters):
        members = np.flatnonzero(cluster_of == cluster)
        if len(set(operators[members])) < _LEAST_OPERATORS:
            continue
        centre = matrix[members].mean(0)
        kept = np.argsort(-centre, kind="stable")[:_TERMS]
        counts = _COUNT_SCALE * (centre[kept] / design.idf[kept]) ** 2  # the inverse of the design's weighting
        terms = TermCounts(words[kept], counts.clip(max=_LARGEST_COUNT).astype(np.float32))
        yield _Centroid(terms, means[members].mean(0).filled(np.nan), is_spam)


def rehearsal_set_in(arrays: Arrays) -> tuple[list[HostAggregate], Flags]:
    """Each centroid as a host, and whether it is spam."""
    if "landmark_spam" not in arrays:
        return [], np.zeros(0, bool)
    unnamed = np.array(HOST_AGGREGATES.first.features)  # the files of release 0.1.0 do not name them
    names = arrays.get("landmark_features", unnamed).tolist()
    all_means = by_name(arrays["landmark_means"], names, FEATURES)
    hosts = []
    for counts, means in zip(arrays["landmark_counts"], all_means, strict=True):
        host = HostAggregate(terms=TermCounts(arrays["landmark_hashes"], counts.astype(np.float32)))
        host.set_means(means)
        hosts.append(host)
    return hosts, arrays["landmark_spam"]
