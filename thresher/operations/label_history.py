"""Writing the history of manual labels, in one transaction with the labels themselves."""

import getpass
import logging
import secrets
import time
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from typing import NamedTuple

from filelock import FileLock

from thresher.errors import ThresherError
from thresher.records.labels import GivenLabel, LabelChange, LabelOrClear, Target, history_message
from thresher.records.public import iso_time
from thresher.records.topics import LABEL_HISTORY, Message
from thresher.text.plurals import counted
from thresher.view import View
from thresher.view.labels import LABEL_TABLES, history_of, label_in, label_in_force, labelled_sections

logger = logging.getLogger(__name__)


class LabelOrder(NamedTuple):
    """Who asks for a change of label, and what they know of the labels so far."""

    by: str = ""  # by default the login name
    change: str = ""  # an id of the sender's choice, by which an order that is sent again is known
    seen: Collection[str] | None = None  # the changes whose labels it may overrule; None for any
    undoes: LabelChange | None = None
    needs_verdict: bool = False  # the sender saw one, so a host or user without one has been erased since


BY_THIS_USER = LabelOrder()


class LabelConflict(ThresherError):
    """Someone else's label is in the way, and nothing was changed."""


class LabelRecorder:
    def __init__(self, view: View, order: LabelOrder) -> None:
        self._view = view
        self._order = order
        self._by = order.by or _login_name()
        self._time = iso_time(int(time.time()))
        self._histories: dict[Target, list[LabelChange]] = {}
        self._messages: list[Message] = []

    def record(self, target: Target, label: LabelOrClear, note: str | None) -> str:
        """Add to a target's history, and give the note to use. With no note, a label that stays keeps its own."""
        history = self._histories.get(target) or history_of(self._view, target)
        former = history[-1].outcome if history else None
        self._refuse_conflict(target, label, history)
        if note is None:
            note = former.note if former and former.label == label else ""
        change = LabelChange(self._order.change or secrets.token_hex(8), label, note, self._by, self._time, former)
        if self._order.undoes:
            change.is_undo = True
            change.restored = self._order.undoes.replaced
        elif not self._order.change and former and (former.label, former.note, former.by) == (label, note, self._by):
            return note  # a file that is applied every day would push all else out of the history
        self._histories[target] = [*history, change]
        return note

    def _refuse_conflict(self, target: Target, label: LabelOrClear, history: list[LabelChange]) -> None:
        if self._order.undoes:
            former = history[-1].outcome if history else None
            if not former or former.change != self._order.undoes.change:
                raise LabelConflict(f"{target.id} has changed since: {described(history[-1]) if history else 'erased'}")
        elif self._order.seen is not None:
            overruled = label_in(history) if label == "clear" else label_in_force(self._view, target)
            if overruled and overruled.change not in self._order.seen:
                raise LabelConflict(f"{target.id} was {described(overruled)}")

    def send(self, *messages: Message) -> None:
        """Have messages written together with the history."""
        self._messages += messages

    def erase(self, target: Target) -> None:
        """The history of a host or user, and those of a host's sections."""
        for each in (target, *labelled_sections(self._view, target)):
            self.send(Message(LABEL_HISTORY, None, each.key))

    def tell_of_overruled(self) -> None:
        """An order that names no labels as seen may have replaced another person's."""
        changes = {target: history[-1] for target, history in self._histories.items()}
        overruled = [(target, each.replaced) for target, each in changes.items() if each.replaced and each.overrules]
        if overruled and self._order.seen is None:
            target, former = overruled[0]
            more = f", and {counted(len(overruled) - 1, 'more label')} by others" if overruled[1:] else ""
            logger.warning("This replaces the label of %s, which was %s%s.", target.id, described(former), more)

    def messages(self) -> list[Message]:
        return [*self._messages, *(history_message(target, changes) for target, changes in self._histories.items())]


@contextmanager
def recording(view: View, order: LabelOrder) -> Iterator[LabelRecorder]:
    """Write what the block has recorded and sent, all or none. Those who share a data directory take turns."""
    with FileLock(view.settings.data / "locks" / "labels.lock"), view.caught_up(*LABEL_TABLES):
        recorder = LabelRecorder(view, order)
        yield recorder
        view.log.write(recorder.messages())
    recorder.tell_of_overruled()


def described(given: GivenLabel) -> str:
    """
    >>> described(GivenLabel("1", "spam", "sells pills", "ann", "2026-01-02T03:04:05Z"))
    'labelled spam by ann at 2026-01-02T03:04:05Z (sells pills)'
    """
    parts = [
        "cleared" if given.label == "clear" else f"labelled {given.label}",
        given.by and f"by {given.by}",
        given.time and f"at {given.time}",
        given.note and f"({given.note})",
    ]
    return " ".join(filter(None, parts))


def _login_name() -> str | None:
    try:
        return getpass.getuser()
    except (KeyError, OSError):  # a container may run under a user id that has no name
        return None
