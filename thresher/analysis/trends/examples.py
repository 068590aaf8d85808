"""The texts that have been kept of some posts."""

import numpy as np

from thresher.analysis.trends.lookup import Lookup
from thresher.analysis.trends.sample import Sample
from thresher.analysis.trends.snapshot import TrendSnapshot
from thresher.state.arrays import Indices
from thresher.trending.rows import AUTHOR, ID, Rows

_MOST = 16


class Examples:
    def __init__(self, held: TrendSnapshot, sample: Sample, rows: Indices) -> None:
        self._pieces: list[Rows] = []
        self._times, self._rows = sample.times, rows
        self._piece_of, self._row_in = np.full(len(rows), -1), np.zeros(len(rows), int)
        if not len(rows):
            return
        authors, ids, times = sample.authors[rows], sample.ids[rows], sample.times[rows]
        wanted = Lookup(authors ^ ids)
        for place in held.pieces("examples", int(times.min()), int(times.max())):
            piece = held.rows(*place)
            here, there = wanted.within(piece.columns[AUTHOR] ^ piece.columns[ID])
            right = piece.columns[AUTHOR, here] == authors[there]
            if right.any():
                self._piece_of[there[right]], self._row_in[there[right]] = len(self._pieces), here[right]
                self._pieces.append(piece)

    def of(self, rows: Indices) -> list[str]:
        """The latest few texts of some of the rows, which were given in order."""
        places = self._rows.searchsorted(rows)
        places = places[self._piece_of[places] >= 0]
        latest = places[np.argsort(self._times[self._rows[places]], kind="stable")[::-1][:_MOST]]
        return [self._pieces[self._piece_of[place]].text(self._row_in[place]) for place in latest]
