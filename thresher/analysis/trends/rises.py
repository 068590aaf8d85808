"""What is rising: terms with more distinct authors in a window than their own past allows for.

A first pass over a part of the posts makes a shortlist of terms. A second counts those in every post that is held.
"""

import numpy as np

from thresher.analysis.trends.bars import IN_COMPANY, Counts, judged
from thresher.analysis.trends.checks import checked_time, checked_top, checked_window
from thresher.analysis.trends.events import Found, as_events
from thresher.analysis.trends.lookup import Lookup
from thresher.analysis.trends.past import Past, with_past
from thresher.analysis.trends.sample import Sample
from thresher.analysis.trends.scores import ASSUMED_SLOTS, LEAST_EXPOSURE, exposures, standing_out, tally
from thresher.analysis.trends.snapshot import TrendSnapshot, holdings
from thresher.records.public import iso_time
from thresher.records.trends import ITEMS, Rising
from thresher.records.verdicts import Kind
from thresher.state.arrays import Flags, Floats, Indices, Numbers
from thresher.text.durations import HOUR
from thresher.trending import countmin
from thresher.view import View

_SHORTLIST, _FIRST_PASS_POSTS = 500, 30_000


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
    window, top = checked_window(window), checked_top(top)
    with holdings(view, kind) as held:
        if not held.span:
            return Rising(held.kind, note=held.why_empty())
        sample, past = with_past(held, held.span[1] if at is None else checked_time(at), window)
        answer = Rising(held.kind, [], iso_time(max(past.end - window, 0)), iso_time(past.end))
        now, counted = sample.inside & (sample.times > past.end - window), sample.counted(include_spam=include_spam)
        if not (counted & now).any():
            answer.note = _why_none(held, any_spam=bool((sample.is_spam & now).any()))
            return answer
        found, has_past = find(held, sample, counted, past)
        if not include_spam:
            found.scores[_campaigns(held, sample, found)] = 0
        answer.trends = as_events(held, sample, found, top, include_spam=include_spam)
        if not answer.trends:
            answer.note = f"Nothing is rising in the {ITEMS[held.kind]} from {answer.start} to {answer.end}. "
            answer.note += f"Try a longer window, or another time. {held.extent()}"
        elif not has_past:
            answer.note = f"The {ITEMS[held.kind]} have no past yet, so their terms are common rather than rising."
        return answer


def _why_none(held: TrendSnapshot, *, any_spam: bool) -> str:
    if any_spam:
        return f"All {ITEMS[held.kind]} in this window are by authors judged spam."
    return f"There are no {ITEMS[held.kind]} in this window. {held.extent()}"


def find(held: TrendSnapshot, sample: Sample, counted: Flags, past: Past) -> tuple[Found, bool]:
    """The terms that rise, and whether there was a past to hold them against."""
    slots = past.slots_of(sample.times) - 1
    now, before = counted & (slots < 0), counted & (slots >= 0) & sample.is_plain
    terms = _shortlist(sample, slots, np.flatnonzero(now), np.flatnonzero(before))
    rows, which = sample.holding(terms)
    is_now, is_before = now[rows], before[rows]
    seen, exposure = _in_window(sample, now, rows[is_now], which[is_now], len(terms))
    heard = exposures(sample.authors[before], slots[before], past.slots)
    if has_past := bool(heard.sum() >= LEAST_EXPOSURE):
        cells = which[is_before] * past.slots + slots[rows[is_before]]  # of a table of terms by slots
        table = sample.distinct_authors(rows[is_before], cells, len(terms) * past.slots).reshape(-1, past.slots)
        counts = Counts(seen, exposure, table, heard, *_ceilings(held, sample, past, terms, rows, which))
    else:
        heard = np.array([ASSUMED_SLOTS * max(exposure.max(initial=0), LEAST_EXPOSURE)])
        counts = Counts(seen, exposure, np.outer(_assumed_rates(held, terms), heard), heard)
    scores, leads, expected = judged(counts, past.day_before if has_past else 0)  # each in both readings of the window
    shown = (slots[rows] < 0) & (sample.weights[rows] > 0)
    return Found(terms, scores.max(axis=0), rows[shown], which[shown], leads.max(axis=0), expected[0]), has_past


def _campaigns(held: TrendSnapshot, sample: Sample, found: Found) -> Flags:
    """The terms that are left to the bots which the model missed: most authors are spam, and many others in doubt."""

    def authors_among(chosen: Flags | Indices) -> Indices:
        return sample.distinct_authors(found.rows[chosen], found.which[chosen], len(found.terms))

    is_spam = sample.is_spam[found.rows]
    doubted, _ = Lookup(held.spammers(judged=False)).within(sample.authors[found.rows])
    spam, rest = authors_among(is_spam), authors_among(~is_spam)
    return np.logical_and(spam >= rest, 3 * authors_among(doubted) >= rest)


def _shortlist(sample: Sample, slots: Indices, now: Indices, before: Indices) -> Numbers:
    some_now, some_before = (sample.some_of(rows, _FIRST_PASS_POSTS) for rows in (now, before))
    here, there = (tally(sample, rows, slots[rows] + 1) for rows in (some_now, some_before))
    most = _SHORTLIST if there.exposure >= LEAST_EXPOSURE else 8 * _SHORTLIST
    least = IN_COMPANY.authors if len(some_now) == len(now) else 2
    terms, _ = standing_out(here, there, least, most)
    return terms


def _in_window(sample: Sample, now: Flags, rows: Indices, which: Indices, count: int) -> tuple[Floats, Floats]:
    """Each term's authors and the window's exposure, read in two ways that are the same where nothing was thinned.

    The first scales both down to the term's effective sample (Kish). The second takes only the authors that are held,
    which is surer where most of them had a boost.
    """
    found, authors = sample.estimate(rows, which, count), sample.authors[now]
    exposure = exposures(authors, np.zeros(len(authors), int), 1)[0] * sample.weights[now].mean()
    scale = 1 + (found.author_errors / 2) ** 2 / np.maximum(found.authors, 1)
    held = sample.distinct_authors(rows, which, count)
    return np.stack([found.authors / scale, held]), np.stack([exposure / scale, np.full(count, exposure)])


def _ceilings(
    held: TrendSnapshot, sample: Sample, past: Past, terms: Numbers, rows: Indices, which: Indices
) -> tuple[Indices, float]:
    """How many posts of the past can have held each term, going by count-min, and of about how many posts."""
    earlier = sample.inside & (sample.times <= past.last)
    ceilings, dropped = np.bincount(which[earlier[rows]], minlength=len(terms)), 0
    for _, bucket, sketch in held.sketches(past.first, past.last):
        ceilings += countmin.at_most(sketch, terms)
        dropped += bucket.dropped
    return ceilings, dropped + earlier.sum() if dropped else 0


def _assumed_rates(held: TrendSnapshot, terms: Numbers) -> Floats:
    """With no past, go by Zipf's law of abbreviation: the shorter a word, the commoner. Other terms are rare."""
    spellings = held.spellings(terms)
    words = [next(iter(spellings[term]), "") for term in terms.tolist()]
    return np.array([0.05 * 0.6 ** max(len(word) - 4, 0) if word.isalnum() else 0 for word in words])
