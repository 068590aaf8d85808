"""Undoing the disguises of a text: styled and look-alike letters, invisible characters, and spacing.

A word changes script only if it mixes two, so real Cyrillic and Greek stay as they are. Case is kept, and so are the
letters of a link, where a look-alike names another host.

>>> fold("F r e e  𝐦𝐨𝐧𝐞𝐲,   \u0441l\u0430im n\u200bow"), fold("Apple тест")
('Free money, claim now', 'Apple тест')
"""

from collections.abc import Sequence
from itertools import accumulate

import numpy as np
from numpy.typing import NDArray

from thresher.system.kernels import kernel
from thresher.text.code_points import Points, points_of
from thresher.text.folding_dots import restore_dots
from thresher.text.folding_letters import restore_letters, strip_accents, unmix
from thresher.text.folding_risks import ACCENTED, DOTLESS, NARROW, PADDING, STAND_IN, Entries, risk_table, risks_of
from thresher.text.folding_spaces import close_up, resolve_narrow_spaces
from thresher.text.folding_tables import (
    INVISIBLE,
    LATIN,
    OTHER,
    SPACE,
    TABLE_SIZE,
    Classes,
    FoldingTables,
    folding_tables,
)

Indices = NDArray[np.int64]

_COLON, _SLASH = map(ord, ":/")
_TAGS = (0xE0000, 0xE01F0)  # tags and variation selectors, all invisible
_JOINERS = (0x200C, 0x200D)
_JOINING_SCRIPTS = (0x0600, 0x0E00)  # Arabic and Indic scripts, whose spelling uses the joiners


def fold(text: str) -> str:
    return fold_all([text])[0]


def fold_all(texts: Sequence[str]) -> list[str]:
    """Many texts in one pass, which is far faster than one at a time."""
    points = points_of("".join(texts))
    offsets = np.fromiter(accumulate(map(len, texts), initial=0), np.int64, len(texts) + 1)
    written, changes = _fold_texts(points, offsets, folding_tables(), risk_table())
    rewritten = str(written.data, "utf-32-le", "surrogatepass")
    folded = list(texts)
    for place, start, end in changes.tolist():
        folded[place] = rewritten[start:end]
    return folded


@kernel
def _fold_texts(points: Points, offsets: Indices, tables: FoldingTables, entries: Entries) -> tuple[Points, Indices]:
    """The texts that folding changes, end to end, and for each its place, start and end."""
    written = np.empty(len(points), np.uint32)
    classes = np.empty(len(points), np.uint8)
    scratch = np.empty(len(points) + PADDING, np.int32)
    changes = np.empty((len(offsets), 3), np.int64)
    end = count = 0
    for place in range(len(offsets) - 1):
        text = points[offsets[place] : offsets[place + 1]]
        risks = risks_of(text, entries, scratch)
        if not risks:
            continue
        out = written[end:]
        size = _strip(resolve_narrow_spaces(text, tables) if risks & NARROW else text, tables, out, classes)
        size = close_up(out[:size], classes[:size])
        if size and classes[:size].max() > LATIN:
            unmix(out[:size], classes[:size], tables)
        risks = risks_of(out[:size], entries, scratch)  # one disguise may have hidden another
        if risks & DOTLESS:
            restore_dots(out[:size], classes[:size])
            risks = risks_of(out[:size], entries, scratch)
        if risks & STAND_IN:
            restore_letters(out[:size], classes[:size])
        if risks & ACCENTED:
            size = strip_accents(out[:size], tables)
        if size != len(text) or not np.array_equal(out[:size], text):
            changes[count] = (place, end, end + size)
            end += size
            count += 1
    return written[:end], changes[:count]


@kernel
def _strip(text: Points, tables: FoldingTables, out: Points, classes: Classes) -> int:
    """Write the visible characters without their styles, and the class of each. Gives their number."""
    size = 0
    in_link = False
    for point in text:
        if point >= TABLE_SIZE:
            plain = point
            found = INVISIBLE if _TAGS[0] <= point < _TAGS[1] else OTHER
        else:
            plain = tables.unstyled[point]
            found = tables.classes[plain]
        if found == INVISIBLE:
            is_spelling = size > 0 and point in _JOINERS and _JOINING_SCRIPTS[0] <= out[size - 1] < _JOINING_SCRIPTS[1]
            if not is_spelling:
                continue
        opens_link = plain == _SLASH and size > 0 and out[size - 1] == _COLON
        in_link = found != SPACE and (in_link or opens_link)
        out[size] = plain
        classes[size] = OTHER if in_link else found
        size += 1
    return size
