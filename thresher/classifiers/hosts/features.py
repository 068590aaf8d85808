"""A host's aggregate as the experts see it: counts by sense, and one row of features with NaN for the missing."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from thresher.classifiers.hosts.lexicon import Lexicon, Meaning
from thresher.classifiers.hosts.translation import Translation
from thresher.state.arrays import Floats, Singles
from thresher.state.hosts import HostAggregate
from thresher.state.page_features import FEATURES, LINKING, MARKUP
from thresher.state.points import FINAL

LEAST_TERMS = 5  # with fewer there is nothing to go on
_TERMS_OF_A_PAGE = 100  # pages with fewer count as less evidence
_PLAIN = len(FEATURES) - len(LINKING) - len(MARKUP)  # the first so many need only a page's text and URL
_REACH = 3  # in deviations: no one feature may carry a host further from the rest
_TAGS = FEATURES.index("tags")


class Column(NamedTuple):
    statistic: str  # mean, deviation or home of a page's feature; or text or titles, for the share of a theme
    name: str

    def __str__(self) -> str:
        if self.statistic in ("text", "titles"):
            return f"{self.name} in {self.statistic}"
        return f"{self.statistic} {self.name}"

    @property
    def needs_title(self) -> bool:
        return self.statistic == "titles" or "title" in self.name


def columns(lexicon: Lexicon) -> list[Column]:
    """What a row holds. The first `plain_width` need no markup and no links."""
    return [
        *(Column(statistic, name) for statistic in ("text", "titles") for name in lexicon.theme_names),
        *(Column(statistic, name) for statistic in ("mean", "deviation") for name in FEATURES[:_PLAIN]),
        *(Column(statistic, name) for statistic in ("mean", "deviation") for name in FEATURES[_PLAIN:]),
        *(Column("home", name) for name in FEATURES),
    ]


def plain_width(lexicon: Lexicon) -> int:
    return 2 * len(lexicon.theme_names) + 2 * _PLAIN


class Reading(NamedTuple):
    meaning: Meaning
    length: float
    row: Singles
    evidence: float  # in pages
    has_markup: bool  # on most of its pages


def read(host: HostAggregate, lexicon: Lexicon, translation: Translation) -> Reading:
    meaning, titles = lexicon.read(translation.apply(host.terms)), lexicon.read(translation.apply(host.titles))
    means, deviations, home = host.content()
    in_text = _shares(meaning, floor=0.001)
    in_titles = _shares(titles, floor=0.01) if len(host.titles.hashes) else np.full(len(titles.themes), np.nan)
    parts = (in_text, in_titles, means[:_PLAIN], deviations[:_PLAIN], means[_PLAIN:], deviations[_PLAIN:], home)
    evidence = min(host.pages, FINAL, host.length / _TERMS_OF_A_PAGE)
    pages_with = host.moments[0]  # each feature; every page has the first
    has_markup = bool(2 * pages_with[_TAGS] > pages_with[0])
    return Reading(meaning, host.length, np.concatenate(parts, dtype=np.float32), evidence, has_markup)


def _shares(meaning: Meaning, floor: float) -> Floats:
    """The logarithm of each theme's share of the known words. A few words in a short text count for less."""
    shares: Floats = np.log(meaning.themes / (meaning.counts.sum() + 20) + floor)
    return shares


def standard_scores(values: NDArray[Any], centres: Singles, spreads: Singles) -> NDArray[Any]:
    """How many spreads each feature lies from its centre, within reach. A missing one stands at the centre."""
    scores: NDArray[Any] = ((values - centres) / spreads).clip(-_REACH, _REACH)
    scores[np.isnan(scores)] = 0
    return scores
