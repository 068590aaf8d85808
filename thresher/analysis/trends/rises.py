"""What is rising: terms with more distinct authors in a window than their own past allows for.

A first pass over a part of the posts makes a shortlist of terms. A second counts those in every post that is held.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from thresher.analysis.trends.events import Found, as_events
from thresher.analysis.trends.holdings import ITEMS, Holdings, holdings
from thresher.analysis.trends.sample import Floats, Marks, Sample
from thresher.analysis.trends.scores import ASSUMED_SLOTS, LEAST_EXPOSURE, exposures, standing_out, surprise, tally
from thresher.analysis.trends.times import DAY, checked_time, checked_window
from thresher.errors import BadCall
from thresher.records.public import iso_time
from thresher.records.trends import Rising
from thresher.records.verdicts import Kind
from thresher.state.rows import Indices, Numbers, changes, halves, paired
from thresher.stream.view import View


class Bar(NamedTuple):
    authors: int
    ratio: float  # to the authors that were expected
    score: float


ALONE = Bar(authors=5, ratio=2, score=4.25)  # what a term must clear to be rising
IN_COMPANY = Bar(authors=3, ratio=1.5, score=2)  # or this, if it shares its posts with one that has
MOST_TOP = 500
_FEWEST_SLOTS, _MOST_SLOTS = 24, 96
_CHANCE_DISPERSION, _MOST_DISPERSION = 1.5, 4
_SHORTLIST, _FIRST_PASS_POSTS = 500, 30_000


class Past(NamedTuple):
    """The slots before a window, each as long as it. Slot 0 is the window itself."""

    end: int
    window: int
    gap: int = 0  # seconds without data that are skipped between the window and its past

    @property
    def slots(self) -> int:
        return min(max(DAY // self.window, _FEWEST_SLOTS), _MOST_SLOTS)

    @property
    def first(self) -> int:
        return max(self.end - (self.slots + 1) * self.window - self.gap + 1, 0)

    @property
    def day_before(self) -> int:
        """The slot at the same time of the day before, or 0."""
        return DAY // self.window if DAY % self.window == 0 and self.window < DAY and not self.gap else 0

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
        sample, past = with_past(held, held.span[1] if at is None else checked_time(at), window)
        answer = Rising(held.kind, [], iso_time(max(past.end - window, 0)), iso_time(past.end))
        now, counted = sample.inside & (sample.times > past.end - window), sample.counted(include_spam=include_spam)
        if not (counted & now).any():
            answer.note = _why_none(held, any_spam=bool((sample.is_spam & now).any()))
            return answer
        found, has_past = find(held, sample, counted, past)
        answer.trends = as_events(held, sample, found, top, include_spam=include_spam)
        if not answer.trends:
            answer.note = "Nothing is rising in this window."
        elif not has_past:
            answer.note = "There is no past to compare with yet, so these terms are common rather than rising."
        return answer


def with_past(held: Holdings, end: int, window: int) -> tuple[Sample, Past]:
    """The posts of a window and of its past. After a long pause, as between two crawls, that is what came before it."""
    past, start = Past(end, window), end - window
    sample = Sample(held, past.first, end)
    if held.span and held.span[0] < past.first and not (sample.inside & (sample.times <= start)).any():
        past = Past(end, window, start - held.last_time(start))
        sample = Sample(held, past.first, end)
    return sample, past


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
    slots = past.slots_of(sample.times)
    terms = _shortlist(sample, slots, counted)
    rows, which = sample.holding(terms)
    mine, width = counted[rows], past.slots + 1
    voices = np.sort(paired(which[mine] * width + slots[rows[mine]], sample.authors[rows[mine]]))
    authors = np.bincount(halves(voices[changes(voices)])[0], minlength=len(terms) * width).reshape(-1, width)
    said = exposures(sample.authors[counted], slots[counted], width)
    if not (has_past := bool(said[1:].sum() >= LEAST_EXPOSURE)):
        said = said[0] * np.array([1, ASSUMED_SLOTS])
        authors = np.column_stack([authors[:, 0], _assumed_rates(held, terms) * said[1]])
    scores, leads, expected = judged(authors, said, past.day_before)
    now = (slots[rows] == 0) & (sample.weights[rows] > 0)
    return Found(terms, scores, rows[now], which[now], leads, expected), has_past


def _shortlist(sample: Sample, slots: Indices, counted: Marks) -> Numbers:
    now, before = np.flatnonzero(counted & (slots == 0)), np.flatnonzero(counted & (slots > 0))
    some_now, some_before = sample.some_of(now, _FIRST_PASS_POSTS), sample.some_of(before, 2 * _FIRST_PASS_POSTS)
    here, there = (tally(sample, rows, slots[rows]) for rows in (some_now, some_before))
    most = _SHORTLIST if there[2] >= LEAST_EXPOSURE else 8 * _SHORTLIST
    return standing_out(here, there, IN_COMPANY.authors if len(some_now) == len(now) else 2, most)[0]


def _assumed_rates(held: Holdings, terms: Numbers) -> Floats:
    """With no past, go by Zipf's law of abbreviation: the shorter a word, the commoner. Other terms are rare."""
    spellings = held.spellings(terms)
    words = [next(iter(spellings[term]), "") for term in terms.tolist()]
    return np.array([0.05 * 0.6 ** max(len(word) - 4, 0) if word.isalnum() else 0 for word in words])


def judged(authors: NDArray[Any], said: Floats, day_before: int = 0) -> tuple[Floats, Marks, Floats]:
    """Each term's score (0 under both bars), whether it clears the higher bar, and its authors' expected share.

    `authors` has a row for each term and a column for each slot, and `said` is each slot's exposure. The score is the
    surprise over the term's mean rate, less where that rate has been unsteady. A term that was half as common in
    the slot `day_before` is a habit of the time of day.
    """
    seen, before, heard = authors[:, 0], authors[:, 1:], said[1:]
    rate = before.sum(axis=1) / heard.sum()
    settled = len(heard) // 4  # the latest slots may hold the start of this very rise
    scores = surprise(seen, said[0], before.sum(axis=1), heard.sum()) / _unsteadiness(
        before[:, settled:], heard[settled:]
    )
    alone, in_company = (
        (seen >= bar.authors) & (seen >= bar.ratio * rate * said[0]) & (scores >= bar.score)
        for bar in (ALONE, IN_COMPANY)
    )
    if 0 < day_before < len(said):
        then = authors[:, day_before]
        alone &= (then < ALONE.authors) | (seen * said[day_before] >= ALONE.ratio * then * said[0])
    return scores * in_company, alone, rate * said[0] / np.maximum(seen, 1)


def _unsteadiness(authors: NDArray[Any], said: Floats) -> Floats:
    """By what factor each term's standard deviation over some slots exceeds that of chance, within bounds."""
    totals = authors.sum(axis=1)
    means = np.outer(totals, said / max(said.sum(), 1))
    dispersion = ((authors - means) ** 2).sum(axis=1) / np.maximum(totals, 1) / _CHANCE_DISPERSION
    factors: Floats = np.sqrt(dispersion.clip(1, _MOST_DISPERSION))
    return factors
