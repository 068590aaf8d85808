"""Byte-wise fuzzing seldom keeps JSON well formed, so here each field of each format is given each odd value."""

import copy

import msgspec
import pytest

from tests.fuzz.targets import OBJECTS
from tests.ingest.samples import lines, post, read
from thresher.records.posts import DECODER
from thresher.records.topics import POSTS
from thresher.stream.router import route

ODD = [
    None,
    True,
    0,
    -1,
    10**30,
    1.5,
    1e300,
    "",
    " ",
    "\0",
    "\ud83d",
    "x" * 3000,
    "9999-12-31T23:59:59-23:00",
    [],
    [None],
    {},
]


def variants(value):
    yield from ODD
    if isinstance(value, dict | list):
        for key in value if isinstance(value, dict) else range(len(value)):
            for inner in variants(value[key]):
                (changed := copy.copy(value))[key] = inner
                yield changed


@pytest.mark.parametrize("sample", OBJECTS)
def test_an_odd_value_anywhere_gives_a_sound_record_or_a_reject(sample):
    *records, last = read(lines(sample, *variants(sample), post("last")))
    assert last.id == "last"
    for message in route(records, 1):
        assert (DECODER if message.topic is POSTS else msgspec.msgpack).decode(message.value)
