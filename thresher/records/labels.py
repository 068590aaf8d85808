"""The `labels` topic: who gave each manual label, when and why, and what it replaced."""

from typing import Literal, NamedTuple

import msgspec

from thresher.records.topics import LABEL_HISTORY, Message

LabelOrClear = Literal["spam", "normal", "clear"]
Scope = Literal["host", "user", "domain", "section", "campaign"]

MOST_CHANGES = 100  # of one target; older ones are dropped


class Target(NamedTuple):
    """What a label is on."""

    scope: Scope
    id: str  # of a section, its host and then its path

    @property
    def key(self) -> bytes:
        return f"{self.scope}:{self.id}".encode()


class GivenLabel(msgspec.Struct):
    """A label as a person gave it. One from before the history was kept has no author and no time."""

    change: str  # the id of the change that gave it
    label: LabelOrClear
    note: str
    by: str | None
    time: str | None


class LabelChange(GivenLabel):
    """A label, a clearing or an undo. `label` and `note` are those that hold after it."""

    replaced: GivenLabel | None = None
    is_undo: bool = False
    restored: GivenLabel | None = None  # by an undo

    @property
    def overrules(self) -> bool:
        """Whether it went against a label that another person is known to have given."""
        former = self.replaced
        if self.is_undo or not former:
            return False
        return former.label not in ("clear", self.label) and former.by not in (None, self.by)

    @property
    def outcome(self) -> GivenLabel | None:
        """A label that an undo brings back is still its first author's."""
        return self.restored if self.is_undo else GivenLabel(self.change, self.label, self.note, self.by, self.time)


decode_history = msgspec.json.Decoder(list[LabelChange]).decode


def history_message(target: Target, changes: list[LabelChange]) -> Message:
    """A target's whole history is one record, the oldest change first, so that one tombstone erases it."""
    return Message(LABEL_HISTORY, msgspec.json.encode(changes[-MOST_CHANGES:]), target.key)
