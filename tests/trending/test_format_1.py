"""Trend state as release 0.1.0 stored and published it."""

import struct

import msgspec
import numpy as np

from tests.trend_data import NOW, crowd, open_counting, published, stored
from thresher.analysis.trends import timeline
from thresher.records.topics import TRENDS, Message
from thresher.state.hll import hash_of
from thresher.text.keywords import term_hash

POSTS = {"kept": ["台風", "風情", "情報"], "deleted": ["kingfisher"]}
DROPPED_AT = NOW - 100_007


def table(columns, values, dtype):
    bounds = np.cumsum([0, *map(len, values)])
    head = np.array([len(values), *np.ravel(columns), *bounds], "<u4")
    return head.tobytes() + np.array([item for row in values for item in row], dtype).tobytes()


def write_format_1(counting):
    columns = [[hash_of("ann")] * 2, [NOW] * 2, list(map(hash_of, POSTS)), [0, 0]]
    words = ["台風", "kingfisher", "forgotten"]
    values = {
        "posts.1": table(columns, [list(map(term_hash, terms)) for terms in POSTS.values()], "<u4"),
        "spellings.2": table(list(map(term_hash, words)), [word.encode() for word in words], "u1"),
        f"volume.{DROPPED_AT}": struct.pack("<32I", *[3] * 32),
    }
    pieces = [["posts.1", "posts", 68, NOW, NOW], ["spellings.2", "spellings", 57, 0, 0]]
    buckets = [[DROPPED_AT, DROPPED_AT, 1, 3]]
    ledger = {"pieces": {piece[0]: piece for piece in pieces}, "unpublished": [], "made": 2}
    head = {"format": 1, "ledger": ledger, "buckets": buckets, "deleted": [hash_of("ann") << 32 | hash_of("deleted")]}
    store = counting.counter().store
    store.put(b"trends", msgspec.msgpack.encode(head))
    for name, value in values.items():
        store.put(f"trends:{name}".encode(), value)
    store.checkpoint(1)
    manifest = {"format": 1, "pieces": pieces, "buckets": buckets, "fringe": [NOW << 32], "untimed": 0}
    values["manifest"] = msgspec.msgpack.encode(manifest)
    counting.log.write([Message(TRENDS, value, f"user:{name}:0".encode(), 0) for name, value in values.items()])


def test_it_is_read_as_it_is_and_then_migrated(settings):
    with open_counting(settings) as counting:
        write_format_1(counting)
        answer = timeline(counting.view, "#台風情報", start=0)
        assert (answer.total.count, answer.at_most) == (1, 4)

        counter = counting.count(crowd("#台風情報", 2), crowd("台風情報", 4, "other"))
        answer = timeline(counting.view, "#台風情報", start=0)
        assert (answer.total.count, answer.at_most) == (3, 6)
        values = published(counting)
        left = stored(counter) + b"".join([*values, *values.values()])
        erased = (b"kingfisher", b"forgotten", b"%d" % DROPPED_AT, DROPPED_AT.to_bytes(4, "big"))
        assert not [each for each in erased if each in left]
