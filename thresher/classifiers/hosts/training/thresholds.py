"""Choosing thresholds by simulating a steered crawl, which parks a host at its first spam verdict."""

from collections.abc import Sequence
from typing import NamedTuple

from thresher.classifiers.model import Thresholds
from thresher.state.points import FINAL, FIRST_LOOK, POINTS

SURE_SPAM = (0.6, 0.7, 0.8, 0.9, 0.95, 0.99)
_LEAST_NORMAL_HOSTS = 30
_KEPT = 0.98  # the share of normal pages that a model's thresholds aim to keep


class ScoreHistory(NamedTuple):
    """A host's score after each of some increasing counts of pages. The last count is all its pages."""

    is_spam: bool
    pages: list[int]
    scores: list[float]

    def fetched(self, thresholds: Thresholds) -> int:
        """How many of the host's pages a steered crawl would fetch, if it had no folders.

        >>> ScoreHistory(True, [1, 5, 10, 40], [0.99, 0.7, 0.95, 0.99]).fetched(Thresholds(sure_spam=0.9))
        10
        >>> ScoreHistory(True, [1, 3, 5, 40], [0.99, 0.95, 0.95, 0.99]).fetched(Thresholds(sure_spam=0.9))
        3
        """
        for pages, score in zip(self.pages, self.scores, strict=True):
            if pages == FIRST_LOOK and score >= thresholds.plain_spam:
                return pages
            if pages in POINTS and thresholds.label(score, pages, final=pages >= FINAL) == "spam":
                return pages
        return self.pages[-1]


def share_fetched(histories: Sequence[ScoreHistory], thresholds: Thresholds) -> float:
    fetched = sum(history.fetched(thresholds) for history in histories)
    return fetched / sum(history.pages[-1] for history in histories)


def choose_thresholds(histories: Sequence[ScoreHistory]) -> Thresholds:
    """The lowest thresholds that keep nearly all the normal pages. With too few hosts, the default ones."""
    normal = [
        history
        for history in histories
        if not history.is_spam and history.pages[-1] > POINTS[0] and len(history.pages) > 1
    ]
    if len(normal) < _LEAST_NORMAL_HOSTS:
        return Thresholds()
    candidates = [Thresholds(sure_spam=sure) for sure in SURE_SPAM]
    for thresholds in candidates:
        if share_fetched(normal, thresholds) >= _KEPT:
            return thresholds
    return candidates[-1]
