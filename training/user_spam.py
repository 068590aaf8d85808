"""Fitting the spam scorer of the default user model, a stage at a time, each on what those before it left unexplained.

Every set of labels is much of one period and subject. So the first stage, which must carry to spam that no set has,
reads only words, their senses and links, and is held back hard. The rest comes after it, within limits. Boosted
trees on all the habits were tried there: they gained nothing, and lost .04 of AUC on a set left out of training.
"""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import msgspec
import numpy as np
from scipy import sparse

from thresher.classifiers.folds import grouped_folds
from thresher.classifiers.ssdm import SSDM
from thresher.classifiers.users import features
from thresher.classifiers.users.spam import (
    DAMPING,
    LINKS_COLUMN,
    Curve,
    CurveGroup,
    SpamHeader,
    TimelineStacking,
    length_factors,
)
from thresher.classifiers.users.training.ensemble import shared_terms, term_matrix
from thresher.classifiers.users.training.logistic import fit_logistic
from thresher.classifiers.users.vocabulary import UserVocabulary, without_collisions
from thresher.state.arrays import Arrays, Flags, Floats, Singles
from thresher.state.layout import by_name
from thresher.state.users.aggregate import Joined
from training.user_senses import Senses
from training.user_views import Views

# What each source weighs: its spam, and its normal accounts. The classes are then balanced.
WEIGHTS = {
    "honeypot": (2500, 2500),
    "x2026": (1000, 2000),
    "youtube": (900, 900),
    "weibo": (150, 150),
    "sms": (300, 300),
    "written": (2500, 1600),
    "prose": (0, 600),
    "news": (0, 300),
    "x2024": (0, 800),
    "pan19-en": (2500, 1500),
    "pan19-es": (300, 500),
}
# PAN's bots are spammers and harmless feeds alike. They teach that being a bot is little evidence either way.
BOT_SOURCES = ("pan19-en", "pan19-es")
BOT_TARGET = 0.7
# Each of these has an intercept of its own in training, so that the words need not tell the sets apart.
OWN_INTERCEPTS = ("honeypot", "x2026", "youtube", "weibo", "sms")
TIMELINES = "honeypot"  # the one source of real spammers with several posts, times and authors
TIMELINE_WEIGHTS = WEIGHTS | {TIMELINES: (10_000, 10_000)}

TERM_PENALTY = 0.2
SENSE_PENALTY = 0.3
_INTERCEPT_PENALTY = 30.0
_NO_PENALTY = 1e-6
_LEAST_ACCOUNTS = 5  # that must use a term which has no sense vector
_FOLDS = 3

# The features of each group of curves, with the way in which each may point to spam. Replies, reposts and mentions
# are not among them, since some feeds leave those out.
HABITS = {
    "posts with new text": -1,
    "variation in words": -1,
    "capitalised words": 1,
    "letters a word": 1,
}
TIMING = {"pauses as long as the last": 1, "log seconds between posts": 1}
AUTHOR = {
    "days since the account was made": -1,
    "followed on its profile": 1,
    "posts on its profile": -1,
    "followed for each follower": 1,
    "followed for each post": 1,
}
# In 2009 spammers followed thousands, and today's may follow nobody. So that clears only an account with a past.
_EARNED_TRUST = Curve("posts on its profile", np.log1p([5, 50]).tolist(), [0.0, -6.0])
GROUPS = [
    (HABITS, CurveGroup([], (-1.0, 1.0), least_posts=2)),
    (TIMING, CurveGroup([], (-0.25, 0.5), least_posts=2)),
    (AUTHOR, CurveGroup([], (-6.0, 3.5), caution=0.55, floor=_EARNED_TRUST)),
]
_KNOT_QUANTILES = np.linspace(0.02, 0.98, 8)


class Table(NamedTuple):
    """A row for each view of an account."""

    behaviour: Singles
    terms: sparse.csr_array
    senses: Singles  # the rows of `terms`, times the sense vectors
    sources: np.ndarray
    is_spam: Flags
    is_whole: Flags
    folds: np.ndarray

    @property
    def targets(self) -> Floats:
        return np.where(self.is_spam & np.isin(self.sources, BOT_SOURCES), BOT_TARGET, self.is_spam)

    def weights(self, by_source: Mapping[str, tuple[int, int]]) -> Floats:
        weights = np.zeros(len(self.sources))
        for source, totals in by_source.items():
            for is_spam, total in zip((True, False), totals, strict=True):
                rows = (self.sources == source) & (self.is_spam == is_spam)
                weights[rows] = total / max(rows.sum(), 1)
        return _balanced(weights, self.targets)


class WordModel(NamedTuple):
    weights: Floats
    link_weight: float
    intercept: float
    ssdm_weights: Floats

    def scores(self, table: Table) -> Floats:
        """Of the words and of SSDM, in two columns."""
        factors = length_factors(table.behaviour)
        of_links = self.link_weight * table.behaviour[:, LINKS_COLUMN]
        of_words = self.intercept + factors * (table.terms @ self.weights) + of_links
        return np.column_stack([of_words, factors * (table.terms @ self.ssdm_weights)])


def fit_spam(views: Sequence[Views], senses: Senses) -> tuple[dict[str, Any], Arrays]:
    """The header and the arrays of a `SpamScorer`."""
    vocabulary = _vocabulary(views, senses)
    vectors = senses.of(vocabulary.keys)
    table = _table(views, vocabulary, vectors)
    words = _fit_words(table, vectors, np.ones(len(table.folds), bool))
    stacking, groups = _fit_later_stages(table, vectors) if TIMELINES in table.sources else (TimelineStacking(), [])
    header = SpamHeader(words.intercept, words.link_weight, stacking, groups, _typical(table))
    arrays = {
        **vocabulary.to_arrays(),
        "weights": _rounded(words.weights, 16),
        "ssdm_weights": _rounded(words.ssdm_weights, 128),
    }
    return msgspec.to_builtins(header), arrays


def _fit_later_stages(table: Table, vectors: Singles) -> tuple[TimelineStacking, list[CurveGroup]]:
    """On scores from word models that did not see the account."""
    scores = np.empty((len(table.folds), 2))
    for fold in range(_FOLDS):
        held = table.folds == fold
        scores[held] = _fit_words(table, vectors, ~held).scores(table)[held]

    has_several = table.behaviour[:, features.EVIDENCE_COLUMN] > 1
    weights = _balanced(table.weights(TIMELINE_WEIGHTS) * has_several, table.targets)
    blocks = [(scores, 1.0), (np.ones((len(scores), 1)), _NO_PENALTY)]
    slopes, offset = fit_logistic(blocks, table.targets, weights)
    stacking = TimelineStacking(*slopes.tolist(), *offset.tolist())
    ratios = stacking.log_ratios(*scores.T, table.behaviour)

    groups = []
    for directions, group in GROUPS:
        has_enough = table.behaviour[:, features.EVIDENCE_COLUMN] >= group.least_posts
        rows = (table.sources == TIMELINES) & table.is_whole & has_enough
        groups.append(msgspec.structs.replace(group, curves=_fit_curves(table, rows, directions, ratios)))
        ratios += groups[-1].log_ratios(table.behaviour)
    return stacking, groups


def _rounded(values: Floats, steps: int) -> np.ndarray:
    """To so many steps in 1, which halves the size of the file."""
    return (np.round(values * steps) / steps).astype(np.float16)


def _balanced(weights: Floats, targets: Floats) -> Floats:
    """Spam weighs as much as normal accounts do, so that scores are log ratios."""
    is_spam = targets == 1
    return np.where(is_spam, weights * weights[targets == 0].sum() / weights[is_spam].sum(), weights)


def _vocabulary(views: Sequence[Views], senses: Senses) -> UserVocabulary:
    """The terms that several accounts use, and all that have a sense vector."""
    allowed = views[0].word_keys
    firsts = [each.aggregates[0] for each in views]
    used, _ = shared_terms([each.whole for each in views], allowed, _LEAST_ACCOUNTS)
    candidates = np.concatenate([used, senses.keys])
    keys = np.sort(candidates[without_collisions(candidates)])
    counted, posts = shared_terms(firsts, allowed, 1)
    frequencies = dict(zip(counted.tolist(), posts.tolist(), strict=True))
    idf = 1 + np.log(len(firsts) / np.array([1 + frequencies.get(key, 0) for key in keys.tolist()]))
    # A spammer's words are common ones, so idf counts only by its root, and only up to a limit.
    idf = _rounded(np.sqrt(6 * np.minimum(idf, 8)), 8)
    order = np.argsort(idf, kind="stable")  # common words lie together, and so stay in the processor's cache
    return UserVocabulary(keys[order], idf[order])


def _table(views: Sequence[Views], vocabulary: UserVocabulary, vectors: Singles) -> Table:
    owners = np.repeat(np.arange(len(views)), [len(each.aggregates) for each in views])
    aggregates = [aggregate for each in views for aggregate in each.aggregates]
    joined = Joined.of(aggregates)
    behaviour = features.behaviour(joined, None)
    behaviour[:, LINKS_COLUMN] = np.nan_to_num(behaviour[:, LINKS_COLUMN])
    terms = term_matrix(vocabulary, vocabulary.vectors(joined, DAMPING))
    is_spam = np.array([each.is_spam for each in views])
    return Table(
        behaviour,
        terms,
        terms @ vectors,
        np.array([each.source for each in views])[owners],
        is_spam[owners],
        np.array([aggregate is each.whole for each in views for aggregate in each.aggregates]),
        grouped_folds([each.family for each in views], is_spam, _FOLDS)[owners],
    )


def _fit_words(table: Table, vectors: Singles, known: Flags) -> WordModel:
    """A term's weight is its own and that of its sense vector, so a word that no set has gets one too."""
    factors = length_factors(table.behaviour[known]).astype(np.float32)[:, None]
    used = np.unique(table.terms[known].indices)
    terms = table.terms[known][:, used]
    senses = table.senses[known] * factors
    centre = senses.mean(axis=0)
    others = np.column_stack([table.behaviour[known, LINKS_COLUMN], np.ones(known.sum())])
    of_source = table.sources[known, None] == np.array(OWN_INTERCEPTS)
    blocks = [
        (sparse.csr_array(terms * factors), TERM_PENALTY),
        (senses - centre, SENSE_PENALTY),
        (others, _NO_PENALTY),
        (of_source.astype(np.float32), _INTERCEPT_PENALTY),
    ]
    own, of_senses, of_others, _ = fit_logistic(blocks, table.targets[known], table.weights(WEIGHTS)[known])
    link_weight, intercept = of_others
    weights = vectors @ of_senses
    weights[used] += own

    labelled = (table.is_whole & (table.targets != BOT_TARGET))[known]
    normal, spam = SSDM(l1=0.02, l2=2, tol=1e-3).fit(terms[labelled], table.is_spam[known][labelled]).coef_
    ssdm_weights = np.zeros(len(weights))
    ssdm_weights[used] = spam - normal
    return WordModel(weights, float(link_weight), float(intercept - centre @ of_senses), ssdm_weights)


def _fit_curves(table: Table, rows: Flags, directions: Mapping[str, int], offsets: Floats) -> list[Curve]:
    """Monotone curves, each of which is 0 on average over those rows."""
    columns = by_name(table.behaviour, features.NAMES, list(directions))
    known = rows & ~np.isnan(columns).any(axis=1)
    weights = _balanced(np.ones(known.sum()), table.targets[known])
    all_knots = [np.unique(np.quantile(column, _KNOT_QUANTILES)) for column in columns[known].T]
    ramps = [
        direction * ((column[:, None] - knots[:-1]) / np.diff(knots)).clip(0, 1)
        for column, knots, direction in zip(columns[known].T, all_knots, directions.values(), strict=True)
    ]
    means = [np.average(ramp, axis=0, weights=weights) for ramp in ramps]
    blocks = [(ramp - mean, 1.0) for ramp, mean in zip(ramps, means, strict=True)]
    steps = fit_logistic(blocks, table.targets[known], weights, offsets[known], positive=True)
    curves = []
    for (name, direction), knots, step, mean in zip(directions.items(), all_knots, steps, means, strict=True):
        values = np.append(0, direction * step.cumsum()) - step @ mean
        curves.append(Curve(name, knots.tolist(), values.tolist()))
    return curves


def _typical(table: Table) -> dict[str, float]:
    normal = np.ma.masked_invalid(table.behaviour[table.is_whole & ~table.is_spam & (table.sources != "prose")])
    medians = np.ma.median(normal, axis=0).tolist()
    return {name: median for name, median in zip(features.NAMES, medians, strict=True) if median is not None}
