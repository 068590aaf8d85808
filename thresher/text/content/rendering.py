"""Chosen blocks as plain text, with a blank line between paragraphs."""

import itertools
import re
from collections.abc import Iterator, Sequence
from functools import cached_property

import numpy as np

from thresher.text.code_points import text_of
from thresher.text.content.blocks import ITEM, LISTING, ROW
from thresher.text.content.model import BlockLayout
from thresher.text.content.selection import Flags
from thresher.text.content.tree import Integers
from thresher.text.page_outline import ORDERED_LIST, key_of

_LI = key_of("li")
_START = re.compile(r' start="\s*(-?\d{1,9})')
_INDENT = "  "
_DEEPEST = 8  # levels of a list that are indented


def rendered(layout: BlockLayout, kept: Flags, listings: Sequence[str]) -> str:
    """An item starts with a dash or its number, a row's cells are parted by tabs, and code keeps its white space."""
    blocks = layout.blocks
    text = text_of(blocks.text)
    chosen = np.flatnonzero(kept)
    columns = (blocks.starts, blocks.ends, blocks.kinds, blocks.owners, blocks.listings)
    lists = _Lists(layout)
    parts = []
    last_group = None  # lines of one list or one table are not parted by blank ones
    for start, end, kind, owner, listing in zip(*(column[chosen].tolist() for column in columns), strict=True):
        line = listings[listing] if kind == LISTING and listing < len(listings) else text[start:end]
        group = None
        if kind == ITEM:
            marker, group = lists.marker_and_list(owner)
            line = marker + line
        elif kind == ROW:
            group = 0
        parts += ["\n" if group is not None and group == last_group else "\n\n", line]
        last_group = group
    return "".join(parts[1:])


class _Lists:
    """Gives each item its marker, once."""

    def __init__(self, layout: BlockLayout) -> None:
        self._layout = layout
        self._parents = layout.elements.parents
        self._tags = layout.elements.tags
        self._markers: dict[int, Iterator[str]] = {}  # by list
        self._marked: set[int] = set()

    def marker_and_list(self, item: int) -> tuple[str, int]:
        """The list is the outermost that holds the item."""
        own_list = outermost = self._parents.item(item)
        depth = 0
        while depth < _DEEPEST and self._tags.item(outer_item := self._parents.item(outermost)) == _LI:
            outermost = self._parents.item(outer_item)
            depth += 1
        if item in self._marked:  # it goes on after a list or a listing within it
            return _INDENT * (depth + 1), outermost
        self._marked.add(item)
        if own_list not in self._markers:
            self._markers[own_list] = self._markers_of(own_list)
        return _INDENT * depth + next(self._markers[own_list]), outermost

    def _markers_of(self, own_list: int) -> Iterator[str]:
        if self._tags.item(own_list) != ORDERED_LIST:
            return itertools.repeat("- ")
        name = self._layout.name_of(own_list)
        step = -1 if ' reversed="' in name else 1
        if given := _START.search(name):
            start = int(given[1])
        else:
            start = 1 if step > 0 else self._child_counts.item(own_list)
        return (f"{number}. " for number in itertools.count(start, step))

    @cached_property
    def _child_counts(self) -> Integers:
        return np.bincount(self._parents)
