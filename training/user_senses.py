"""Sense vectors for the commonest words of 19 languages, from the encoder of the host model's lexicon.

They are needed only in training: the model keeps one weight for each word.
"""

from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy import sparse

from thresher.state.arrays import Indices, Numbers, Singles
from thresher.state.users.table import KEY_SHIFT
from thresher.text.terms import tokenise
from training.host_lexicon import Encoder, unit_vectors, vocabulary
from training.user_sources import CACHE
from training.user_words import Meanings

SENSES_CACHE = CACHE / "user-senses.npz"
WORDS = {
    "en": 30_000,
    **dict.fromkeys(("zh", "ja", "ru", "es", "pt"), 8_000),
    **dict.fromkeys(("de", "fr", "id", "it", "ko", "tr", "ar"), 5_000),
    **dict.fromkeys(("nl", "pl", "vi", "uk", "fa", "hi"), 2_500),
}
_HASHTAGS = 15_000  # so many of the commonest words have their sense as a hashtag too
_ANCHOR_WORDS = 12_000  # of English: the words among which a term's neighbours are sought
_SAME_SENSE = 0.85  # this and the next two are cosines
_LEAST_NEARNESS = 0.55
_FALL = 0.15  # over which a neighbour's share falls by a factor of e
_NEIGHBOURS = 8


class Senses(NamedTuple):
    keys: Numbers  # the commonest word first
    vectors: Singles
    neighbours: Indices  # for each word, the numbers of the nearest anchors
    shares: Singles  # how much of their weights it takes

    @classmethod
    def build(cls, encode: Callable[[list[str]], np.ndarray]) -> "Senses":
        terms = vocabulary(WORDS)
        ranked = sorted(terms, key=lambda term: -sum(terms[term].values()))
        vectors = unit_vectors({term: terms[term] for term in ranked}, encode)
        tagged = [row for row, term in enumerate(ranked) if term.isascii()][:_HASHTAGS]
        split = tokenise(ranked + [f"#{ranked[row]}" for row in tagged])
        is_one_term = np.diff(split.bounds) == 1
        keys = split.hashes[split.bounds[:-1][is_one_term]] >> KEY_SHIFT
        rows = np.vstack([vectors, vectors[tagged]])[is_one_term].astype(np.float32)
        return cls(keys, rows, *_nearest(rows, _anchors(keys, rows)))

    @classmethod
    def cached(cls, path: Path) -> "Senses":
        """Building them takes about three minutes."""
        if not path.exists():
            path.parent.mkdir(parents=True, exist_ok=True)
            np.savez(path, **cls.build(Encoder().encode)._asdict())
        return cls(**np.load(path))

    def of(self, keys: Numbers) -> Meanings:
        """A row for each key, of zeros where it has no vector."""
        _, wanted, found = np.intersect1d(keys, self.keys, return_indices=True)
        vectors = np.zeros((len(keys), self.vectors.shape[1]), np.float32)
        vectors[wanted] = self.vectors[found]
        places = np.repeat(wanted, _NEIGHBOURS), self.neighbours[found].ravel()
        neighbours = sparse.csr_array((self.shares[found].ravel(), places), (len(keys), _ANCHOR_WORDS))
        neighbours.eliminate_zeros()
        return Meanings(vectors, neighbours)


def _anchors(keys: Numbers, vectors: Singles) -> Singles:
    """The vectors of common English words, but for those that mean the same as a commoner one."""
    english = tokenise(list(vocabulary({"en": _ANCHOR_WORDS}))).hashes >> KEY_SHIFT
    candidates = vectors[np.isin(keys, english)][:_ANCHOR_WORDS]
    is_kept = np.ones(len(candidates), bool)
    for place, vector in enumerate(candidates):
        if is_kept[place]:
            is_kept[place + 1 :] &= candidates[place + 1 :] @ vector < _SAME_SENSE
    return candidates[is_kept]


def _nearest(vectors: Singles, anchors: Singles) -> tuple[Indices, Singles]:
    """A word that is far from every anchor takes little from any."""
    numbers = []
    cosines = []
    for rows in np.array_split(vectors, 100):
        to_all = rows @ anchors.T
        numbers.append(np.argpartition(to_all, -_NEIGHBOURS)[:, -_NEIGHBOURS:].copy())
        cosines.append(np.take_along_axis(to_all, numbers[-1], axis=1))
    nearness = np.vstack(cosines)
    shares = np.exp((nearness - 1) / _FALL)
    shares *= np.sqrt(shares.max(axis=1, keepdims=True)) / np.linalg.norm(shares, axis=1, keepdims=True)
    return np.vstack(numbers), shares * (nearness > _LEAST_NEARNESS)
