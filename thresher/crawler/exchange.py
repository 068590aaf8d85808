"""The crawler's dealings with the log. They run in a thread, so a slow log makes the crawl wait and never blocks it."""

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
_SHARED, _OWN = (DOMAINS, VERDICTS, LINKS), (URLS, EDGES)  # every partition is read, or only this crawler's
_RECORDS_AT_ONCE = {DOMAINS: 1000, VERDICTS: 2000, LINKS: 64, URLS: 2000, EDGES: 2000}


class Outgoing(NamedTuple):
    messages: list[Message]  # pages with their links and done marks: one transaction
    captures: list["Capture"]
    mark: float | None  # asks to be told when all that was fetched until this time has been judged
    idle: bool  # this crawler has nothing to do, given all that it has been told


class News(NamedTuple):
    batches: list[tuple[Topic, Batch]]
    active: set[int]  # the partitions of `urls` that are ours, and whose past has been read
    sent: bool  # every message so far is in the log
    judged: float  # the latest mark that has come true
    all_idle: bool  # every crawler is idle, and nothing lags


class Exchange:
    def __init__(
        self, log: Log, settings: Settings, positions: Mapping[str, dict[int, int]], warc: "WarcFiles | None"
    ) -> None:
        self._log, self._settings, self._warc = log, settings, warc
        self._positions = {topic: dict(positions.get(topic.name, {})) for topic in (*_SHARED, *_OWN)}
        self._member = log.join(GROUP, URLS)
        self._readers: dict[Topic, Reader] = {topic: log.reader(topic, self._positions[topic]) for topic in _SHARED}
        self._owned: set[int] = set()
        self._active: set[int] = set()
        self._past: dict[Topic, Positions] = {}  # what has to be read before newly owned partitions are served
        self._unsent: list[Message] = []
        self._idle_at: Positions = {}
        self._watermark = Watermark(log)

    def run(self, trade: Callable[[News], Outgoing | None]) -> None:
        """Hand over the news and take what is to be sent, until there is no more."""
        try:
            outgoing: Outgoing | None = Outgoing([], [], None, idle=False)
            while outgoing is not None:
                outgoing = trade(self._turn(outgoing))
        finally:
            for reader in (self._member, *self._readers.values()):
                reader.close()

    def _turn(self, outgoing: Outgoing) -> News:
        self._member.poll(0, limit=0)  # for membership alone: the frontier reads from where its own index stands
        self._own(self._member.owned())
        if self._warc and outgoing.captures:
            with_room(self._settings, partial(self._warc.write, outgoing.captures))
        self._send(outgoing)
        if outgoing.mark is not None and not self._unsent:
            self._watermark.ask(outgoing.mark)
        batches = [(topic, batch) for topic in self._readers for batch in self._read(topic)]
        if self._past and not any(behind(self._positions[topic], ends) for topic, ends in self._past.items()):
            self._active, self._past = set(self._owned), {}
        all_idle = outgoing.idle and not batches and not behind(self._log.committed(GROUP, URLS), self._log.ends(URLS))
        return News(batches, self._active, not self._unsent, self._watermark.until(self._positions[VERDICTS]), all_idle)

    def _own(self, owned: set[int]) -> None:
        if owned == self._owned:
            return
        self._owned, self._active, self._idle_at = owned, self._active & owned, {}
        for topic in _OWN:
            if topic in self._readers:
                self._readers.pop(topic).close()
            if owned:
                self._readers[topic] = self._log.reader(topic, self._positions[topic], owned)
        self._past = {topic: self._log.ends(topic) for topic in (DOMAINS, VERDICTS)}
        self._past[URLS] = {partition: end for partition, end in self._log.ends(URLS).items() if partition in owned}

    def _send(self, outgoing: Outgoing) -> None:
        """The group's position moves only where a crawler is idle, so no lag means that the whole crawl is done."""
        self._unsent += outgoing.messages
        idle_at = (
            {part: self._positions[URLS].get(part, 0) for part in self._active} if outgoing.idle else self._idle_at
        )
        if self._unsent or idle_at != self._idle_at:
            try:
                self._member.commit(self._unsent, idle_at if outgoing.idle else {})
            except Fenced:
                return  # the messages wait until we are a member again; a page that comes twice counts once
            self._unsent, self._idle_at = [], idle_at

    def _read(self, topic: Topic) -> list[Batch]:
        batches = self._readers[topic].poll(0, _RECORDS_AT_ONCE[topic])
        self._positions[topic] |= {batch.partition: batch.end for batch in batches}
        return batches
