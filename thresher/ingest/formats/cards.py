"""A link card shows its page's title, which is all that readers see of a post with no words."""

import re

_TITLE_LENGTH = 300  # as long as a post on Bluesky may be
_is_wordless = re.compile(r"(?:https?://\S++|@\S++|[\W_])*+").fullmatch


def with_card_title(text: str, title: object) -> str:
    """The title comes first, if the text has nothing but links, mentions and signs.

    >>> with_card_title("👇 https://a.test/", "Win"), with_card_title("Look", "Win")
    ('Win 👇 https://a.test/', 'Look')
    """
    if not (isinstance(title, str) and _is_wordless(text)):
        return text
    return f"{title[:_TITLE_LENGTH].strip()} {text}".strip()
