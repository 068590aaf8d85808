"""Features of a cascade's start: its pace, its shape, and the outcomes of its users' earlier cascades."""

from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import chain, count, repeat
from operator import itemgetter

import numpy as np
from scipy import sparse

from thresher.analysis.cascades.trees import USER_FIELD, Cascade
from thresher.state.arrays import Floats, Indices

_CHECKPOINTS = np.array([1, 2, 5, 10, 15, 20, 30, 40, 50, 55]) / 60  # as shares of the time observed
_RANKS = (1, 5, 20)
_SLICES = 20
_USUAL_SIZE = 30


def describe(start: Cascade, observe: float) -> list[float]:
    """The features of the first `observe` minutes. The first is the log of the size so far."""
    return [*_pace(start, observe), *_shape(start, observe)]


def _pace(start: Cascade, observe: float) -> list[float]:
    """How the reposts are spread over the time observed. Counts are taken as the log of their share of the size."""
    times = np.array([minutes for minutes, _, _ in start.reposts]) / observe
    size = np.log(start.size)
    before = times.searchsorted(_CHECKPOINTS, "right")
    after = len(times) - before
    busiest_slice = np.bincount((times * _SLICES).astype(int), minlength=1).max()
    counts = np.log1p([*before, *after, busiest_slice]) - size
    waits = [times[rank - 1] if rank <= len(times) else 1 for rank in _RANKS]  # until the nth repost
    idle_times = [1 - times[-rank] if rank <= len(times) else 1 for rank in _RANKS]  # since the nth from last
    mean = times.mean() if len(times) else 0.5
    return [size, *counts, *np.log1p(np.array(waits + idle_times) * 60), mean]


def _shape(start: Cascade, observe: float) -> list[float]:
    """How far the reposts come from the author, and how far from others who passed the post on."""
    children = Counter(parent for _, _, parent in start.reposts)
    late = Counter(parent for minutes, _, parent in start.reposts if minutes > observe / 2)
    direct = children.pop(start.author, 0)
    late_direct = late.pop(start.author, 0)
    most, second, *_ = [*sorted(children.values(), reverse=True), 0, 0]
    users = {user for _, user, _ in start.reposts}
    unseen_parents = len(children.keys() - users)  # parents that have no row yet
    counts = np.log1p([len(children), direct, most, second, late_direct, late.total(), len(late), unseen_parents])
    branching = np.log1p(len(children)) - np.log(start.size)
    return [*counts, branching, direct / start.size, most / start.size, len(users) / start.size]


class TargetEncoder:
    """The mean outcomes of the finished cascades that had the same author, and of those with the same sharers."""

    def __init__(self, finished: Sequence[Cascade], outcomes: Floats) -> None:
        everyone = chain((cascade.author for cascade in finished), *map(_sharers, finished))
        self._number = dict(zip(dict.fromkeys(filter(None, everyone)), count()))
        self._outcomes = np.column_stack([np.ones(len(finished)), outcomes - outcomes.mean(axis=0)])
        self._took_part = self._tables(finished)

    def of(self, starts: Sequence[Cascade], *, leave_one_out: bool = False) -> Floats:
        """With `leave_one_out`, these are the finished cascades' own starts, and each one's outcome is left out."""
        columns = []
        for now, then in zip(self._tables(starts), self._took_part, strict=True):
            sums = now @ (then.T @ self._outcomes)
            if leave_one_out:
                sums -= now.multiply(then).sum(axis=1)[:, None] * self._outcomes
            counts, totals = sums[:, :1], sums[:, 1:]
            columns += [np.log1p(counts), totals / (counts + 1)]
        return np.hstack(columns).round(9)  # or rounding errors would leak the outcome that was left out

    def _tables(self, cascades: Sequence[Cascade]) -> tuple[sparse.csr_array, sparse.csr_array]:
        """Cascades by users, for authors and for sharers. Sharing in a large cascade weighs less."""
        sizes = np.array([cascade.size for cascade in cascades])
        authors = self._table((cascade.author for cascade in cascades), np.ones_like(sizes))
        sharers = self._table(chain(*map(_sharers, cascades)), sizes - 1)
        return authors, sharers * np.sqrt(_USUAL_SIZE / sizes)[:, None]

    def _table(self, users: Iterable[str], lengths: Indices) -> sparse.csr_array:
        columns = np.fromiter(map(self._number.get, users, repeat(-1)), np.int32)
        rows = np.repeat(np.arange(len(lengths)), lengths)
        known = columns >= 0
        cells = np.ones(known.sum(), bool), (rows[known], columns[known])
        return sparse.csr_array(cells, (len(lengths), len(self._number) + 1)).astype(float)


def _sharers(cascade: Cascade) -> Iterable[str]:
    return map(itemgetter(USER_FIELD), cascade.reposts)
