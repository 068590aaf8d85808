"""`forget`: erasing a host or a user from every file and topic."""

from collections.abc import Callable

from thresher.kinds import KINDS
from thresher.log import Log, read_span
from thresher.operations.label_history import BY_THIS_USER, recording
from thresher.operations.labels import Subject
from thresher.records.control import Forget
from thresher.records.labels import Target
from thresher.records.topics import RATINGS, Message
from thresher.records.verdicts import Kind
from thresher.stream.inbox_orders import orders_behind
from thresher.stream.jobs import JUDGES, USERS
from thresher.stream.policy import adopt_if_new
from thresher.stream.router import control_message
from thresher.stream.runtime.maintenance import compact_log
from thresher.stream.runtime.worker import settle, work
from thresher.stream.urls import erasure_messages
from thresher.view import View
from thresher.view.sources import forgotten_message

# Beyond what a processor holds.
_ALSO_ERASED: dict[Kind, Callable[[Log, str], list[Message]]] = {"host": erasure_messages}


def forget(view: View, subject: Subject) -> bool:
    """Say whether it is done. In a shared log the workers do it, and the brokers free their disks within a day."""
    log = view.log
    kind, id, *_ = subject
    order = control_message(kind, id, Forget(id, at_once=True))
    also = _ALSO_ERASED[kind](log, id) if kind in _ALSO_ERASED else []
    also += orders_behind(log, kind, id)
    adopt_if_new(log, view.settings, kind)
    starts = log.ends(order.topic)
    with recording(view, BY_THIS_USER) as recorder:
        recorder.erase(Target(kind, id))  # not left to the worker, since a new label may start a history before then
        recorder.send(order, forgotten_message(kind, id), *also)
    ends = log.ends(order.topic)

    def is_erased() -> bool:
        """The order itself leaves the log after the records that it erases."""
        batches = read_span(log, order.topic, starts, ends)
        return all(record.value != order.value for batch in batches for record in batch.records)

    is_done = settle(log, view.settings, JUDGES[kind], until=is_erased)
    if is_done and KINDS[kind].has_domain and any(log.ends(RATINGS).values()):
        work(log, view.settings, [USERS], until=lambda: True)  # it may have been told that the host is spam
    if is_done:
        compact_log(log, view.settings, "erased")
    return is_done
