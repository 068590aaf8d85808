"""A query's timeline, and the terms that are related to it."""

import math
from functools import reduce

import numpy as np

from thresher.analysis.trends.checks import checked_steps, checked_time, checked_top
from thresher.analysis.trends.coverage import Coverage
from thresher.analysis.trends.events import ScoredTerms, measure
from thresher.analysis.trends.examples import ExampleTexts
from thresher.analysis.trends.lookup import Lookup
from thresher.analysis.trends.query import Query, note_on, parse, terms_in
from thresher.analysis.trends.sample import PostSample
from thresher.analysis.trends.scores import TermFrequencies, g_test, overrepresented, term_frequencies
from thresher.analysis.trends.snapshot import TrendSnapshot, open_snapshot
from thresher.analysis.trends.spellings import commonest, spellings_of
from thresher.errors import BadCall
from thresher.records.public import iso_time
from thresher.records.trends import EVERYONE, ITEMS, LEFT_OUT, Point, Timeline, Trend
from thresher.records.verdicts import Kind
from thresher.state.arrays import Flags, Floats, Indices, Numbers
from thresher.system.arguments import checked
from thresher.text.durations import DAY
from thresher.trending import countmin
from thresher.trending.buckets import limits_at
from thresher.trending.rows import RECEIVED, RECEIVED_IN_FORMAT_1
from thresher.view import View

_STEPS = (*(60 * minutes for minutes in (1, 2, 5, 10, 15, 30, 60, 120, 180, 240, 360, 720)), DAY)
_MIN_AUTHORS = 3
_MIN_SCORE = 3
_COMPARED_POSTS = 10_000
_EXAMPLE_POSTS = 100  # an example is looked for among this many of the latest matches


@checked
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
    note = note_on(query)  # a malformed query is refused here, even where there is no data
    top = checked_top(top)
    steps = checked_steps(steps)
    if start is not None and end is not None and start > end:
        raise BadCall("the range of time ends before it starts")
    with open_snapshot(view, kind) as snapshot:
        if not snapshot.coverage:
            return Timeline(snapshot.kind, note=snapshot.why_empty())
        parsed = parse(query, snapshot.pairs_with)
        first, last = _range(snapshot.coverage, start, end)
        sample = PostSample(snapshot, first, last)
        matches = np.flatnonzero(_matching(parsed, sample) & sample.inside)
        weights, max_dropped = _calibrated_weights(snapshot, sample, parsed, matches, (first, last))
        is_sampled = sample.weights[matches] > 0
        rows = matches[is_sampled]
        weights = weights[is_sampled]
        answer = Timeline(snapshot.kind, at_most=len(matches) + max_dropped, start=iso_time(first), end=iso_time(last))
        answer.step = _step(first, last, steps)
        counted = include_spam | ~sample.is_spam[rows]
        times = np.arange(first - first % answer.step, last + 1, answer.step)
        answer.points = _points(snapshot, sample, rows, weights, counted, times, answer.step)
        answer.total, *answer.related = _total_and_related(
            snapshot, sample, parsed, rows, top, include_spam=include_spam
        )
        answer.total.term = query
        answer.total.count = sum(point.count for point in answer.points)
        answer.total.authors = min(answer.total.authors, answer.total.count)  # only the count is calibrated
        why_none = "" if counted.any() else _why_none(snapshot, answer, len(rows))
        strays = _note_on_strays(snapshot.kind, snapshot.coverage, start, end)
        answer.note = " ".join(filter(None, [why_none, note, strays]))
        return answer


def _range(span: Coverage, start: float | None, end: float | None) -> tuple[int, int]:
    """An end that is not given is the data's own, unless that lies beyond the other end."""
    first = span.first if start is None else checked_time(start)
    last = max(span.last, first) if end is None else checked_time(end)
    return min(first, last), last


def _note_on_strays(kind: Kind, span: Coverage, start: float | None, end: float | None) -> str:
    """Of the posts beyond an end that was not given, whether or not they match."""
    before = span.strays_before if start is None else 0
    after = span.strays_after if end is None else 0
    if not before + after:
        return ""
    return f"Left out, as {ITEMS[kind]} with stray times: {before + after:,}. Give a start and an end to count them."


def _matching(query: Query, sample: PostSample) -> Flags:
    terms = list(dict.fromkeys(terms_in(query)))
    rows, which = sample.holding(np.array(terms, np.uint32))

    def evaluate(part: Query) -> Flags:
        if isinstance(part, int) or part.operator == "PAIRS":
            matches = np.zeros(len(sample.times), bool)
            matches[rows[np.isin(terms, list(terms_in(part)))[which]]] = True
            return matches
        if part.operator == "NOT":
            return ~evaluate(part.parts[0])
        operands = list(map(evaluate, part.parts))
        if part.operator == "FORMAT_1":
            operands.append(sample.column(RECEIVED) == RECEIVED_IN_FORMAT_1)
        return reduce(np.logical_or if part.operator == "OR" else np.logical_and, operands)

    return evaluate(query)


def _at_most(query: Query, sketch: Numbers) -> int:
    if isinstance(query, int):
        return int(countmin.at_most(sketch, query))
    if query.operator in ("NOT", "PAIRS"):  # the pairs of posts that were dropped are not known
        return EVERYONE
    bounds = [_at_most(part, sketch) for part in query.parts]
    return sum(bounds) if query.operator == "OR" else min(bounds)


def _calibrated_weights(
    snapshot: TrendSnapshot, sample: PostSample, query: Query, matches: Indices, span: tuple[int, int]
) -> tuple[Floats, int]:
    """The weights of the matches, scaled so that each thinned bucket agrees with its count-min sketch.

    Also gives the most matches that can have been thinned out.
    """
    first, last = span
    weights = sample.weights[matches]
    times = sample.times[matches]
    partitions = sample.partitions[matches]
    max_dropped = 0
    for partition, bucket, sketch in snapshot.sketches(first, last):
        bound = min(_at_most(query, sketch), bucket.dropped)
        max_dropped += bound
        in_bucket = np.flatnonzero((partitions == partition) & (times >= bucket.first) & (times <= bucket.last))
        if estimate := weights[in_bucket].sum():
            # The sketch gives a lower bound too, if it counts just what was asked: one term in the whole bucket.
            is_tight = isinstance(query, int) and first <= bucket.first and bucket.last <= last
            min_excess, max_excess = countmin.excess(sketch) if is_tight else (0, bound)
            low = len(in_bucket) + max(bound - max_excess, 0)
            high = len(in_bucket) + max(bound - min_excess, 0)
            weights[in_bucket] *= min(max(estimate, low), high) / estimate
    return weights, max_dropped


def _step(first: int, last: int, steps: int) -> int:
    """The shortest round step. The range may start and end within a step."""
    fitting = (step for step in _STEPS if last // step - first // step < steps)
    return next(fitting, DAY * math.ceil((last - first + 1) / (steps - 1) / DAY))


def _points(
    snapshot: TrendSnapshot,
    sample: PostSample,
    rows: Indices,
    weights: Floats,
    counted: Flags,
    times: Indices,
    step: int,
) -> list[Point]:
    steps = (sample.times[rows] - times[0]) // step
    found = sample.estimate(rows[counted], steps[counted], len(times), weights[counted])
    spam = np.bincount(steps, weights * sample.is_spam[rows], len(times))
    middles = times + step // 2
    limits = np.min([limits_at(manifest.buckets, middles) for manifest in snapshot.manifests.values()], axis=0)
    errors = np.hypot(found.count_errors, 2 * (EVERYONE / limits - 1))  # a step with no match has an error too
    columns = (np.rint(column).astype(int).tolist() for column in (found.counts, errors, spam))
    return list(map(Point, map(iso_time, times.tolist()), *columns))


def _total_and_related(
    snapshot: TrendSnapshot, sample: PostSample, query: Query, rows: Indices, top: int, *, include_spam: bool
) -> list[Trend]:
    """The query itself, and then the terms that have more authors among its matches than among the other posts."""
    counted = sample.counted(include_spam=include_spam)
    matches = rows[counted[rows]]
    others = counted & sample.is_uniform
    others[rows] = False
    target = _frequencies(sample, matches)
    reference = _frequencies(sample, np.flatnonzero(others))
    terms, scores, spellings = _related(snapshot, sample, query, matches, target, reference, top)
    authors = len(np.unique(sample.authors[matches]))
    own_score = float(g_test(authors, target.exposure, 0, reference.exposure)) if authors else 0.0
    found = _with_query(sample, rows, terms, scores, max([own_score, *scores]))
    *related, total = measure(snapshot.kind, sample, found, list(range(len(found.terms))), include_spam=include_spam)
    for trend, spelling in zip(related, spellings, strict=True):
        trend.term = spelling
    by_time = matches[np.argsort(sample.times[matches], kind="stable")]
    latest = np.sort(by_time[-_EXAMPLE_POSTS:])
    total.example = next(iter(ExampleTexts(snapshot, sample, latest).of(latest)), None)
    return [total, *related]


def _frequencies(sample: PostSample, rows: Indices) -> TermFrequencies:
    some = sample.subsample(rows, _COMPARED_POSTS)
    return term_frequencies(sample, some, slots=np.zeros(len(some), int))


def _related(
    snapshot: TrendSnapshot,
    sample: PostSample,
    query: Query,
    matches: Indices,
    target: TermFrequencies,
    reference: TermFrequencies,
    top: int,
) -> tuple[Numbers, Floats, list[str]]:
    """The best terms that have a spelling and are not the query's own, with their scores and spellings."""
    terms, scores = overrepresented(target, reference, _MIN_AUTHORS, 3 * top + 50)
    rows, which = _holding(sample, sample.subsample(matches, _COMPARED_POSTS), terms)
    holders = np.zeros(len(terms), int)
    holders[which] = rows
    spellings = spellings_of(snapshot, sample, terms, holders)
    showable = list(spellings.keys() - set(terms_in(query)))
    shown = np.flatnonzero(np.isin(terms, showable) & (scores >= _MIN_SCORE))[:top]
    return terms[shown], scores[shown], [commonest(spellings[term]) for term in terms[shown].tolist()]


def _holding(sample: PostSample, rows: Indices, terms: Numbers) -> tuple[Indices, Indices]:
    """Each of some rows that holds one of the terms, and which term that is."""
    hashes, lengths = sample.terms_of(rows)
    places, which = Lookup(terms).within(hashes)
    return rows[lengths.cumsum().searchsorted(places, "right")], which


def _with_query(sample: PostSample, rows: Indices, terms: Numbers, scores: Floats, own_score: float) -> ScoredTerms:
    """Some terms in a query's matches. The query comes last, as one more term that all of them hold."""
    holders, which = _holding(sample, rows, terms)
    return ScoredTerms(
        terms=np.append(terms, np.uint32(0)),
        scores=np.append(scores, own_score),
        rows=np.append(holders, rows),
        which=np.append(which, np.full(len(rows), len(terms))),
        is_primary=np.ones(len(terms) + 1, bool),
    )


def _why_none(snapshot: TrendSnapshot, answer: Timeline, spam: int) -> str:
    items = ITEMS[snapshot.kind]
    if spam:
        return f"All {items} that match are by authors judged {LEFT_OUT[snapshot.kind]}."
    if answer.at_most:
        return f"None of the {items} that are still held matches. At most {answer.at_most:,} of those thinned out did."
    return f"No {items} match in this range. {snapshot.extent()}"
