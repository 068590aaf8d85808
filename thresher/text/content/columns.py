"""The column in which each cell of a table stands, given the empty cells and those that span rows or columns."""

import numpy as np
from numpy.typing import NDArray

from thresher.system.kernels import inlined, kernel
from thresher.text.code_points import Points
from thresher.text.content.tree import Elements, Integers, read_number
from thresher.text.page_outline import CELLS, SPANS, TABLE_ROW, read_key

LONGEST_CELL = 400  # characters. A longer one lays out a page, and is no part of a row of data.

_SPANNED_COLUMNS = 64  # No span reaches past these, so a few bytes of HTML cannot ask for many tabs.
_ALL_ROWS = 1 << 20
_NOT_GIVEN = -1
_COLSPAN, _ROWSPAN = SPANS
_SPACE, _EQUALS = b" ="


@kernel
def blanks_before(elements: Elements, outline: Points, is_unseen: NDArray[np.bool_]) -> Integers:
    """For each cell with text, how many columns without any lie before it, back to the last such cell of its row.

    A cell that has all the text of its row is only laid out by them, unless it stands beside data from a row above.
    """
    # By row: its next free column, and the blank ones before that. By group of rows: how many of them have begun,
    # and the last one that a cell of data reaches down to.
    blanks, columns, waiting, rows_begun, data_reaches = np.zeros((5, len(elements.parents)), np.int64)
    taken_until = {(0, 0): 0}  # by group and column: the last row that a cell from above covers
    for element, parent in enumerate(elements.parents):
        if is_unseen[element]:
            continue
        if elements.tags[element] == TABLE_ROW:
            rows_begun[parent] += 1
        if elements.tags[element] not in CELLS:
            continue
        row = parent
        group = elements.parents[row]
        row_number = rows_begun[group]
        while taken_until.get((group, columns[row]), -1) >= row_number:
            columns[row] += 1
            waiting[row] += 1
        size = elements.sizes[element]
        if not size:
            waiting[row] += 1
        elif size < elements.sizes[row] or data_reaches[group] >= row_number:
            blanks[element] = waiting[row]
            waiting[row] = 0
        width = max(min(_span(elements, element, outline, _COLSPAN), _SPANNED_COLUMNS - columns[row]), 1)
        height = _span(elements, element, outline, _ROWSPAN) or _ALL_ROWS
        if height > 1 and columns[row] < _SPANNED_COLUMNS:
            last_row = row_number + height - 1
            for column in range(columns[row], columns[row] + width):
                taken_until[group, column] = last_row
            if 0 < size <= LONGEST_CELL:
                data_reaches[group] = max(data_reaches[group], last_row)
        columns[row] += width
        waiting[row] += width - 1
    return blanks


@inlined
def _span(elements: Elements, cell: int, outline: Points, attribute: int) -> int:
    end = elements.name_ends[cell]
    for at in range(elements.name_starts[cell], end):
        if outline[at] != _SPACE:
            continue
        name, start = read_key(outline[:end], at + 1, _EQUALS)
        if name == attribute:
            start += len('="')
            while start < end and outline[start] == _SPACE:
                start += 1
            number, after = read_number(outline, start, _ALL_ROWS)
            return number if start < after <= end else _NOT_GIVEN
    return _NOT_GIVEN
