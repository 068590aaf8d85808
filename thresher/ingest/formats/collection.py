"""Telling an ActivityPub collection, such as an outbox, from records that have one among their fields."""

import re

_ITEMS = re.compile(rb'"orderedItems"\s*:\s*\[')
_TOKEN = re.compile(rb'"(?P<string>(?:[^"\\]++|\\.)*+)(?:"(?P<colon>\s*:)?)?|(?P<brace>[{}])')
_PLACES_OF_ITEMS = ([b"orderedItems"], [b"first", b"orderedItems"])
_PLACES_IN_RECORDS = ([b"user"], [b"text"], [b"html"])


def start_of_items(head: bytes) -> int | None:
    """Where the items start, if the first object in `head` is a collection.

    >>> start_of_items(b'{"orderedItems": [{}]}'), start_of_items(b'{"raw": {"orderedItems": [{}]}}')
    (18, None)
    """
    if not _ITEMS.search(head):
        return None
    start = None
    keys: list[bytes] = []  # the current one of each object that is open
    for token in _TOKEN.finditer(head):
        if token["brace"] == b"{":
            keys.append(b"")
        elif token["brace"] and keys:
            keys.pop()
            if not keys:
                break
        elif token["colon"] and keys:
            keys[-1] = token["string"]
            if keys in _PLACES_IN_RECORDS:
                return None
            if keys in _PLACES_OF_ITEMS and (items := _ITEMS.match(head, token.start())):
                start = items.end()
    return start
