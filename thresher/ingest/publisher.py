"""Records into the log, with all that goes with them: a model in force and processors at work."""

import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from typing import Any

from thresher.ingest.summary import Summary
from thresher.records.topics import POSTS, Message
from thresher.records.verdicts import Kind
from thresher.settings import Settings
from thresher.stream import policy
from thresher.stream.jobs import JUDGES
from thresher.stream.router import Routable, route
from thresher.stream.runtime.child import WorkerProcess, worker_process
from thresher.system.timer import Every
from thresher.view import View, open_view
from thresher.view.tables import kept_fresh

_VIEWING_SECONDS = 5


class Publisher:
    def __init__(self, view: View, stack: ExitStack) -> None:
        self.view = view
        self.log = view.log
        self.settings = view.settings
        self.summary = Summary(is_judged=not view.log.is_shared)
        self._stack = stack
        self._viewing = Every(_VIEWING_SECONDS)
        self._workers: dict[Kind, WorkerProcess] = {}

    def prepare(self, kind: Kind) -> None:
        """Start a kind's processor, and put its model in force. Call it before the kind's first record."""
        if kind not in self._workers:
            self._workers[kind] = self._stack.enter_context(worker_process(self.log, self.settings, [JUDGES[kind]]))
            policy.adopt(self.log, self.settings, kind)

    def write(self, records: Sequence[Routable], also: Sequence[Message] = (), **origin: Any) -> None:
        """Publish records and further messages in one transaction. Raises if the processors have failed.

        `origin` holds the options of `route`.
        """
        if records or also:
            self.log.write([*route(records, self.log.partitions(POSTS), **origin), *also])
        for worker in self._workers.values():
            worker.check()

    def drain(self) -> None:
        """On the embedded log, wait until all is processed. Meanwhile this core keeps the view up to date."""
        for worker in self._workers.values():
            self._view_during(worker.waits())

    def wait_for_room(self, most_records: int) -> None:
        """Backpressure. A label goes through the same topics, and so it never has a long queue ahead of it."""
        for worker in self._workers.values():
            self._view_during(worker.waits_for_room(most_records))

    def _view_during(self, waits: Iterator[None]) -> None:
        for _ in waits:
            if self._viewing.is_due():
                self.view.catch_up(*kept_fresh(self.view))

    def linger(self, seconds: float) -> None:
        """Like `drain`, but for a short while at most."""
        deadline = time.monotonic() + seconds
        for worker in self._workers.values():
            for _ in worker.waits():
                if time.monotonic() > deadline:
                    return


@contextmanager
def open_publisher(settings: Settings) -> Iterator[Publisher]:
    with open_view(settings, create=True) as view, ExitStack() as stack:
        yield Publisher(view, stack)
