"""Scored terms to the rows of an answer: terms that share their posts go together, spelt out, with an example."""

import re
from collections import Counter
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from thresher.analysis.trends.examples import Examples
from thresher.analysis.trends.sample import Sample
from thresher.analysis.trends.snapshot import TrendSnapshot
from thresher.records.trends import Trend
from thresher.records.verdicts import Kind
from thresher.state.arrays import Flags, Floats, Indices, Numbers

_SAME_POSTS, _SAME_EVENT = 0.8, 0.2
_LEAST_SHARED = 2
_ROWS_OF_AN_EVENT, _MOST_ALSO = 5, 8


class Found(NamedTuple):
    """Terms, and the posts that hold them, spam included."""

    terms: Numbers
    scores: Floats  # a term with none above 0 is not shown
    rows: Indices
    which: Indices  # for each of `rows`, the term that it holds
    leads: Flags | None = None  # the terms that can stand for an event; the others can only join one
    expected: Floats | None = None  # as a share of each term's authors


@dataclass
class _Line:
    """A term, and those that stand behind it."""

    index: int
    spellings: Counter[str]
    posts: int  # as a set of bits
    leads: bool
    event: int = 0
    also: list[str] = field(default_factory=list)

    @property
    def spelling(self) -> str:
        return self.spellings.most_common(1)[0][0]

    @property
    def preference(self) -> int:
        """Of terms with the same posts, a hashtag says the most, then a phrase."""
        return 2 if self.spelling.startswith("#") else int(" " in self.spelling)

    def count_spellings(self, texts: list[str]) -> None:
        """So that the term is shown in the letter case that most people gave it."""
        pattern = re.compile(rf"(?<![#@\w]){re.escape(self.spelling)}(?!\w)", re.IGNORECASE)
        self.spellings.update(written for text in texts for written in pattern.findall(text))


def as_events(held: TrendSnapshot, sample: Sample, found: Found, top: int, *, include_spam: bool) -> list[Trend]:
    """The best `top` rows, best first."""
    leads = (found.scores > 0) & (True if found.leads is None else found.leads)
    if not leads.any():
        return []
    ranked = np.lexsort([-found.scores, ~leads])  # the leads first
    best = ranked[: min(np.count_nonzero(found.scores > 0), 100 + 3 * top)]
    counted = include_spam | ~sample.is_spam[found.rows]
    rows_of = _split(found.rows[counted], found.which[counted], len(found.terms))
    posts = np.flatnonzero(np.bincount(np.concatenate([rows_of[index] for index in best])))

    spellings, lines = held.spellings(found.terms[best]), list[_Line]()
    for index in best.tolist():
        if written := spellings.get(int(found.terms[index])):
            _place(_Line(index, written, _bits(posts, rows_of[index]), bool(leads[index])), lines)
    lines = sorted(_chosen(lines, top), key=lambda line: -found.scores[line.index])

    examples, events = Examples(held, sample, posts), list(dict.fromkeys(line.event for line in lines))
    trends = measured(held.kind, sample, found, [line.index for line in lines], include_spam=include_spam)
    for line, trend in zip(lines, trends, strict=True):
        texts = examples.of(rows_of[line.index])
        line.count_spellings(texts)
        trend.term, trend.event, trend.also = line.spelling, events.index(line.event) + 1, line.also[:_MOST_ALSO]
        trend.example = _most_telling(texts, line, lines)
    return trends


def _split(rows: Indices, which: Indices, count: int) -> list[Indices]:
    """The rows of each term."""
    order = np.argsort(which.astype(np.uint16), kind="stable")
    return np.split(rows[order], np.bincount(which, minlength=count).cumsum()[:-1])


def _bits(posts: Indices, rows: Indices) -> int:
    """Some of the posts, as a set of bits."""
    marks = np.zeros(len(posts), bool)
    marks[posts.searchsorted(rows)] = True
    return int.from_bytes(np.packbits(marks).tobytes())


def _place(new: _Line, lines: list[_Line]) -> None:
    """Put a term behind the line that has the same posts, or else in the event that shares the most, or in its own."""
    size, kin, closest = new.posts.bit_count(), None, _SAME_EVENT
    for at, old in enumerate(lines):
        if (both := (new.posts & old.posts).bit_count()) < _LEAST_SHARED:
            continue
        other = old.posts.bit_count()
        if both >= _SAME_POSTS * max(size, other):
            if new.leads and new.preference > old.preference:
                new.event, new.also = old.event, [old.spelling, *old.also]
                lines[at] = new
            else:
                old.also.append(new.spelling)
            return
        if old.leads and (near := both / (min(size, other) if new.leads else size)) >= closest:
            kin, closest = old, near
    if kin or new.leads:
        new.event = kin.event if kin else len(lines)
        lines.append(new)


def _chosen(lines: list[_Line], top: int) -> list[_Line]:
    """Each event's first few lines go before any later ones, so that one much repeated text hides nothing."""
    ranks, first_of = Counter[int](), dict[int, _Line]()
    early, late = list[_Line](), list[_Line]()
    for line in lines:
        ranks[line.event] += 1
        (early if ranks[line.event] <= _ROWS_OF_AN_EVENT else late).append(line)
        first_of.setdefault(line.event, line)
    for line in (early + late)[top:]:
        first_of[line.event].also.append(line.spelling)
    return (early + late)[:top]


def _most_telling(texts: list[str], line: _Line, lines: list[_Line]) -> str | None:
    """The text that shows the term, and the most other terms of its event."""
    own, others = line.spelling.lower(), [other.spelling.lower() for other in lines if other.event == line.event]
    return max(
        texts, key=lambda text: (own in text.lower(), sum(term in text.lower() for term in others)), default=None
    )


def measured(kind: Kind, sample: Sample, found: Found, indices: list[int], *, include_spam: bool) -> list[Trend]:
    """The numbers of some terms. Their spellings are for the caller to fill in."""
    group_of = np.full(len(found.terms), -1)
    group_of[indices] = np.arange(len(indices))
    wanted = group_of[found.which] >= 0
    rows, groups = found.rows[wanted], group_of[found.which[wanted]]
    clean = ~sample.is_spam[rows]
    raw = sample.estimate(rows, groups, len(indices))
    cleaned = sample.estimate(rows[clean], groups[clean], len(indices))
    trends = []
    for group, index in enumerate(indices):
        count, count_error, authors, authors_error = (round(each[group]) for each in (raw if include_spam else cleaned))
        spam = round(1 - float(cleaned.authors[group] / raw.authors[group]), 3) if raw.authors[group] else 0.0
        expected = None if found.expected is None else round(float(found.expected[index]) * authors, 1)
        score = round(float(found.scores[index]), 2)
        trends.append(Trend("", score, count, authors, kind, count_error, authors_error, spam, expected))
    return trends
