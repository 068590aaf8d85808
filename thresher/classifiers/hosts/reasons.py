"""Why a host scored as it did, in plain sentences: the words and the features that pulled it that way.

What a spam host says can be checked at a glance, so it comes before how the host is built, which may weigh more.
"""

import math

import numpy as np
from numpy.typing import NDArray

from thresher.classifiers.hosts.experts import Experts
from thresher.classifiers.hosts.features import Column, Reading, columns
from thresher.classifiers.hosts.lexicon import Lexicon
from thresher.records.verdicts import Explanation, Label
from thresher.state.arrays import Floats, Indices
from thresher.state.counts import Hashes
from thresher.state.hosts import HostAggregate
from thresher.state.page_features import FEATURES, LOGGED

_TERMS, _TERMS_SAID, _MARKS_SAID, _FEATURES_SAID = 8, 4, 3, 3
_UNUSUAL = 0.4  # in deviations from the centre: nearer than this, a value is neither low nor high
_LEANING = 0.15  # a feature is a reason only if spam hosts as a whole lean the same way
_STRIKING = 1.0  # a theme so many deviations above the centre is what the host is about
_SMALL_PRINT = "legal notices"  # a theme that the model weighs, but that no host is about
_SHORTEST_SAID = 4  # letters: shorter Latin words are mostly the likes of "by" and "the"

_SAYINGS = {  # of a low mean, and of a high one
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


def _sayings(column: Column) -> tuple[str, str]:
    """What to say of a low value and of a high one. Nothing, if it would mean nothing to a person."""
    match column:
        case Column("mean", name) if name in _SAYINGS:
            return _SAYINGS[name]
        case Column("deviation", name) if name in _SPREAD_OF:
            return f"its pages are all alike in {_SPREAD_OF[name]}", f"its pages differ in {_SPREAD_OF[name]}"
        case Column("text", theme):
            return "", f"its text often speaks of {theme}"
        case Column("titles", theme):
            return "", f"its titles often speak of {theme}"
    return "", ""


def _telling_words(terms: dict[str, float], sign: int) -> list[str]:
    pulling = [term for term in sorted(terms, key=lambda term: -sign * terms[term]) if sign * terms[term] > 0]
    return [term for term in pulling if len(term) >= _SHORTEST_SAID or not term.isascii()][:_TERMS_SAID]


def _by(ranks: NDArray[np.floating], chosen: Indices) -> list[int]:
    """The chosen places, the highest rank first."""
    ordered: list[int] = chosen[(-ranks[chosen]).argsort(kind="stable")].tolist()
    return ordered


class Explainer:
    def __init__(self, experts: Experts, lexicon: Lexicon) -> None:
        self._experts, self._lexicon = experts, lexicon
        self._columns = columns(lexicon)
        self._sayings = [_sayings(column) for column in self._columns]
        self._may_lead = np.array([c.statistic in ("text", "titles") and c.name != _SMALL_PRINT for c in self._columns])
        self._logged = np.array([name in LOGGED for name in FEATURES])

    def explain(self, host: HostAggregate, reading: Reading, label: Label, log_ratio: float) -> Explanation:
        side = "spam" if label == "spam" or (label == "unsure" and log_ratio > 0) else "normal"
        sign, (senses, pulls) = 1 if side == "spam" else -1, self._experts.term_pulls(reading)
        terms = self._weightiest_terms(reading, senses, pulls)
        theme, reasons = self._feature_reasons(host, reading, sign)
        if telling := _telling_words(terms, sign):
            words_convict = side == "spam" and pulls.sum() + self._experts.term_weights[-1] > 0
            place = 0 if theme or words_convict else 1
            reasons.insert(place, f"it uses words that are common on {side} sites: {', '.join(telling)}")
        reasons = theme + reasons
        if label == "unsure" or (label == "normal" and log_ratio > 0):
            reasons.insert(0, "the evidence is mixed")
        reasons = reasons or [f"it is most like the {side} sites known"]
        return Explanation(reasons, terms, self._features(host), host.samples)

    def _weightiest_terms(self, reading: Reading, senses: Hashes, pulls: Floats) -> dict[str, float]:
        """The senses that pull hardest each way, each under the word that this host uses most for it."""
        meaning, order = reading.meaning, (-pulls).argsort(kind="stable")
        chosen = order if len(order) <= 2 * _TERMS else np.concatenate([order[:_TERMS], order[-_TERMS:]])
        held = self._lexicon.senses[meaning.words]
        starts, stops = held.searchsorted(senses[chosen]).tolist(), held.searchsorted(senses[chosen], "right").tolist()
        words = [
            meaning.words[start if stop - start == 1 else start + meaning.counts[start:stop].argmax()]
            for start, stop in zip(starts, stops, strict=True)
        ]
        return dict(zip(map(self._lexicon.spelling, words), pulls[chosen].round(4).tolist(), strict=True))

    def _feature_reasons(self, host: HostAggregate, reading: Reading, sign: int) -> tuple[list[str], list[str]]:
        """Of the features that pull this way: the theme that a spam host is about, if any, and then the rest."""
        trees = self._experts.markup_trees if reading.has_markup else self._experts.text_trees
        pulls, scores = sign * trees.contributions(reading.row)[0], self._experts.scaler.apply(reading.row)
        typical = sign * scores * self._experts.leanings
        telling = np.flatnonzero((pulls > 0) & (np.abs(scores) > _UNUSUAL) & (typical > _LEANING))
        striking = telling[self._may_lead[telling] & (scores[telling] > _STRIKING) & (sign > 0)]
        theme, said = None, []
        for at in _by(typical, striking):
            if len(marks := self._marks(self._columns[at], host, reading)) > 1:  # one word alone may mean another thing
                theme, said = self._columns[at].name, [f"{self._sayings[at][True]}: {', '.join(marks)}"]
                break
        is_high = (scores > 0).tolist()
        rest = (self._sayings[at][is_high[at]] for at in _by(pulls, telling) if self._columns[at].name != theme)
        return said, [saying for saying in rest if saying][: _FEATURES_SAID - len(said)]

    def _marks(self, theme: Column, host: HostAggregate, reading: Reading) -> list[str]:
        """The host's own words that count most towards a theme, in its text or its titles."""
        lexicon = self._lexicon
        meaning = reading.meaning if theme.statistic == "text" else lexicon.read(host.titles)
        weights = meaning.counts * lexicon.strengths[meaning.words]
        mine = np.flatnonzero((lexicon.themes[meaning.words] == lexicon.theme_names.index(theme.name)) & (weights > 0))
        return [lexicon.spelling(meaning.words[at]) for at in _by(weights, mine)[:_MARKS_SAID]]

    def _features(self, host: HostAggregate) -> dict[str, float]:
        """What a typical page has, in its own units."""
        means: Floats = host.content()[0]
        values = np.where(self._logged, np.expm1(means), means).round(3).tolist()
        known = {name: value for name, value in zip(FEATURES, values, strict=True) if not math.isnan(value)}
        return known | {"linked_domains": host.linked_domains}
