"""Fitting the spam scorer of the default user model, a stage at a time, each on what those before it left unexplained.

Every set of labels is much of one period and subject. So the first stage, which must carry to spam that no set has,
reads only words, their senses and links. The form of posts and the habits of accounts lowered its AUC on sets left out
of training, so they come after it, for timelines only.
"""

from collections.abc import Mapping, Sequence
from itertools import compress
from typing import Any, NamedTuple

import msgspec
import numpy as np
from scipy import sparse

from thresher.classifiers.folds import grouped_folds
from thresher.classifiers.ssdm import SSDM
from thresher.classifiers.users import features
from thresher.classifiers.users.network import TimelineNetwork
from thresher.classifiers.users.spam import (
    DAMPING,
    LINKS_COLUMN,
    NO_NOTICE,
    Curve,
    CurveGroup,
    SpamHeader,
    TextScores,
    TimelineScorer,
    TimelineStacking,
    length_factors,
)
from thresher.classifiers.users.training.ensemble import shared_terms, term_matrix
from thresher.classifiers.users.training.logistic import fit_logistic
from thresher.classifiers.users.vocabulary import UserVocabulary, without_collisions
from thresher.state.arrays import Arrays, Flags, Floats, Indices, Singles
from thresher.state.layout import by_name
from thresher.state.users.aggregate import EMPTY, Joined
from training import user_network
from training.user_data import NOTICES
from training.user_mixtures import MIXED, REPEATED, UNMIXED, mixtures
from training.user_senses import Senses
from training.user_views import Views
from training.user_words import Meanings, fit_words

# What each source weighs: its spam, and its normal accounts. The classes are then balanced.
WEIGHTS = {
    "honeypot": (1500, 1500),
    "x2026": (2200, 8000),
    "youtube": (3000, 2250),
    "weibo": (300, 300),
    "discord": (300, 400),
    "telegram-ru": (200, 200),
    "chat-zh": (200, 200),
    "sms": (400, 400),
    "sms-tr": (100, 100),
    "sms-id": (100, 100),
    "nostr": (50, 400),
    "instagram": (800, 800),
    "smishtank": (750, 0),
    "spam-hunter": (1000, 0),
    "written": (2900, 1800),
    NOTICES: (0, 250),
    "tweets": (0, 2500),
    "tweets-world": (0, 1500),
    "market-news": (0, 300),
    "support": (0, 550),
    "fundraisers": (0, 200),
    "storm": (0, 800),
    "prose": (0, 600),
    "news": (0, 300),
    "x2024": (0, 800),
    "pan19-en": (6000, 3000),
    "pan19-es": (300, 500),
}
# PAN's bots are spammers and harmless feeds alike. They teach that being a bot is little evidence either way.
BOT_SOURCES = ("pan19-en", "pan19-es")
BOT_TARGET = 0.7
# In these the label is the account's, and many of a spammer's posts are harmless. Each has an intercept of its own.
ACCOUNT_LABELS = ("honeypot", "weibo")
TIMELINES = "honeypot"  # the one source of real spammers with several posts, times and authors
TIMELINE_WEIGHTS = {
    TIMELINES: (10_000, 10_000),
    MIXED: (1500, 750),
    UNMIXED: (100, 75),
    REPEATED: (300, 300),
    "written": (800, 250),
    NOTICES: (0, 150),
    "weibo": (150, 150),
    "support": (0, 100),
    "news": (0, 100),
    "x2024": (0, 200),
    "pan19-en": (300, 450),
    "pan19-es": (20, 80),
}

_CAUTION = 0.38  # taken off the log ratio of words: today's honest posts lie nearer to spam than most sets' do
_LINK_PENALTY = 10.0
_INTERCEPT_PENALTY = 30.0
_NO_PENALTY = 1e-6
_TIMELINE_TERM_PENALTY = 0.15
_TIMELINE_SENSE_PENALTY = 1.5
_HOST_SCALE = 3.0  # a link's host tells more than a word does, and so is held less near to 0
_LURE_FLOOR = 1.0  # of a word's weight before calibration; about one word in 40 passes it
_NOTICE_TERM_PENALTY = 0.3
_NOTICE_SENSE_PENALTY = 3.0  # with less, whole languages lean towards the few notices in them
_NOTICE_WEIGHT = 10.0  # of each notice
_SPAM_PER_NOTICE = 10.0  # by weight, since notices are rare
_PHISHING_SOURCES = ("smishtank", "spam-hunter", "written")  # whose spam is most like a notice
_PHISHING_EMPHASIS = 4.0
_PRIOR_USES = 1  # of a term, added to each class
_DONOR_POSTS = 5  # of an account whose timing is lent to others
_LEAST_ACCOUNTS = 5  # that must use a term which has no sense vector
_LEAST_LINKERS = 20  # of a host, so that it is a public service and nobody's own address
_FOLDS = 3
_TYPICAL_SOURCES = ("honeypot", "x2026", "x2024", "pan19-en")  # whose normal accounts reasons compare with

# The features of the curves, with the way in which each may point to spam.
AUTHOR = {
    "days since the account was made": -1,
    "followed on its profile": 1,
    "posts on its profile": -1,
    "followed for each follower": 1,
    "followed for each post": 1,
}
# In 2009 spammers followed thousands, and today's may follow nobody. So that clears only an account with a past.
_EARNED_TRUST = Curve("posts on its profile", np.log1p([5, 50]).tolist(), [0.0, -6.0])
AUTHOR_GROUP = CurveGroup([], (-6.0, 3.5), caution=0.55, floor=_EARNED_TRUST)
_KNOT_QUANTILES = np.linspace(0.02, 0.98, 8)


class Table(NamedTuple):
    """A row for each view of an account."""

    behaviour: Singles
    terms: sparse.csr_array
    words: sparse.csr_array  # the terms without those of form, times the length factors
    sources: np.ndarray
    is_spam: Flags
    is_whole: Flags
    folds: np.ndarray
    is_host: Flags  # for each term

    @property
    def targets(self) -> Floats:
        return np.where(self.is_spam & np.isin(self.sources, BOT_SOURCES), BOT_TARGET, self.is_spam)

    @property
    def has_several(self) -> Flags:
        return self.behaviour[:, features.EVIDENCE_COLUMN] > 1

    @property
    def is_labelled_post(self) -> Flags:
        """Whether a row is a single post, and its label is the post's own."""
        is_single = self.behaviour[:, features.EVIDENCE_COLUMN] == 1
        return is_single & ~(self.is_spam & np.isin(self.sources, ACCOUNT_LABELS + BOT_SOURCES))

    def weights(self, by_source: Mapping[str, tuple[int, int]], chosen: Flags) -> Floats:
        """0 for the rows that are not chosen."""
        weights = np.zeros(len(self.sources))
        for source, totals in by_source.items():
            of_source = chosen & (self.sources == source)
            for is_spam, total in zip((True, False), totals, strict=True):
                rows = of_source & (self.is_spam == is_spam)
                weights[rows] = total / max(rows.sum(), 1)
        return _balanced(weights, self.targets)


class TextModel(NamedTuple):
    weights: Floats
    link_weight: float
    intercept: float
    ssdm_weights: Floats
    timeline_weights: Floats
    notice_weights: Floats
    notice_intercept: float

    def scores(self, table: Table) -> Floats:
        """A column for each of `TextScores`. Those of the words and the lures are not yet calibrated."""
        of_words = self.intercept + table.words @ self.weights + self.link_weight * table.behaviour[:, LINKS_COLUMN]
        factors = length_factors(table.behaviour)
        of_ssdm = factors * (table.terms @ self.ssdm_weights)
        of_timeline = factors * (table.terms @ self.timeline_weights)
        of_lures = table.words @ np.maximum(self.weights - _LURE_FLOOR, 0)
        of_notice = self.notice_intercept + table.words @ self.notice_weights
        return np.column_stack([of_words, of_ssdm, of_timeline, of_lures, of_notice])


def fit_spam(views: Sequence[Views], senses: Senses) -> tuple[dict[str, Any], Arrays]:
    """The header and the arrays of a `SpamScorer`."""
    vocabulary = _vocabulary(views, senses)
    meanings = senses.of(vocabulary.keys)
    is_word = np.isin(vocabulary.keys, list(views[0].word_keys)) | meanings.vectors.any(axis=1)
    table = _table(*_with_mixtures(views), vocabulary, is_word)
    text = _fit_text(table, meanings, np.ones(len(table.folds), bool))
    return _assemble(table, vocabulary, text, _out_of_fold_scores(table, meanings))


def _with_mixtures(views: Sequence[Views]) -> tuple[list[Views], Indices]:
    """All accounts, and the fold of each. A mixture is of one fold's posts, so it too is scored out of fold."""
    folds = grouped_folds([each.family for each in views], np.array([each.is_spam for each in views]), _FOLDS)
    accounts = list(views)
    all_folds = folds.tolist()
    for fold in range(_FOLDS):
        mixed = mixtures(list(compress(views, folds == fold)))
        accounts += mixed
        all_folds += [fold] * len(mixed)
    return accounts, np.array(all_folds)


def _out_of_fold_scores(table: Table, meanings: Meanings) -> Floats:
    scores = np.empty((len(table.folds), len(TextScores._fields)))
    for fold in range(_FOLDS):
        held = table.folds == fold
        scores[held] = _fit_text(table, meanings, ~held).scores(table)[held]
    return scores


def _assemble(table: Table, vocabulary: UserVocabulary, text: TextModel, columns: Floats) -> tuple[dict, Arrays]:
    """The later stages are fitted on the scores in `columns`, from text models that did not see the account."""
    raw = TextScores(*columns.T)
    slope, offset = _calibration(table, raw.words)
    offset -= _CAUTION
    scores = raw._replace(words=slope * raw.words + offset, lures=slope * raw.lures).held_down()
    intercept = slope * text.intercept + offset
    header = SpamHeader(intercept, slope * text.link_weight, TimelineStacking(), [], _typical(table))
    header.lure_floor = slope * _LURE_FLOOR
    header.notice_intercept = text.notice_intercept
    arrays = {
        **vocabulary.to_arrays(),
        "weights": rounded(slope * text.weights, 16),
        "ssdm_weights": rounded(text.ssdm_weights, 128),
        "notice_weights": rounded(text.notice_weights, 4),
    }
    if TIMELINES in table.sources:
        header.stacking = _fit_stacking(table, scores)
        header.network_features = list(user_network.FEATURES)
        header.network_text_scores = len(scores)
        network = _fit_network(table, scores, header.stacking)
        timelines = TimelineScorer(header.stacking, network, header.network_features)
        ratios, _ = timelines.log_ratios(scores, table.behaviour)
        curves = _fit_curves(table, (table.sources == TIMELINES) & table.is_whole, AUTHOR, ratios)
        header.groups = [msgspec.structs.replace(AUTHOR_GROUP, curves=curves)]
        arrays |= network.to_arrays()
        arrays["timeline_weights"] = rounded(text.timeline_weights, 16)
    return msgspec.to_builtins(header), arrays


def _calibration(table: Table, of_words: Floats) -> list[float]:
    """Dropout leaves scores too timid. The slope and the offset that make them log ratios of single posts."""
    return _fit_line(table, [of_words], table.weights(WEIGHTS, table.is_labelled_post))


def _fit_stacking(table: Table, scores: TextScores) -> TimelineStacking:
    weights = table.weights(TIMELINE_WEIGHTS, table.has_several)
    columns = [scores.words, scores.ssdm, scores.timeline, table.behaviour[:, LINKS_COLUMN]]
    words, ssdm, timeline, links, offset = _fit_line(table, columns, weights)
    return TimelineStacking(words=words, ssdm=ssdm, timeline=timeline, links=links, offset=offset)


def _fit_network(table: Table, scores: TextScores, stacking: TimelineStacking) -> TimelineNetwork:
    weights = table.weights(TIMELINE_WEIGHTS, table.has_several)
    rows = weights > 0
    posts = table.behaviour[rows, features.EVIDENCE_COLUMN]
    is_donor = (table.sources[rows] == TIMELINES) & (posts >= _DONOR_POSTS)
    measured = by_name(table.behaviour[rows], features.NAMES, user_network.FEATURES)
    varied = user_network.with_varied_timing(measured, posts, is_donor)
    offsets = stacking.stacked(scores, table.behaviour)[rows]
    return user_network.fit_network(varied, np.column_stack(scores)[rows], offsets, table.targets[rows], weights[rows])


def _fit_line(table: Table, columns: list[Floats], weights: Floats) -> list[float]:
    """The slopes, and then the offset."""
    blocks = [(np.column_stack(columns), 1.0), _intercept_block(weights)]
    return np.concatenate(fit_logistic(blocks, table.targets, weights)).tolist()


def rounded(values: Floats, steps: int) -> np.ndarray:
    """To so many steps in 1, which halves the size of the file."""
    return (np.round(values * steps) / steps).astype(np.float16)


def _balanced(weights: Floats, targets: Floats) -> Floats:
    """Spam weighs as much as normal accounts do, so that scores are log ratios."""
    is_spam = targets == 1
    return np.where(is_spam, weights * weights[targets == 0].sum() / weights[is_spam].sum(), weights)


def _vocabulary(views: Sequence[Views], senses: Senses) -> UserVocabulary:
    """The terms that several accounts use, and all that have a sense vector."""
    allowed = views[0].word_keys | views[0].form_keys
    firsts = [each.aggregates[0] for each in views]
    used, _ = shared_terms([each.whole for each in views], allowed, _LEAST_ACCOUNTS)
    of_timelines = [each.whole for each in views if each.source == TIMELINES] or [EMPTY]
    hosts, _ = shared_terms(of_timelines, views[0].host_keys, _LEAST_LINKERS)
    candidates = np.concatenate([hosts, used, senses.keys])
    keys = np.sort(candidates[without_collisions(candidates)])
    counted, posts = shared_terms(firsts, allowed, 1)
    frequencies = dict(zip(counted.tolist(), posts.tolist(), strict=True))
    idf = 1 + np.log(len(firsts) / np.array([1 + frequencies.get(key, 0) for key in keys.tolist()]))
    # A spammer's words are common ones, so idf counts only by its root, and only up to a limit.
    idf = rounded(np.sqrt(6 * np.minimum(idf, 8)), 8)
    order = np.argsort(idf, kind="stable")  # common words lie together, and so stay in the processor's cache
    return UserVocabulary(keys[order], idf[order])


def _table(views: Sequence[Views], folds: Indices, vocabulary: UserVocabulary, is_word: Flags) -> Table:
    owners = np.repeat(np.arange(len(views)), [len(each.aggregates) for each in views])
    aggregates = [aggregate for each in views for aggregate in each.aggregates]
    joined = Joined.of(aggregates)
    behaviour = features.behaviour(joined, None)
    behaviour[:, LINKS_COLUMN] = np.nan_to_num(behaviour[:, LINKS_COLUMN])
    terms = term_matrix(vocabulary, vocabulary.vectors(joined, DAMPING))
    words = sparse.csr_array(terms * is_word * length_factors(behaviour)[:, None], dtype=np.float32)
    words.eliminate_zeros()
    is_spam = np.array([each.is_spam for each in views])
    return Table(
        behaviour,
        terms,
        words,
        np.array([each.source for each in views])[owners],
        is_spam[owners],
        np.array([aggregate is each.whole for each in views for aggregate in each.aggregates]),
        folds[owners],
        np.isin(vocabulary.keys, list(views[0].host_keys)),
    )


def _fit_text(table: Table, meanings: Meanings, known: Flags) -> TextModel:
    known = known & ~np.isin(table.sources, (MIXED, UNMIXED, REPEATED))
    of_source = table.sources[known, None] == np.array(ACCOUNT_LABELS)
    others = np.column_stack([table.behaviour[known, LINKS_COLUMN], np.ones(known.sum()), of_source])
    penalties = [_LINK_PENALTY, _NO_PENALTY, *[_INTERCEPT_PENALTY] * len(ACCOUNT_LABELS)]
    row_weights = table.weights(WEIGHTS, known)[known]
    weights, of_others = fit_words(table.words[known], meanings, others, penalties, table.targets[known], row_weights)
    link_weight, intercept = of_others[:2].tolist()
    of_timelines = _fit_ssdm(table, known), _fit_timelines(table, meanings, known)
    return TextModel(weights, link_weight, intercept, *of_timelines, *_fit_notices(table, meanings, known))


def _fit_notices(table: Table, meanings: Meanings, known: Flags) -> tuple[Floats, float]:
    """The weights and the intercept that tell spam from warnings and appeals.

    A warning has all the words of the scam that it quotes, and the one or two that set it apart cannot outweigh them
    in a model of all normal posts. Against notices alone, the words that both have count for nothing.
    """
    is_notice = table.sources == NOTICES
    rows = known & table.is_labelled_post & (table.is_spam | is_notice)
    if not (rows & is_notice).any():
        return np.zeros(table.words.shape[1]), NO_NOTICE
    is_spam = table.is_spam[rows]
    emphasis = np.where(np.isin(table.sources, _PHISHING_SOURCES), _PHISHING_EMPHASIS, 1)
    of_spam = (table.weights(WEIGHTS, rows) * emphasis)[rows] * is_spam
    weights = _NOTICE_WEIGHT * np.where(is_spam, _SPAM_PER_NOTICE * (~is_spam).sum() * of_spam / of_spam.sum(), 1)
    words = table.words[rows]
    blocks = [
        (words, _NOTICE_TERM_PENALTY),
        (words @ meanings.vectors, _NOTICE_SENSE_PENALTY),
        _intercept_block(weights),
    ]
    of_terms, of_senses, (intercept,) = fit_logistic(blocks, table.targets[rows], weights)
    return of_terms + meanings.vectors @ of_senses.astype(np.float32), float(intercept)


def _intercept_block(weights: Floats) -> tuple[Floats, float]:
    return np.ones((len(weights), 1)), _NO_PENALTY


def _fit_ssdm(table: Table, known: Flags) -> Floats:
    """On whole timelines, which are what it will score."""
    rows = known & table.is_whole & table.has_several & (table.targets != BOT_TARGET)
    terms = table.terms[rows]
    used = np.flatnonzero(np.bincount(terms.indices))
    normal, spam = SSDM(l1=0.005, l2=2, tol=1e-2).fit(terms[:, used], table.is_spam[rows]).coef_
    weights = np.zeros(terms.shape[1])
    weights[used] = spam - normal
    return weights


def _fit_timelines(table: Table, meanings: Meanings, known: Flags) -> Floats:
    """Logistic regression on the timelines of real spammers alone, by their terms and the senses of those.

    A term is scaled by how unevenly the two classes use it, so one that tells little is held nearer to 0.
    """
    rows = known & table.is_whole & table.has_several & (table.sources == TIMELINES)
    if not rows.any():
        return np.zeros(table.terms.shape[1])
    is_spam = table.is_spam[rows]
    per_class = rows.sum() // 2
    weights = table.weights({TIMELINES: (per_class, per_class)}, rows)[rows]
    terms = sparse.csr_array(table.terms[rows] * length_factors(table.behaviour[rows])[:, None], dtype=np.float32)
    spam_uses = (weights * is_spam) @ (terms > 0) + _PRIOR_USES
    normal_uses = (weights * ~is_spam) @ (terms > 0) + _PRIOR_USES
    scales = np.sqrt(np.abs(np.log(spam_uses / normal_uses))) * np.where(table.is_host, _HOST_SCALE, 1)
    blocks = [
        (sparse.csr_array(terms * scales, dtype=np.float32), _TIMELINE_TERM_PENALTY),
        (terms @ meanings.vectors, _TIMELINE_SENSE_PENALTY),
        _intercept_block(weights),
    ]
    of_terms, of_senses, _ = fit_logistic(blocks, table.targets[rows], weights)
    return of_terms * scales + meanings.vectors @ of_senses.astype(np.float32)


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
    is_typical = table.is_whole & ~table.is_spam & np.isin(table.sources, _TYPICAL_SOURCES)
    normal = np.ma.masked_invalid(table.behaviour[is_typical])
    medians = np.ma.median(normal, axis=0).tolist()
    return {name: median for name, median in zip(features.NAMES, medians, strict=True) if median is not None}
