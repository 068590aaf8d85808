"""From aggregates to a vocabulary, to the matrix that a learner takes, and from its weights back to a head."""

import warnings
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.sparse import csr_array, hstack

from thresher.classifiers.bm25 import stacked, unit_length
from thresher.classifiers.hosts.lexicon import Lexicon
from thresher.classifiers.hosts.linear import Head, HostView, Sparse, Vocabulary
from thresher.state.arrays import Indices, Singles
from thresher.state.hosts import HostAggregate
from thresher.state.page_features import FEATURES

_MOST_COLUMNS = 30_000
_LEAST_SPREAD = 0.01
_COMMON_RANKS, _RANK_OF_OWN_WORDS = 30, 3000
_LEXICAL = 1 << 32  # sets the number of a sense apart from the hash of a term


def fit_vocabulary(hosts: Sequence[HostAggregate], least_hosts: int, *, own_words: bool) -> Vocabulary:
    """The senses that so many hosts use, in all their languages.

    With `own_words` it holds terms that the lexicon lacks too, if more than one host uses them, and only as hashes.
    """
    lexicon = Lexicon.shipped()

    def keys(hashes: NDArray[np.uint32]) -> Indices:
        senses = lexicon.senses_of(hashes).astype(np.int64)
        return np.where(senses > 0, senses + _LEXICAL, hashes)

    used, users = np.unique(np.concatenate([np.unique(keys(host.terms.hashes)) for host in hosts]), return_counts=True)
    (usable,) = np.nonzero((users >= least_hosts) & ((used >= _LEXICAL) | (own_words & (users > 1))))
    kept = np.sort(used[usable[np.argsort(-users[usable], kind="stable")[:_MOST_COLUMNS]]])
    hashes = np.union1d(lexicon.hashes, kept[kept < _LEXICAL].astype(np.uint32))
    hashes = hashes[np.isin(keys(hashes), kept)]
    means = np.array([host.content()[0] for host in hosts])
    with warnings.catch_warnings(action="ignore"):  # a feature that no host has: it stays NaN, and so unused
        centres, spreads = np.nanmean(means, 0), np.nanstd(means, 0) + _LEAST_SPREAD
    columns = kept.searchsorted(keys(hashes)).astype(np.uint16)
    return Vocabulary(hashes, columns, centres.astype(np.float32), spreads.astype(np.float32))


def rarity_by_rank(vocabulary: Vocabulary) -> Singles:
    """For hosts too few to count document frequencies in: the lexicon numbers its senses from the commonest."""
    senses, rarity = Lexicon.shipped().senses_of(vocabulary.hashes), np.zeros(vocabulary.width, np.float32)
    rarity[vocabulary.columns] = np.log1p(np.where(senses > 0, senses, _RANK_OF_OWN_WORDS) / _COMMON_RANKS)
    return rarity


class Design(NamedTuple):
    """What a head looks at, and how much each part weighs beside the text."""

    rarity: Singles
    titles: float
    features: Singles

    @classmethod
    def of(
        cls,
        vocabulary: Vocabulary,
        views: Sequence[HostView],
        *,
        least_hosts: int = 1,
        idf: float = 0,
        titles: float = 0,
        features: float = 0,
        among: Sequence[str] = FEATURES,
    ) -> "Design":
        """A sense counts as its inverse document frequency to the power `idf`."""
        users = np.bincount(np.concatenate([view.text[0] for view in views]), minlength=vocabulary.width)
        rarity = (1 + np.log(len(views) / users.clip(1))) ** idf * (users >= least_hosts)
        return cls(rarity.astype(np.float32), titles, (np.isin(FEATURES, among) * features).astype(np.float32))

    def matrix(self, views: Sequence[HostView]) -> csr_array:
        text, titles = self._rows([view.text for view in views]), self._rows([view.titles for view in views])
        features = csr_array(np.array([view.features for view in views]) * self.features)
        matrix = csr_array(hstack([text, titles * self.titles, features], format="csr", dtype=np.float64))
        matrix.eliminate_zeros()
        return matrix

    def _rows(self, rows: Sequence[Sparse]) -> csr_array:
        weighed = ((columns, unit_length(values * self.rarity[columns])) for columns, values in rows)
        return stacked(weighed, len(self.rarity))

    def head(self, names: ArrayLike, weights: ArrayLike, intercepts: ArrayLike) -> Head:
        """From a row of weights over the matrix for each name."""
        width = len(self.rarity)
        text, titles, features = np.split(np.array(weights, np.float32, ndmin=2).T, [width, 2 * width])
        return Head(
            np.array(names),
            self.rarity,
            np.ascontiguousarray(text),
            np.ascontiguousarray(titles * np.float32(self.titles)),
            features * self.features[:, None],
            np.array(intercepts, np.float32, ndmin=1),
        )
