"""The elements that are never main content: hidden ones and menus."""

import numpy as np
from numpy.typing import NDArray

from thresher.system.kernels import inlined, kernel
from thresher.text.code_points import Points
from thresher.text.content.tree import Elements
from thresher.text.page_outline import NAME_END, key_of, keys_of, read_key

_UNSEEN_TAGS = keys_of("nav select datalist noscript rt rp annotation")
_UNSEEN_CLASSES = keys_of("sr-only visually-hidden visuallyhidden screen-reader-text navigation headerlink hash-link")
_HIDING_CLASSES = keys_of("hidden d-none")
_SHOWING_CLASSES = keys_of(
    " ".join(
        f"{width}:{display} d-{width}-{display}"
        for width in ("sm", "md", "lg", "xl")
        for display in ("block", "flex", "grid", "inline")
    )
)
_ROOTS = keys_of("html body")
_LANDMARKS = keys_of("h1 main article")
_ELEMENTS_OF_A_PAGE = 100
_DIV = key_of("div")
_S, _COLON = b"S:"


@kernel
def unseen(elements: Elements, outline: Points) -> NDArray[np.bool_]:
    """An element that holds the page itself counts as seen: a script reveals it, or it is a menu left unclosed."""
    count = len(elements.parents)
    has_landmark = np.zeros(count, np.bool_)
    descendants = np.zeros(count, np.int64)
    for element in range(count - 1, 0, -1):
        parent = elements.parents[element]
        has_landmark[parent] |= has_landmark[element] or elements.tags[element] in _LANDMARKS
        descendants[parent] += descendants[element] + 1
    found = np.zeros(count, np.bool_)
    for element in range(1, count):
        tag = elements.tags[element]
        is_page_like = has_landmark[element] or descendants[element] >= _ELEMENTS_OF_A_PAGE
        holds_page = tag in _ROOTS or (is_page_like and 2 * elements.sizes[element] > elements.sizes[0])
        if found[elements.parents[element]]:
            found[element] = True
        elif not (holds_page or _is_streamed(elements, element, outline)):
            found[element] = elements.hidden[element] or tag in _UNSEEN_TAGS or _has_class(elements, element, outline)
    return found


@inlined
def _is_streamed(elements: Elements, element: int, outline: Points) -> bool:
    """React sends what took longer as `<div hidden id="S:0">`, and a script moves that into its place."""
    at = elements.name_starts[element] + len("div ")
    if not elements.hidden[element] or elements.tags[element] != _DIV or at + 1 >= elements.name_ends[element]:
        return False
    return bool(outline[at] == _S and outline[at + 1] == _COLON)


@inlined
def _has_class(elements: Elements, element: int, outline: Points) -> bool:
    """Whether it has a class that the common style frameworks hide at every width of screen."""
    at = elements.name_starts[element]
    hides = shows = False
    while at < elements.name_ends[element]:
        name, at = read_key(outline, at, NAME_END)
        at += 1
        if name in _UNSEEN_CLASSES:
            return True
        hides |= name in _HIDING_CLASSES
        shows |= hides and name in _SHOWING_CLASSES
    return hides and not shows
