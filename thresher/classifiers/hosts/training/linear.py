"""Fitting linear models: from aggregates to a vocabulary, to a design matrix, and from weights to a head."""

import warnings
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.sparse import csr_array, hstack

from thresher.classifiers.bm25 import stacked, unit_length
from thresher.classifiers.hosts.lexicon import Lexicon
from thresher.classifiers.hosts.linear import LinearHead, LinearInput, SenseVocabulary, SparseRow
from thresher.state.arrays import Indices, Singles
from thresher.state.hosts import HostAggregate
from thresher.state.page_features import FEATURES

_MOST_COLUMNS = 30_000
_LEAST_SPREAD = 0.01
_COMMON_RANKS = 30
_RANK_OF_OWN_WORDS = 3000
_LEXICAL = 1 << 32  # sets the number of a sense apart from the hash of a term


def fit_vocabulary(hosts: Sequence[HostAggregate], least_hosts: int, *, own_words: bool) -> SenseVocabulary:
    """The senses that so many hosts use, in all their languages.

    With `own_words` it holds terms that the lexicon lacks too, if more than one host uses them, and only as hashes.
    """
    lexicon = Lexicon.shipped()

    def keys(hashes: NDArray[np.uint32]) -> Indices:
        senses = lexicon.senses_of(hashes).astype(np.int64)
        return np.where(senses > 0, senses + _LEXICAL, hashes)

    keys_by_host = [np.unique(keys(host.terms.hashes)) for host in hosts]
    used, frequencies = np.unique(np.concatenate(keys_by_host), return_counts=True)
    is_allowed = (used >= _LEXICAL) | (own_words & (frequencies > 1))
    usable = np.flatnonzero(is_allowed & (frequencies >= least_hosts))
    commonest = usable[np.argsort(-frequencies[usable], kind="stable")[:_MOST_COLUMNS]]
    kept = np.sort(used[commonest])
    hashes = np.union1d(lexicon.hashes, kept[kept < _LEXICAL].astype(np.uint32))
    hashes = hashes[np.isin(keys(hashes), kept)]
    means = np.array([host.means() for host in hosts])
    with warnings.catch_warnings(action="ignore"):  # a feature that no host has: it stays NaN, and so unused
        centres = np.nanmean(means, 0)
        spreads = np.nanstd(means, 0) + _LEAST_SPREAD
    columns = kept.searchsorted(keys(hashes)).astype(np.uint16)
    return SenseVocabulary(hashes, columns, list(FEATURES), centres.astype(np.float32), spreads.astype(np.float32))


def idf_by_rank(vocabulary: SenseVocabulary) -> Singles:
    """An idf for too few hosts to count it in. The lexicon numbers its senses from the commonest."""
    senses = Lexicon.shipped().senses_of(vocabulary.hashes)
    idf = np.zeros(vocabulary.width, np.float32)
    idf[vocabulary.columns] = np.log1p(np.where(senses > 0, senses, _RANK_OF_OWN_WORDS) / _COMMON_RANKS)
    return idf


class Design(NamedTuple):
    """How a design matrix is weighted: each sense, and the titles and each feature relative to the text."""

    idf: Singles
    titles: float
    features: Singles

    @classmethod
    def of(
        cls,
        vocabulary: SenseVocabulary,
        hosts: Sequence[LinearInput],
        *,
        least_hosts: int = 1,
        idf_power: float = 0,
        titles: float = 0,
        features: float = 0,
        among: Sequence[str] = FEATURES,
    ) -> "Design":
        """A sense counts as its inverse document frequency to the power `idf_power`."""
        used = np.concatenate([host.text.columns for host in hosts])
        frequencies = np.bincount(used, minlength=vocabulary.width)
        idf = (1 + np.log(len(hosts) / frequencies.clip(1))) ** idf_power * (frequencies >= least_hosts)
        feature_weights = np.isin(vocabulary.features, among) * features
        return cls(idf.astype(np.float32), titles, feature_weights.astype(np.float32))

    def matrix(self, hosts: Sequence[LinearInput]) -> csr_array:
        text = self._rows([host.text for host in hosts])
        titles = self._rows([host.titles for host in hosts])
        features = csr_array(np.array([host.features for host in hosts]) * self.features)
        matrix = csr_array(hstack([text, titles * self.titles, features], format="csr", dtype=np.float64))
        matrix.eliminate_zeros()
        return matrix

    def _rows(self, rows: Sequence[SparseRow]) -> csr_array:
        weighed = ((columns, unit_length(values * self.idf[columns])) for columns, values in rows)
        return stacked(weighed, len(self.idf))

    def head(self, names: ArrayLike, weights: ArrayLike, intercepts: ArrayLike) -> LinearHead:
        """From a row of weights over the matrix for each name."""
        width = len(self.idf)
        text, titles, features = np.split(np.array(weights, np.float32, ndmin=2).T, [width, 2 * width])
        return LinearHead(
            np.array(names),
            self.idf,
            np.ascontiguousarray(text),
            np.ascontiguousarray(titles * np.float32(self.titles)),
            features * self.features[:, None],
            np.array(intercepts, np.float32, ndmin=1),
        )
