"""Resolves the hrefs that are so plain that they need no URL parser, all of a page's in one pass.

>>> plain_links(["/é#top", "../b?c=1", "//b.test", "#top", "mailto:me"], "http://a.test/x/y?z")
(['http://a.test/%C3%A9', 'http://a.test/b?c=1', 'http://b.test/', '', ''], [4])
"""

import string
from collections.abc import Sequence
from itertools import accumulate

import numpy as np
from numpy.typing import NDArray

from thresher.system.kernels import inlined, kernel
from thresher.text.code_points import Points, points_of
from thresher.text.urls import MAX_URL_LENGTH, origin_of

_Bytes = NDArray[np.uint8]

_NOT_PLAIN = -1  # in place of an index
_SLASH, _DOT, _DASH, _COLON, _QUERY, _HASH, _PERCENT, _LINE_END, _A, _Z = b"/.-:?#%\naz"
_HTTP, _HTTPS, _NO_SCHEME, _HERE, _ABOVE, _ESCAPE = (tuple(s.encode()) for s in "http:// https:// // ./ ../ %2".split())
_SMALL_E, _CAPITAL_E = b"eE"
_HEX = tuple(b"0123456789ABCDEF")
_UTF8_LEADS = (0, 0xC0, 0xE0, 0xF0)  # by the number of bytes that follow
_LONGEST_ESCAPE = len("%F0%9F%98%80")
_ASCII = 0x80
_IS_KEPT = np.array([chr(point) in f"{string.ascii_letters}{string.digits}_~/?=&+,-.%:;!$()*@" for point in range(128)])
_IS_IN_LABEL = np.array([chr(point) in f"{string.ascii_lowercase}{string.digits}-" for point in range(128)])


def plain_links(hrefs: Sequence[str], base: str) -> tuple[list[str], list[int]]:
    """Each href's canonical URL, and the indexes of those that are not plain. They, and bare fragments, give ""."""
    ends = np.fromiter(accumulate(map(len, hrefs)), np.int64, len(hrefs))
    folder = base[: base.partition("?")[0].rindex("/") + 1]
    lines, others = _resolve_all(points_of("".join(hrefs)), ends, points_of(folder), len(origin_of(base)))
    return str(lines.data, "ascii").splitlines(), others.tolist()


@kernel
def _resolve_all(
    hrefs: Points, ends: NDArray[np.int64], folder: Points, origin_length: int
) -> tuple[_Bytes, NDArray[np.int64]]:
    lines = np.empty(len(ends) * (len(folder) + len("/\n")) + _LONGEST_ESCAPE * len(hrefs), np.uint8)
    is_plain = np.ones(len(ends), np.bool_)
    start = size = 0
    for index, end in enumerate(ends):
        href = hrefs[start : _fragment_in(hrefs, start, end)]
        link_end = _resolve(href, folder, origin_length, lines, size) if len(href) else size
        if link_end == _NOT_PLAIN or link_end - size > MAX_URL_LENGTH:
            is_plain[index] = False
        else:
            size = link_end
        lines[size] = _LINE_END
        size += 1
        start = end
    return lines[:size], np.flatnonzero(~is_plain)


@inlined
def _fragment_in(hrefs: Points, at: int, end: int) -> int:
    while at < end and hrefs[np.uint64(at)] != _HASH:
        at += 1
    return at


@inlined
def _resolve(href: Points, folder: Points, origin_length: int, lines: _Bytes, size: int) -> int:
    """Write a link, which is a start of the folder's URL and then an end of the href. Gives where it ends."""
    if _has_at(href, 0, _NO_SCHEME):
        scheme = len("https:") if _has_at(folder, 0, _HTTPS) else len("http:")
        return _write_with_host(href, len(_NO_SCHEME), lines, _copy(folder[:scheme], lines, size))
    if _has_at(href, 0, _HTTPS):
        return _write_with_host(href, len(_HTTPS), lines, size)
    if _has_at(href, 0, _HTTP):
        return _write_with_host(href, len(_HTTP), lines, size)
    if href[0] == _SLASH:
        return _write_path(href, lines, _copy(folder[:origin_length], lines, size))
    if href[0] == _QUERY or _COLON in href:  # a query alone keeps the page's name, and a colon may end a scheme
        return _NOT_PLAIN
    kept = len(folder)
    at = len(_HERE) if _has_at(href, 0, _HERE) else 0
    while _has_at(href, at, _ABOVE):
        at += len(_ABOVE)
        kept = max(kept - 1, origin_length + 1)
        while folder[kept - 1] != _SLASH:
            kept -= 1
    return _write_path(href[at:], lines, _copy(folder[:kept], lines, size))


@inlined
def _write_with_host(href: Points, host: int, lines: _Bytes, size: int) -> int:
    """A plain host is in lower case, and has no port. It is no address, and no Punycode, which has two dashes."""
    label = end = host
    while end < len(href) and href[end] != _SLASH:
        point = href[end]
        if point == _DOT and end > label:
            label = end + 1
        elif point >= _ASCII or not _IS_IN_LABEL[point] or (point == _DASH and href[end - 1] == _DASH):
            return _NOT_PLAIN
        end += 1
    if label == end or not _A <= href[label] <= _Z:
        return _NOT_PLAIN
    size = _copy(href[:end], lines, size)
    lines[size] = _SLASH
    return _write_path(href[end + 1 :], lines, size + 1)


@inlined
def _write_path(path: Points, lines: _Bytes, size: int) -> int:
    """And its query. It is not plain if it may have a `.` or `..` segment, however that is spelt."""
    for at in range(len(path)):
        point = path[at]
        if point >= _ASCII and not 0xD800 <= point < 0xE000:
            size = _write_escaped(point, lines, size)
            continue
        if point >= _ASCII or not _IS_KEPT[point]:
            return _NOT_PLAIN
        if point in (_DOT, _PERCENT) and lines[size - 1] == _SLASH and _starts_with_dot(path[at:]):
            return _NOT_PLAIN
        lines[np.uint64(size)] = point  # an unsigned index needs no check of its sign
        size += 1
    return size


@inlined
def _starts_with_dot(path: Points) -> bool:
    is_escaped = len(path) > len(_ESCAPE) and _has_at(path, 0, _ESCAPE) and path[2] in (_SMALL_E, _CAPITAL_E)
    return path[0] == _DOT or is_escaped


@inlined
def _write_escaped(point: int, lines: _Bytes, size: int) -> int:
    """Each byte of its UTF-8 as `%` and two hex digits."""
    following = 1 + (point >= 0x800) + (point >= 0x10000)
    for left in range(following, -1, -1):
        bits = point >> (6 * left)
        byte = _UTF8_LEADS[following] | bits if left == following else 0x80 | (bits & 0x3F)
        lines[size] = _PERCENT
        lines[size + 1] = _HEX[byte >> 4]
        lines[size + 2] = _HEX[byte & 0xF]
        size += 3
    return size


@inlined
def _has_at(points: Points, at: int, part: tuple[int, ...]) -> bool:
    for offset in range(len(part)):  # noqa: SIM110
        if at + offset >= len(points) or points[at + offset] != part[offset]:
            return False
    return True


@inlined
def _copy(points: Points, lines: _Bytes, size: int) -> int:
    for at in range(len(points)):
        lines[np.uint64(size + at)] = points[at]
    return size + len(points)
