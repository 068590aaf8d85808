"""What is rising: terms with more distinct authors in a window than their own baseline allows for.

A first pass over a subsample makes a shortlist of terms. A second counts those in every post that is held.
"""

import numpy as np

from thresher.analysis.trends.baseline import BaselineSlots, sample_with_baseline
from thresher.analysis.trends.checks import checked_time, checked_top, checked_window
from thresher.analysis.trends.events import ScoredTerms, as_events
from thresher.analysis.trends.habits import is_habit
from thresher.analysis.trends.sample import PostSample
from thresher.analysis.trends.scores import (
    ASSUMED_SLOTS,
    MIN_EXPOSURE,
    exposure_of,
    exposures,
    overrepresented,
    term_frequencies,
)
from thresher.analysis.trends.snapshot import TrendSnapshot, open_snapshot
from thresher.analysis.trends.thresholds import SECONDARY, WindowCounts, score_terms
from thresher.records.public import iso_time
from thresher.records.trends import ITEMS, LEFT_OUT, Rising
from thresher.records.verdicts import Kind
from thresher.state.arrays import Flags, Floats, Indices, Numbers
from thresher.system.arguments import checked
from thresher.text.durations import HOUR
from thresher.trending import countmin
from thresher.view import View

_SHORTLIST = 500
_FIRST_PASS_POSTS = 30_000


@checked
def rising(
    view: View,
    *,
    kind: Kind | None = None,
    at: float | None = None,
    window: float = HOUR,
    top: int = 10,
    include_spam: bool = False,
) -> Rising:
    """The terms that rise in the `window` seconds up to `at`, by default the data's latest time.

    `kind` is "user" for posts and "host" for pages; by default posts, if there are any.
    """
    window = checked_window(window)
    top = checked_top(top)
    with open_snapshot(view, kind) as snapshot:
        if not snapshot.span:
            return Rising(snapshot.kind, note=snapshot.why_empty())
        end = snapshot.span.now if at is None else checked_time(at)
        answer = Rising(snapshot.kind, start=iso_time(max(end - window, 0)), end=iso_time(end))
        sample, baseline = sample_with_baseline(snapshot, end, window)
        in_window = sample.inside & (sample.times > end - window)
        counted = sample.counted(include_spam=include_spam)
        if not (counted & in_window).any():
            answer.note = _why_none(snapshot, any_spam=bool((sample.is_spam & in_window).any()))
            return answer
        found, has_baseline = find_rising(snapshot, sample, counted, baseline)
        _demote_habits(snapshot, sample, found, baseline, include_spam=include_spam)
        if not include_spam:
            found.scores[_campaigns(snapshot, sample, found)] = 0
        answer.trends = as_events(snapshot, sample, found, top, include_spam=include_spam)
        items = ITEMS[snapshot.kind]
        if not answer.trends:
            answer.note = f"Nothing is rising in the {items} from {answer.start} to {answer.end}. "
            answer.note += f"Try a longer window, or another time. {snapshot.extent()}"
        elif not has_baseline:
            answer.note = f"The {items} have no past yet, so their terms are common rather than rising."
        return answer


def _why_none(snapshot: TrendSnapshot, *, any_spam: bool) -> str:
    items = ITEMS[snapshot.kind]
    if any_spam:
        return f"All {items} in this window are by authors judged {LEFT_OUT[snapshot.kind]}. {snapshot.extent()}"
    return f"There are no {items} in this window. {snapshot.extent()}"


def find_rising(
    snapshot: TrendSnapshot, sample: PostSample, counted: Flags, baseline: BaselineSlots
) -> tuple[ScoredTerms, bool]:
    """The terms that rise, and whether there was a baseline to compare them with."""
    slots = baseline.slots_of(sample.times) - 1  # -1 in the window
    in_window = counted & (slots < 0)
    in_baseline = counted & (slots >= 0) & sample.is_uniform
    terms = _shortlist(sample, slots, np.flatnonzero(in_window), np.flatnonzero(in_baseline))
    rows, which = sample.holding(terms)
    now = in_window[rows]
    seen, exposure = _window_counts(sample, in_window, rows[now], which[now], len(terms))
    slot_exposures = exposures(sample.authors[in_baseline], slots[in_baseline], baseline.slots)
    has_baseline = bool(slot_exposures.sum() >= MIN_EXPOSURE)
    if has_baseline:
        before = in_baseline[rows]
        cells = which[before] * baseline.slots + slots[rows[before]]  # of a table of terms by slots
        table = sample.distinct_authors(rows[before], cells, len(terms) * baseline.slots)
        bounds = _upper_bounds(snapshot, sample, baseline, terms, rows, which)
        counts = WindowCounts(seen, exposure, table.reshape(-1, baseline.slots), slot_exposures, *bounds)
    else:
        assumed = np.array([ASSUMED_SLOTS * max(exposure.max(initial=0), MIN_EXPOSURE)])
        counts = WindowCounts(seen, exposure, np.outer(_assumed_rates(snapshot, terms), assumed), assumed)
    # Each result has a row for each of the two ways to count the window.
    scores, is_primary, (expected, _) = score_terms(counts)
    shown = (slots[rows] < 0) & (sample.weights[rows] > 0)
    found = ScoredTerms(terms, scores.max(axis=0), rows[shown], which[shown], is_primary.max(axis=0), expected)
    return found, has_baseline


def _demote_habits(
    snapshot: TrendSnapshot, sample: PostSample, found: ScoredTerms, baseline: BaselineSlots, *, include_spam: bool
) -> None:
    """A habit may join an event, but starts none."""
    primary = np.flatnonzero(found.is_primary)
    if not len(primary):
        return
    in_window = sample.counted(include_spam=include_spam) & (sample.times > baseline.end - baseline.window)
    counted = in_window[found.rows]
    authors = sample.estimate(found.rows[counted], found.which[counted], len(found.terms)).authors
    rates = authors[primary] / exposure_of(sample, in_window)
    habits = is_habit(snapshot, found.terms[primary], rates, baseline.end, baseline.window, include_spam=include_spam)
    found.is_primary[primary[habits]] = False


def _campaigns(snapshot: TrendSnapshot, sample: PostSample, found: ScoredTerms) -> Flags:
    """The terms that only missed bots keep up: most of their authors are spam, and many of the rest are in doubt."""

    def authors_among(chosen: Flags | Indices) -> Indices:
        return sample.distinct_authors(found.rows[chosen], found.which[chosen], len(found.terms))

    is_spam = sample.is_spam[found.rows]
    doubtful, _ = snapshot.doubtful_authors.within(sample.authors[found.rows])
    others = authors_among(~is_spam)
    return np.logical_and(authors_among(is_spam) >= others, 3 * authors_among(doubtful) >= others)


def _shortlist(sample: PostSample, slots: Indices, window_rows: Indices, baseline_rows: Indices) -> Numbers:
    some_now = sample.subsample(window_rows, _FIRST_PASS_POSTS)
    some_before = sample.subsample(baseline_rows, _FIRST_PASS_POSTS)
    now = term_frequencies(sample, some_now, slots[some_now] + 1)
    before = term_frequencies(sample, some_before, slots[some_before] + 1)
    limit = _SHORTLIST if before.exposure >= MIN_EXPOSURE else 8 * _SHORTLIST
    min_authors = SECONDARY.authors if len(some_now) == len(window_rows) else 2
    terms, _ = overrepresented(now, before, min_authors, limit)
    return terms


def _window_counts(
    sample: PostSample, in_window: Flags, rows: Indices, which: Indices, count: int
) -> tuple[Floats, Floats]:
    """Each term's authors and the window's exposure, counted in two ways that agree where nothing was thinned.

    The first scales both down to the term's effective sample size (Kish). The second takes only the authors that are
    held, which is the tighter bound where most of them had a boost.
    """
    estimates = sample.estimate(rows, which, count)
    exposure = exposure_of(sample, in_window)
    design_effect = 1 + (estimates.author_errors / 2) ** 2 / np.maximum(estimates.authors, 1)
    authors = np.stack([estimates.authors / design_effect, sample.distinct_authors(rows, which, count)])
    return authors, np.stack([exposure / design_effect, np.full(count, exposure)])


def _upper_bounds(
    snapshot: TrendSnapshot, sample: PostSample, baseline: BaselineSlots, terms: Numbers, rows: Indices, which: Indices
) -> tuple[Indices, float]:
    """By count-min, how many posts of the baseline can have held each term, and out of about how many."""
    in_baseline = sample.inside & (sample.times <= baseline.last)
    bounds = np.bincount(which[in_baseline[rows]], minlength=len(terms))
    dropped = 0
    for _, bucket, sketch in snapshot.sketches(baseline.first, baseline.last):
        bounds += countmin.at_most(sketch, terms)
        dropped += bucket.dropped
    return bounds, dropped + in_baseline.sum() if dropped else 0


def _assumed_rates(snapshot: TrendSnapshot, terms: Numbers) -> Floats:
    """With no baseline, go by Zipf's law of abbreviation: the shorter a word, the commoner. Other terms are rare."""
    spellings = snapshot.spellings(terms)
    words = [next(iter(spellings.get(term, ())), "") for term in terms.tolist()]
    return np.array([0.05 * 0.6 ** max(len(word) - 4, 0) if word.isalnum() else 0 for word in words])
