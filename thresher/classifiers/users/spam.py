"""The spam scorer of the default model. Its log ratio is a sum, and evidence that is missing adds nothing.

The words, their senses and the links score any account. From the second post on, that score is stacked with SSDM's,
which also reads how posts begin and end. Curves over habits, timing and the author's counts are then added.
"""

from collections.abc import Mapping
from typing import Any

import msgspec
import numpy as np

from thresher.classifiers.users.features import EVIDENCE_COLUMN, NAMES
from thresher.classifiers.users.vocabulary import ShownTerms, UserVocabulary, Vectors
from thresher.state.arrays import Arrays, Flags, Floats, Singles
from thresher.state.users.aggregate import Joined

DAMPING = 8.0  # about the length of two words' vector
LINKS_COLUMN = NAMES.index("posts with a link")
_DISTINCT_COLUMN = NAMES.index("distinct words")
_LENGTH_POWER = 0.3
_PLAIN_SPAM = 3.0  # a log ratio
_COLUMN_OF = {name: column for column, name in enumerate(NAMES)}


class Curve(msgspec.Struct):
    """A function of one feature. It is linear between the knots, and level beyond them."""

    feature: str
    knots: list[float]
    values: list[float]

    def of(self, behaviour: Singles) -> Floats:
        """NaN where the feature is missing."""
        if self.feature not in _COLUMN_OF:
            return np.full(len(behaviour), np.nan)
        return np.interp(behaviour[:, _COLUMN_OF[self.feature]], self.knots, self.values)


class CurveGroup(msgspec.Struct):
    """The curves of one kind of evidence. Their sum is held within limits, so that it cannot decide alone."""

    curves: list[Curve]
    limits: tuple[float, float]
    least_posts: int = 1
    caution: float = 1.0  # the factor on a sum that points to spam
    floor: Curve | None = None  # a lower limit that depends on the account

    def parts(self, behaviour: Singles) -> Floats:
        """What each curve adds for each user, a row for each curve."""
        parts = np.array([curve.of(behaviour) for curve in self.curves])
        return np.where(np.isnan(parts) | (behaviour[:, EVIDENCE_COLUMN] < self.least_posts), 0, parts)

    def log_ratios(self, behaviour: Singles) -> Floats:
        total = sum(self.parts(behaviour), np.zeros(len(behaviour)))  # in one order, however many users there are
        total = np.where(total > 0, self.caution * total, total).clip(*self.limits)
        return np.fmax(total, self.floor.of(behaviour)) if self.floor else total


class TimelineStacking(msgspec.Struct):
    """How the two scores of the text are weighed for an account with several posts."""

    words: float = 1.0
    ssdm: float = 0.0
    links: float = 0.0
    offset: float = 0.0

    def log_ratios(self, of_words: Floats, of_ssdm: Floats, behaviour: Singles) -> Floats:
        stacked, holds = self.stacked(of_words, of_ssdm, behaviour)
        return np.where(holds, stacked, of_words)

    def stacked(self, of_words: Floats, of_ssdm: Floats, behaviour: Singles) -> tuple[Floats, Flags]:
        """The stacked scores, and for whom they hold. The others are scored by their words alone.

        The stacking knows the timelines of one set, so it may not talk down words that plainly are spam.
        """
        links = np.nan_to_num(behaviour[:, LINKS_COLUMN])
        stacked = self.words * of_words + self.ssdm * of_ssdm + self.links * links + self.offset
        is_overruled = (of_words > _PLAIN_SPAM) & (of_words > stacked)
        return stacked, (behaviour[:, EVIDENCE_COLUMN] > 1) & ~is_overruled


class SpamHeader(msgspec.Struct):
    """Model files hold it by these field names."""

    intercept: float
    link_weight: float
    stacking: TimelineStacking
    groups: list[CurveGroup]
    typical: dict[str, float]  # the median of each feature among normal accounts


def length_factors(behaviour: Singles) -> Floats:
    """The score of a unit vector grows with the number of its terms, so a long timeline's is scaled down.

    The length is in posts' worth of distinct words: saying one thing many times does not dilute it.
    """
    posts = np.nan_to_num(behaviour[:, EVIDENCE_COLUMN] * behaviour[:, _DISTINCT_COLUMN]).astype(float)
    return np.asarray(np.maximum(posts, 1) ** -_LENGTH_POWER)


class SpamScorer:
    spam_means = "spam"
    reads_follows = False

    def __init__(self, header: Mapping[str, Any], arrays: Arrays) -> None:
        self.header = msgspec.convert(header, SpamHeader)
        self.vocabulary = UserVocabulary.from_arrays(arrays)
        self._weights = arrays["weights"].reshape(len(self.vocabulary.keys)).astype(np.float32)
        self._ssdm_weights = arrays["ssdm_weights"].reshape(len(self.vocabulary.keys)).astype(np.float32)
        self.typical = np.array([self.header.typical.get(name, np.nan) for name in NAMES], np.float32)

    def log_ratios(self, joined: Joined, behaviour: Singles) -> Floats:
        text_scores = self._text_scores(self.vocabulary.vectors(joined, DAMPING), behaviour)
        ratios = self.header.stacking.log_ratios(*text_scores, behaviour)
        for group in self.header.groups:
            ratios += group.log_ratios(behaviour)
        return np.where(behaviour[:, EVIDENCE_COLUMN] > 0, ratios, np.nan)

    def _text_scores(self, vectors: Vectors, behaviour: Singles) -> tuple[Floats, Floats]:
        """Of the words with the links, and of SSDM."""
        factors = length_factors(behaviour)
        of_links = self.header.link_weight * np.nan_to_num(behaviour[:, LINKS_COLUMN])
        of_words = self.header.intercept + factors * vectors.dot(self._weights) + of_links
        return of_words, factors * vectors.dot(self._ssdm_weights)

    def feature_pulls(self, behaviour: Singles) -> Floats:
        """How far each feature moved each user towards spam."""
        pulls = np.zeros(behaviour.shape)
        pulls[:, LINKS_COLUMN] = self.header.link_weight * (behaviour[:, LINKS_COLUMN] - self.typical[LINKS_COLUMN])
        for group in self.header.groups:
            counts = group.log_ratios(behaviour) != 0  # a group that is held at its floor explains nothing
            for curve, part in zip(group.curves, group.parts(behaviour), strict=True):
                if curve.feature in _COLUMN_OF:
                    pulls[:, _COLUMN_OF[curve.feature]] += part * counts
        return pulls

    def term_pulls(self, joined: Joined, behaviour: Singles, shown: ShownTerms) -> Singles:
        """How far each shown term moved its user towards spam."""
        vectors = self.vocabulary.vectors(joined, DAMPING)
        terms, values = self.vocabulary.entries(vectors, shown)
        sizes = np.diff(shown.bounds)
        stacking = self.header.stacking
        of_words = self._weights[terms]
        stacked = stacking.words * of_words + stacking.ssdm * self._ssdm_weights[terms]
        _, is_stacked = stacking.stacked(*self._text_scores(vectors, behaviour), behaviour)
        weights = np.where(np.repeat(is_stacked, sizes), stacked, of_words)
        return np.asarray(weights * values * np.repeat(length_factors(behaviour), sizes), np.float32)
