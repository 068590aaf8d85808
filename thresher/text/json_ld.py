"""The date of publication in a page's JSON-LD, which may also date its site, its comments and the book it reviews."""

import re
from collections.abc import Iterator
from typing import Any

import msgspec

_DATE = re.compile(r'"datePublished"\s*+:\s*+"([^"]++)')
_HOLDERS = ("@graph", "mainEntity")  # of nodes that stand for the page
_NOT_THE_PAGE = ("WebSite", "Comment", "ImageObject")


def date_in_json_ld(script: str) -> str:
    """Empty if there is none. Many scripts are not quite JSON, and give their first date.

    >>> date_in_json_ld('{"itemReviewed": {"datePublished": "1999"}, "datePublished": "2024"}')
    '2024'
    """
    if not (first := _DATE.search(script)):
        return ""
    try:
        nodes = list(_page_nodes(msgspec.json.decode(script)))
    except (msgspec.DecodeError, UnicodeError, RecursionError):
        return first[1]
    dates = (node.get("datePublished") for node in nodes if node.get("@type") not in _NOT_THE_PAGE)
    return next((date for date in dates if date and isinstance(date, str)), "")


def _page_nodes(value: object) -> Iterator[dict[str, Any]]:
    if isinstance(value, list):
        for item in value:
            yield from _page_nodes(item)
    elif isinstance(value, dict):
        yield value
        for holder in _HOLDERS:
            yield from _page_nodes(value.get(holder))
