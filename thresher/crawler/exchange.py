"""The crawler's reads from the log and writes to it. They run in a thread, so the event loop never blocks on them."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import TYPE_CHECKING, NamedTuple

from thresher.crawler.frontier.watermark import Watermark
from thresher.log import Batch, Fenced, Log, Positions, Reader, behind
from thresher.records.topics import DOMAINS, EDGES, LINKS, URLS, VERDICTS, Message, Topic
from thresher.settings import Settings
from thresher.system.disk import with_room

if TYPE_CHECKING:
    from thresher.crawler.fetching.warc import Capture, WarcFiles

GROUP = "crawl"
_READ_WHOLE = (DOMAINS, VERDICTS, LINKS)
_READ_OWNED = (URLS, EDGES)  # only this crawler's partitions
_RECORDS_AT_ONCE = {DOMAINS: 1000, VERDICTS: 2000, LINKS: 64, URLS: 2000, EDGES: 2000}


class Outgoing(NamedTuple):
    messages: list[Message]  # pages with their links and `Fetched` records, for one transaction
    captures: list["Capture"]
    mark: float | None  # asks to be told when all that was fetched until this time has been judged
    idle: bool  # this crawler has nothing to do, given all that it has been told


class Incoming(NamedTuple):
    batches: list[tuple[Topic, Batch]]
    active: set[int]  # the partitions of `urls` that are ours, and whose backlog has been read
    sent: bool  # every message so far is in the log
    judged: float  # all pages fetched until this time have been judged
    all_idle: bool  # every crawler is idle, and nothing lags


class Exchange:
    def __init__(
        self, log: Log, settings: Settings, positions: Mapping[str, dict[int, int]], warc: "WarcFiles | None"
    ) -> None:
        self._log = log
        self._settings = settings
        self._warc = warc
        self._positions = {topic: dict(positions.get(topic.name, {})) for topic in (*_READ_WHOLE, *_READ_OWNED)}
        self._member = log.join(GROUP, URLS)
        self._readers: dict[Topic, Reader] = {topic: log.reader(topic, self._positions[topic]) for topic in _READ_WHOLE}
        self._owned: set[int] = set()
        self._active: set[int] = set()
        self._backlog: dict[Topic, Positions] = {}  # what has to be read before newly owned partitions are served
        self._unsent: list[Message] = []
        self._idle_at: Positions = {}
        self._watermark = Watermark(log)

    def run(self, step: Callable[[Incoming], Outgoing | None]) -> None:
        """Give `step` what was read and send what it returns, until it returns None."""
        try:
            outgoing: Outgoing | None = Outgoing([], [], None, idle=False)
            while outgoing is not None:
                outgoing = step(self._exchange(outgoing))
        finally:
            for reader in (self._member, *self._readers.values()):
                reader.close()

    def _exchange(self, outgoing: Outgoing) -> Incoming:
        # This poll only keeps up our membership. The readers start from the frontier's own positions.
        self._member.poll(0, limit=0)
        self._assign(self._member.owned())
        if self._warc and outgoing.captures:
            with_room(self._settings, partial(self._warc.write, outgoing.captures))
        self._send(outgoing)
        if outgoing.mark is not None and not self._unsent:
            self._watermark.request(outgoing.mark)
        batches = [(topic, batch) for topic in self._readers for batch in self._read(topic)]
        if self._backlog and not any(behind(self._positions[topic], ends) for topic, ends in self._backlog.items()):
            self._active = set(self._owned)
            self._backlog = {}
        all_idle = outgoing.idle and not batches and not behind(self._log.committed(GROUP, URLS), self._log.ends(URLS))
        judged = self._watermark.until(self._positions[VERDICTS])
        return Incoming(batches, self._active, not self._unsent, judged, all_idle)

    def _assign(self, owned: set[int]) -> None:
        if owned == self._owned:
            return
        self._owned = owned
        self._active = self._active & owned
        self._idle_at = {}
        for topic in _READ_OWNED:
            if topic in self._readers:
                self._readers.pop(topic).close()
            if owned:
                self._readers[topic] = self._log.reader(topic, self._positions[topic], owned)
        self._backlog = {topic: self._log.ends(topic) for topic in (DOMAINS, VERDICTS)}
        self._backlog[URLS] = {partition: end for partition, end in self._log.ends(URLS).items() if partition in owned}

    def _send(self, outgoing: Outgoing) -> None:
        """The group's position moves only where a crawler is idle, so no lag means that the whole crawl is done."""
        self._unsent += outgoing.messages
        idle_at = self._idle_at
        if outgoing.idle:
            idle_at = {partition: self._positions[URLS].get(partition, 0) for partition in self._active}
        if self._unsent or idle_at != self._idle_at:
            try:
                self._member.commit(self._unsent, idle_at if outgoing.idle else {})
            except Fenced:
                return  # the messages wait until we are a member again; a page that comes twice counts once
            self._unsent = []
            self._idle_at = idle_at

    def _read(self, topic: Topic) -> list[Batch]:
        batches = self._readers[topic].poll(0, _RECORDS_AT_ONCE[topic])
        self._positions[topic] |= {batch.partition: batch.end for batch in batches}
        return batches
