"""Batches from a source that may keep us waiting, such as a pipe or a socket."""

import threading
from collections import deque
from collections.abc import Iterable, Iterator
from typing import Generic, TypeVar

T = TypeVar("T")

LINGER_SECONDS = 0.1


class _Buffer(Generic[T]):
    """Unlike a queue, it wakes the reader once a batch, and not once an item."""

    def __init__(self, limit: int) -> None:
        self.items: deque[T] = deque()
        self.has_ended = False
        self.error: BaseException | None = None
        self._limit = limit
        self._is_ready = threading.Event()
        self._has_room = threading.Event()

    def fill(self, source: Iterable[T]) -> None:
        try:
            for item in source:
                self.items.append(item)
                while len(self.items) >= self._limit:
                    self._is_ready.set()
                    self._has_room.wait()
                    self._has_room.clear()
        except BaseException as error:
            self.error = error
        self.has_ended = True
        self._is_ready.set()

    def take(self) -> list[T]:
        if not self.has_ended:
            self._is_ready.wait(LINGER_SECONDS)
            self._is_ready.clear()
        batch = [self.items.popleft() for _ in range(len(self.items))]
        self._has_room.set()
        return batch


def arrivals(source: Iterable[T], limit: int) -> Iterator[list[T]]:
    """What has come, as soon as there are `limit` items or LINGER_SECONDS have passed; a batch may be empty.

    The source is read in a thread, which stays at most `limit` items ahead. Its error is raised after its items.
    """
    buffer = _Buffer[T](limit)
    threading.Thread(target=buffer.fill, args=(source,), daemon=True).start()
    while True:
        yield buffer.take()
        if buffer.has_ended and not buffer.items:
            break
    if buffer.error:
        raise buffer.error
