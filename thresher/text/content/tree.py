"""A stored outline back into a tree of elements and runs of text, as arrays."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from thresher.system.kernels import inlined, kernel
from thresher.text.code_points import Points
from thresher.text.page_outline import END, HIDDEN_START, NAME_END, START, ZERO, read_key

Integers = NDArray[np.int64]


class Elements(NamedTuple):
    """In document order, so a parent comes before its children. The first stands for the document."""

    parents: Integers
    tags: Integers  # as `key_of` gives them
    name_starts: Integers  # where the tag, the classes and the id lie in the outline
    name_ends: Integers
    hidden: NDArray[np.bool_]
    sizes: Integers  # characters of text


class Runs(NamedTuple):
    elements: Integers
    starts: Integers  # in the page's text
    ends: Integers
    gaps: Integers  # the outline's sign for what parts it from the run before


@kernel
def read_outline(outline: Points, text_length: int) -> tuple[Elements, Runs]:
    """What lies past the end of the text, which may have been cut, is left out."""
    room = 1
    for point in outline:
        room += (point == START) + (point == HIDDEN_START)
    parents, tags, name_starts, name_ends, sizes = np.zeros((5, room), np.int64)
    hidden = np.zeros(room, np.bool_)
    holders, starts, ends, gaps = np.empty((4, len(outline) // 2), np.int64)
    at = current = runs = position = 0
    count = 1
    while at < len(outline) and position < text_length:
        sign = outline[at]
        at += 1
        if sign == END:
            current = parents[current]
        elif sign in (START, HIDDEN_START):
            parents[count] = current
            hidden[count] = sign == HIDDEN_START
            name_starts[count] = at
            tags[count], at = read_key(outline, at, NAME_END)
            while at < len(outline) and outline[at] != NAME_END:
                at += 1
            name_ends[count] = at
            at += 1
            current = count
            count += 1
        else:
            length, at = read_number(outline, at, text_length - position)
            if length:
                holders[runs] = current
                starts[runs] = position
                ends[runs] = position + length
                gaps[runs] = sign
                sizes[current] += length
                position += length + 1
                runs += 1
    for element in range(count - 1, 0, -1):
        sizes[parents[element]] += sizes[element]
    elements = Elements(
        parents[:count], tags[:count], name_starts[:count], name_ends[:count], hidden[:count], sizes[:count]
    )
    return elements, Runs(holders[:runs], starts[:runs], ends[:runs], gaps[:runs])


@inlined
def read_number(outline: Points, at: int, most: int) -> tuple[int, int]:
    number = 0
    while at < len(outline) and ZERO <= outline[at] < ZERO + 10:
        number = min(10 * number + outline[at] - ZERO, most)
        at += 1
    return number, at
