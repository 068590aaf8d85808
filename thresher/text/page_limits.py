"""Bounds on what one document may cost.

The standard's tree builder copies every unclosed formatting element, attributes and all, into each block that follows,
so a small file can ask for gigabytes. It copies no more than three that are alike. So in a large document we move
their attributes to an empty element, which makes them alike, and in any document we take the copies out unread.
"""

import re
from collections.abc import Iterable
from itertools import chain
from operator import attrgetter

import turbohtml

MAX_BYTES = 5 << 20  # of a document as served; of one that is text already, characters
MAX_TAGS = 50_000

_FEW_TAGS = 4_000  # the parser nests 512 deep, so these give 2 million copies at most
_FORMATTING = "b big code em font i nobr s small strike strong tt u".split()
_WITH_ATTRIBUTES = re.compile(rf"<(?=[bcefinstuBCEFINSTU])((?i:{'|'.join(_FORMATTING)}))[\t\n\f\r /]", re.ASCII)
_position = attrgetter("position")


def bounded_tree(html: str) -> tuple[turbohtml.Document, int]:
    """The tree of a document's first MAX_TAGS tags, without templates, and how many characters lie beyond those.

    >>> tree, left_out = bounded_tree("<p><a href=/>one<p>two")
    >>> tree.find("body").inner_html, left_out
    ('<p><a href="/">one</a></p><p>two</p>', 0)
    """
    tags = html.count("<")
    left_out = len(html.split("<", MAX_TAGS + 1)[-1]) + 1 if tags > MAX_TAGS else 0
    if tags > _FEW_TAGS:
        html = _WITH_ATTRIBUTES.sub(lambda tag: f"<{tag[1]}><wbr ", html[: len(html) - left_out])
    tree = turbohtml.parse(html, allow_declarative_shadow_roots=False)
    for template in elements(tree, ["template"]):
        template.extract()
    _unwrap_copies(elements(tree, ["a", *_FORMATTING]))
    return tree, left_out


def elements(tree: turbohtml.Document, tags: Iterable[str]) -> list[turbohtml.Element]:
    """Tag by tag. The tree has an index for a single tag, and has to be walked for anything else."""
    return list(chain.from_iterable(map(tree.find_all, tags)))


def _unwrap_copies(found: list[turbohtml.Element]) -> None:
    """A copy has its original's place in the source."""
    places = list(map(_position, found))
    if len(unseen := set(places)) < len(places):
        for element, place in zip(found, places, strict=True):
            if place not in unseen:
                element.unwrap()
            unseen.discard(place)
