"""A query's course over time, and the terms that go with it."""

import math
from functools import reduce

import numpy as np

from thresher.analysis.trends.checks import checked_steps, checked_time, checked_top
from thresher.analysis.trends.events import Found, measured
from thresher.analysis.trends.examples import Examples
from thresher.analysis.trends.lookup import Lookup
from thresher.analysis.trends.query import Query, parse, terms_in
from thresher.analysis.trends.sample import Sample
from thresher.analysis.trends.scores import Tally, standing_out, surprise, tally
from thresher.analysis.trends.snapshot import TrendSnapshot, holdings
from thresher.errors import BadCall
from thresher.records.public import iso_time
from thresher.records.trends import EVERYONE, ITEMS, Point, Timeline, Trend
from thresher.records.verdicts import Kind
from thresher.state.arrays import Flags, Floats, Indices, Numbers
from thresher.text.durations import DAY
from thresher.trending import countmin
from thresher.trending.buckets import limits_at
from thresher.view import View

_STEPS = (*(60 * minutes for minutes in (1, 2, 5, 10, 15, 30, 60, 120, 180, 240, 360, 720)), DAY)
_LEAST_AUTHORS, _LEAST_SCORE, _COMPARED_POSTS = 3, 3, 10_000
_EXAMPLE_POSTS = 100  # the latest so many matches are looked through for one with a text


def timeline(
    view: View,
    query: str,
    *,
    kind: Kind | None = None,
    start: float | None = None,
    end: float | None = None,
    steps: int = 60,
    top: int = 10,
    include_spam: bool = False,
) -> Timeline:
    """The posts or pages that match a query, from `start` to `end` inclusive, in at most `steps` round steps."""
    parsed, top, steps = parse(query), checked_top(top), checked_steps(steps)
    if start is not None and end is not None and start > end:
        raise BadCall("the range of time ends before it starts")
    with holdings(view, kind) as held:
        if not held.span:
            return Timeline(held.kind, note=held.why_empty())
        first, last = _range(held.span, start, end)
        sample = Sample(held, first, last)
        matches = np.flatnonzero(_matching(parsed, sample) & sample.inside)
        weights, unseen = _held_to_sketches(held, sample, parsed, matches, (first, last))
        is_sampled = sample.weights[matches] > 0
        rows, weights = matches[is_sampled], weights[is_sampled]
        answer = Timeline(held.kind, at_most=len(matches) + unseen, start=iso_time(first), end=iso_time(last))
        answer.step = _step(first, last, steps)
        counted = include_spam | ~sample.is_spam[rows]
        times = np.arange(first - first % answer.step, last + 1, answer.step)
        answer.points = _points(held, sample, rows, weights, counted, times, answer.step)
        answer.total, *answer.related = _terms(held, sample, parsed, rows, top, include_spam=include_spam)
        answer.total.term, answer.total.count = query, sum(point.count for point in answer.points)
        answer.total.authors = min(answer.total.authors, answer.total.count)  # only the count has the sketches' help
        answer.note = "" if counted.any() else _why_none(held, answer, len(rows))
        return answer


def _range(span: tuple[int, int], start: float | None, end: float | None) -> tuple[int, int]:
    """An end that is not given is the data's own, unless that lies beyond the other end."""
    first = span[0] if start is None else checked_time(start)
    last = max(span[1], first) if end is None else checked_time(end)
    return min(first, last), last


def _matching(query: Query, sample: Sample) -> Flags:
    terms = list(dict.fromkeys(terms_in(query)))
    rows, which = sample.holding(np.array(terms, np.uint32))

    def evaluate(part: Query) -> Flags:
        if isinstance(part, int):
            marks = np.zeros(len(sample.times), bool)
            marks[rows[which == terms.index(part)]] = True
            return marks
        if part.operator == "NOT":
            return ~evaluate(part.parts[0])
        return reduce(np.logical_and if part.operator == "AND" else np.logical_or, map(evaluate, part.parts))

    return evaluate(query)


def _at_most(query: Query, sketch: Numbers) -> int:
    if isinstance(query, int):
        return int(countmin.at_most(sketch, query))
    if query.operator == "NOT":
        return EVERYONE
    bounds = [_at_most(part, sketch) for part in query.parts]
    return min(bounds) if query.operator == "AND" else sum(bounds)


def _held_to_sketches(
    held: TrendSnapshot, sample: Sample, query: Query, matches: Indices, span: tuple[int, int]
) -> tuple[Floats, int]:
    """The weights of the matches, scaled so that each thinned bucket agrees with its count-min sketch.

    Also gives the most matches that can have been thinned out.
    """
    weights, times, partitions, unseen = sample.weights[matches], sample.times[matches], sample.partitions[matches], 0
    for partition, bucket, sketch in held.sketches(*span):
        most = min(_at_most(query, sketch), bucket.dropped)
        unseen += most
        is_whole = isinstance(query, int) and span[0] <= bucket.first and bucket.last <= span[1]
        mine = np.flatnonzero((partitions == partition) & (times >= bucket.first) & (times <= bucket.last))
        if estimate := weights[mine].sum():
            little, much = countmin.excess(sketch) if is_whole else (0, most)
            low, high = len(mine) + max(most - much, 0), len(mine) + max(most - little, 0)
            weights[mine] *= min(max(estimate, low), high) / estimate
    return weights, unseen


def _step(first: int, last: int, steps: int) -> int:
    """The shortest round step. The range may start and end within a step."""
    fitting = (step for step in _STEPS if last // step - first // step < steps)
    return next(fitting, DAY * math.ceil((last - first + 1) / (steps - 1) / DAY))


def _points(
    held: TrendSnapshot,
    sample: Sample,
    rows: Indices,
    weights: Floats,
    counted: Flags,
    times: Indices,
    step: int,
) -> list[Point]:
    steps = (sample.times[rows] - times[0]) // step
    found = sample.estimate(rows[counted], steps[counted], len(times), weights[counted])
    spam = np.bincount(steps, weights * sample.is_spam[rows], len(times))
    limits = np.min([limits_at(manifest.buckets, times + step // 2) for manifest in held.manifests.values()], axis=0)
    errors = np.hypot(found.count_errors, 2 * (EVERYONE / limits - 1))  # a step with no match is unsure too
    columns = (np.rint(column).astype(int).tolist() for column in (found.counts, errors, spam))
    return list(map(Point, map(iso_time, times.tolist()), *columns))


def _terms(
    held: TrendSnapshot, sample: Sample, query: Query, rows: Indices, top: int, *, include_spam: bool
) -> list[Trend]:
    """The query itself, and then the terms that have more authors among its matches than among the other posts."""
    others = sample.counted(include_spam=include_spam)
    mine = rows[others[rows]]
    others[rows] = False
    here, there = _tally(sample, mine), _tally(sample, np.flatnonzero(others & sample.is_plain))
    terms, scores, spellings = _related(held, query, here, there, top)
    own_score = surprise(len(np.unique(sample.authors[mine])), here.exposure, 0, there.exposure) if len(mine) else 0
    found = _with_query(sample, rows, terms, scores, max([float(own_score), *scores]))
    *related, total = measured(held.kind, sample, found, list(range(len(found.terms))), include_spam=include_spam)
    for trend, spelling in zip(related, spellings, strict=True):
        trend.term = spelling
    latest = np.sort(mine[np.argsort(sample.times[mine], kind="stable")[-_EXAMPLE_POSTS:]])
    total.example = next(iter(Examples(held, sample, latest).of(latest)), None)
    return [total, *related]


def _tally(sample: Sample, rows: Indices) -> Tally:
    some = sample.some_of(rows, _COMPARED_POSTS)
    return tally(sample, some, slots=np.zeros(len(some), int))


def _related(
    held: TrendSnapshot, query: Query, here: Tally, there: Tally, top: int
) -> tuple[Numbers, Floats, list[str]]:
    """The best terms that have a spelling and are not the query's own, with their scores and spellings."""
    terms, scores = standing_out(here, there, _LEAST_AUTHORS, 3 * top + 50)
    spellings = held.spellings(terms)
    showable = list(spellings.keys() - set(terms_in(query)))
    shown = np.flatnonzero(np.isin(terms, showable) & (scores >= _LEAST_SCORE))[:top]
    return terms[shown], scores[shown], [spellings[term].most_common(1)[0][0] for term in terms[shown].tolist()]


def _with_query(sample: Sample, rows: Indices, terms: Numbers, scores: Floats, own_score: float) -> Found:
    """Some terms in a query's matches. The query comes last, as one more term that all of them hold."""
    hashes, lengths = sample.terms_of(rows)
    places, which = Lookup(terms).within(hashes)
    holders = rows[lengths.cumsum().searchsorted(places, "right")]
    return Found(
        np.append(terms, np.uint32(0)),
        np.append(scores, own_score),
        np.append(holders, rows),
        np.append(which, np.full(len(rows), len(terms))),
    )


def _why_none(held: TrendSnapshot, answer: Timeline, spam: int) -> str:
    items = ITEMS[held.kind]
    if spam:
        return f"All {items} that match are by authors judged spam."
    if answer.at_most:
        return f"None of the {items} that are still held matches. At most {answer.at_most:,} of those thinned out did."
    return f"No {items} match in this range. {held.extent()}"
