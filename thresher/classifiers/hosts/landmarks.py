"""Landmarks: a few averages of the hosts that a model was trained on, so that a lesson can be kept from undoing them.

They stand in for the training data, which a user does not have. Each is a blend of several operators' hosts, and
holds only words of the lexicon.
"""

import warnings
from collections.abc import Iterable

import numpy as np
from sklearn.cluster import KMeans

from thresher.classifiers.hosts.examples import Example, latest_of
from thresher.classifiers.hosts.linear_fitting import Design, fit_vocabulary, rarity_by_rank
from thresher.state.arrays import Arrays, Flags, Floats
from thresher.state.counts import TermCounts
from thresher.state.hosts import HostAggregate
from thresher.state.page_features import FEATURES

_MOST_OF_A_LABEL, _LEAST_OPERATORS, _TERMS = 24, 3, 800
_MOST_HOSTS = 2000  # of a label; a sample of so many gives the same averages


def fit_landmarks(examples: Iterable[Example]) -> Arrays:
    """Cluster the hosts of each label by their words. A label with too few operators gives none."""
    latest = latest_of(examples)
    found = [
        (terms, means, is_spam)
        for is_spam in (False, True)
        for terms, means in _centres([example for example in latest if example.is_spam == is_spam])
    ]
    if not found:
        return {}
    hashes, words = np.unique(np.concatenate([terms.hashes for terms, *_ in found]), return_inverse=True)
    counts = np.zeros((len(found), len(hashes)), np.float16)
    rows = np.repeat(np.arange(len(found)), [len(terms.hashes) for terms, *_ in found])
    counts[rows, words] = np.concatenate([terms.counts for terms, *_ in found])
    return {
        "landmark_hashes": hashes,
        "landmark_counts": counts,
        "landmark_means": np.array([means for _, means, _ in found], np.float32),
        "landmark_spam": np.array([is_spam for *_, is_spam in found]),
    }


def _centres(examples: list[Example]) -> Iterable[tuple[TermCounts, Floats]]:
    examples = examples[:: len(examples) // _MOST_HOSTS + 1]
    operators = np.array([example.operator for example in examples])
    if not (clusters := min(_MOST_OF_A_LABEL, len(set(operators)) // (2 * _LEAST_OPERATORS))):
        return
    hosts = [HostAggregate.from_bytes(example.aggregate) for example in examples]
    vocabulary = fit_vocabulary(hosts, _LEAST_OPERATORS, own_words=False)
    if not len(vocabulary.hashes):
        return
    design = Design(rarity_by_rank(vocabulary), 0, np.zeros(len(FEATURES), np.float32))
    matrix = design.matrix(list(map(vocabulary.view, hosts)))[:, : vocabulary.width]
    means = np.ma.masked_invalid([host.content()[0] for host in hosts])
    words = vocabulary.hashes[np.unique(vocabulary.columns, return_index=True)[1]]  # one for each sense
    with warnings.catch_warnings(action="ignore"):  # of hosts that are copies
        cluster_of = KMeans(clusters, random_state=0).fit_predict(matrix)
    for members in (np.flatnonzero(cluster_of == cluster) for cluster in range(clusters)):
        if len(set(operators[members])) >= _LEAST_OPERATORS:
            centre = matrix[members].mean(0)
            kept = np.argsort(-centre, kind="stable")[:_TERMS]
            counts = 1e4 * (centre[kept] / design.rarity[kept]) ** 2  # what the design turns back into the centre
            terms = TermCounts(words[kept], counts.clip(max=6e4).astype(np.float32))
            yield terms, means[members].mean(0).filled(np.nan)


def landmarks_in(arrays: Arrays) -> tuple[list[HostAggregate], Flags]:
    """Each as a host, and whether it is spam."""
    if "landmark_spam" not in arrays:
        return [], np.zeros(0, bool)
    hosts = []
    for counts, means in zip(arrays["landmark_counts"], arrays["landmark_means"], strict=True):
        host = HostAggregate(terms=TermCounts(arrays["landmark_hashes"], counts.astype(np.float32)))
        host.moments[:2] = ~np.isnan(means), np.nan_to_num(means)  # one page, which has the mean of each feature
        hosts.append(host)
    return hosts, arrays["landmark_spam"]
