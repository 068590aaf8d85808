"""A host's aggregate as the experts see it: counts by sense, and one row of features with NaN for the missing."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from thresher.classifiers.hosts.lexicon import Lexicon, Meaning
from thresher.classifiers.hosts.translation import Translation
from thresher.state.hosts import HostAggregate
from thresher.state.hosts_content import FEATURES, LINKING, MARKUP
from thresher.state.points import FINAL

LEAST_TERMS = 5  # with fewer there is nothing to go on
_TERMS_OF_A_PAGE = 100  # pages with fewer count as less evidence
_PLAIN = len(FEATURES) - len(LINKING) - len(MARKUP)  # the first so many need only a page's text and URL
_TAGS = FEATURES.index("tags")


class Column(NamedTuple):
    statistic: str  # mean, deviation or home of a page's feature; or text or titles, for the share of a theme
    name: str

    def __str__(self) -> str:
        return (
            f"{self.name} in {self.statistic}"
            if self.statistic in ("text", "titles")
            else f"{self.statistic} {self.name}"
        )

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
    row: NDArray[np.float32]
    evidence: float  # in pages
    has_markup: bool  # on most of its pages


def read(host: HostAggregate, lexicon: Lexicon, translation: Translation) -> Reading:
    meaning, titles = lexicon.read(translation.apply(host.terms)), lexicon.read(translation.apply(host.titles))
    content = host.content()
    in_titles = _shares(titles, floor=0.01) if len(host.titles.hashes) else np.full(len(titles.themes), np.nan)
    parts = (_shares(meaning, floor=0.001), in_titles, *content[:2, :_PLAIN], *content[:2, _PLAIN:], content[2])
    evidence = min(host.pages, FINAL, host.length / _TERMS_OF_A_PAGE)
    has_markup = bool(2 * host.moments[0, _TAGS] > host.moments[0, 0])
    return Reading(meaning, host.length, np.concatenate(parts, dtype=np.float32), evidence, has_markup)


def _shares(meaning: Meaning, floor: float) -> NDArray[np.float64]:
    """The logarithm of each theme's share of the known words. A few words in a short text count for less."""
    shares: NDArray[np.float64] = np.log(meaning.themes / (meaning.counts.sum() + 20) + floor)
    return shares
