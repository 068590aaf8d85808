"""What is rising: terms with more distinct authors in a window than their own past allows for.

A first pass over a part of the posts makes a shortlist of terms. A second counts those in every post that is held.
"""

from typing import NamedTuple

import numpy as np

from thresher.analysis.trends.events import Found, as_events
from thresher.analysis.trends.holdings import ITEMS, Holdings, holdings
from thresher.analysis.trends.sample import Floats, Sample
from thresher.analysis.trends.scores import LEAST_EXPOSURE, exposures, standing_out, surprise, tally
from thresher.analysis.trends.times import DAY, checked_time, checked_window
from thresher.errors import BadCall
from thresher.records.public import iso_time
from thresher.records.trends import Rising
from thresher.records.verdicts import Kind
from thresher.state.rows import Indices, Numbers, changes, halves, paired
from thresher.stream.view import View

LEAST_AUTHORS, LEAST_RATIO, LEAST_SCORE = 5, 2, 4.5
MOST_TOP = 500
_FEWEST_SLOTS, _MOST_SLOTS = 24, 96
_MOST_DISPERSION = 4
_SHORTLIST, _FIRST_PASS_POSTS = 500, 30_000


class Past(NamedTuple):
    """The slots before a window, each as long as it. Slot 0 is the window itself."""

    end: int
    window: int
    slots: int
    gap: int  # seconds without data that are skipped between the window and its past

    @classmethod
    def of(cls, held: Holdings, end: int, window: int) -> "Past":
        slots = min(max(DAY // window, _FEWEST_SLOTS), _MOST_SLOTS)
        earlier = [min(piece.last, end - window) for _, piece in held.pieces("posts", 0, end - window)]
        silence = end - window - max(earlier, default=end - window)
        return cls(end, window, slots, silence if silence >= slots * window else 0)

    @property
    def first(self) -> int:
        return max(self.end - (self.slots + 1) * self.window - self.gap + 1, 0)

    def slots_of(self, times: Numbers) -> Indices:
        ages = self.end - times.astype(np.int64)
        return (np.where(ages < self.window, ages, ages - self.gap) if self.gap else ages) // self.window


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
        past = Past.of(held, held.span[1] if at is None else checked_time(at), window)
        answer = Rising(held.kind, [], iso_time(max(past.end - window, 0)), iso_time(past.end))
        sample = Sample(held, past.first, past.end)
        slots, counted = past.slots_of(sample.times), sample.counted(include_spam=include_spam)
        if not (counted & (slots == 0)).any():
            answer.note = _why_none(held, any_spam=bool((sample.is_spam & (slots == 0)).any()))
            return answer
        found, has_past = _find(sample, slots, counted, past)
        answer.trends = as_events(held, sample, found, top, include_spam=include_spam)
        if not answer.trends:
            answer.note = "Nothing is rising in this window."
        elif not has_past:
            answer.note = "There is no past to compare with yet, so these are the terms with the most authors."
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


def _find(sample: Sample, slots: Indices, counted: np.ndarray, past: Past) -> tuple[Found, bool]:
    """The terms that rise, and whether there was a past to hold them against."""
    terms = _shortlist(sample, slots, counted)
    rows, which = sample.holding(terms)
    mine = counted[rows]
    voices = np.sort(paired(which[mine] * (past.slots + 1) + slots[rows[mine]], sample.authors[rows[mine]]))
    table = np.bincount(halves(voices[changes(voices)])[0], minlength=len(terms) * (past.slots + 1))
    said = exposures(sample.authors[counted], slots[counted], past.slots + 1)
    day_before = DAY // past.window if DAY % past.window == 0 and past.window < DAY and not past.gap else 0
    scores, shares = score(table.reshape(len(terms), past.slots + 1), said, day_before)
    now = (slots[rows] == 0) & (sample.weights[rows] > 0)
    return Found(terms, scores, shares, rows[now], which[now]), bool(said[1:].sum() >= LEAST_EXPOSURE)


def _shortlist(sample: Sample, slots: Indices, counted: np.ndarray) -> Numbers:
    now, before = np.flatnonzero(counted & (slots == 0)), np.flatnonzero(counted & (slots > 0))
    some_now, some_before = sample.some_of(now, _FIRST_PASS_POSTS), sample.some_of(before, 2 * _FIRST_PASS_POSTS)
    here, there = (tally(sample, rows, slots[rows]) for rows in (some_now, some_before))
    return standing_out(here, there, LEAST_AUTHORS if len(some_now) == len(now) else 2, _SHORTLIST)[0]


def score(authors: Indices, said: Floats, day_before: int = 0) -> tuple[Floats, Floats]:
    """Each term's score, 0 unless it rises, and the share of its authors that was expected.

    `authors` has a row for each term and a column for each slot, and `said` is each slot's exposure. The score is the
    surprise over the term's mean rate, less where that rate has been unsteady. A term that was half as common in
    the slot `day_before` is a habit of the time of day.
    """
    seen, before, heard = authors[:, 0], authors[:, 1:], said[1:]
    rate = before.sum(axis=1) / heard.sum() if heard.sum() >= LEAST_EXPOSURE else np.zeros(len(seen))
    means = rate[:, None] * heard
    dispersion = ((before - means) ** 2).sum(axis=1) / np.maximum(means.sum(axis=1), 1)
    scores = surprise(seen, said[0], before.sum(axis=1), heard.sum()) / np.sqrt(dispersion.clip(1, _MOST_DISPERSION))
    rises = (seen >= LEAST_AUTHORS) & (seen >= LEAST_RATIO * rate * said[0]) & (scores >= LEAST_SCORE)
    if 0 < day_before < len(said):
        then = authors[:, day_before]
        rises &= (then < LEAST_AUTHORS) | (seen * said[day_before] >= LEAST_RATIO * then * said[0])
    return scores * rises, rate * said[0] / np.maximum(seen, 1)
