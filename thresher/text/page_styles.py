"""The elements that a page's own styles hide. Linked style sheets are not fetched."""

import re

from turbohtml import Document, Element

from thresher.text.page_limits import values_of

_HIDING = r"display\s*+:\s*+none|visibility\s*+:\s*+hidden|(?:left|top|text-indent)\s*+:\s*+-\d{4}"
_hides = re.compile(_HIDING).search
_may_hide = re.compile(r":\s*+(?:none|hidden|-\d{4}|0)").search  # several times as fast
_has_no_size = re.compile(r"font-size\s*+:\s*+0(?![.\d])").search
_PLAIN_RULE = re.compile(r"\}\s*+([.#][a-z_][\w-]*+)\s*+\{([^{}]*+)", re.ASCII | re.IGNORECASE)
_MAX_STYLE_SHEET = 1_000  # characters. A longer one is a framework's, whose scripts show what it hides.
_MAX_RULES = 8


def hidden_by_style_attribute(tree: Document) -> list[Element]:
    styled = tree.select("[style]")
    styles = list(map(str.lower, values_of(styled, "style")))
    suspects = list(filter(_may_hide, set(styles)))
    hiding = set(filter(_hides, suspects))
    # Layouts set a font size of 0 on a parent and a real one on its children, so that hides only a leaf.
    hiding_leaves = set(filter(_has_no_size, suspects))
    return [
        element
        for element, style in zip(styled, styles, strict=True)
        if style in hiding or (style in hiding_leaves and element.find() is None)
    ]


def hidden_by_style_sheet(tree: Document) -> list[Element]:
    """Those whose class or id a small, plain <style> hides and mentions nowhere else."""
    selectors = []
    for style in tree.find_all("style"):
        sheet = style.text
        if len(sheet) <= _MAX_STYLE_SHEET and _may_hide(sheet) and "@" not in sheet and _always_applies(style):
            rules = _PLAIN_RULE.findall("}" + sheet)
            selectors += [name for name, rule in rules if _hides(rule) and sheet.count(name) == 1]
    return tree.select(",".join(selectors[:_MAX_RULES])) if selectors else []


def _always_applies(style: Element) -> bool:
    return style.attr("media", "all") in ("all", "screen") and style.closest("noscript") is None
