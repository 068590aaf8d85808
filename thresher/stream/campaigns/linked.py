"""The hosts and folders that a user has linked to, as hashes, so that no link of a deleted post can be read here."""

import itertools
import re
from collections.abc import Iterable
from contextlib import suppress
from functools import lru_cache

import msgspec
from xxhash import xxh3_64_digest, xxh32_digest

from thresher.errors import BadRecord
from thresher.records.sections import normalised, path_of
from thresher.text.urls import canonical, names_over

NAME_BYTES = 8
_FOLDER_BYTES = 4  # enough to tell the sections of one host apart

_MOST_HOSTS = 32
_MOST_PATHS = 8  # of each host
_MOST_DEPTH = 6
_PATH = re.compile(r"(?:\w+://)?[^/\\?#]*([^?#]*)")
_is_plain = re.compile(r"(?:/(?!\.)[\w.~@+,=:-]*+)*+", re.ASCII).fullmatch

Link = tuple[str, str]  # the host, as `linked_host` gives it, and the whole link
Linked = dict[bytes, list[bytes]]  # by `host_hashes`, the `path_hashes` of each link; the latest come last

_decode = msgspec.msgpack.Decoder(Linked | list[bytes]).decode


def decode_linked(stored: bytes | None) -> Linked:
    """A store may hold hosts without paths. Each stands for a link to its home page."""
    linked: Linked | list[bytes] = _decode(stored) if stored else {}
    return linked if isinstance(linked, dict) else {host: [b""] for host in linked}


def with_links(former: Linked, links: Iterable[Link]) -> Linked:
    """Links are added one by one, so that the outcome is the same at any batch size."""
    linked = former.copy()
    for name, link in links:
        host = host_hashes(name)
        path = path_hashes(link)
        others = [other for other in linked.pop(host, ()) if other != path]
        linked[host] = [*others[1 - _MOST_PATHS :], path]
        if len(linked) > _MOST_HOSTS:
            del linked[next(iter(linked))]
    return linked


@lru_cache(1 << 14)
def host_hashes(host: str) -> bytes:
    """The hashes of a host's name and of the names over it, end to end."""
    return b"".join(xxh3_64_digest(name.encode()) for name in names_over(host))


def names_in(host: bytes) -> list[bytes]:
    """Its own name comes first."""
    return [host[at : at + NAME_BYTES] for at in range(0, len(host), NAME_BYTES)]


def bucket_of(host: bytes) -> bytes:
    """The hash of the last two labels, which a host shares with every name that covers it but its top-level domain."""
    return host[-2 * NAME_BYTES :][:NAME_BYTES]


def path_hashes(link: str) -> bytes:
    """The hashes of the sections that would cover a link, end to end.

    >>> folders_in(path_hashes("https://a.test/x/../%40ann/1?b=/c")) == [folder_hash("/@ann/1/"), folder_hash("/@ann/")]
    True
    """
    steps = _path_in(link).removesuffix("/").encode().split(b"/", _MOST_DEPTH + 1)[1 : _MOST_DEPTH + 1]
    return b"".join(map(xxh32_digest, itertools.accumulate([b"/" + step for step in steps])))


def folder_hash(path: str) -> bytes:
    """Of a section's path."""
    return xxh32_digest(normalised(path).removesuffix("/").encode())


def folders_in(path: bytes) -> list[bytes]:
    """The deepest comes first."""
    return [path[at : at + _FOLDER_BYTES] for at in reversed(range(0, len(path), _FOLDER_BYTES))]


def _path_in(link: str) -> str:
    """As a browser would ask for it. Most need no parsing."""
    path = _PATH.match(link)[1]  # type: ignore[index]
    if _is_plain(path):
        return path
    with suppress(BadRecord):
        return normalised(path_of(canonical(f"http://host{path}")))
    return ""
