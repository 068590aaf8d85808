"""Blurring the training rows, so that no expert leans on an accident of how the training set was collected."""

import numpy as np

from thresher.classifiers.hosts.features import Column
from thresher.state.arrays import Flags, Floats, Singles
from thresher.state.page_features import ACROSS_PAGES, ADDRESS

# Each is the share of rows that it is done to.
_UNTITLED = 0.15  # titles are masked, as a record of plain text may have none
_READDRESSED = 0.25  # the URLs are any other host's, so that an honest site with flat URLs is not condemned for them
_GROWN = 0.3  # a host of one page varies as any larger host does, so that having more pages is no evidence


def blurred(rows: Singles, columns: list[Column], weights: Floats, whole: Flags) -> Singles:
    """`whole` marks each host's last row. Seeded."""
    random, result = np.random.default_rng(0), rows.copy()

    def some(share: float) -> Flags:
        return random.random(len(rows)) < share

    def borrow(takers: Flags, givers: Floats, which: list[bool]) -> None:
        if givers.any():
            drawn = random.choice(len(rows), takers.sum(), p=givers / givers.sum())
            result[takers] = np.where(which, rows[drawn], result[takers])

    one_page = np.isnan(rows[:, columns.index(Column("deviation", "words"))])
    across_pages = [column.statistic == "deviation" or column.name in ACROSS_PAGES for column in columns]
    borrow(some(_GROWN) & one_page & whole, weights * ~one_page, across_pages)
    borrow(some(_READDRESSED), weights, [column.name in ADDRESS for column in columns])
    result[np.outer(some(_UNTITLED), [column.needs_title for column in columns])] = np.nan
    return result
