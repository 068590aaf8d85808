"""Turns scored terms into the rows of an answer: terms that share their posts are grouped, spelt and given examples."""

import re
from collections import Counter
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from thresher.analysis.trends.examples import ExampleTexts
from thresher.analysis.trends.sample import PostSample
from thresher.analysis.trends.snapshot import TrendSnapshot
from thresher.analysis.trends.spellings import commonest, spellings_of
from thresher.records.trends import Trend
from thresher.records.verdicts import Kind
from thresher.state.arrays import Flags, Floats, Indices, Numbers

_SAME_POSTS = 0.8  # the overlap at which two terms share a row
_SAME_EVENT = 0.2  # the overlap at which they share an event
_MIN_SHARED_POSTS = 2
_ROWS_OF_AN_EVENT = 5
_MAX_ALSO = 8


class ScoredTerms(NamedTuple):
    """Terms, and the posts that hold them, spam included."""

    terms: Numbers
    scores: Floats  # a term is shown only if its score is above 0
    rows: Indices
    which: Indices  # for each of `rows`, the term that it holds
    is_primary: Flags  # the terms that can start an event; the others can only join one
    expected: Floats | None = None  # as a share of each term's authors


@dataclass
class _TermGroup:
    """A term with a row of its own, and the other terms that the row stands for."""

    index: int
    spellings: Counter[str]
    posts: int  # as a bit set
    is_primary: bool
    event: int = 0
    also: list[str] = field(default_factory=list)

    @property
    def spelling(self) -> str:
        return commonest(self.spellings)

    @property
    def preference(self) -> int:
        """Of terms with the same posts, a hashtag says the most, then a phrase."""
        return 2 if self.spelling.startswith("#") else int(" " in self.spelling)

    def count_spellings(self, texts: list[str]) -> None:
        """Let the texts vote, so that the term is shown as most people wrote it."""
        words = "[ -]".join(map(re.escape, self.spelling.split(" ")))
        pattern = re.compile(rf"(?<![#@\w]){words}(?!\w)", re.IGNORECASE)
        self.spellings.update(written for text in texts for written in pattern.findall(text))


def as_events(
    snapshot: TrendSnapshot, sample: PostSample, found: ScoredTerms, top: int, *, include_spam: bool
) -> list[Trend]:
    """The best `top` rows, best first."""
    is_primary = (found.scores > 0) & found.is_primary
    if not is_primary.any():
        return []
    ranked = np.lexsort([-found.scores, ~is_primary])  # the primary terms first
    best = ranked[: min(np.count_nonzero(found.scores > 0), 100 + 3 * top)]
    counted = include_spam | ~sample.is_spam[found.rows]
    rows_of = _rows_by_term(found.rows[counted], found.which[counted], len(found.terms))
    posts = np.flatnonzero(np.bincount(np.concatenate([rows_of[index] for index in best])))

    spellings = spellings_of(snapshot, sample, found.terms[best], np.array([rows_of[index][0] for index in best]))
    groups: list[_TermGroup] = []
    for index in best.tolist():
        if written := spellings.get(int(found.terms[index])):
            group = _TermGroup(index, written, _bit_set(posts, rows_of[index]), bool(is_primary[index]))
            _add_group(group, groups)
    groups = sorted(_top_groups(groups, top), key=lambda group: -found.scores[group.index])

    examples = ExampleTexts(snapshot, sample, posts)
    events = list(dict.fromkeys(group.event for group in groups))
    trends = measure(snapshot.kind, sample, found, [group.index for group in groups], include_spam=include_spam)
    for group, trend in zip(groups, trends, strict=True):
        texts = examples.of(rows_of[group.index])
        group.count_spellings(texts)
        trend.term = group.spelling
        trend.event = events.index(group.event) + 1
        trend.also = group.also[:_MAX_ALSO]
        trend.example = _best_example(texts, group, groups)
    return trends


def _rows_by_term(rows: Indices, which: Indices, count: int) -> list[Indices]:
    order = np.argsort(which.astype(np.uint16), kind="stable")
    ends = np.bincount(which, minlength=count).cumsum()
    return np.split(rows[order], ends[:-1])


def _bit_set(posts: Indices, rows: Indices) -> int:
    """One bit for each of `posts`, set for those among `rows`."""
    bits = np.zeros(len(posts), bool)
    bits[posts.searchsorted(rows)] = True
    return int.from_bytes(np.packbits(bits).tobytes())


def _add_group(new: _TermGroup, groups: list[_TermGroup]) -> None:
    """Merge a term into the group with the same posts. Failing that it joins the closest event, or starts one."""
    new_size = new.posts.bit_count()
    closest = None
    closest_overlap = _SAME_EVENT
    for place, old in enumerate(groups):
        shared = (new.posts & old.posts).bit_count()
        if shared < _MIN_SHARED_POSTS:
            continue
        old_size = old.posts.bit_count()
        if shared >= _SAME_POSTS * max(new_size, old_size):
            groups[place] = _merged(old, new)
            return
        overlap = shared / (min(new_size, old_size) if new.is_primary else new_size)
        if old.is_primary and overlap >= closest_overlap:
            closest = old
            closest_overlap = overlap
    if closest or new.is_primary:
        new.event = closest.event if closest else len(groups)
        groups.append(new)


def _merged(old: _TermGroup, new: _TermGroup) -> _TermGroup:
    if new.is_primary and new.preference > old.preference:
        new.event = old.event
        new.also = [old.spelling, *old.also]
        return new
    old.also.append(new.spelling)
    return old


def _top_groups(groups: list[_TermGroup], top: int) -> list[_TermGroup]:
    """Each event's first few rows go before any later ones, so that one much repeated text hides nothing."""
    rows_of_event = Counter[int]()
    first_of_event: dict[int, _TermGroup] = {}
    early: list[_TermGroup] = []
    late: list[_TermGroup] = []
    for group in groups:
        rows_of_event[group.event] += 1
        (early if rows_of_event[group.event] <= _ROWS_OF_AN_EVENT else late).append(group)
        first_of_event.setdefault(group.event, group)
    ordered = early + late
    for group in ordered[top:]:
        first_of_event[group.event].also.append(group.spelling)
    return ordered[:top]


def _best_example(texts: list[str], group: _TermGroup, groups: list[_TermGroup]) -> str | None:
    """The text that shows the term, and the most other terms of its event."""
    own = group.spelling.lower()
    others = [other.spelling.lower() for other in groups if other.event == group.event]

    def coverage(text: str) -> tuple[bool, int]:
        lowered = text.lower()
        return own in lowered, sum(term in lowered for term in others)

    return max(texts, key=coverage, default=None)


def measure(
    kind: Kind, sample: PostSample, found: ScoredTerms, indices: list[int], *, include_spam: bool
) -> list[Trend]:
    """The numbers of some terms. Their spellings are for the caller to fill in."""
    group_of_term = np.full(len(found.terms), -1)
    group_of_term[indices] = np.arange(len(indices))
    wanted = group_of_term[found.which] >= 0
    rows = found.rows[wanted]
    groups = group_of_term[found.which[wanted]]
    not_spam = ~sample.is_spam[rows]
    raw = sample.estimate(rows, groups, len(indices))
    cleaned = sample.estimate(rows[not_spam], groups[not_spam], len(indices))
    shown = raw if include_spam else cleaned
    trends = []
    for group, index in enumerate(indices):
        authors = round(shown.authors[group])
        spam = 1 - float(cleaned.authors[group] / raw.authors[group]) if raw.authors[group] else 0.0
        trend = Trend(
            term="",
            score=round(float(found.scores[index]), 2),
            count=round(shown.counts[group]),
            authors=authors,
            kind=kind,
            count_error=round(shown.count_errors[group]),
            authors_error=round(shown.author_errors[group]),
            spam=round(spam, 3),
            expected=None if found.expected is None else round(float(found.expected[index]) * authors, 1),
        )
        trends.append(trend)
    return trends
