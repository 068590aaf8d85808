"""The hash of a term or a phrase, and the stop words of trends.

The tokeniser compiles these same functions. A query calls them as they are, so that it starts without loading numba.
"""

from typing import Any

FNV_START = 0x811C9DC5
_FNV_PRIME = 0x01000193
_MASK = 0xFFFFFFFF
PLANE = 0x10000  # Case is folded only within Unicode's basic plane.
_FULL_WIDTH = {point + 0xFEE0: point for point in range(0x21, 0x7F)}

# Function words, but none that has a weightier meaning in another of these languages (war, die, son, ...).
# In other languages a common word is counted, and kept from trending by its own past.
_FUNCTION_WORDS = """
a b c d e f g h i j k l m n o p q r s t u v w x y z rt via amp gt lt http https htt www
about after again all also am an and any are aren as at be because been before being both but by can could couldn did
didn do does doesn doing don dont each for from get got had has have having he her here him his how if im in into is
isn it its just ll me more most my no not now of off on once only or other our out over own re same she should so some
such than that the their them then there these they this those through to too until up us ve very was wasn we were what
when where which while who why will with would you your
al como con cuando de del el ella en es esta este esto está ha hay la las le les lo los mi muy más nos para pero por que
qué se si sobre su sus te todo tu un una ya yo ao com da das dos ela ele em eu foi isso mais mas meu na não pra um uma é
au aux avec ce cette dans des du elle est et il ils je mais ne nous pas pour qu qui sont sur une vous à ça
aber auch auf aus bei dem den der ein eine einen für ich ist mit nicht noch sich sie sind und von wie wir zu
che della di gli nel non per più sono è dat een het ik niet van voor и в не на что с я это как по
"""
_SHORTENERS = "t.co bit.ly goo.gl ow.ly buff.ly dlvr.it ift.tt tinyurl.com fb.me t.cn lnkd.in trib.al"
STOP_TERMS = frozenset(f"{_FUNCTION_WORDS} {_SHORTENERS}".split())


def term_hash(term: str) -> int:
    """The hash that `tokenise` gives a term.

    >>> term_hash("#Boston") == term_hash("#BOSTON")
    True
    """
    digest = FNV_START
    for character in term:
        point = ord(character)
        digest = fold_in(digest, ord(fold_case(character)) if point < PLANE else point)
    return int(finish(digest))


def fold_case(text: str) -> str:
    """Lower case and normal width, with one character for each character."""
    return text.replace("İ", "i").lower().replace("ς", "σ").translate(_FULL_WIDTH)


def fold_in(digest: Any, point: Any) -> Any:
    """One step of FNV-1a. A kernel can call `njit` of this and of the two below."""
    return ((digest ^ point) * _FNV_PRIME) & _MASK


def finish(digest: Any) -> Any:
    digest = ((digest ^ (digest >> 16)) * 0x45D9F3B) & _MASK
    return digest ^ (digest >> 16)


def phrase_hash(first: Any, second: Any) -> Any:
    """Of two words in this order."""
    return (first * 0x2C1B3C6D + second * 0x297A2D39 + (first >> 15)) & _MASK
