"""Terms that are no words, and so are never quoted to a person."""

import re

# Thai, Lao, Burmese, Khmer and kana
_SPELT_BY_SOUND = re.compile(r"[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff]")


def is_fragment(term: str) -> bool:
    """A script without spaces gives terms of two characters. Those are words only if both stand for a meaning.

    >>> [is_fragment(term) for term in ("ンラ", "入の", "赌场", "#カジノ", "casino")]
    [True, True, False, False, False]
    """
    return len(term) <= 2 and bool(_SPELT_BY_SOUND.search(term))
