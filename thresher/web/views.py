"""Queries off the event loop: a few threads, each with its own connection to the view."""

import asyncio
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Annotated, Concatenate, ParamSpec, TypeVar

from litestar.di import NamedDependency
from litestar.params import QueryParameter

from thresher.log import Log
from thresher.settings import Settings
from thresher.view import View

P = ParamSpec("P")
T = TypeVar("T")

_READERS = 4


class Views:
    def __init__(self, log: Log, settings: Settings) -> None:
        self._log, self._settings = log, settings
        self._local = threading.local()
        self._opened: list[View] = []
        self._readers = ThreadPoolExecutor(_READERS, initializer=self._open)
        self._writer = ThreadPoolExecutor(1, initializer=self._open)
        self.closing = False  # tells event streams, which have no end of their own, to stop

    async def ask(self, query: Callable[Concatenate[View, P], T], /, *args: P.args, **kwargs: P.kwargs) -> T:
        return await asyncio.wrap_future(self._readers.submit(lambda: query(self._local.view, *args, **kwargs)))

    async def tell(self, change: Callable[Concatenate[View, P], T], /, *args: P.args, **kwargs: P.kwargs) -> T:
        """Changes keep their order, and one that waits for a processor holds up no query."""
        return await asyncio.wrap_future(self._writer.submit(lambda: change(self._local.view, *args, **kwargs)))

    def _open(self) -> None:
        self._local.view = View(self._log, self._settings)
        self._opened.append(self._local.view)

    def close(self) -> None:
        for pool in (self._readers, self._writer):
            pool.shutdown(cancel_futures=True)
        for view in self._opened:
            view.close()


Injected = NamedDependency[Views]  # the annotation of a route's `views` parameter
Limit = Annotated[int, QueryParameter(ge=1, le=1000)]  # and that of its `limit`
