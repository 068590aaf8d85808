"""The spam scorer of the default model. Its log ratio is a sum, and evidence that is missing adds nothing.

The words, their senses and the links score any account, and a second score holds that one down where the words are
those of a public notice. From the second post on, it is stacked with two that are learnt from timelines and also read
how posts begin and end and where they link, and a network shifts it by habits and timing. Curves over the author's
counts are then added. Earlier model files lack some of these parts, and may have curves for habits and timing too.
"""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import msgspec
import numpy as np

from thresher.classifiers.users.features import EVIDENCE_COLUMN, NAMES
from thresher.classifiers.users.network import TimelineNetwork
from thresher.classifiers.users.vocabulary import Pulls, ShownTerms, UserVocabulary, Vectors
from thresher.state.arrays import Arrays, Flags, Floats, Singles
from thresher.state.layout import places_by_name, take_columns
from thresher.state.users.aggregate import Joined

DAMPING = 8.0  # about the length of two words' vector
NO_NOTICE = 100.0  # a log ratio that holds nothing down
LINKS_COLUMN = NAMES.index("posts with a link")
_DISTINCT_COLUMN = NAMES.index("distinct words")
_LENGTH_POWER = 0.3
_PLAIN_SPAM = 4.0  # a log ratio
_PLAIN_NOTICE = -1.0  # likewise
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


def soft_minimum(first: Floats, second: Floats) -> Floats:
    """The log ratio of spam to either of two kinds of normal post, from its log ratio to each."""
    return -np.logaddexp(-first, -second)


class TextScores(NamedTuple):
    words: Floats  # with the links, as a log ratio
    ssdm: Floats
    timeline: Floats
    lures: Floats  # of the most telling words alone, which ordinary posts beside them cannot cancel
    notice: Floats  # the log ratio of spam to a public notice, such as a warning that quotes a scam

    def held_down(self) -> "TextScores":
        """A normal post is an ordinary one or a notice, and spam has to be unlike both.

        The words of a warning can only cast doubt, since a spammer may add them too.
        """
        notice = np.maximum(self.notice, _PLAIN_NOTICE)
        return self._replace(words=soft_minimum(self.words, notice), notice=notice)

    def first(self, count: int) -> Floats:
        """A column for each of so many."""
        return np.column_stack(self[:count])


class TimelineStacking(msgspec.Struct):
    """How the scores of the text are weighed for an account with several posts."""

    words: float = 1.0
    ssdm: float = 0.0
    links: float = 0.0
    offset: float = 0.0
    timeline: float = 0.0

    def stacked(self, scores: TextScores, behaviour: Singles) -> Floats:
        links = np.nan_to_num(behaviour[:, LINKS_COLUMN])
        stacked = self.words * scores.words + self.ssdm * scores.ssdm + self.links * links + self.offset
        return stacked + self.timeline * scores.timeline


class TimelineScorer:
    """The stacking and the network."""

    def __init__(self, stacking: TimelineStacking, network: TimelineNetwork | None, features: Sequence[str]) -> None:
        self._stacking = stacking
        self._network = network
        self._text_inputs = len(network.centre) - len(features) if network else 0
        self._places = places_by_name(NAMES, features)
        self._places_back = places_by_name(features, NAMES)

    def log_ratios(self, scores: TextScores, behaviour: Singles) -> tuple[Floats, Flags]:
        """The log ratios, and which are of timelines. The other users are scored by their words alone.

        Real spammers' timelines are known from one set, so what they taught may not talk down words that plainly are
        spam.
        """
        has_several = behaviour[:, EVIDENCE_COLUMN] > 1
        ratios = self._stacking.stacked(scores, behaviour)
        if self._network and has_several.any():
            features = take_columns(behaviour, self._places)[has_several]
            ratios[has_several] += self._network.shifts(features, scores.first(self._text_inputs)[has_several])
        is_overruled = (scores.words > _PLAIN_SPAM) & (scores.words > ratios)
        holds = has_several & ~is_overruled
        return np.where(holds, ratios, scores.words), holds

    def feature_pulls(self, scores: TextScores, behaviour: Singles, holds: Flags, typical: Singles) -> Floats:
        """How far each feature moved each user towards spam in the network, for those whose timeline `holds`."""
        pulls = np.zeros(behaviour.shape)
        if self._network:
            features = take_columns(behaviour, self._places)[holds]
            texts = scores.first(self._text_inputs)[holds]
            own = self._network.pulls(features, texts, take_columns(typical, self._places))
            pulls[holds] = take_columns(own, self._places_back, missing=0)
        return pulls


class SpamHeader(msgspec.Struct):
    """Model files hold it by these field names."""

    intercept: float
    link_weight: float
    stacking: TimelineStacking
    groups: list[CurveGroup]
    typical: dict[str, float]  # the median of each feature among normal accounts
    network_features: list[str] = []
    network_text_scores: int = 3  # it reads the first so many of `TextScores`
    lure_floor: float = 0.0  # a word is a lure by as much as its weight passes this
    notice_intercept: float = NO_NOTICE


def length_factors(behaviour: Singles) -> Floats:
    """The score of a unit vector grows with the number of its terms, so a long timeline's is scaled down.

    The length is in posts' worth of distinct words: saying one thing many times does not dilute it.
    """
    posts = np.nan_to_num(behaviour[:, EVIDENCE_COLUMN] * behaviour[:, _DISTINCT_COLUMN]).astype(float)
    return np.asarray(np.maximum(posts, 1) ** -_LENGTH_POWER)


def _weight_table(header: SpamHeader, arrays: Arrays, size: int) -> Singles:
    """A row for each term, and a column for each of `TextScores`."""
    absent = np.zeros(size)
    of_words = arrays["weights"].astype(np.float32)
    of_timeline = arrays["timeline_weights"] if header.stacking.timeline else absent
    of_lures = np.maximum(of_words - header.lure_floor, 0)
    columns = of_words, arrays["ssdm_weights"], of_timeline, of_lures, arrays.get("notice_weights", absent)
    return np.stack([column.reshape(size) for column in columns], axis=1, dtype=np.float32)


class SpamScorer:
    spam_means = "spam"
    reads_follows = False

    def __init__(self, header: Mapping[str, Any], arrays: Arrays) -> None:
        self.header = msgspec.convert(header, SpamHeader)
        self.vocabulary = UserVocabulary.from_arrays(arrays)
        self._weights = _weight_table(self.header, arrays, len(self.vocabulary.keys))
        features = self.header.network_features
        inputs = len(features) + min(self.header.network_text_scores, len(TextScores._fields))
        network = TimelineNetwork.from_arrays(arrays, inputs) if features else None
        self._timelines = TimelineScorer(self.header.stacking, network, features)
        self.typical = np.array([self.header.typical.get(name, np.nan) for name in NAMES], np.float32)

    def log_ratios(self, joined: Joined, behaviour: Singles) -> Floats:
        scores = self.text_scores(self.vocabulary.vectors(joined, DAMPING), behaviour)
        ratios, _ = self._timelines.log_ratios(scores, behaviour)
        for group in self.header.groups:
            ratios += group.log_ratios(behaviour)
        return np.where(behaviour[:, EVIDENCE_COLUMN] > 0, ratios, np.nan)

    def text_scores(self, vectors: Vectors, behaviour: Singles) -> TextScores:
        sums = TextScores(*(length_factors(behaviour) * vectors.dots(self._weights).T))
        of_links = self.header.link_weight * np.nan_to_num(behaviour[:, LINKS_COLUMN])
        of_words = self.header.intercept + sums.words + of_links
        return sums._replace(words=of_words, notice=self.header.notice_intercept + sums.notice).held_down()

    def pulls(self, joined: Joined, behaviour: Singles, shown: ShownTerms) -> Pulls:
        vectors = self.vocabulary.vectors(joined, DAMPING)
        scores = self.text_scores(vectors, behaviour)
        _, is_timeline = self._timelines.log_ratios(scores, behaviour)
        of_features = self._feature_pulls(scores, behaviour, is_timeline)
        return Pulls(of_features, self._term_pulls(vectors, scores, behaviour, is_timeline, shown))

    def _feature_pulls(self, scores: TextScores, behaviour: Singles, is_timeline: Flags) -> Floats:
        pulls = self._timelines.feature_pulls(scores, behaviour, is_timeline, self.typical)
        pulls[:, LINKS_COLUMN] += self.header.link_weight * (behaviour[:, LINKS_COLUMN] - self.typical[LINKS_COLUMN])
        for group in self.header.groups:
            counts = group.log_ratios(behaviour) != 0  # a group that is held at its floor explains nothing
            for curve, part in zip(group.curves, group.parts(behaviour), strict=True):
                if curve.feature in _COLUMN_OF:
                    pulls[:, _COLUMN_OF[curve.feature]] += part * counts
        return pulls

    def _term_pulls(
        self, vectors: Vectors, scores: TextScores, behaviour: Singles, is_timeline: Flags, shown: ShownTerms
    ) -> Singles:
        terms, values = self.vocabulary.entries(vectors, shown)
        sizes = np.diff(shown.bounds)
        stacking = self.header.stacking
        of_words, of_ssdm, of_timeline, _, of_notice = self._weights.take(terms, axis=0).T
        is_notice = scores.notice - scores.words < np.log(2)  # it is the lower of the two
        of_words = np.where(np.repeat(is_notice, sizes), of_notice, of_words)
        stacked = stacking.words * of_words + stacking.ssdm * of_ssdm + stacking.timeline * of_timeline
        weights = np.where(np.repeat(is_timeline, sizes), stacked, of_words)
        return np.asarray(weights * values * np.repeat(length_factors(behaviour), sizes), np.float32)
