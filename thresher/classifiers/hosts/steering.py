"""What a steered crawl would fetch, worked out from scores: a host is parked at its first spam verdict."""

from collections.abc import Sequence
from typing import NamedTuple

from thresher.classifiers.model import Thresholds
from thresher.state.points import FINAL, POINTS

SURE_SPAM = (0.6, 0.7, 0.8, 0.9, 0.95, 0.99)
_KEPT = 0.98  # the share of normal pages that a model's thresholds aim to keep


class Course(NamedTuple):
    """A host's score after each of some rising counts of pages. The last count is all its pages."""

    is_spam: bool
    pages: list[int]
    scores: list[float]

    def fetched(self, thresholds: Thresholds) -> int:
        """
        >>> Course(True, [1, 5, 10, 40], [0.99, 0.7, 0.95, 0.99]).fetched(Thresholds(sure_spam=0.9))
        10
        """
        scorings = ((pages, score) for pages, score in zip(self.pages, self.scores, strict=True) if pages in POINTS)
        parked = (pages for pages, score in scorings if thresholds.label(score, pages, final=pages >= FINAL) == "spam")
        return next(parked, self.pages[-1])


def share_fetched(courses: Sequence[Course], thresholds: Thresholds) -> float:
    return sum(course.fetched(thresholds) for course in courses) / sum(course.pages[-1] for course in courses)


def choose_thresholds(courses: Sequence[Course]) -> Thresholds:
    """The boldest thresholds that keep nearly all the normal pages. With too few to tell by, the usual ones."""
    normal = [
        course for course in courses if not course.is_spam and course.pages[-1] > POINTS[0] and len(course.pages) > 1
    ]
    if len(normal) < 30:
        return Thresholds()
    candidates = [Thresholds(sure_spam=sure) for sure in SURE_SPAM]
    return next((bold for bold in candidates if share_fetched(normal, bold) >= _KEPT), candidates[-1])
