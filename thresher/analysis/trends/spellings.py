"""How terms were written. Only single words have a stored spelling, and a phrase is put together from its two."""

import itertools
import unicodedata
from collections import Counter

import numpy as np

from thresher.analysis.trends.sample import PostSample
from thresher.analysis.trends.snapshot import TrendSnapshot
from thresher.state.arrays import Indices, Numbers
from thresher.text.keywords import phrase_hash


def spellings_of(
    snapshot: TrendSnapshot, sample: PostSample, terms: Numbers, holders: Indices
) -> dict[int, Counter[str]]:
    """The spellings of those of the terms that can be shown. `holders` has a row of the sample for each term."""
    phrases = _phrases(sample, terms, holders)
    words = np.fromiter(itertools.chain.from_iterable(phrases.values()), np.uint32)
    stored = snapshot.spellings(np.union1d(terms, words))
    spellings = {}
    for term in terms.tolist():
        if term in phrases and all(word in stored for word in phrases[term]):
            spellings[term] = Counter([" ".join(commonest(stored[word]) for word in phrases[term])])
        elif term in stored and not _is_number(commonest(stored[term])):
            spellings[term] = stored[term]
    return spellings


def commonest(spellings: Counter[str]) -> str:
    return max(spellings, key=spellings.__getitem__)


def _phrases(sample: PostSample, terms: Numbers, holders: Indices) -> dict[int, tuple[int, int]]:
    """The two words of each term that is a phrase. They come before it among the terms of any post that holds it."""
    order = np.argsort(holders)
    hashes, lengths = sample.terms_of(holders[order])
    posts = np.split(hashes.astype(np.uint64), lengths.cumsum())
    phrases = {}
    for term, post in zip(terms[order].tolist(), posts, strict=False):
        earlier = post[: np.argmax(post == term)]
        for first, second in np.argwhere(phrase_hash(earlier[:, None], earlier) == term):
            phrases[term] = (int(earlier[first]), int(earlier[second]))
    return phrases


def _is_number(spelling: str) -> bool:
    return all(unicodedata.category(character).startswith("N") for character in spelling)
