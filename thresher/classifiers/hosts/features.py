"""A host's aggregate as the base estimators take it: counts by sense, and one row of features.

A model names its columns, and they are taken by name. One that this release does not compute is NaN.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from thresher.classifiers.hosts.lexicon import Lexicon, SenseCounts
from thresher.classifiers.hosts.translation import Translation
from thresher.state.arrays import Floats, Singles
from thresher.state.counts import TermCounts
from thresher.state.hosts import HostAggregate
from thresher.state.layout import places_by_name, take_columns
from thresher.state.page_features import FEATURES, HTML_FEATURES, MARKUP, TEXT_FEATURES
from thresher.state.points import FINAL

LEAST_TERMS = 5  # with fewer there is nothing to go on
_TERMS_OF_A_PAGE = 100  # pages with fewer count as less evidence
_MOST_DEVIATIONS = 3  # standard scores are clipped, so that no one feature can dominate
_SMOOTHING_WORDS = 20  # added to a text's length, so that a few words in a short text count for less
_THEME_STATISTICS = ("text", "titles")
_MARKUP_PLACES = places_by_name(FEATURES, MARKUP)
_DESIGN_PLACES = places_by_name(FEATURES, ("scripts", "resources"))


class HostColumn(NamedTuple):
    """A column of the feature row. A model file names it as `str` gives it."""

    statistic: str  # mean, deviation or home of a page feature; or text or titles, for the share of a theme
    name: str

    def __str__(self) -> str:
        return f"{self.name} in {self.statistic}" if self.is_theme else f"{self.statistic} {self.name}"

    @classmethod
    def parse(cls, text: str) -> "HostColumn":
        """
        >>> tuple(HostColumn.parse("legal notices in text")), tuple(HostColumn.parse("mean words"))
        (('text', 'legal notices'), ('mean', 'words'))
        """
        theme, separator, statistic = text.rpartition(" in ")
        return cls(statistic, theme) if separator else cls(*text.split(" ", 1))

    @property
    def is_theme(self) -> bool:
        return self.statistic in _THEME_STATISTICS

    @property
    def needs_title(self) -> bool:
        return self.statistic == "titles" or "title" in self.name


def text_columns(lexicon: Lexicon) -> list[HostColumn]:
    """The columns of a new model that need no markup and no links."""
    themes = _product(_THEME_STATISTICS, lexicon.theme_names)
    return themes + _product(("mean", "deviation"), TEXT_FEATURES)


def all_columns(lexicon: Lexicon) -> list[HostColumn]:
    """The columns of a new model. The text columns come first."""
    return text_columns(lexicon) + _product(("mean", "deviation"), HTML_FEATURES)


def _product(statistics: Sequence[str], names: Sequence[str]) -> list[HostColumn]:
    return [HostColumn(statistic, name) for statistic in statistics for name in names]


class HostFeatures(NamedTuple):
    text: SenseCounts
    titles: TermCounts  # by sense
    length: float  # in terms
    row: Singles  # NaN where a feature is missing
    evidence: float  # in pages
    has_markup: bool  # on most of its pages


class HostVectoriser:
    """Turns aggregates into the columns of one model."""

    def __init__(self, lexicon: Lexicon, translation: Translation, columns: Sequence[HostColumn]) -> None:
        self.lexicon = lexicon
        self.columns = columns
        self._translation = translation
        self._weighs_images = HostColumn("mean", "own_images") in columns
        computed = _product(_THEME_STATISTICS, lexicon.theme_names)
        computed += _product(("mean", "deviation", "home"), FEATURES)
        self._places = places_by_name(list(map(str, computed)), list(map(str, columns)))

    def transform(self, host: HostAggregate) -> HostFeatures:
        text = self.lexicon.count(self._translation.apply(host.terms))
        titles = self.lexicon.count(self._translation.apply(host.titles))
        in_text = _log_theme_shares(text, floor=0.001)
        in_titles = _log_theme_shares(titles, floor=0.01)
        if not len(host.titles.hashes):
            in_titles[:] = np.nan
        statistics = host.statistics()
        computed = np.concatenate((in_text, in_titles, *statistics), dtype=np.float32)
        row = take_columns(computed, self._places)
        evidence = min(host.pages, FINAL, host.length / _TERMS_OF_A_PAGE)
        return HostFeatures(text, titles.senses, host.length, row, evidence, self._has_markup(host, statistics.means))

    def _has_markup(self, host: HostAggregate, means: Floats) -> bool:
        """HTML with no script and no <link> has most likely been cleaned, and its lack of images says nothing.

        That matters only to a model that weighs a site's own images. The scores of other models stay as they are.
        """
        if self._weighs_images and not means[_DESIGN_PLACES].sum() > 0:
            return False
        return bool(2 * host.pages_with[_MARKUP_PLACES].max() > host.pages_with.max())


def _log_theme_shares(found: SenseCounts, floor: float) -> Floats:
    """The logarithm of each theme's share of the words that the lexicon has."""
    shares: Floats = np.log(found.themes / (found.counts.sum() + _SMOOTHING_WORDS) + floor)
    return shares


def standard_scores(values: NDArray[Any], centres: Singles, spreads: Singles) -> NDArray[Any]:
    """How many standard deviations each feature lies from its mean, clipped. A missing one scores 0."""
    scores: NDArray[Any] = ((values - centres) / spreads).clip(-_MOST_DEVIATIONS, _MOST_DEVIATIONS)
    scores[np.isnan(scores)] = 0
    return scores
