"""Bounds on what one document may cost.

The standard's tree builder copies every unclosed formatting element into each block that follows. The parser bounds
those copies, and we take them out unread. It bounds nesting too, but at that bound it slows down, up to a thousandfold,
and puts an element's content beside the element.
"""

import re
import time
from collections.abc import Iterable
from itertools import chain, filterfalse, repeat
from operator import attrgetter

import turbohtml
from numba.cpython.unicode import _get_code_point

from thresher.system.kernels import kernel

MAX_BYTES = 5 << 20  # of a document as served; of one that is text already, characters
MAX_TAGS = 50_000
MAX_SECONDS = 1  # of the parser's CPU time

_MAX_DEPTH = 512  # the parser's own limit
_FEW_TAGS = 12_000  # at worst these take about MAX_SECONDS. Parsing in one go is a third faster than in chunks
_LESS_THAN = ord("<")
_CHUNK = 1 << 14  # characters
_FORMATTING = "a b big code em font i nobr s small strike strong tt u".split()
_CODE = re.compile(r"(<(script|style)(?=[\s/>])[^>]*+>?).*?(?=</\2|\Z)", re.IGNORECASE | re.DOTALL | re.ASCII)
_position = attrgetter("position")


def bounded_tree(html: str) -> tuple[turbohtml.Document, int]:
    """The tree of what is within the limits, without templates, and how many characters lie beyond them.

    >>> tree, left_out = bounded_tree("<p><a href=/>one<p>two")
    >>> tree.find("body").inner_html, left_out
    ('<p><a href="/">one</a></p><p>two</p>', 0)
    """
    tags = _tags_in(html)
    end = len(html) - len(html.split("<", MAX_TAGS + 1)[-1]) - 1 if tags > MAX_TAGS else len(html)
    tree, end = _parsed(html[:end], tags)
    if tags > _MAX_DEPTH and _has_spilt_code(tree):
        tree, _ = _parsed(_CODE.sub(r"\1", html[:end]), tags=0)  # in one go: this much has been parsed in time
    take_out(elements(tree, ["template"]))
    _unwrap_copies(elements(tree, _FORMATTING))
    return tree, len(html) - end


@kernel
def _tags_in(html: str) -> int:
    """At most. It reads the string in place, four times as fast as `str.count`."""
    count = 0
    for at in range(len(html)):
        count += _get_code_point(html, at) == _LESS_THAN
    return count


def _parsed(html: str, tags: int) -> tuple[turbohtml.Document, int]:
    """The tree, and how many characters there was time for."""
    if tags <= _FEW_TAGS:
        return turbohtml.parse(html, allow_declarative_shadow_roots=False), len(html)
    parser = turbohtml.IncrementalParser()
    deadline = time.thread_time() + MAX_SECONDS
    for start in range(0, len(html), _CHUNK):
        if start and time.thread_time() > deadline:
            return parser.close(), start
        parser.feed(html[start : start + _CHUNK])
    return parser.close(), len(html)


def _has_spilt_code(tree: turbohtml.Document) -> bool:
    """Whether a script or a style lies so deep that its content has become text."""
    empty = filterfalse(len, elements(tree, ("script", "style")))
    return any(len(list(element.ancestors)) >= _MAX_DEPTH for element in empty)


def elements(tree: turbohtml.Document, tags: Iterable[str]) -> list[turbohtml.Element]:
    """Tag by tag. The tree has an index for a single tag, and has to be walked for anything else."""
    return list(chain.from_iterable(map(tree.find_all, tags)))


def values_of(found: list[turbohtml.Element], attribute: str) -> list[str]:
    """Each one's value of an attribute, or "". This loop runs in C, at a third of the cost of a comprehension."""
    return list(map(turbohtml.Element.attr, found, repeat(attribute), repeat("")))  # type: ignore[arg-type]


def take_out(found: list[turbohtml.Element]) -> None:
    """A comment stays in the place of each, so that the texts on either side stay apart."""
    for element in found:
        element.replace_with(turbohtml.Comment(""))


def _unwrap_copies(found: list[turbohtml.Element]) -> None:
    """A copy has its original's place in the source."""
    places = list(map(_position, found))
    if len(unseen := set(places)) < len(places):
        for element, place in zip(found, places, strict=True):
            if place not in unseen:
                _unwrap(element)
            unseen.discard(place)


def _unwrap(element: turbohtml.Element) -> None:
    """Its text stays apart from the text on either side."""
    if element.previous_sibling is not None:
        element.insert_before(turbohtml.Comment(""))
    if element.next_sibling is not None:
        element.insert_after(turbohtml.Comment(""))
    element.unwrap()
