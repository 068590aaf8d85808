"""Why a host scored as it did, in sentences that its owner could check: each has a figure, or the host's own words.

What a host says can be checked at a glance, so it comes before how the host is built.
"""

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from thresher.classifiers.hosts.estimators import BaseEstimators
from thresher.classifiers.hosts.features import HostColumn, HostFeatures
from thresher.classifiers.hosts.lexicon import Lexicon, SenseCounts
from thresher.records.verdicts import Explanation, Label
from thresher.state.arrays import Floats, Indices
from thresher.state.counts import Hashes
from thresher.state.host_pages import COPY
from thresher.state.hosts import HostAggregate
from thresher.state.page_features import FEATURES, LOG_SCALED
from thresher.state.points import POINTS
from thresher.text.fragments import is_fragment

_TERMS = 8  # in the evidence, for each label
_TERMS_IN_A_REASON = 4
_THEME_WORDS = 3
_LEAST_THEME_WORDS = 2  # one word alone may mean another thing
_LEAST_THEME_SHARE = 0.002  # of the host's words
_FEATURE_REASONS = 3
_UNUSUAL = 0.4  # a standard score; nearer to 0 than this, a value is neither low nor high
_TYPICAL = 0.1  # a feature is a reason only if spam hosts on average deviate the same way
_MAIN_THEME = 1.0  # a theme with a standard score above this is what the host is about
_SMALL_PRINT = "legal notices"  # a theme that the model weighs, but that no host is about
_SHORTEST_WORD = 4  # letters: shorter Latin words are mostly the likes of "by" and "the"
_LEAST_IMAGES = 2  # of a typical page, to say where they come from: one may be a tracking pixel
_MOSTLY_COPIED = 0.6
_TEMPLATE_GAPS = 0.08  # with more, the copied text has words swapped in all through it
_DEVIATIONS_OF_MOST = 1.5  # by Chebyshev's inequality, more than half of any values lie within so many


class _Statement(NamedTuple):
    """What to say of a feature's mean, if it lies outside the range that goes without saying."""

    sentence: str
    low: float = -math.inf
    high: float = math.inf


# A feature that is not here is never given as a reason. The mean of a count is geometric, and so "typical".
_STATEMENTS = {
    "words": _Statement("a typical page has {:,.0f} words", 150, 1000),
    "title_words": _Statement("a typical title has {:.0f} words", 5, 9),
    "title_numbers": _Statement("{:.0%} of its titles hold a number", high=0.5),
    "title_repeats": _Statement("on average {:.0%} of a title's words repeat a word of the same title", high=0.1),
    "title_echo": _Statement("on average {:.0%} of a page's words are words of its title", 0.05, 0.12),
    "repeated_title": _Statement("on average {:.0%} of a title's words are in its earlier titles too", 0.5, 0.75),
    "repeated_phrases": _Statement("on average {:.0%} of a page's three-word phrases repeat on that page", 0.05, 0.15),
    "repeated_text": _Statement("on average {:.0%} of a page's text is on its earlier pages too", low=0.3),
    "numbers": _Statement("on average {:.1%} of a page's words are numbers", 0.01, 0.05),
    "path_words": _Statement("a typical URL has {:.0f} hyphens or the like in its path", high=4),
    "outside_domains": _Statement("a typical page links to {:.1f} other domains", 0.5, 3),
    "unvouched": _Statement("a typical page has {:.0f} links marked nofollow, sponsored or ugc", high=2),
    "anchors": _Statement("a typical page has {:.0f} links", 15, 60),
    "anchor_share": _Statement("on average {:.0%} of a page's text is in links", 0.08, 0.25),
    "hotlinked_share": _Statement("on average {:.0%} of a page's first 20 images come from other domains", high=0.7),
    "headings": _Statement("a typical page has {:.0f} headings", high=12),
}
_TITLES = FEATURES.index("title_words")
_LEAST_TELLING = "title_words"  # of a normal host: short titles are no sign of honesty to a reader
_LENGTH = HostColumn("deviation", "words")


def passed_over_reasons(passed_over: Mapping[str, int], pages: int) -> list[str]:
    """Say so if most of a host's URLs gave no evidence.

    >>> passed_over_reasons({"bot challenge": 12, "copy": 1}, pages=1)
    ['12 of its 14 URLs gave a bot challenge, which is no evidence']
    >>> passed_over_reasons({"script shell": 1}, pages=0)
    ['its only URL gave a script shell, which is no evidence']
    """
    total = sum(passed_over.values())
    if not total or total < pages:
        return []
    kind = max(passed_over, key=passed_over.__getitem__)
    what = "a copy of another of its pages" if kind == COPY else f"an {kind}" if kind[0] in "aeiou" else f"a {kind}"
    return [f"{_some_urls(passed_over[kind], total + pages)} gave {what}, which is no evidence"]


def _some_urls(some: int, total: int) -> str:
    return "its only URL" if total == 1 else f"{some:,} of its {total:,} URLs"


def _copying_reasons(typical: Mapping[str, float]) -> list[str]:
    share = typical.get("repeated_text", 0)
    if share < _MOSTLY_COPIED:
        return []
    if typical.get("template_gaps", 0) >= _TEMPLATE_GAPS:
        return [f"its pages look made from one template: on average {share:.0%} of a page's text is on earlier ones"]
    return [f"on average {share:.0%} of a page's text, menus included, is copied from its earlier pages"]


def _length_reason(host: HostAggregate) -> str:
    statistics = host.statistics()
    place = FEATURES.index(_LENGTH.name)
    reach = _DEVIATIONS_OF_MOST * statistics.deviations[place]
    shortest = max(math.floor(math.expm1(statistics.means[place] - reach)), 0)
    longest = math.ceil(math.expm1(statistics.means[place] + reach))
    return f"most of its pages have between {shortest:,} and {longest:,} words" if longest < 2 * shortest else ""


def _top_words(terms: dict[str, float], sign: int) -> list[str]:
    """The words that contribute most towards spam, or with a sign of -1 towards normal."""
    ranked = sorted(terms, key=lambda term: -sign * terms[term])
    words = [term for term in ranked if sign * terms[term] > 0 and not is_fragment(term)]
    return [word for word in words if len(word) >= _SHORTEST_WORD or not word.isascii()][:_TERMS_IN_A_REASON]


def _highest_first(values: NDArray[np.floating], places: Indices) -> list[int]:
    """The places, ordered by their values."""
    ordered: list[int] = places[(-values[places]).argsort(kind="stable")].tolist()
    return ordered


class HostExplainer:
    def __init__(
        self, estimators: BaseEstimators, lexicon: Lexicon, columns: Sequence[HostColumn], *, translates: bool
    ) -> None:
        self._estimators = estimators
        self._lexicon = lexicon
        self._columns = columns
        self._translates = translates
        self._is_subject = np.array([column.is_theme and column.name != _SMALL_PRINT for column in columns])
        self._is_log_scaled = np.array([name in LOG_SCALED for name in FEATURES])

    def explain(self, host: HostAggregate, features: HostFeatures, label: Label, log_ratio: float) -> Explanation:
        side = "spam" if label == "spam" or (label == "unsure" and log_ratio > 0) else "normal"
        sign = 1 if side == "spam" else -1
        own = self._lexicon.count(host.terms) if self._translates else features.text
        senses, contributions = self._estimators.term_contributions(features)
        terms = self._top_terms(own, senses, contributions)
        typical = self.typical_page(host)
        notable, subjects = self._notable_columns(features, sign)
        theme = self._theme_reasons(subjects, host, own)
        if side == "normal":
            notable.sort(key=lambda pair: pair[0].name == _LEAST_TELLING)
        reasons = _copying_reasons(typical) if side == "spam" else []
        reasons += filter(None, (self._statement(column, is_high, host, typical) for column, is_high in notable))
        del reasons[_FEATURE_REASONS - len(theme) :]
        if words := _top_words(terms, sign):
            words_say_spam = self._estimators.term_score(features, contributions) > 0
            place = 0 if theme or words_say_spam or side == "normal" else 1
            reasons.insert(place, f"it uses words that are common on {side} sites: {', '.join(words)}")
        reasons = theme + reasons
        if label == "unsure" or (label == "normal" and log_ratio > 0):
            reasons.insert(0, "the evidence is mixed")
        reasons = reasons or [f"it is most like the {side} sites known"]
        return Explanation(reasons, terms, typical, host.samples)

    def _top_terms(self, own: SenseCounts, senses: Hashes, contributions: Floats) -> dict[str, float]:
        """The senses that contribute most each way, each under the word that this host uses most for it."""
        chosen = (-contributions).argsort(kind="stable")
        if len(chosen) > 2 * _TERMS:
            chosen = np.concatenate([chosen[:_TERMS], chosen[-_TERMS:]])
        word_senses = self._lexicon.senses[own.words]
        starts = word_senses.searchsorted(senses[chosen]).tolist()
        stops = word_senses.searchsorted(senses[chosen], "right").tolist()
        terms = {}
        for start, stop, contribution in zip(starts, stops, contributions[chosen].round(4).tolist(), strict=True):
            if start < stop:  # otherwise the host has the sense only in translation
                commonest = start if stop - start == 1 else start + own.counts[start:stop].argmax()
                terms[self._lexicon.spelling(own.words[commonest])] = contribution
        return terms

    def _notable_columns(
        self, features: HostFeatures, sign: int
    ) -> tuple[list[tuple[HostColumn, bool]], list[HostColumn]]:
        """The columns that point to the label, each with whether it is high; and the themes that spam is about."""
        estimators = self._estimators
        trees = estimators.markup_trees if features.has_markup else estimators.text_trees
        contributions = sign * trees.contributions(features.row)[0]
        scores = estimators.scaler.apply(features.row)
        typicality = sign * scores * estimators.spam_means
        places = np.flatnonzero((contributions > 0) & (np.abs(scores) > _UNUSUAL) & (typicality > _TYPICAL))
        subjects = places[self._is_subject[places] & (scores[places] > _MAIN_THEME) & (sign > 0)]
        is_high = (scores > 0).tolist()
        notable = [(self._columns[place], is_high[place]) for place in _highest_first(contributions, places)]
        return notable, [self._columns[place] for place in _highest_first(typicality, subjects)]

    def _statement(self, column: HostColumn, is_high: bool, host: HostAggregate, typical: Mapping[str, float]) -> str:
        if column == _LENGTH and not is_high and host.pages >= POINTS[0]:
            return _length_reason(host)
        if column.statistic != "mean" or column.name not in _STATEMENTS:
            return ""
        if column.name == "hotlinked_share" and typical.get("images", 0) < _LEAST_IMAGES:
            return ""
        sentence, low, high = _STATEMENTS[column.name]
        value = typical[column.name]
        return sentence.format(value) if (value >= high if is_high else value <= low) else ""

    def _theme_reasons(self, themes: Sequence[HostColumn], host: HostAggregate, own: SenseCounts) -> list[str]:
        """The first theme that the host has several words of. Only the words are named, and not the theme."""
        lexicon = self._lexicon
        for theme in themes:
            in_titles = theme.statistic == "titles"
            found = lexicon.count(host.titles) if in_titles else own
            weights = found.counts * lexicon.strengths[found.words]
            in_theme = lexicon.themes[found.words] == lexicon.theme_names.index(theme.name)
            ranked = _highest_first(weights, np.flatnonzero(in_theme & (weights > 0) & (found.counts > 1)))
            ranked = [place for place in ranked if not is_fragment(lexicon.spelling(found.words[place]))][:_THEME_WORDS]
            uses = found.counts[ranked].sum()
            if len(ranked) < _LEAST_THEME_WORDS or (not in_titles and uses < _LEAST_THEME_SHARE * host.length):
                continue
            words = ", ".join(lexicon.spelling(found.words[place]) for place in ranked)
            if in_titles:
                return [f"on average a title has {uses / host.pages_with[_TITLES]:.2g} of these words: {words}"]
            return [f"these words make up {uses / host.length:.1%} of its text: {words}"]
        return []

    def typical_page(self, host: HostAggregate) -> dict[str, float]:
        """The mean of each known feature, in its own units."""
        means = host.means()
        values = np.where(self._is_log_scaled, np.expm1(means), means).round(3).tolist()
        known = {name: value for name, value in zip(FEATURES, values, strict=True) if not math.isnan(value)}
        return known | {"linked_domains": host.linked_domains}
