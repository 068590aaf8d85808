"""Sense vectors for the commonest words of 19 languages, from the encoder of the host model's lexicon.

They are needed only in training: the model keeps one weight for each word.
"""

from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import numpy as np

from thresher.state.arrays import Numbers, Singles
from thresher.state.users.table import KEY_SHIFT
from thresher.text.terms import tokenise
from training.host_lexicon import Encoder, unit_vectors, vocabulary

WORDS = {
    "en": 30_000,
    **dict.fromkeys(("zh", "ja", "ru", "es", "pt"), 8_000),
    **dict.fromkeys(("de", "fr", "id", "it", "ko", "tr", "ar"), 5_000),
    **dict.fromkeys(("nl", "pl", "vi", "uk", "fa", "hi"), 2_500),
}
_HASHTAGS = 15_000  # so many of the commonest words have their sense as a hashtag too


class Senses(NamedTuple):
    keys: Numbers  # the commonest word first
    vectors: Singles

    @classmethod
    def build(cls, encode: Callable[[list[str]], np.ndarray]) -> "Senses":
        terms = vocabulary(WORDS)
        ranked = sorted(terms, key=lambda term: -sum(terms[term].values()))
        vectors = unit_vectors({term: terms[term] for term in ranked}, encode)
        tagged = [row for row, term in enumerate(ranked) if term.isascii()][:_HASHTAGS]
        split = tokenise(ranked + [f"#{ranked[row]}" for row in tagged])
        is_one_term = np.diff(split.bounds) == 1
        keys = split.hashes[split.bounds[:-1][is_one_term]] >> KEY_SHIFT
        return cls(keys, np.vstack([vectors, vectors[tagged]])[is_one_term].astype(np.float32))

    @classmethod
    def cached(cls, path: Path) -> "Senses":
        """Building them takes about three minutes."""
        if not path.exists():
            path.parent.mkdir(parents=True, exist_ok=True)
            np.savez(path, **cls.build(Encoder().encode)._asdict())
        return cls(**np.load(path))

    def of(self, keys: Numbers) -> Singles:
        """A row for each key, of zeros where it has no vector."""
        _, wanted, found = np.intersect1d(keys, self.keys, return_indices=True)
        rows = np.zeros((len(keys), self.vectors.shape[1]), np.float32)
        rows[wanted] = self.vectors[found]
        return rows
