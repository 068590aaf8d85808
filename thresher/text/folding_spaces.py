"""Undoing disguises of spacing: narrow spaces between words or inside them, and spaced-out letters."""

import numpy as np

from thresher.system.kernels import inlined, kernel
from thresher.text.code_points import Points
from thresher.text.folding_tables import (
    BLANK,
    INVISIBLE,
    LATIN,
    NEWLINE,
    OTHER,
    SEPARATOR,
    SPACE,
    TABLE_SIZE,
    THIN_SPACES,
    WORD_PART,
    ZERO_WIDTH_SPACES,
    Classes,
    FoldingTables,
)

_SPACED_OUT = 4  # so many single letters in a row are a word
_LEAST_GAPS = 2  # narrow spaces between words, in a disguised text
_LEAST_PADDED = 3  # thin spaces inside words; a tight headline may have fewer between its words
_LEAST_WORD_LENGTH = 3  # on average; shorter pieces are parts of words


@kernel
def resolve_narrow_spaces(text: Points, tables: FoldingTables) -> Points:
    """A copy, with blanks for zero-width spaces that part the words, and zero-width spaces for thin ones in words.

    Only those between letters of an alphabet are evidence. Thai has zero-width spaces between its words, and French
    has thin ones before punctuation and in numbers.
    """
    blanks = visible = zero_width = thin = 0
    for at, point in enumerate(text):
        blanks += point == BLANK
        visible += _class_of(point, tables) not in (INVISIBLE, SPACE)
        zero_width += point in ZERO_WIDTH_SPACES and _splits_letters(text, at, tables)
        thin += point in THIN_SPACES and _splits_letters(text, at, tables)
    resolved = text.copy()
    are_gaps = _part_words(zero_width, blanks, visible)
    are_padding = blanks > 0 and thin >= _LEAST_PADDED and not _part_words(thin, blanks, visible)
    for at, point in enumerate(text):
        if are_gaps and point in ZERO_WIDTH_SPACES:
            resolved[at] = BLANK
        elif are_padding and point in THIN_SPACES and _splits_letters(text, at, tables):
            resolved[at : _end_of_run(text, at)] = ZERO_WIDTH_SPACES[0]
    return resolved


@inlined
def _part_words(splits: int, blanks: int, visible: int) -> bool:
    """Whether narrow spaces do the work of blanks: they far outnumber them, and leave pieces as long as words."""
    pieces = splits + blanks + 1
    return splits >= _LEAST_GAPS and splits > 2 * blanks and visible >= _LEAST_WORD_LENGTH * pieces


@inlined
def _splits_letters(text: Points, at: int, tables: FoldingTables) -> bool:
    if at == 0 or _class_of(text[at - 1], tables) < LATIN:
        return False
    end = _end_of_run(text, at)
    return end < len(text) and _class_of(text[end], tables) >= LATIN


@inlined
def _end_of_run(text: Points, start: int) -> int:
    end = start + 1
    while end < len(text) and text[end] == text[start]:
        end += 1
    return end


@inlined
def _class_of(point: int, tables: FoldingTables) -> int:
    return int(tables.classes[tables.unstyled[point]]) if point < TABLE_SIZE else OTHER


@kernel(inline="always")
def _is_lone_letter(classes: Classes, at: int) -> bool:
    if not 0 <= at < len(classes) or classes[at] < LATIN:
        return False
    starts_word = at == 0 or classes[at - 1] < WORD_PART
    return starts_word and (at + 1 == len(classes) or classes[at + 1] < WORD_PART)


@kernel
def close_up(text: Points, classes: Classes) -> int:
    """Join spaced-out words, and leave one character of each run of white space. Gives the new length."""
    is_gap = np.zeros(len(text), np.bool_)
    letters = longest = 1
    for at in range(1, len(text) - 1):
        # One branch that is seldom taken, in place of one at every blank.
        may_be_gap = (text[at] == BLANK) | (classes[at] == SEPARATOR)
        may_be_gap &= (at == 1) | (classes[max(at - 2, 0)] < WORD_PART)
        if may_be_gap and _is_lone_letter(classes, at - 1) and _is_lone_letter(classes, at + 1):
            continues = at > 2 and is_gap[at - 2]
            if continues and text[at - 2] != text[at]:  # in "f.r.e.e m.o.n.e.y" the blank parts two words
                continue
            is_gap[at] = True
            letters = letters + 1 if continues else 2
            longest = max(longest, letters)
    size = 0
    for at in range(len(text)):
        if is_gap[at] and longest >= _SPACED_OUT:
            continue
        if classes[at] == SPACE and (size == 0 or classes[size - 1] == SPACE):
            if size and text[at] == NEWLINE:
                text[size - 1] = NEWLINE
            continue
        text[size] = text[at]
        classes[size] = classes[at]
        size += 1
    return size - 1 if size and classes[size - 1] == SPACE else size
