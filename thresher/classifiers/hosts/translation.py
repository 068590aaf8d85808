"""Carrying a model over to another language: each foreign term adds 1/n to each of its n translations."""

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from thresher.classifiers.hosts.lexicon import Lexicon
from thresher.state.arrays import Arrays, halves, paired
from thresher.state.counts import Hashes, TermCounts
from thresher.text.terms import BIGRAM, tokenise


class Translation(NamedTuple):
    """Pairs of terms, sorted by the foreign term."""

    sources: Hashes = np.zeros(0, np.uint32)
    targets: Hashes = np.zeros(0, np.uint32)

    @classmethod
    def of(cls, entries: Iterable[tuple[str, str]]) -> "Translation":
        """From (headword, translations). A headword of several terms is left out, unless its script has no spaces.

        >>> translation = Translation.of([("Glücksspiel", "gambling, gaming"), ("auf gut Glück", "at random")])
        >>> translation.apply(TermCounts.empty().plus(tokenise(["glücksspiel"]).hashes)).counts.sum().item()
        2.0
        """
        terms = tokenise([text for entry in entries for text in entry])
        pairs = []
        for start, middle, end in zip(terms.bounds[:-1:2], terms.bounds[1::2], terms.bounds[2::2], strict=True):
            headword = terms.hashes[start:middle]
            translations = terms.hashes[middle:end]
            if len(headword) == 1 or (len(headword) <= 3 and (terms.kinds[start:middle] == BIGRAM).all()):
                pairs.append(paired(headword.repeat(len(translations)), np.tile(translations, len(headword))))
        return cls._of_pairs(pairs)

    @classmethod
    def union(cls, parts: Iterable["Translation"]) -> "Translation":
        return cls._of_pairs([paired(part.sources, part.targets) for part in parts])

    @classmethod
    def _of_pairs(cls, pairs: list[NDArray[Any]]) -> "Translation":
        sources, targets = halves(np.unique(np.concatenate([np.zeros(0, np.uint64), *pairs])))
        return cls(sources.copy(), targets.copy())

    def into(self, lexicon: Lexicon, learnt: Hashes) -> "Translation":
        """The pairs that lead from a term whose sense is not among the `learnt` to one whose sense is."""
        knows_source = np.isin(lexicon.senses_of(self.sources), learnt)
        knows_target = np.isin(lexicon.senses_of(self.targets), learnt)
        useful = knows_target & ~knows_source
        return Translation(self.sources[useful], self.targets[useful])

    def apply(self, terms: TermCounts) -> TermCounts:
        if not len(self.sources):
            return terms
        firsts = self.sources.searchsorted(terms.hashes)
        sizes = self.sources.searchsorted(terms.hashes, "right") - firsts
        pairs = np.repeat(firsts - sizes.cumsum() + sizes, sizes) + np.arange(sizes.sum())
        hashes, places = np.unique(np.concatenate([terms.hashes, self.targets[pairs]]), return_inverse=True)
        counts = np.concatenate([terms.counts, np.repeat(terms.counts / np.maximum(sizes, 1), sizes)])
        return TermCounts(hashes, np.bincount(places, counts).astype(np.float32))

    def to_arrays(self) -> Arrays:
        return {"translation": np.array(self)}

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> "Translation":
        return cls(*arrays["translation"])
