"""A stored page's main content.

>>> from thresher.text.page import parse_html
>>> html = "<nav><a href=/>Home</a></nav><h1>Water</h1><p>It is H<sub>2</sub>O.<p hidden>Cheap pills"
>>> MainContent(parse_html("http://a.test/", html)).text
'Water\\n\\nIt is H2O.'
"""

from functools import cached_property

import numpy as np

from thresher.records.pages import ParsedPage
from thresher.text.code_points import points_of, text_of
from thresher.text.content.blocks import LISTING
from thresher.text.content.model import BlockLayout, ContentModel, shipped_model
from thresher.text.content.rendering import rendered
from thresher.text.content.selection import Flags, main_blocks
from thresher.text.content.tree import Integers
from thresher.text.content.words import Words, words_in

NO_TEMPLATE: Integers = np.zeros(0, np.int64)

_LINES_AFTER = 10
_LINES_BEFORE = 6
_LONGEST_BYLINE = 160  # characters


class MainContent:
    """That of a page with no outline, which release 0.1.0 stored or which came as text, is all of its text."""

    def __init__(self, page: ParsedPage, template: Integers = NO_TEMPLATE, model: ContentModel | None = None) -> None:
        """`template` holds the sorted digests of the blocks that repeat across the page's host."""
        self.page = page
        self.layout = BlockLayout(page) if page.outline else None
        self._template = template
        self._model = model

    @cached_property
    def kept(self) -> Flags:
        """Which blocks of the layout it is."""
        if self.layout is None:
            return np.ones(1, np.bool_)
        probabilities = (self._model or shipped_model()).probabilities(self.layout)
        return main_blocks(self.layout.elements, self.layout.blocks, probabilities, self._in_template)

    @cached_property
    def text(self) -> str:
        return rendered(self.layout, self.kept, self.page.listings) if self.layout else self.page.text

    @property
    def prose(self) -> str:
        """The text without its code, where that leaves any."""
        if not self.layout or not self.page.listings:
            return self.text
        return rendered(self.layout, self.kept & (self.layout.blocks.kinds != LISTING), []) or self.text

    def opening_lines(self) -> list[str]:
        """The short blocks around its start, kept or not, where a byline would be. The nearest come first."""
        if not self.layout or not self.kept.any():
            return []
        blocks = self.layout.blocks
        first = int(self.kept.argmax())
        after = range(first, min(first + _LINES_AFTER, len(self.kept)))
        before = range(first - 1, max(first - 1 - _LINES_BEFORE, -1), -1)
        spans = [(blocks.starts.item(block), blocks.ends.item(block)) for block in (*after, *before)]
        return [text_of(blocks.text[start:end]) for start, end in spans if end - start <= _LONGEST_BYLINE]

    def own_words(self) -> tuple[Words, Flags]:
        """The page's words by block, and the blocks that tell it from the other pages of its host."""
        if self.layout is None:
            return words_in(points_of(self.text), np.array([0]), np.array([len(self.text)])), self.kept
        own = self.kept & ~self._in_template
        return self.layout.words, own if own.any() else self.kept

    @cached_property
    def _in_template(self) -> Flags:
        assert self.layout
        if not len(self._template):
            return np.zeros(len(self.layout.digests), np.bool_)
        places = self._template.searchsorted(self.layout.digests)  # several times as fast as `np.isin`
        nearest: Integers = self._template.take(places, mode="clip")
        return np.equal(nearest, self.layout.digests)
