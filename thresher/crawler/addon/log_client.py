"""The add-on's client of the log. A thread connects, writes pages and reads verdicts, so the reactor never waits."""

import threading
import time
from collections import deque
from contextlib import ExitStack, closing

from cachetools import LRUCache

from thresher.crawler.frontier.watermark import Watermark
from thresher.ingest.last_seen import LastSeen, keys_in
from thresher.ingest.publisher import open_publisher
from thresher.log import behind, read_span
from thresher.records.pages import ParsedPage
from thresher.records.topics import PAGES, VERDICTS
from thresher.records.verdicts import Verdict, key_of
from thresher.settings import Settings
from thresher.stream.router import close_messages
from thresher.view import View
from thresher.view.domains import blocked
from thresher.view.verdicts import VERDICTS_TABLE, verdict_of

TICK_SECONDS = 0.05
_MAX_UNSENT = 500  # pages
_CACHED_VERDICTS = 10_000
_INTERRUPTED_SECONDS = 3
_AWAY_SECONDS = 30  # After a longer pause, tombstones may have left the log unread.
_ANY_HOST = "*"
_HOST_KEY = key_of("host", "")


class LogClient:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._stack = ExitStack()
        self._verdicts: LRUCache[str, Verdict | None] = LRUCache(_CACHED_VERDICTS)
        self._last_seen = LastSeen()
        self._unsent: deque[ParsedPage] = deque()
        self._changed: deque[str] = deque()
        self._is_connected = False
        self._is_finished = False
        self._parked: set[str] = set()
        self.blocked: set[str] = set()
        self.wanted = 0.0  # a host waits for the verdict on the pages fetched until this time
        self.judged = 0.0  # all pages fetched until this time have been judged
        self.error: Exception | None = None
        self._stopping = threading.Event()
        self._thread = threading.Thread(target=self._run, name="thresher", daemon=True)

    def start(self) -> None:
        """Only the first call has an effect."""
        if self._thread.ident is None:
            self._thread.start()

    def _connect(self) -> None:
        """Waits for as long as the brokers are away."""
        self._publisher = self._stack.enter_context(open_publisher(self._settings))
        self._publisher.prepare("host")
        self._log = self._publisher.log
        self._positions = dict(self._log.ends(VERDICTS))
        self._received = time.time()
        # The reactor's look-ups never read the log. Our thread keeps the same file up to date.
        self._reactor_view = self._stack.enter_context(closing(View(self._log, self._settings)))
        self._stack.enter_context(self._reactor_view.caught_up(VERDICTS_TABLE))
        self._watermark = Watermark(self._log)
        self.blocked = blocked(self._publisher.view)
        self._is_connected = True

    @property
    def is_running(self) -> bool:
        return self._thread.is_alive()

    @property
    def is_connecting(self) -> bool:
        return self.is_running and not self._is_connected

    @property
    def is_full(self) -> bool:
        return len(self._unsent) >= _MAX_UNSENT and not self.error

    def publish(self, page: ParsedPage) -> None:
        self._unsent.append(page)

    def verdict(self, host: str) -> Verdict | None:
        """None for every host until the log is open."""
        if not self._is_connected:
            return None
        if host not in self._verdicts:
            self._verdicts[host] = verdict_of(self._reactor_view, "host", host)
        return self._verdicts[host]

    def changed_hosts(self) -> set[str] | None:
        """Those whose verdict has changed since the last call, or None if any may have."""
        hosts = {self._changed.popleft() for _ in range(len(self._changed))}
        if _ANY_HOST in hosts:
            self._verdicts.clear()
            return None
        for host in hosts:
            self._verdicts.pop(host, None)
        return hosts

    def _run(self) -> None:
        try:
            self._connect()
            while not self._stopping.wait(TICK_SECONDS):
                self._send()
                self._receive()
            self._send()
            for _, hosts in self._last_seen.take() if self._is_finished else ():
                self._close_hosts([host for host in hosts if host not in self._parked])
        except Exception as error:
            self.error = error

    def _send(self) -> None:
        now = time.time()
        pages = [self._unsent.popleft() for _ in range(len(self._unsent))]
        self._publisher.write(pages)
        self._last_seen.see(keys_in([page for page in pages if not page.is_error]))
        if self.wanted > self.judged:
            self._watermark.request(now)
        for _, hosts in self._last_seen.idle(self._settings.idle_seconds):
            self._close_hosts([host for host in hosts if not self._is_spam(host)])

    def _receive(self) -> None:
        keys = []
        positions = dict(self._positions)
        for batch in read_span(self._log, VERDICTS, self._positions):
            keys += [record.key for record in batch.records]
            self._positions[batch.partition] = batch.end
        was_away = time.time() - self._received > _AWAY_SECONDS
        self._received = time.time()
        if was_away and behind(positions, self._log.tombstone_horizon(VERDICTS)):
            keys.append(key_of("host", _ANY_HOST))
        if keys:
            self._publisher.view.catch_up(VERDICTS_TABLE)
            host_keys = (key for key in keys if key and key.startswith(_HOST_KEY))
            self._changed.extend(key.removeprefix(_HOST_KEY).decode() for key in host_keys)
        self.blocked = blocked(self._publisher.view)
        self.judged = self._watermark.until(self._positions)

    def _is_spam(self, host: str) -> bool:
        """Such a host is idle because it has been made to wait, and has not run out."""
        verdict = verdict_of(self._publisher.view, "host", host)
        return verdict is not None and verdict.label == "spam"

    def _close_hosts(self, hosts: list[str]) -> None:
        self._publisher.write([], close_messages("host", hosts, self._log.partitions(PAGES)))

    def stop(self, *, finished: bool, parked: set[str]) -> None:
        """Have the rest sent. When the spider has finished, each host that was not parked gets its final verdict."""
        self._is_finished = finished
        self._parked = parked
        self._stopping.set()

    def close(self) -> None:
        """After `stop`. A thread that still waits for the log is left behind."""
        if self.is_running:
            self._thread.join(_INTERRUPTED_SECONDS)
        if self.is_running:
            return
        with self._stack, closing(self._last_seen):
            if self._is_connected and not self.error:
                self._publisher.drain()
