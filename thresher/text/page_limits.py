"""Bounds on what one document may cost the HTML parser.

The standard's tree builder takes time in proportion to tags × depth, and to the square of a tag's attributes.
It also copies every unclosed formatting element, attributes and all, into each block that follows, so a small file
can ask for gigabytes. We cut the document at a depth, end crowded tags early, and give the formatting elements names
that the standard does not know, which changes no text and no link.
"""

import re
from functools import cache
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

MAX_BYTES = 5 << 20
MAX_TAGS = 50_000
MAX_DEPTH = 5_000
MAX_ATTRIBUTES = 1_000
ANCHOR = "x"  # what <a> is called in a tamed document

_WIDTH = 8  # a tag is known by so many bytes of its name, as one integer
_FORMATTING = "b big code em font i nobr s small strike strong tt u"
_NEVER_NEST = (
    "area base br col embed hr img input link meta param source track wbr dd dt li option p td th tr "
    "circle ellipse line path polygon polyline rect stop use"
)
_IN_NAME = np.frombuffer(bytes(0 if byte in b"\t\n\f\r />" else byte for byte in bytes(range(256)).lower()), np.uint8)
_ATTRIBUTE = rb"""[\s/]*+[^\s/>][^\s/>=]*+(?:\s*+=\s*+(?:"[^"]*+"|'[^']*+'|[^\s>]*+))?+"""
_CROWDED_TAG = re.compile(rb"<[a-zA-Z][^\s/><]*+(?:%b){%d}" % (_ATTRIBUTE, MAX_ATTRIBUTES))
_LONG_TAG = 16 << 10
_MOST_ROOTS = 8  # <html> and <body> tags
_ONES, _HIGHS = np.uint64(0x0101010101010101), np.uint64(0x8080808080808080)


@cache
def _known(names: str) -> tuple[list[str], NDArray[np.uint64]]:
    return names.split(), np.array(names.split(), f"S{_WIDTH}").view("<u8")


def _codes(names: str) -> NDArray[np.uint64]:
    return np.sort(_known(names)[1])


_FORMATTING_CODES, _NEVER_NEST_CODES = _codes(_FORMATTING), _codes(_NEVER_NEST)
_BODY, _HTML = _known("body html")[1]


class Tamed(NamedTuple):
    html: bytes
    start_tags: NDArray[np.uint64]

    def counts(self, names: str) -> dict[str, int]:
        """How many start tags have each of some names."""
        ordered, codes = _known(names)
        tags = np.sort(self.start_tags)
        return dict(zip(ordered, (tags.searchsorted(codes, "right") - tags.searchsorted(codes)).tolist(), strict=True))


def tame(html: bytes) -> Tamed:
    """The part of a UTF-8 document that is within the limits, with its formatting elements renamed.

    >>> tamed = tame(b"<p><A href=/>one</a> <b>two</b><P>")
    >>> tamed.html, tamed.counts("p a")
    (b'<p><x href=/>one</x> <z>two</z><P>', {'p': 2, 'a': 1})
    """
    end = min(len(html), MAX_BYTES)
    data = np.zeros(end + _WIDTH + 1, np.uint8)
    data[:end] = np.frombuffer(html, np.uint8, end)
    brackets = np.flatnonzero(data == ord("<"))[: MAX_TAGS + 1]
    closes = data[brackets + 1] == ord("/")
    starts = brackets + 1 + closes
    names = _names_at(data, starts)
    is_tag = _IN_NAME[data[starts]] - np.uint8(ord("a")) < 26
    depths = np.cumsum((is_tag & ~_among(names, _NEVER_NEST_CODES)) * (1 - 2 * closes))
    too_deep = np.flatnonzero(depths - np.minimum.accumulate(np.minimum(depths, 0)) > MAX_DEPTH)
    kept = too_deep[0] if len(too_deep) else MAX_TAGS
    data[starts[names == ord("a")]] = ord(ANCHOR)
    data[starts[_among(names, _FORMATTING_CODES)]] = ord("z")
    data[starts[(names == _BODY) | (names == _HTML)][_MOST_ROOTS:]] = ord("z")  # or their attributes pile up
    tamed = data[: brackets[kept] if kept < len(brackets) else end].tobytes()
    return Tamed(_uncrowded(tamed), names[:kept][(is_tag & ~closes)[:kept]])


def _uncrowded(html: bytes) -> bytes:
    """With a tag's further attributes made text. The search is slow, so it goes only where a tag may be long."""
    ends = [_end_of_tags(html, at) for at in range(0, len(html), _LONG_TAG // 2)]
    spans = list(pairwise([0, *filter(None, ends), len(html)]))
    if all(end - start <= _LONG_TAG for start, end in spans):
        return html
    pieces = (html[start:end] for start, end in spans)
    return b"".join([_CROWDED_TAG.sub(rb"\g<0> >", piece) if len(piece) > _LONG_TAG else piece for piece in pieces])


def _end_of_tags(html: bytes, start: int) -> int:
    """A place soon after `start` that no tag reaches past, or 0: after a `>` that cannot lie in a quoted value."""
    place = html.find(b">", start, start + _LONG_TAG // 2) + 1
    for quote in b"\"'":
        last = html.rfind(quote, 0, place)
        if last > 0 and html[max(0, last - 64) : last].rstrip()[-1:] in b"=":  # it may open a value
            return 0
    return place


def _names_at(data: NDArray[np.uint8], starts: NDArray[np.intp]) -> NDArray[np.uint64]:
    """The tag name that begins at each place, in lower case."""
    windows = np.ndarray(len(data) - _WIDTH + 1, "<u8", data, strides=(1,))[starts]
    words = _IN_NAME.take(windows.view(np.uint8)).view("<u8")
    zeros = (words - _ONES) & ~words & _HIGHS  # its lowest bit marks the first zero byte
    names: NDArray[np.uint64] = words & (zeros - np.uint64(1)) & ~zeros
    return names


def _among(names: NDArray[np.uint64], codes: NDArray[np.uint64]) -> NDArray[np.bool_]:
    found: NDArray[np.bool_] = codes.take(codes.searchsorted(names), mode="clip") == names
    return found
