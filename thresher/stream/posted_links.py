"""The URLs that `crawl --from-posts` has seeded, and when posts were last seen to link to them.

They lie in the `links` topic as digests, so the list itself holds nothing of a post.
"""

from collections.abc import Iterable

import msgspec
from xxhash import xxh3_64_digest

from thresher.records.links import POSTED_CHECK_KEY, POSTED_KEY
from thresher.records.topics import CHANGELOGS, LINKS, POSTS, Message
from thresher.stream.urls import url_digest
from thresher.view import View
from thresher.view.links import links_under

_IN_PIECE = 5000

_pack = msgspec.msgpack.Encoder().encode
_decode_piece = msgspec.msgpack.Decoder(list[int]).decode


class _LastCheck(msgspec.Struct, array_like=True):
    inputs: bytes = b""
    time: float = 0


def posted_messages(urls: Iterable[str]) -> list[Message]:
    """To be written together with the seeds."""
    ids = list(map(url_digest, urls))
    pieces = (_pack(ids[at : at + _IN_PIECE]) for at in range(0, len(ids), _IN_PIECE))
    return [Message(LINKS, piece, POSTED_KEY + xxh3_64_digest(piece).hex().encode()) for piece in pieces]


class PostedLinks:
    def __init__(self, view: View) -> None:
        stored = links_under(view, POSTED_KEY)
        last_check = stored.pop(POSTED_CHECK_KEY, None)
        self._last_check = msgspec.msgpack.decode(last_check, type=_LastCheck) if last_check else _LastCheck()
        self._pieces = {key: _decode_piece(value) for key, value in stored.items()}
        self._state_ends = sorted(view.log.ends(CHANGELOGS[POSTS]).items())  # they move before any post is erased
        self.ids = {id for piece in self._pieces.values() for id in piece}

    def may_be_outdated(self, unless_checked_since: float) -> bool:
        """Whether links have been seeded, or posts may have been erased, since the last check."""
        return self._last_check.time < unless_checked_since and self._last_check.inputs != self._inputs(self.ids)

    def checked_messages(self, gone: set[int], now: float) -> list[Message]:
        """What takes some ids off the list, and notes the check."""
        last_check = _LastCheck(self._inputs(self.ids - gone), now)
        messages = [Message(LINKS, _pack(last_check), POSTED_CHECK_KEY)]
        for key, ids in self._pieces.items():
            rest = [id for id in ids if id not in gone]
            if rest != ids:
                messages.append(Message(LINKS, _pack(rest) if rest else None, key))
        return messages

    def _inputs(self, ids: set[int]) -> bytes:
        return xxh3_64_digest(_pack([self._state_ends, sorted(ids)]))
