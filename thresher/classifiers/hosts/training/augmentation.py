"""Data augmentation, so that no base estimator relies on an accident of how the training set was collected."""

import numpy as np

from thresher.classifiers.hosts.features import HostColumn
from thresher.state.arrays import Flags, Floats, Singles
from thresher.state.page_features import ACROSS_PAGES, ADDRESS, OWN_ADDRESSES

# The share of rows that each change is made to.
_UNTITLED = 0.15  # titles are masked, as a record of plain text may have none
_OTHER_URLS = 0.25  # the URL features are another host's, so that flat URLs alone do not mean spam
_GROWN = 0.3  # a one-page host gets a larger host's deviations, so that size is no evidence


def augmented(rows: Singles, columns: list[HostColumn], weights: Floats, is_last: Flags) -> Singles:
    """`is_last` marks each host's last row. The same rows give the same result."""
    random = np.random.default_rng(0)
    result = rows.copy()

    def random_rows(share: float) -> Flags:
        return random.random(len(rows)) < share

    def copy_columns(targets: Flags, source_weights: Floats, copied: list[bool]) -> None:
        """Give each target row those columns of a row drawn at random."""
        if source_weights.any():
            sources = random.choice(len(rows), targets.sum(), p=source_weights / source_weights.sum())
            result[targets] = np.where(copied, rows[sources], result[targets])

    is_deviation = [column.statistic == "deviation" for column in columns]
    one_page = np.isnan(rows[:, is_deviation]).all(axis=1)
    across_pages = [column.statistic == "deviation" or column.name in ACROSS_PAGES for column in columns]
    copy_columns(random_rows(_GROWN) & one_page & is_last, weights * ~one_page, across_pages)
    copy_columns(random_rows(_OTHER_URLS), weights, [column.name in ADDRESS + OWN_ADDRESSES for column in columns])
    result[np.outer(random_rows(_UNTITLED), [column.needs_title for column in columns])] = np.nan
    return result
