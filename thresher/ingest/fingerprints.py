"""What has been ingested before, so that a file read again counts once however long it is.

Each batch is published with a list of the fingerprints of its records. Only a few of them, its anchors, are kept in
memory. A batch that holds an anchor is checked against that whole list. So a file is recognised record by record,
though it was renamed, recompressed, mended, extended, joined to another or sent through a pipe.

A list counts only while the log keeps the records that it names, so that what has been lost can come back.
"""

import time
from array import array
from collections.abc import Sequence

from msgspec.msgpack import decode, encode
from xxhash import xxh3_64_digest, xxh3_64_intdigest

from thresher.ingest.last_seen import Keys
from thresher.kinds import KINDS
from thresher.records.pages import ParsedPage
from thresher.records.posts import Edit, Rename
from thresher.records.public import Delete, Follow, Post
from thresher.records.topics import Message
from thresher.records.verdicts import Kind
from thresher.stream.router import Routable
from thresher.text.urls import host_of
from thresher.view import View, sources
from thresher.view.reports import totals
from thresher.view.sources import SourceHead

HORIZON = 50_000  # lists
_ANCHOR_EVERY = 512


class FileFingerprints:
    def __init__(self, view: View) -> None:
        self._view = view
        self._forgotten = sources.heads(view, sources.FORGOTTEN)
        self._anchors: dict[int, bytes] = {}  # to the key of their list
        self._heads: dict[bytes, SourceHead] = {}
        self._open: dict[bytes, Sequence[int]] = {}  # the lists that the last batch touched; the next may too
        earlier = sources.heads(view, sources.FIRST_FINGERPRINTS, HORIZON)
        if earlier and totals(view)["users"]["expired"]:
            earlier = {}  # release 0.1.0 let the users of files expire too
        for key, head in (earlier | sources.heads(view, sources.FINGERPRINTS, HORIZON)).items():
            self._remember(key, head)

    def sift(self, records: list[Routable], keys: Keys) -> tuple[list[Routable], list[Message]]:
        """The records that are new, and their list, which must be written with them."""
        salts = self._salts(keys)
        prints = _fingerprints(records, salts)
        fresh = set(prints)
        sought = fresh.union(_fingerprints(records, {})) if salts else fresh  # a forgotten key's may be the anchors
        anchored = {self._anchors[anchor] for anchor in self._anchors.keys() & sought}
        self._strike_out(fresh, self._still_held(anchored, keys))
        if len(fresh) < len(prints):
            first = dict(zip(reversed(prints), range(len(prints) - 1, -1, -1), strict=True))
            places = sorted(first[mark] for mark in fresh)
            records = [records[at] for at in places]
            prints = [prints[at] for at in places]
        return records, [self._list_message(prints)] if prints else []

    def forget(self, kind: Kind, ids: Sequence[str]) -> list[Message]:
        """What to write with an order to forget some keys, so that their records are new from then on."""
        messages = [sources.forgotten_message(kind, id) for id in ids]
        for message in messages:
            salt = decode(message.value or b"", type=sources.SourceRecord).head
            self._forgotten[message.key or b""] = SourceHead(salt, time.time())
        return messages

    def _still_held(self, lists: set[bytes], keys: Keys) -> set[bytes]:
        retentions = (self._view.log.retention_seconds(KINDS[kind].topic) for kind in keys)
        oldest = time.time() - min(filter(None, retentions), default=float("inf"))
        return {key for key in lists if self._heads[key].time > oldest}

    def _strike_out(self, fresh: set[int], anchored: set[bytes]) -> None:
        """Take out of `fresh` what the anchored and the open lists name. Those that named any stay open."""
        still_open = {}
        for key in sorted(anchored | self._open.keys()):
            known = self._open.get(key) or array("Q", sources.body(self._view, key))
            count = len(fresh)
            fresh.difference_update(known)
            if len(fresh) < count:
                still_open[key] = known
        self._open = still_open

    def _salts(self, keys: Keys) -> dict[str, str]:
        """What sets the records of a forgotten key apart from the same ones before it was forgotten."""
        if not self._forgotten:
            return {}
        named = ((id, sources.forgotten_key(kind, id)) for kind, ids in keys.items() for id in ids)
        return {id: self._forgotten[key].head.hex() for id, key in named if key in self._forgotten}

    def _list_message(self, prints: list[int]) -> Message:
        body = array("Q", prints)
        head = (body[::_ANCHOR_EVERY] + body[-1:]).tobytes()
        key = sources.FINGERPRINTS + xxh3_64_digest(body)
        self._remember(key, SourceHead(head, time.time()))
        self._open[key] = prints
        return sources.SourceRecord(head, body.tobytes()).message(key)

    def _remember(self, key: bytes, head: SourceHead) -> None:
        self._heads[key] = head
        self._anchors.update(dict.fromkeys(array("Q", head.head), key))
        if len(self._heads) > HORIZON:
            oldest = self._heads.pop(next(iter(self._heads)))
            for anchor in array("Q", oldest.head):
                self._anchors.pop(anchor, None)


def _fingerprints(records: list[Routable], salts: dict[str, str]) -> list[int]:
    names = [f"{r.user}\0{r.id}" if type(r) is Post and not salts else _name(r, salts) for r in records]
    return list(map(xxh3_64_intdigest, map(str.encode, names)))


def _name(record: Routable, salts: dict[str, str]) -> str:
    """What makes a record the same as another."""
    match record:
        case Edit(versions=[*_, own_id]):
            return f"{record.user}\0{own_id}{salts.get(record.user, '')}"
        case Edit():
            return f"{record.user}\4{record.id}\4{record.text}{record.edited or ''}{salts.get(record.user, '')}"
        case Post():
            return f"{record.user}\0{record.id}{salts.get(record.user, '')}"
        case Follow(user, follows):
            return f"{user}\1{follows}{salts.get(user, '')}{salts.get(follows, '')}"
        case Delete(user, deletes):
            return f"{user}\2{deletes}{salts.get(user, '')}"
        case Rename(user, handle, when):
            return f"{user}\5{handle}\5{when}{salts.get(user, '')}"
        case ParsedPage():
            return f"{record.url}\3{xxh3_64_intdigest(encode(record))}{salts.get(host_of(record.url), '')}"
    raise TypeError(f"{type(record).__name__} has no fingerprint")
