"""A page's visible text as blocks: paragraphs, headings, list items, table rows and code listings."""

from typing import NamedTuple

import numpy as np

from thresher.system.kernels import inlined, kernel
from thresher.text.code_points import Points
from thresher.text.content.columns import LONGEST_CELL, blanks_before
from thresher.text.content.tree import Elements, Integers, Runs, read_outline
from thresher.text.content.visibility import unseen
from thresher.text.page_outline import BLANK_LINE, CELLS, JOINED, NEW_LINE, ZERO, key_of, keys_of

PARAGRAPH, HEADING, ITEM, ROW, LISTING = range(5)

_BLOCK_TAGS = keys_of("""
    address article aside blockquote body caption center dd details dialog div dl dt fieldset figcaption figure footer
    form h1 h2 h3 h4 h5 h6 header hgroup legend li main menu nav ol p pre section summary table td th tr ul
""")
_HEADINGS = keys_of("h1 h2 h3 h4 h5 h6")
_SCRIPTS = keys_of("sub sup")
_WITHIN_WORDS = keys_of("b i em strong u s sub sup font small big mark ins del var abbr mi mn mo")
_A, _CODE, _LI, _P, _PRE, _SUP, _TR = map(key_of, ("a", "code", "li", "p", "pre", "sup", "tr"))
_SPACE, _TAB, _LINE_END, _CARET = b" \t\n^"
_MINUS_SIGNS = tuple(map(ord, "-−"))
_STARTS_WORD = np.array([chr(point).isupper() or chr(point) in "0123456789$£€" for point in range(0x2100)])
_ENDS_WORD = np.array([chr(point).isalnum() or chr(point) in ":!?%" for point in range(0x2100)])


class Blocks(NamedTuple):
    text: Points  # of all the blocks, each followed by a line end
    starts: Integers
    ends: Integers
    kinds: Integers
    owners: Integers  # the element of each block
    linked: Integers  # its characters that lie in links
    listings: Integers  # of a listing, its number among the page's


class _Places(NamedTuple):
    """For each element, the nearest one of a kind that it lies in or is, or 0."""

    owners: Integers  # that makes a block
    cells: Integers
    links: Integers
    code: Integers
    scripts: Integers  # a subscript or a superscript
    listings: Integers  # the outermost <pre>, counted from 1


@kernel
def read_blocks(text: Points, outline: Points) -> tuple[Elements, Blocks]:
    elements, runs = read_outline(outline, len(text))
    is_unseen = unseen(elements, outline)
    places = _places(elements)
    blanks = blanks_before(elements, outline, is_unseen)
    laid_out = np.empty(len(text) + 1 + blanks.sum(), np.uint32)
    starts, ends, kinds, owners, linked, listings = np.zeros((6, len(runs.starts)), np.int64)
    size = 0
    block = last = -1  # the block and the run that were written last
    gap = JOINED
    for run, element in enumerate(runs.elements):
        gap = gap if runs.gaps[run] == JOINED else runs.gaps[run]
        if is_unseen[element]:
            continue
        owner = places.owners[element]
        starts_block = block < 0 or owner != owners[block] or (gap == BLANK_LINE and not places.listings[owner])
        between = _LINE_END if starts_block else _between(elements, places, runs, last, run, gap, text)
        if between and block >= 0:
            laid_out[size] = between
            size += 1
        if starts_block:
            block += 1
            starts[block] = size
            owners[block] = owner
            kinds[block] = _kind(elements.tags[owner])
            listings[block] = places.listings[owner] - 1
        cell = places.cells[element]
        while blanks[cell]:
            laid_out[size] = _TAB
            size += 1
            blanks[cell] -= 1
        for at in range(runs.starts[run], runs.ends[run]):
            laid_out[np.uint64(size)] = text[np.uint64(at)]
            size += 1
        ends[block] = size
        linked[block] += runs.ends[run] - runs.starts[run] if places.links[element] else 0
        last = run
        gap = JOINED
    laid_out[size] = _LINE_END
    count = block + 1
    columns = (starts[:count], ends[:count], kinds[:count], owners[:count], linked[:count], listings[:count])
    return elements, Blocks(laid_out[: size + 1], *columns)


@kernel
def _places(elements: Elements) -> _Places:
    owners, cells, links, code, scripts, listings = np.zeros((6, len(elements.parents)), np.int64)
    listing_count = 0
    for element in range(1, len(elements.parents)):
        parent = elements.parents[element]
        tag = elements.tags[element]
        outer = owners[parent]
        is_cell = tag in CELLS and elements.sizes[element] <= LONGEST_CELL
        # A paragraph that is all of a cell or a heading, or that starts an item, is part of it.
        whole = cells[parent] if elements.tags[outer] == _TR else outer
        fills = _kind(elements.tags[outer]) != PARAGRAPH and elements.sizes[element] == elements.sizes[whole]
        fills |= tag == _P and element == parent + 1 and elements.tags[parent] == _LI
        merges = is_cell or (fills and _kind(tag) == PARAGRAPH) or listings[parent] > 0
        owners[element] = element if tag in _BLOCK_TAGS and not merges else outer
        cells[element] = element if is_cell else cells[parent]
        links[element] = element if tag == _A else links[parent]
        code[element] = element if tag == _CODE or tag == _PRE else code[parent]  # noqa: SIM109
        scripts[element] = element if tag in _SCRIPTS else scripts[parent]
        listings[element] = listings[parent]
        if tag == _PRE and not listings[parent]:
            listing_count += 1
            listings[element] = listing_count
    return _Places(owners, cells, links, code, scripts, listings)


@inlined
def _kind(tag: int) -> int:
    if tag in _HEADINGS:
        return HEADING
    return ITEM if tag == _LI else ROW if tag == _TR else LISTING if tag == _PRE else PARAGRAPH


@inlined
def _between(elements: Elements, places: _Places, runs: Runs, last: int, run: int, gap: int, text: Points) -> int:
    """The character between two runs of one block, or 0."""
    before = runs.elements[last]
    after = runs.elements[run]
    if places.cells[before] != places.cells[after]:
        return _TAB
    if gap != JOINED:
        return _LINE_END if gap == NEW_LINE and not places.cells[after] else _SPACE
    if places.scripts[before] != places.scripts[after] and _would_join_numbers(runs, last, run, text):
        is_exponent = elements.tags[places.scripts[after]] == _SUP and not places.links[after]
        return _CARET if is_exponent else _SPACE
    # Style sheets often part labels that touch in the markup, as in <span>Price</span><span>$5</span>.
    if before == after or places.code[after]:
        return 0
    if elements.tags[before] in _WITHIN_WORDS or elements.tags[after] in _WITHIN_WORDS:
        return 0
    ends_word = _ENDS_WORD[min(text[runs.ends[last] - 1], len(_ENDS_WORD) - 1)]
    starts_word = _STARTS_WORD[min(text[runs.starts[run]], len(_STARTS_WORD) - 1)]
    is_initial = runs.ends[last] - runs.starts[last] == 1 or runs.ends[run] - runs.starts[run] == 1
    return _SPACE if ends_word and starts_word and not is_initial else 0


@inlined
def _would_join_numbers(runs: Runs, last: int, run: int, text: Points) -> bool:
    end = text[runs.ends[last] - 1]
    start = text[runs.starts[run]]
    return ZERO <= end < ZERO + 10 and (ZERO <= start < ZERO + 10 or start in _MINUS_SIGNS)
