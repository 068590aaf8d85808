"""XHTML for an HTML parser, which ignores the slash of `<script/>` and so takes the rest of the page for code."""

import re

_VOID = "area|base|br|col|embed|hr|img|input|link|meta|param|source|track|wbr"
_ATTRIBUTES = r"""(?:[^<>"'/]++|"[^"<]*+"|'[^'<]*+'|/(?!>))*+"""
_SELF_CLOSED = re.compile(rf"<(?!(?:{_VOID})[\s/])([a-z][\w:-]*+)({_ATTRIBUTES})/>")


def is_xhtml(source: str, content_type: str | None) -> bool:
    """A browser goes by the Content-Type. A document that has none may say so itself."""
    if content_type:
        return "xhtml+xml" in content_type.lower()
    return source.startswith("<?xml")


def with_end_tags(xhtml: str) -> str:
    """The same document in HTML's syntax.

    >>> with_end_tags('<script src="/a.js"/><br/>')
    '<script src="/a.js"></script><br/>'
    """
    return _SELF_CLOSED.sub(r"<\1\2></\1>", xhtml)
