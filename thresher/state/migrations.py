"""Bringing stored aggregates into the layout of this release."""

import itertools
from collections.abc import Iterator

import msgspec

from thresher.errors import ThresherError
from thresher.state.layout import AggregateFormat, Layout
from thresher.state.store import Store

_LAYOUTS = b"layouts"  # in the store
_LAST_KEY = b"\xff"
_CONVERTED_AT_ONCE = 5000

# The aggregates up to each key have its layout. There is one range, unless a conversion was cut off.
_Ranges = list[tuple[bytes, Layout]]


def names_its_layout(store: Store) -> bool:
    """The stores of release 0.1.0 do not."""
    return store.get(_LAYOUTS) is not None


def convert_aggregates(store: Store, prefix: bytes, format: AggregateFormat) -> Iterator[None]:
    """Convert the aggregates under a prefix. The store may be checkpointed at each yield, and the work go on later."""
    stored = store.get(_LAYOUTS)
    ranges = msgspec.msgpack.decode(stored, type=_Ranges) if stored else [(_LAST_KEY, format.first)]
    if stored and ranges == [(_LAST_KEY, format.current)]:
        return
    if any(layout.tokeniser > format.current.tokeniser for _, layout in ranges):
        raise ThresherError(f"{store.path} was written by a later thresher, with another tokeniser")

    after = b""
    for number, (last, layout) in enumerate(ranges):
        if layout != format.current or not stored:  # the first format also held what is no feature
            convert = format.converter(layout)
            while keys := _next_keys(store, prefix, after, last):
                for key, aggregate in zip(keys, store.get_many(keys, keep=False), strict=True):
                    store.put(key, convert(aggregate or b""))
                after = keys[-1]
                store.put(_LAYOUTS, msgspec.msgpack.encode([(after, format.current), *ranges[number:]]))
                yield
        after = last
    store.put(_LAYOUTS, msgspec.msgpack.encode([(_LAST_KEY, format.current)]))


def _next_keys(store: Store, prefix: bytes, after: bytes, last: bytes) -> list[bytes]:
    keys = itertools.takewhile(lambda key: key <= last, store.keys(prefix, after))
    return list(itertools.islice(keys, _CONVERTED_AT_ONCE))
