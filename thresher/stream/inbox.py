"""The router as a processor: anyone's plain records in from `inbox`, under any key, and out to `pages` and `posts`.

Its only state is when it last saw each host, and posts at all, so that what has gone idle is closed wherever the
partition has moved. That alone comes from the clock: a replay can put a `close` off, or repeat it, and neither changes
a count. Which users are idle the user processor knows itself, and is only asked to look.
"""

import itertools
import time
from collections.abc import Sequence

from thresher.errors import BadRecord
from thresher.kinds import KINDS
from thresher.log import Record
from thresher.records.public import Page, decode_posts, decode_public
from thresher.records.reports import Reject
from thresher.records.topics import INBOX, PAGES, POSTS, Message
from thresher.stream.inbox_orders import is_order, routed_order
from thresher.stream.policy import adopt
from thresher.stream.router import Routable, close_messages, route, sweep_at, to_every_partition
from thresher.stream.runtime.processor import Context, Processor

_SEEN = b"seen:"  # in the store, before a host
_POSTED = _SEEN + b" "  # and before the number of a period in which posts came
_CLOSED_AT_ONCE = 20_000


class InboxProcessor(Processor):
    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self._log = context.log
        self._settings = context.settings
        self._unadopted = {rules.topic: kind for kind, rules in KINDS.items()}
        self._due = 0.0
        self._after = b""

    def process(self, records: Sequence[Record], now: float) -> list[Message]:
        messages: list[Message] = []
        for are_orders, run in itertools.groupby(records, is_order):
            if are_orders:
                messages += map(routed_order, run)
            else:
                messages += route(self._decoded(list(run)), self._log.partitions(POSTS), live=True)
        topics = {message.topic for message in messages}
        now = time.time()  # no earlier than the posts were received
        self.erasures.request()  # the inbox is only a way in, and keeps nothing that has been routed
        for topic in topics & self._unadopted.keys():
            adopt(self._log, self._settings, self._unadopted.pop(topic))
        if idle := self._settings.idle_seconds:
            hosts = {_SEEN + message.key for message in messages if message.topic is PAGES and message.key}
            for key in [*hosts, _POSTED + b"%d" % (now / idle)] if POSTS in topics else hosts:
                self.store.put(key, b"%f" % now)
        return messages

    def _decoded(self, records: Sequence[Record]) -> Sequence[Routable]:
        """All at once if each is one line with one flawless post, as is usual."""
        lines = b"".join([b"\n" + (record.value or b"") for record in records])
        posts = decode_posts(lines) if lines.count(b"\n") == lines.count(b"\n{") == len(records) else None
        if posts and len(posts) == len(records):
            return posts
        return [self._one(record) for record in records]

    def _one(self, record: Record) -> Routable:
        try:
            decoded = decode_public(record.value or b"")
            if not isinstance(decoded, Page):
                return decoded
            from thresher.text.page import parse_page

            return parse_page(decoded)
        except BadRecord as error:
            return Reject(f"{INBOX.name}[{self.context.partition}]@{record.offset}", str(error), record.value or b"")

    def release(self, now: float, *, quiet: bool) -> list[Message]:
        """Close the next batch of what is idle."""
        idle = self._settings.idle_seconds
        if not idle or now < self._due:
            return []
        keys = list(itertools.islice(self.store.keys(_SEEN, self._after), _CLOSED_AT_ONCE))
        has_more = len(keys) == _CLOSED_AT_ONCE
        self._due = now if has_more else now + idle / 10
        self._after = keys[-1] if has_more else b""
        times = zip(keys, self.store.get_many(keys), strict=True)
        closed = [key for key, seen in times if seen and float(seen) < now - idle]
        for key in closed:
            self.store.put(key, None)
        hosts = [key.removeprefix(_SEEN).decode() for key in closed if not key.startswith(_POSTED)]
        messages = close_messages("host", hosts, self._log.partitions(PAGES))
        if len(hosts) < len(closed):
            messages += to_every_partition(self._log, POSTS, sweep_at(self._settings, now, deep=False))
        return messages
