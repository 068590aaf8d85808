"""Batches from a source that may keep us waiting, such as a pipe or a socket."""

import queue
import threading
import time
from collections.abc import Iterable, Iterator
from typing import TypeVar

T = TypeVar("T")

LINGER_SECONDS = 0.1


class _End(BaseException):
    """The source has no more."""


def arrivals(source: Iterable[T], limit: int) -> Iterator[list[T]]:
    """What has come, as soon as there are `limit` items or LINGER_SECONDS have passed; a batch may be empty.

    The source is read in a thread, which stays at most `limit` items ahead. Its error is raised after its items.
    """
    waiting: queue.Queue[T | BaseException] = queue.Queue(limit)
    threading.Thread(target=_pump, args=(source, waiting), daemon=True).start()
    while True:
        batch: list[T] = []
        deadline = time.monotonic() + LINGER_SECONDS
        while len(batch) < limit and (left := deadline - time.monotonic()) > 0:
            try:
                item = waiting.get(timeout=left)
            except queue.Empty:
                break
            if isinstance(item, BaseException):
                yield batch
                if isinstance(item, _End):
                    return
                raise item
            batch.append(item)
        yield batch


def _pump(source: Iterable[T], waiting: "queue.Queue[T | BaseException]") -> None:
    try:
        for item in source:
            waiting.put(item)
        waiting.put(_End())
    except BaseException as error:
        waiting.put(error)
