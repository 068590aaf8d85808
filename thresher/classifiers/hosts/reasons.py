"""Why a host scored as it did, in plain sentences: the words and features that contributed most.

What a spam host says can be checked at a glance, so it comes before how the host is built.
"""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from thresher.classifiers.hosts.estimators import BaseEstimators
from thresher.classifiers.hosts.features import HostColumn, HostFeatures
from thresher.classifiers.hosts.lexicon import Lexicon
from thresher.records.verdicts import Explanation, Label
from thresher.state.arrays import Floats, Indices
from thresher.state.counts import Hashes
from thresher.state.hosts import HostAggregate
from thresher.state.page_features import FEATURES, LOG_SCALED

_TERMS = 8  # in the evidence, for each label
_TERMS_IN_A_REASON = 4
_THEME_WORDS = 3
_FEATURE_REASONS = 3
_UNUSUAL = 0.4  # a standard score; nearer to 0 than this, a value is neither low nor high
_TYPICAL = 0.15  # a feature is a reason only if spam hosts on average deviate the same way
_MAIN_THEME = 1.0  # a theme with a standard score above this is what the host is about
_SMALL_PRINT = "legal notices"  # a theme that the model weighs, but that no host is about
_SHORTEST_WORD = 4  # letters: shorter Latin words are mostly the likes of "by" and "the"

# For a low mean, and for a high one. A feature that is not here is never given as a reason.
_PHRASES = {
    "words": ("its pages are short", "its pages are long"),
    "title_words": ("its titles are short", "its titles are long"),
    "word_length": ("its words are short", "its words are long"),
    "numbers": ("its text has few figures and dates", "its text has many figures and dates"),
    "capitals": ("few of its words are capitalised", "many of its words are capitalised"),
    "sentences": ("little of its text is in sentences", "its text is in short sentences"),
    "questions": ("it seldom asks or exclaims", "it often asks or exclaims"),
    "variety": ("it uses the same words over and over", "its wording is varied"),
    "title_echo": ("its text seldom echoes the title", "its text keeps repeating the words of the title"),
    "repeated_phrases": ("it seldom repeats a phrase", "its pages repeat their own phrases"),
    "compression": ("its text is not repetitive", "its text is repetitive"),
    "repeated_text": ("its pages share little text", "its pages share much of their text"),
    "repeated_title": ("its titles have little in common", "its titles follow one pattern"),
    "path_depth": ("its pages lie side by side, in no sections", "its pages are arranged in sections"),
    "path_words": ("its URLs hold few words", "its URLs are strings of keywords"),
    "outside_domains": ("it links to few other sites", "it links to many other sites"),
    "profile_links": ("it links to no profile on a social network", "it links to profiles on social networks"),
    "unvouched": ("it vouches for its links", "many of its links are marked nofollow or sponsored"),
    "anchors": ("its pages have few links", "its pages have many links"),
    "anchor_share": ("little of its text is in links", "much of its text is in links"),
    "visible_text": ("its pages are mostly markup", "its pages are text with little design"),
    "hidden": ("it hides nothing from view", "its pages have hidden parts"),
    "redirects": ("its pages do not redirect", "its pages redirect"),
}
_SPREAD_OF = {"words": "length", "path_depth": "depth", "numbers": "use of figures", "anchor_share": "layout"}


def _phrases(column: HostColumn) -> tuple[str, str]:
    """What to say of a low value and of a high one. Nothing, if it would mean nothing to a person."""
    match column:
        case HostColumn("mean", name) if name in _PHRASES:
            return _PHRASES[name]
        case HostColumn("deviation", name) if name in _SPREAD_OF:
            return f"its pages are all alike in {_SPREAD_OF[name]}", f"its pages differ in {_SPREAD_OF[name]}"
        case HostColumn("text", theme):
            return "", f"its text often speaks of {theme}"
        case HostColumn("titles", theme):
            return "", f"its titles often speak of {theme}"
    return "", ""


def _top_words(terms: dict[str, float], sign: int) -> list[str]:
    """The words that contribute most towards spam, or with a sign of -1 towards normal."""
    ranked = sorted(terms, key=lambda term: -sign * terms[term])
    words = [term for term in ranked if sign * terms[term] > 0]
    return [word for word in words if len(word) >= _SHORTEST_WORD or not word.isascii()][:_TERMS_IN_A_REASON]


def _highest_first(values: NDArray[np.floating], places: Indices) -> list[int]:
    """The places, ordered by their values."""
    ordered: list[int] = places[(-values[places]).argsort(kind="stable")].tolist()
    return ordered


class HostExplainer:
    def __init__(self, estimators: BaseEstimators, lexicon: Lexicon, columns: Sequence[HostColumn]) -> None:
        self._estimators = estimators
        self._lexicon = lexicon
        self._columns = columns
        self._phrases = [_phrases(column) for column in columns]
        self._is_subject = np.array([column.is_theme and column.name != _SMALL_PRINT for column in columns])
        self._is_log_scaled = np.array([name in LOG_SCALED for name in FEATURES])

    def explain(self, host: HostAggregate, features: HostFeatures, label: Label, log_ratio: float) -> Explanation:
        side = "spam" if label == "spam" or (label == "unsure" and log_ratio > 0) else "normal"
        sign = 1 if side == "spam" else -1
        senses, contributions = self._estimators.term_contributions(features)
        terms = self._top_terms(features, senses, contributions)
        theme, reasons = self._feature_reasons(host, features, sign)
        if words := _top_words(terms, sign):
            words_say_spam = side == "spam" and self._estimators.term_score(contributions) > 0
            place = 0 if theme or words_say_spam else 1
            reasons.insert(place, f"it uses words that are common on {side} sites: {', '.join(words)}")
        reasons = theme + reasons
        if label == "unsure" or (label == "normal" and log_ratio > 0):
            reasons.insert(0, "the evidence is mixed")
        reasons = reasons or [f"it is most like the {side} sites known"]
        return Explanation(reasons, terms, self._typical_page(host), host.samples)

    def _top_terms(self, features: HostFeatures, senses: Hashes, contributions: Floats) -> dict[str, float]:
        """The senses that contribute most each way, each under the word that this host uses most for it."""
        text = features.text
        chosen = (-contributions).argsort(kind="stable")
        if len(chosen) > 2 * _TERMS:
            chosen = np.concatenate([chosen[:_TERMS], chosen[-_TERMS:]])
        word_senses = self._lexicon.senses[text.words]
        starts = word_senses.searchsorted(senses[chosen]).tolist()
        stops = word_senses.searchsorted(senses[chosen], "right").tolist()
        words = []
        for start, stop in zip(starts, stops, strict=True):
            commonest = start if stop - start == 1 else start + text.counts[start:stop].argmax()
            words.append(self._lexicon.spelling(text.words[commonest]))
        return dict(zip(words, contributions[chosen].round(4).tolist(), strict=True))

    def _feature_reasons(self, host: HostAggregate, features: HostFeatures, sign: int) -> tuple[list[str], list[str]]:
        """Two lists of reasons: the theme that a spam host is about, if any, and the other features."""
        estimators = self._estimators
        trees = estimators.markup_trees if features.has_markup else estimators.text_trees
        contributions = sign * trees.contributions(features.row)[0]
        scores = estimators.scaler.apply(features.row)
        typicality = sign * scores * estimators.spam_means
        notable = np.flatnonzero((contributions > 0) & (np.abs(scores) > _UNUSUAL) & (typicality > _TYPICAL))
        subjects = notable[self._is_subject[notable] & (scores[notable] > _MAIN_THEME) & (sign > 0)]
        theme = None
        theme_reasons = []
        for place in _highest_first(typicality, subjects):
            words = self._theme_words(self._columns[place], host, features)
            if len(words) > 1:  # one word alone may mean another thing
                theme = self._columns[place].name
                _, phrase = self._phrases[place]
                theme_reasons.append(f"{phrase}: {', '.join(words)}")
                break
        is_high = (scores > 0).tolist()
        others = [place for place in _highest_first(contributions, notable) if self._columns[place].name != theme]
        phrases = filter(None, (self._phrases[place][is_high[place]] for place in others))
        return theme_reasons, list(phrases)[: _FEATURE_REASONS - len(theme_reasons)]

    def _theme_words(self, theme: HostColumn, host: HostAggregate, features: HostFeatures) -> list[str]:
        """The host's own words that count most towards a theme, in its text or its titles."""
        lexicon = self._lexicon
        found = features.text if theme.statistic == "text" else lexicon.count(host.titles)
        weights = found.counts * lexicon.strengths[found.words]
        in_theme = lexicon.themes[found.words] == lexicon.theme_names.index(theme.name)
        ranked = _highest_first(weights, np.flatnonzero(in_theme & (weights > 0)))
        return [lexicon.spelling(found.words[place]) for place in ranked[:_THEME_WORDS]]

    def _typical_page(self, host: HostAggregate) -> dict[str, float]:
        """The mean of each known feature, in its own units."""
        means = host.means()
        values = np.where(self._is_log_scaled, np.expm1(means), means).round(3).tolist()
        known = {name: value for name, value in zip(FEATURES, values, strict=True) if not math.isnan(value)}
        return known | {"linked_domains": host.linked_domains}
