"""A page's code listings with their white space, which its text does not keep."""

from collections.abc import Iterator

from turbohtml import Document, Element, Text

_NO_CODE = "[hidden],[aria-hidden=true],button,.sr-only,span.linenos,span.lineno,span.line-number"


def listings_of(tree: Document, room: int) -> Iterator[str]:
    """The text of each outermost <pre> that has any, until `room` characters are used. It alters the tree."""
    for pre in tree.find_all("pre"):
        if _is_nested(pre) or not pre.text.strip():
            continue
        code = _code_in(pre)
        room -= len(code)
        if room < 0:
            return
        yield code


def _is_nested(pre: Element) -> bool:
    return isinstance(pre.parent, Element) and pre.parent.closest("pre") is not None


def _code_in(pre: Element) -> str:
    pre.remove(_NO_CODE)
    for line_break in pre.select("br"):
        line_break.replace_with(Text("\n"))
    for line in pre.select("div:not(:has(div))"):  # some highlighters give each line an element, and no line end
        if not line.text.endswith("\n"):
            line.append(Text("\n"))
    return pre.text.rstrip().lstrip("\n")
