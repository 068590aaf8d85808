"""`Ann`, `@ann` and `ａｎｎ` are spellings of one handle."""

import unicodedata


def folded(handle: str) -> str:
    """What all spellings of a handle share.

    >>> folded("@Zoë"), folded("ZOE\\u0308")
    ('zoë', 'zoë')
    """
    return unicodedata.normalize("NFKC", unicodedata.normalize("NFKC", handle).casefold()).removeprefix("@")
