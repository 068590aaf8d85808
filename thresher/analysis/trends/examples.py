"""The texts that have been kept of some posts."""

import numpy as np

from thresher.analysis.trends.lookup import Lookup
from thresher.analysis.trends.sample import PostSample
from thresher.analysis.trends.snapshot import TrendSnapshot
from thresher.state.arrays import Indices
from thresher.trending.rows import AUTHOR, ID, RaggedRows, post_keys

_MAX_TEXTS = 16


class ExampleTexts:
    """Finds the examples of some rows of a sample. Rows are given in ascending order."""

    def __init__(self, snapshot: TrendSnapshot, sample: PostSample, rows: Indices) -> None:
        self._rows = rows
        self._times = sample.times[rows]
        self._segments: list[RaggedRows] = []
        self._segment_of = np.full(len(rows), -1)  # -1 for a post without an example
        self._row_in_segment = np.zeros(len(rows), int)
        if not len(rows):
            return
        authors = sample.authors[rows]
        wanted = Lookup(post_keys(authors, sample.ids[rows]))
        for place in snapshot.listed("examples", int(self._times.min()), int(self._times.max())):
            segment = snapshot.rows(*place)
            examples, posts = wanted.within(post_keys(segment.columns[AUTHOR], segment.columns[ID]))
            same_author = segment.columns[AUTHOR, examples] == authors[posts]
            if same_author.any():
                self._segment_of[posts[same_author]] = len(self._segments)
                self._row_in_segment[posts[same_author]] = examples[same_author]
                self._segments.append(segment)

    def of(self, rows: Indices) -> list[str]:
        """The latest few texts of some of the rows."""
        posts = self._rows.searchsorted(rows)
        posts = posts[self._segment_of[posts] >= 0]
        latest = posts[np.argsort(self._times[posts], kind="stable")[::-1][:_MAX_TEXTS]]
        return [self._segments[self._segment_of[post]].text(self._row_in_segment[post]) for post in latest]
