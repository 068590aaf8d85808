"""A tree into its text and the outline of that text. All that can wait for an export is left to it.

The text is a series of runs, one for each text node, with a space between each two. The outline says where they lay:

    <tag classes id role>   an element starts. Only those that hold text are listed, and their empty rows and cells.
                            An ordered list also has its attributes `start` and `reversed`, as in `<ol start="3>`,
                            and a cell has `colspan` and `rowspan`.
    (tag classes id role>   a hidden element starts
    /                       the element ends
    +12                     a run of 12 characters, joined to the run before. In place of `+`, a space means white
                            space between the two, `|` a line break, and `=` a blank line.

Outlines are stored, so these signs keep their meanings.

>>> import turbohtml
>>> text_and_outline(turbohtml.parse('<p class="lead">H<sub>2</sub>O<br><i hidden>wet</i>'))
('H 2 O wet', '<html><body><p lead>+1<sub>+1/+1(i>|3////')

A walk of the tree in Python would add half to the cost of a page. So a kernel reads the tree's serialisation, which is
regular: all is closed and quoted, and outside comments `<` and `>` occur only around tags.
"""

import numpy as np
from turbohtml import Document

from thresher.system.kernels import inlined, kernel
from thresher.text.code_points import Points, points_of, text_of

START, HIDDEN_START, NAME_END, END = b"<(>/"
JOINED, SPACED, NEW_LINE, BLANK_LINE = b"+ |="
ZERO = ord("0")

_MAX_OUTLINE = 400_000  # characters. A page with a longer one gets none.
_MAX_NAME = 80  # characters of a tag, or of one attribute's value
_LT, _GT, _SLASH, _BANG, _QUERY, _DASH, _QUOTE, _EQUALS, _BLANK, _AMPERSAND, _SEMICOLON = b'<>/!?-"= &;'
_A, _G, _L, _T, _U = b"agltu"
_NO_BREAK_SPACE = 0xA0
_IS_SPACE = np.array([chr(point).isspace() for point in range(0x3002)])


def key_of(name: str) -> int:
    """A tag or an attribute as the number that `read_key` gives."""
    key = 0
    for letter in name:
        key = (key * 131 + ord(letter)) & 0xFFFF_FFFF_FFFF
    return key


def keys_of(names: str) -> tuple[int, ...]:
    return tuple(map(key_of, names.split()))


_LINE_BREAKS = keys_of("br hr")
_WORD_BREAK = key_of("wbr")
_VOID = keys_of("area base basefont bgsound br col embed frame hr img input keygen link meta param source track wbr")
_PARTING = keys_of("p div")  # even when empty
CELLS = keys_of("td th")
TABLE_ROW = key_of("tr")
SPANS = keys_of("colspan rowspan")
ORDERED_LIST = key_of("ol")
_NUMBERING = keys_of("start reversed")
_NAMING = keys_of("class id role")
_HIDDEN = key_of("hidden")
_ARIA_HIDDEN = key_of("aria-hidden")


def text_and_outline(tree: Document) -> tuple[str, str]:
    """The tree must hold no script, style or other raw text."""
    text, outline = _read(points_of(tree.root.html if tree.root else ""))
    return text_of(text), text_of(outline) if len(outline) <= _MAX_OUTLINE else ""


@kernel
def _read(html: Points) -> tuple[Points, Points]:
    text = np.empty(len(html), np.uint32)
    outline = np.empty(2 * len(html), np.uint32)
    open_elements = np.empty((len(html) // 3 + 1, 2), np.int64)  # the sizes of the outline and the text at each start
    at = text_size = size = depth = 0
    gap = JOINED
    while at < len(html):
        if html[at] != _LT:
            run_start = text_size + (text_size > 0)
            at, run_end, spaced_before, spaced_after = _copy_run(html, at, text, run_start)
            if spaced_before and gap == JOINED:
                gap = SPACED
            if run_end > run_start:
                if text_size:
                    text[text_size] = _BLANK
                text_size = run_end
                outline[size] = gap
                size = _write_number(run_end - run_start, outline, size + 1)
                gap = SPACED if spaced_after else JOINED
        elif html[at + 1] == _BANG or html[at + 1] == _QUERY:
            at = _end_of_comment(html, at)
        elif html[at + 1] == _SLASH:
            tag, at = read_key(html, at + 2, _GT)
            at += 1
            if depth == 0 or tag in _VOID:
                continue
            depth -= 1
            if open_elements[depth, 1] < text_size or tag in CELLS or tag == TABLE_ROW:
                outline[size] = END
                size += 1
            else:
                size = open_elements[depth, 0]
                gap = BLANK_LINE if tag in _PARTING and text_size else gap
        else:
            tag, at, name_end = _copy_start_tag(html, at, outline, size)
            if tag not in _VOID:
                open_elements[depth, 0] = size
                open_elements[depth, 1] = text_size
                depth += 1
                size = name_end
            elif tag in _LINE_BREAKS:
                gap = NEW_LINE if gap in (JOINED, SPACED) else BLANK_LINE
            elif gap == JOINED and tag != _WORD_BREAK:
                gap = SPACED
    return text[:text_size], outline[:size]


@inlined
def _copy_run(html: Points, at: int, text: Points, start: int) -> tuple[int, int, bool, bool]:
    """Copy a text node, with one space between its words and none around them.

    Gives where it ends in `html` and in `text`, and whether it had white space before and after.
    """
    end = start
    spaced_before = spaced = False
    while at < len(html) and html[np.uint64(at)] != _LT:
        point = html[np.uint64(at)]  # an unsigned index needs no check of its sign
        if point == _AMPERSAND:  # the serialiser writes only &amp; &lt; &gt; and &nbsp;
            first = html[at + 1]
            point = _AMPERSAND if first == _A else _LT if first == _L else _GT if first == _G else _NO_BREAK_SPACE
            at = _find(html, at, _SEMICOLON)
        at += 1
        if _IS_SPACE[min(point, len(_IS_SPACE) - 1)]:
            spaced = True
            spaced_before |= end == start
            continue
        if spaced and end > start:
            text[np.uint64(end)] = _BLANK
            end += 1
        spaced = False
        text[np.uint64(end)] = point
        end += 1
    return at, end, spaced_before, spaced


@inlined
def _copy_start_tag(html: Points, at: int, outline: Points, start: int) -> tuple[int, int, int]:
    """Write an element's start. Gives its tag, and where the start ends in `html` and in `outline`."""
    tag, end = read_key(html, at + 1, _GT)
    outline[start] = START
    size = _copy_name(html, at + 1, end, outline, start + 1)
    while end < len(html) and html[end] == _BLANK:
        attribute, equals = read_key(html, end + 1, _EQUALS)
        value = equals + len('="')
        closing_quote = _find(html, value, _QUOTE)
        if attribute in _NAMING:
            outline[size] = _BLANK
            size = _copy_name(html, value, closing_quote, outline, size + 1)
        elif (tag == ORDERED_LIST and attribute in _NUMBERING) or (attribute in SPANS and tag in CELLS):
            size = _copy_name(html, end, closing_quote, outline, size)
        elif _hides(attribute, html[value]):
            outline[start] = HIDDEN_START
        end = closing_quote + 1
    outline[size] = NAME_END
    return tag, end + 1, size + 1


@inlined
def _hides(attribute: int, initial: int) -> bool:
    """By its value's first letter. What is hidden "until-found" is only collapsed, as in an accordion."""
    return (attribute == _HIDDEN and initial != _U) or (attribute == _ARIA_HIDDEN and initial == _T)


@inlined
def read_key(points: Points, at: int, stop: int) -> tuple[int, int]:
    """The number of the name at a place, and where it ends: after its first letter, at a space or at `stop`."""
    key = 0
    while at < len(points):
        point = points[np.uint64(at)]
        if key and (point == _BLANK or point == stop):  # noqa: SIM109
            break
        key = (key * 131 + point) & 0xFFFF_FFFF_FFFF
        at += 1
    return key, at


@inlined
def _copy_name(html: Points, start: int, end: int, outline: Points, size: int) -> int:
    for at in range(start, min(end, start + _MAX_NAME)):
        outline[np.uint64(size)] = html[np.uint64(at)]
        size += 1
    return size


@inlined
def _find(html: Points, at: int, point: int) -> int:
    while at < len(html) and html[np.uint64(at)] != point:
        at += 1
    return at


@inlined
def _end_of_comment(html: Points, start: int) -> int:
    """Or of a processing instruction, which ends at the first `>`."""
    is_comment = html[start + 1] == _BANG
    end = _find(html, start + len("<!----") if is_comment else start, _GT)
    while is_comment and end < len(html) and not (html[end - 1] == _DASH and html[end - 2] == _DASH):
        end = _find(html, end + 1, _GT)
    return end + 1


@inlined
def _write_number(number: int, outline: Points, size: int) -> int:
    unit = 1
    while unit * 10 <= number:
        unit *= 10
    while unit:
        outline[size] = ZERO + number // unit % 10
        size += 1
        unit //= 10
    return size
