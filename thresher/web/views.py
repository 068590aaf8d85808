"""Queries off the event loop: a few threads, each with its own connection to the view of the data as it is now."""

import asyncio
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from typing import Annotated, Concatenate, ParamSpec, TypeVar

import apsw
from litestar.di import NamedDependency
from litestar.params import QueryParameter

from thresher.log import open_log
from thresher.records.topics import VERDICTS
from thresher.settings import Settings
from thresher.view import View, view_path
from thresher.view.tables import refresh_if_stale
from thresher.web.data_files import OpenFiles

P = ParamSpec("P")
T = TypeVar("T")

_READERS = 4


class _OpenData:
    """One log, and the threads that read and change it.

    Every thread connects at the start. Connecting makes any file that is missing, so one that connected while the
    directory was being removed would leave files in it.
    """

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._local = threading.local()
        with ExitStack() as opened:
            self.log = opened.enter_context(open_log(settings))
            self.readers = self._connected_threads(_READERS, opened)
            self.writer = self._connected_threads(1, opened)
            self._opened = opened.pop_all()
        self.files = OpenFiles(settings.data / "log.db", view_path(self.log, settings))

    def _connected_threads(self, count: int, opened: ExitStack) -> ThreadPoolExecutor:
        all_started = threading.Barrier(count)

        def connect() -> None:
            all_started.wait()  # so that no thread takes two turns
            self._local.view = opened.enter_context(closing(View(self.log, self._settings)))
            self.log.ends(VERDICTS)  # the log connects a thread at its first use

        pool = ThreadPoolExecutor(count)
        for connecting in [pool.submit(connect) for _ in range(count)]:
            connecting.result()
        return pool

    def view(self) -> View:
        """That of the calling thread."""
        view: View = self._local.view
        refresh_if_stale(view)
        return view

    def close(self, *, cancel: bool = False) -> None:
        for pool in (self.readers, self.writer):
            pool.shutdown(cancel_futures=cancel)
        self._opened.close()


class Views:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self._data = _OpenData(settings)
        self._is_open = True
        self._reopening: asyncio.Task[None] | None = None
        self.log = self._data.log  # another one once the data has been replaced
        self.closing = False  # tells event streams, which have no end of their own, to stop

    async def ask(self, query: Callable[Concatenate[View, P], T], /, *args: P.args, **kwargs: P.kwargs) -> T:
        """A query that fails because the data has gone from under it is put to the data that follows."""
        data = await self._current()
        try:
            return await asyncio.wrap_future(data.readers.submit(lambda: query(data.view(), *args, **kwargs)))
        except (OSError, apsw.Error):
            if data.files.are_in_place():
                raise
        return await self.ask(query, *args, **kwargs)

    async def tell(self, change: Callable[Concatenate[View, P], T], /, *args: P.args, **kwargs: P.kwargs) -> T:
        """Changes keep their order, and one that waits for a processor holds up no query."""
        data = await self._current()
        return await asyncio.wrap_future(data.writer.submit(lambda: change(data.view(), *args, **kwargs)))

    async def _current(self) -> _OpenData:
        """All who ask meanwhile wait for one reopening, which goes on if they leave."""
        while not (self._is_open and self._data.files.are_in_place()):
            if not self._reopening or self._reopening.done():
                self._is_open = False
                self._reopening = asyncio.create_task(asyncio.to_thread(self._reopen))
            await asyncio.shield(self._reopening)
        return self._data

    def _reopen(self) -> None:
        self._data.close()
        self._data.files.wait_for_new_ones()
        self._data = _OpenData(self.settings)
        self.log = self._data.log
        self._is_open = True

    def close(self) -> None:
        self._data.close(cancel=True)


Injected = NamedDependency[Views]  # the annotation of a route's `views` parameter
Limit = Annotated[int, QueryParameter(ge=1, le=1000)]  # and that of its `limit`
Name = Annotated[str, QueryParameter(max_length=2048, description="An id, a URL or a handle.")]
