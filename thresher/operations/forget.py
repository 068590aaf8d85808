"""`forget`: erasing a host or a user from every file and topic."""

from collections.abc import Callable

from thresher.log import Log, read_span
from thresher.operations.labels import Subject
from thresher.records.control import Forget
from thresher.records.topics import RATINGS, URLS, Message
from thresher.records.urls import Forgotten
from thresher.records.verdicts import Kind
from thresher.stream.jobs import JUDGES, USERS
from thresher.stream.policy import adopt
from thresher.stream.router import control_message
from thresher.stream.runtime.maintenance import compact_log
from thresher.stream.runtime.worker import settle, work
from thresher.stream.urls import is_url_of, url_message
from thresher.view import View
from thresher.view.sources import forgotten_message

_READ_AT_ONCE = 20_000


def forget(view: View, subject: Subject) -> bool:
    """Say whether it is done. In a shared log the workers do it, and the brokers free their disks within a day."""
    log = view.log
    kind, id, *_ = subject
    order = control_message(kind, id, Forget(id, at_once=True))
    also = _ALSO_ERASED[kind](log, id) if kind in _ALSO_ERASED else []
    adopt(log, view.settings, kind)
    starts = log.ends(order.topic)
    log.write([order, forgotten_message(kind, id), *also])
    ends = log.ends(order.topic)

    def is_erased() -> bool:
        """The order itself leaves the log after the records that it erases."""
        batches = read_span(log, order.topic, starts, ends)
        return all(record.value != order.value for batch in batches for record in batch.records)

    is_done = settle(log, view.settings, JUDGES[kind], until=is_erased)
    if is_done and kind == "host" and any(log.ends(RATINGS).values()):
        work(log, view.settings, [USERS], until=lambda: True)  # it may have been told that the host is spam
    if is_done:
        compact_log(log, view.settings, "erased")
    return is_done


def _erased_urls(log: Log, host: str) -> list[Message]:
    """The record that tells the crawlers, and a tombstone for each of the host's URLs."""
    notice = url_message(Forgotten(host))
    partition = notice.partition(log.partitions(URLS))
    batches = read_span(log, URLS, ends={partition: log.ends(URLS)[partition]}, limit=_READ_AT_ONCE)
    keys = {record.key for batch in batches for record in batch.records if is_url_of(host, record)}
    return [notice, *(Message(URLS, None, key, partition) for key in keys)]


_ALSO_ERASED: dict[Kind, Callable[[Log, str], list[Message]]] = {"host": _erased_urls}  # beyond what a processor holds
