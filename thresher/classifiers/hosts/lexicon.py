"""The lexicon: which words share a sense across languages, and which mark a theme.

Counting by sense lets a model that was trained on "casino" know "казино" and "赌场".

>>> lexicon = Lexicon.shipped()
>>> found = lexicon.count(TermCounts.empty().plus(tokenise(["casino казино Kasino"]).hashes))
>>> found.senses.counts.tolist(), lexicon.theme_names[found.themes.argmax()]
([3.0], 'gambling')
"""

from collections.abc import Iterable
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from thresher.classifiers.files import ModelFile
from thresher.classifiers.names import default_path
from thresher.state.arrays import Arrays, Flags, Floats, Indices, halves, paired
from thresher.state.counts import Counts, Hashes, TermCounts, look_up, places_in, totals_by
from thresher.system.kernels import kernel
from thresher.text.terms import tokenise

SHIPPED = default_path("host").with_name("lexicon.npz")
_FULL_STRENGTH = 15


class SenseCounts(NamedTuple):
    senses: TermCounts  # by the number of each sense
    themes: Floats  # how many words mark each theme
    words: NDArray[np.intp]  # the place in the lexicon of each term that it has, sorted
    counts: Floats  # of each of those words


class Lexicon:
    """The words are held in one text, sense by sense. `starts_sense` marks the first word of each sense."""

    def __init__(
        self,
        text: str,
        starts_sense: Flags,
        themes: NDArray[np.uint8],
        strengths: NDArray[np.uint8],
        theme_names: list[str],
    ) -> None:
        self._text = text
        self._starts_sense = starts_sense
        self.theme_names = theme_names
        self.themes = themes
        self.strengths = strengths
        self.senses = np.cumsum(starts_sense, dtype=np.uint32)
        terms = tokenise([text])
        is_aligned = len(terms.hashes) == len(starts_sense) == len(themes) == len(strengths)
        if not is_aligned or ((themes < 0) | (themes >= len(theme_names))).any():
            raise ValueError("its lexicon is damaged")
        self.spelling = terms.spelling  # of the word at a place
        hashes, places = halves(np.sort(paired(terms.hashes, np.arange(len(starts_sense)))))
        self.hashes = hashes.copy()
        self._places = places.astype(np.intp)

    @staticmethod
    @cache
    def shipped() -> "Lexicon":
        return Lexicon.from_arrays(ModelFile.load(SHIPPED).arrays)

    def count(self, terms: TermCounts) -> SenseCounts:
        found, counts = look_up(self.hashes, *terms)
        words, counts = totals_by(self._places[found], counts, len(self._places))
        themes = np.zeros(len(self.theme_names))
        senses = _tally(words, counts, self.senses, self.themes, self.strengths, themes)
        return SenseCounts(TermCounts(*senses), themes / _FULL_STRENGTH, words, counts)

    def senses_of(self, hashes: NDArray[np.uint32]) -> NDArray[np.uint32]:
        """The sense of each term, or 0 for one that the lexicon does not have."""
        found = places_in(self.hashes, hashes)
        return np.where(found >= 0, self.senses[self._places[found]], 0).astype(np.uint32)

    def extended(self, words: Iterable[str]) -> "Lexicon":
        """A copy in which each of these words that it lacks is a new sense."""
        words = sorted(words)
        senses = self.senses_of(tokenise(words).hashes)
        new = [word for word, sense in zip(words, senses, strict=True) if not sense]
        starts_sense = np.pad(self._starts_sense, (0, len(new)), constant_values=True)
        themes = np.pad(self.themes, (0, len(new)))
        strengths = np.pad(self.strengths, (0, len(new)))
        return Lexicon(" ".join([self._text, *new]), starts_sense, themes, strengths, self.theme_names)

    def only(self, kept: Flags) -> "Lexicon":
        """Some of the words. Senses are numbered anew."""
        text = " ".join(word for word, stays in zip(self._text.split(" "), kept, strict=True) if stays)
        starts_sense = np.diff(self.senses[kept], prepend=0) > 0
        return Lexicon(text, starts_sense, self.themes[kept], self.strengths[kept], self.theme_names)

    def to_arrays(self) -> Arrays:
        return {
            "lexicon_text": np.frombuffer(self._text.encode(), np.uint8),
            "lexicon_opens": self._starts_sense,
            "lexicon_themes": self.themes,
            "lexicon_strengths": self.strengths,
            "lexicon_theme_names": np.array(self.theme_names),
        }

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> "Lexicon":
        return cls(
            arrays["lexicon_text"].tobytes().decode(),
            arrays["lexicon_opens"],
            arrays["lexicon_themes"],
            arrays["lexicon_strengths"],
            arrays["lexicon_theme_names"].tolist(),
        )

    def save(self, path: Path) -> None:
        ModelFile("host", {}, self.to_arrays()).save(path)


@kernel
def _tally(
    words: Indices,
    counts: Floats,
    senses: Hashes,
    themes: NDArray[np.uint8],
    strengths: NDArray[np.uint8],
    theme_totals: Floats,
) -> tuple[Hashes, Counts]:
    """Total the counts of sorted words by sense, and add them to their themes by their strengths."""
    found = np.empty(len(words), np.uint32)
    totals = np.zeros(len(words))
    size = 0
    for i, word in enumerate(words):
        size += i == 0 or senses[word] != senses[words[i - 1]]
        found[size - 1] = senses[word]
        totals[size - 1] += counts[i]
        theme_totals[themes[word]] += counts[i] * strengths[word]
    return found[:size], totals[:size].astype(np.float32)
