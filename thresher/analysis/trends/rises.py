"""What is rising: terms with more distinct authors in a window than their own past allows for.

A first pass over a part of the posts makes a shortlist of terms. A second counts those in every post that is held.
"""

import numpy as np

from thresher.analysis.trends.bars import IN_COMPANY, Counts, judged
from thresher.analysis.trends.events import Found, as_events
from thresher.analysis.trends.holdings import ITEMS, Holdings, holdings
from thresher.analysis.trends.lookup import Lookup
from thresher.analysis.trends.past import Past, with_past
from thresher.analysis.trends.sample import Floats, Marks, Sample
from thresher.analysis.trends.scores import ASSUMED_SLOTS, LEAST_EXPOSURE, exposures, standing_out, tally
from thresher.analysis.trends.times import checked_time, checked_window
from thresher.errors import BadCall
from thresher.records.public import iso_time
from thresher.records.trends import Rising
from thresher.records.verdicts import Kind
from thresher.state import countmin
from thresher.state.rows import Indices, Numbers, changes, halves, paired
from thresher.stream.view import View

MOST_TOP = 500
_SHORTLIST, _FIRST_PASS_POSTS = 500, 30_000


def rising(
    view: View,
    *,
    kind: Kind | None = None,
    at: float | None = None,
    window: float = 3600,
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
            answer.note = "Nothing is rising in this window."
        elif not has_past:
            answer.note = "There is no past to compare with yet, so these terms are common rather than rising."
        return answer


def checked_top(top: int) -> int:
    if not 1 <= top <= MOST_TOP:
        raise BadCall(f"the number of terms is from 1 to {MOST_TOP}")
    return top


def _why_none(held: Holdings, *, any_spam: bool) -> str:
    if any_spam:
        return f"All {ITEMS[held.kind]} in this window are by authors judged spam."
    first, last = map(iso_time, held.span or ())
    return f"There are no {ITEMS[held.kind]} in this window. The data runs from {first} to {last}."


def find(held: Holdings, sample: Sample, counted: Marks, past: Past) -> tuple[Found, bool]:
    """The terms that rise, and whether there was a past to hold them against."""
    slots = past.slots_of(sample.times) - 1
    now, before = counted & (slots < 0), counted & (slots >= 0) & sample.is_plain
    terms = _shortlist(sample, slots, np.flatnonzero(now), np.flatnonzero(before))
    rows, which = sample.holding(terms)
    seen, exposure = _in_window(sample, now, rows[now[rows]], which[now[rows]], len(terms))
    heard = exposures(sample.authors[before], slots[before], past.slots)
    if has_past := bool(heard.sum() >= LEAST_EXPOSURE):
        mine = before[rows]
        table = _authors(sample, rows[mine], which[mine] * past.slots + slots[rows[mine]], len(terms) * past.slots)
        ceilings = _ceilings(held, sample, past, terms, rows, which)
        counts = Counts(seen, exposure, table.reshape(-1, past.slots), heard, *ceilings)
    else:
        heard = np.array([ASSUMED_SLOTS * max(exposure.max(initial=0), LEAST_EXPOSURE)])
        counts = Counts(seen, exposure, np.outer(_assumed_rates(held, terms), heard), heard)
    readings = judged(counts, past.day_before if has_past else 0)
    scores, leads, expected = readings[0].max(axis=0), readings[1].max(axis=0), readings[2][0]
    shown = (slots[rows] < 0) & (sample.weights[rows] > 0)
    return Found(terms, scores, rows[shown], which[shown], leads, expected), has_past


def _campaigns(held: Holdings, sample: Sample, found: Found) -> Marks:
    """The terms that are left to the bots which the model missed: most authors are spam, and many others in doubt."""
    is_spam, doubted = sample.is_spam[found.rows], Lookup(held.spammers(judged=False))
    chosen = (is_spam, ~is_spam, doubted.within(sample.authors[found.rows])[0])
    spam, rest, doubtful = (_authors(sample, found.rows[each], found.which[each], len(found.terms)) for each in chosen)
    return np.logical_and(spam >= rest, 3 * doubtful >= rest)


def _shortlist(sample: Sample, slots: Indices, now: Indices, before: Indices) -> Numbers:
    some_now, some_before = (sample.some_of(rows, _FIRST_PASS_POSTS) for rows in (now, before))
    here, there = (tally(sample, rows, slots[rows] + 1) for rows in (some_now, some_before))
    most = _SHORTLIST if there[2] >= LEAST_EXPOSURE else 8 * _SHORTLIST
    return standing_out(here, there, IN_COMPANY.authors if len(some_now) == len(now) else 2, most)[0]


def _in_window(sample: Sample, now: Marks, rows: Indices, which: Indices, count: int) -> tuple[Floats, Floats]:
    """Each term's authors and the window's exposure, read in two ways that are the same where nothing was thinned.

    The first scales both down to the term's effective sample (Kish). The second takes only the authors that are held,
    which is surer where most of them had a boost.
    """
    found, authors = sample.estimate(rows, which, count), sample.authors[now]
    exposure = exposures(authors, np.zeros(len(authors), int), 1)[0] * sample.weights[now].mean()
    scale = 1 + (found.author_errors / 2) ** 2 / np.maximum(found.authors, 1)
    held = _authors(sample, rows, which, count)
    return np.stack([found.authors / scale, held]), np.stack([exposure / scale, np.full(count, exposure)])


def _authors(sample: Sample, rows: Indices, groups: Indices, count: int) -> Indices:
    """How many distinct ones each group of rows has."""
    voices = np.sort(paired(groups, sample.authors[rows]))
    return np.bincount(halves(voices[changes(voices)])[0], minlength=count)


def _ceilings(
    held: Holdings, sample: Sample, past: Past, terms: Numbers, rows: Indices, which: Indices
) -> tuple[Indices, float]:
    """How many posts of the past can have held each term, going by count-min, and of about how many posts."""
    ceilings, posts = np.zeros(len(terms), int), 0
    for _, bucket, sketch in held.sketches(past.first, past.last):
        ceilings, posts = ceilings + countmin.at_most(sketch, terms), posts + bucket.dropped
    earlier = sample.inside & (sample.times <= past.last)
    return ceilings + np.bincount(which[earlier[rows]], minlength=len(terms)), posts and posts + earlier.sum()


def _assumed_rates(held: Holdings, terms: Numbers) -> Floats:
    """With no past, go by Zipf's law of abbreviation: the shorter a word, the commoner. Other terms are rare."""
    spellings = held.spellings(terms)
    words = [next(iter(spellings[term]), "") for term in terms.tolist()]
    return np.array([0.05 * 0.6 ** max(len(word) - 4, 0) if word.isalnum() else 0 for word in words])
