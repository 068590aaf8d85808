"""What the main-content model sees of a block.

Some quantities are counted for each block. The features are their totals over the block, its neighbours, the
containers around it and the page. Each of those is a range of blocks, so a total is a difference of two running sums.
"""

import numpy as np
from numpy.typing import NDArray

from thresher.system.kernels import inlined, kernel
from thresher.text.content.blocks import HEADING, LISTING, Blocks
from thresher.text.content.tree import Elements, Integers
from thresher.text.page_outline import key_of, keys_of

Table = NDArray[np.float32]

_COUNT, _SIZE, _LINKED, _PROSE, _SENTENCES, _HEADINGS, _WORD_SCORE, _NAME_SCORE, _REPEATED = range(9)
_QUANTITIES = 9
_PER_RANGE = 10
_RANGES = 12
_CONTAINER_SIZES = (1, 300, 1500)  # the least that each container adds to the block, in characters
_NEIGHBOURS = 5
_AROUND = keys_of("main article aside header footer form li table blockquote figure button h1 h2 h3 p dl")
_H1 = key_of("h1")
_KINDS = 5
_OWN = 14  # the features that `_put` writes
WIDTH = _RANGES * _PER_RANGE + len(_AROUND) + _KINDS + _OWN

_SENTENCE_ENDS = tuple(map(ord, ".!?。！？।؟"))
_WIDE = 0x2E80  # a character from here on says about as much as three letters


@kernel
def block_features(
    elements: Elements, blocks: Blocks, digests: Integers, word_scores: Table, name_scores: Table
) -> Table:
    count = len(blocks.starts)
    firsts, ends = extents(elements, blocks)
    lowest, highest, around = _inherited(elements, name_scores)
    sums = _running_sums(blocks, digests, word_scores, lowest)
    core = _smallest_holding(0.5, firsts, ends, sums)  # where an article would be
    body = _smallest_holding(0.8, firsts, ends, sums)
    title = _first_h1(elements, firsts, ends)
    features = np.zeros((count, WIDTH), np.float32)
    for block in range(count):
        row = features[block]
        owner = blocks.owners[block]
        at = _describe(sums, block, block + 1, row, 0)
        at = _describe(sums, max(block - 1, 0), block, row, at)
        at = _describe(sums, block + 1, min(block + 2, count), row, at)
        at = _describe(sums, max(block - _NEIGHBOURS, 0), block, row, at)
        at = _describe(sums, block + 1, min(block + 1 + _NEIGHBOURS, count), row, at)
        at = _describe(sums, 0, block, row, at)
        at = _describe(sums, block + 1, count, row, at)
        at = _describe(sums, min(title, block), max(title, block), row, at)
        container = owner
        size = sums[block + 1, _SIZE] - sums[block, _SIZE]
        for least in _CONTAINER_SIZES:
            while container and sums[ends[container], _SIZE] - sums[firsts[container], _SIZE] < size + least:
                container = elements.parents[container]
            at = _describe(sums, firsts[container], ends[container], row, at)
            at = _put(name_scores[container], row, at)
        branch = _branch(owner, core, elements.parents, firsts, ends)
        at = _describe(sums, firsts[branch], ends[branch], row, at)
        at = _put(name_scores[branch], row, at)
        at = _put(name_scores[owner], row, at)
        at = _put(highest[owner], row, at)
        at = _put(firsts[core] <= block < ends[core], row, at)
        at = _put(block < firsts[core], row, at)
        at = _put(firsts[body] <= block < ends[body], row, at)
        at = _put(branch == owner, row, at)
        at = _put(np.sign(block - title) if title else 0, row, at)
        at = _put(title > 0 and firsts[branch] <= title < ends[branch], row, at)
        at = _put(title > 0 and firsts[container] <= title < ends[container], row, at)
        at = _put(_squashed(size, 25), row, at)
        row[at + blocks.kinds[block]] = 1
        for bit in range(len(_AROUND)):
            row[at + _KINDS + bit] = around[owner] >> bit & 1
    return features


@kernel
def extents(elements: Elements, blocks: Blocks) -> tuple[Integers, Integers]:
    """The first block of each element, and the one after its last. Both are 0 if it has none."""
    firsts = np.full(len(elements.parents), len(blocks.starts))
    ends = np.zeros(len(elements.parents), np.int64)
    for block, owner in enumerate(blocks.owners):
        firsts[owner] = min(firsts[owner], block)
        ends[owner] = block + 1
    for element in range(len(firsts) - 1, 0, -1):
        parent = elements.parents[element]
        firsts[parent] = min(firsts[parent], firsts[element])
        ends[parent] = max(ends[parent], ends[element])
        firsts[element] = min(firsts[element], ends[element])
    return firsts, ends


@kernel
def _inherited(elements: Elements, name_scores: Table) -> tuple[Table, Table, Integers]:
    """Of each element and those above it: the lowest and highest name scores, and a bit for each tag of _AROUND."""
    lowest, highest = np.zeros((2, len(name_scores)), np.float32)
    around = np.zeros(len(name_scores), np.int64)
    for element in range(1, len(name_scores)):
        parent = elements.parents[element]
        is_whole_page = elements.sizes[element] > 0.9 * elements.sizes[0]
        score = 0 if is_whole_page else name_scores[element]
        lowest[element] = min(lowest[parent], score)
        highest[element] = max(highest[parent], score)
        around[element] = around[parent]
        for bit, tag in enumerate(_AROUND):
            around[element] |= (elements.tags[element] == tag) << bit
    return lowest, highest, around


@kernel
def _running_sums(blocks: Blocks, digests: Integers, word_scores: Table, name_scores: Table) -> NDArray[np.float64]:
    sums = np.zeros((len(digests) + 1, _QUANTITIES))
    seen = set()
    for block, digest in enumerate(digests):
        size = length = blocks.ends[block] - blocks.starts[block]
        for at in range(blocks.starts[block], blocks.ends[block]):
            size += 2 * (blocks.text[np.uint64(at)] >= _WIDE)
        linked = size * blocks.linked[block] / length
        is_sentence = blocks.text[blocks.ends[block] - 1] in _SENTENCE_ENDS
        row = sums[block + 1]
        row[_COUNT] = 1
        row[_SIZE] = size
        row[_LINKED] = linked
        row[_PROSE] = (size - linked) * (1 if blocks.kinds[block] == LISTING else _squashed(size - linked, 80))
        row[_SENTENCES] = size * is_sentence
        row[_HEADINGS] = blocks.kinds[block] == HEADING
        row[_WORD_SCORE] = size * np.tanh(word_scores[block] / 2)
        row[_NAME_SCORE] = size * name_scores[blocks.owners[block]]
        row[_REPEATED] = size * (digest in seen)
        seen.add(digest)
        for quantity in range(_QUANTITIES):
            row[quantity] += sums[block, quantity]
    return sums


@inlined
def _describe(sums: NDArray[np.float64], first: int, end: int, row: Table, at: int) -> int:
    """Write the features of a range of blocks. Gives the next free column."""
    if end > first:
        size = sums[end, _SIZE] - sums[first, _SIZE]
        count = end - first
        per_character = 1 / size
        row[at] = _squashed(size, 400)
        row[at + 1] = _squashed(size, 60 * count)
        row[at + 2] = _squashed(count, 12)
        row[at + 3] = (sums[end, _PROSE] - sums[first, _PROSE]) / (sums[-1, _PROSE] + 1)
        row[at + 4] = (sums[end, _HEADINGS] - sums[first, _HEADINGS]) / count
        for column, quantity in enumerate((_LINKED, _SENTENCES, _WORD_SCORE, _NAME_SCORE, _REPEATED)):
            row[at + 5 + column] = (sums[end, quantity] - sums[first, quantity]) * per_character
    return at + _PER_RANGE


@inlined
def _branch(element: int, core: int, parents: Integers, firsts: Integers, ends: Integers) -> int:
    """The largest container of an element that does not hold the core too."""
    while element:
        parent = parents[element]
        if firsts[parent] <= firsts[core] < ends[core] <= ends[parent]:
            break
        element = parent
    return element


@inlined
def _put(value: float, row: Table, at: int) -> int:
    row[at] = value
    return at + 1


@inlined
def _squashed(value: float, middle: float) -> float:
    """From 0 to 1, and a half at `middle`."""
    return value / (value + middle)


@kernel
def _smallest_holding(share: float, firsts: Integers, ends: Integers, sums: NDArray[np.float64]) -> int:
    """The innermost element that holds more than a share of the page's prose."""
    found = 0
    for element in range(len(firsts)):
        if sums[ends[element], _PROSE] - sums[firsts[element], _PROSE] > share * sums[-1, _PROSE]:
            found = element
    return found


@kernel
def _first_h1(elements: Elements, firsts: Integers, ends: Integers) -> int:
    for element, tag in enumerate(elements.tags):
        if tag == _H1 and ends[element]:
            return firsts[element]  # type: ignore[no-any-return]
    return 0
