"""Which blocks of a page are its main content: the model's choice, made whole."""

import numpy as np
from numpy.typing import NDArray

from thresher.system.kernels import inlined, kernel
from thresher.text.content.blocks import HEADING, ITEM, LISTING, ROW, Blocks
from thresher.text.content.features import Table
from thresher.text.content.tree import Elements
from thresher.text.page_outline import key_of, keys_of

Flags = NDArray[np.bool_]

_THRESHOLD = 0.35  # losing a paragraph costs more than keeping a stray one
_SHARE_OF_BEST = 0.6  # where no block is likely, the likeliest are kept
_LEAST_OWN_TEXT = 80  # characters
_FARTHEST_TITLE = 12  # blocks before the content
_H1 = key_of("h1")
_LIST_PARTS = keys_of("ul ol li dl table blockquote")


@kernel
def main_blocks(elements: Elements, blocks: Blocks, probabilities: Table, in_template: Flags) -> Flags:
    """`in_template` marks the blocks that repeat across the host. They go, unless the page has little else."""
    likely = _evened_out(elements, blocks, probabilities)
    kept = likely >= min(_THRESHOLD, _SHARE_OF_BEST * likely.max()) if len(likely) else in_template
    own = kept & ~in_template
    if (blocks.ends - blocks.starts)[own].sum() >= _LEAST_OWN_TEXT:
        kept = own
    _trim_links(blocks, kept)
    kept = _with_gaps_filled(elements, blocks, kept, in_template)
    _add_headings(elements, blocks, kept, in_template)
    return kept


@kernel
def _evened_out(elements: Elements, blocks: Blocks, probabilities: Table) -> Table:
    """The items of a list, or the rows of a table, stay or go together."""
    totals, sizes = np.zeros((2, len(elements.parents)))
    for block, owner in enumerate(blocks.owners):
        if blocks.kinds[block] in (ITEM, ROW):
            size = blocks.ends[block] - blocks.starts[block]
            totals[elements.parents[owner]] += size * probabilities[block]
            sizes[elements.parents[owner]] += size
    evened = probabilities.copy()
    for block, owner in enumerate(blocks.owners):
        if blocks.kinds[block] in (ITEM, ROW):
            evened[block] = totals[elements.parents[owner]] / sizes[elements.parents[owner]]
    return evened


@kernel
def _trim_links(blocks: Blocks, kept: Flags) -> None:
    """Links before or after the text are a menu, unless they are most of what the page has."""
    first = last = -1
    text = links = 0
    for block in range(len(kept)):
        if kept[block] and not _is_link(blocks, block):
            first = block if first < 0 else first
            last = block
            text += blocks.ends[block] - blocks.starts[block]
        elif kept[block]:
            links += blocks.linked[block]
    if text > links:
        kept[:first] = False
        kept[last + 1 :] = False


@kernel
def _with_gaps_filled(elements: Elements, blocks: Blocks, kept: Flags, in_template: Flags) -> Flags:
    """Also the text that flows in one element with kept text, and the code next to it."""
    firsts = np.full(len(elements.parents), len(kept))  # the first kept block in the flow of each element
    lasts = np.full(len(elements.parents), -1)
    for block in range(len(kept)):
        if kept[block]:
            flow = _flow_of(elements, blocks, block)
            firsts[flow] = min(firsts[flow], block)
            lasts[flow] = block
    filled = kept.copy()
    for block, kind in enumerate(blocks.kinds):
        flow = _flow_of(elements, blocks, block)
        if kind == LISTING:
            filled[block] |= filled[max(block - 1, 0) : block + 2].any()
        elif not _is_link(blocks, block):
            is_between = firsts[flow] < block < lasts[flow]
            is_data = kind in (ITEM, ROW)
            follows = is_data and firsts[flow] < block and filled[block - 1] and not in_template[block]
            filled[block] |= follows or (is_between and (is_data or not in_template[block]))
    return filled


@kernel
def _add_headings(elements: Elements, blocks: Blocks, kept: Flags, in_template: Flags) -> None:
    """A heading comes with what it heads, and the page's title comes too."""
    if not kept.any():
        return
    first = int(kept.argmax())
    for block in range(len(kept) - 2, first - 1, -1):
        kept[block] |= blocks.kinds[block] == HEADING and kept[block + 1]
    for block in range(first - 1, max(first - 1 - _FARTHEST_TITLE, -1), -1):
        if elements.tags[blocks.owners[first]] == _H1:
            return
        is_title = elements.tags[blocks.owners[block]] == _H1
        if blocks.kinds[block] == HEADING and (is_title or kept[block + 1]) and not in_template[block]:
            kept[block] = True
            first = block


@inlined
def _flow_of(elements: Elements, blocks: Blocks, block: int) -> int:
    """The element in which a block, or its list or table, follows other blocks."""
    parent = elements.parents[blocks.owners[block]]
    if blocks.kinds[block] in (ITEM, ROW):
        parent = elements.parents[parent]
    while parent and elements.tags[parent] in _LIST_PARTS:
        parent = elements.parents[parent]
    return parent  # type: ignore[no-any-return]


@inlined
def _is_link(blocks: Blocks, block: int) -> bool:
    return 2 * blocks.linked[block] > blocks.ends[block] - blocks.starts[block]  # type: ignore[no-any-return]
