"""What an ingest has read, for a person to see."""

import itertools
import logging
from collections import Counter
from collections.abc import Sequence
from typing import Any

import msgspec

from thresher.records.control import Forget, Withdraw
from thresher.records.pages import ParsedPage
from thresher.records.posts import Edit, Rename
from thresher.records.public import Delete, Follow, Page, Post, iso_time
from thresher.records.reports import Reject
from thresher.system.progress import ProgressLog
from thresher.text.plurals import counted

logger = logging.getLogger(__name__)


class _Gone:
    """Stands among the counts for a URL that has no page any more."""


SHOWN_REJECTS = 10
_NOUNS: dict[type, str] = {ParsedPage: "page", Post: "post", Edit: "edited post", Follow: "follow"}
_NOUNS |= {Delete: "deletion", _Gone: "removed page"}
_NOUNS |= {Forget: "deleted account", Withdraw: "hidden account", Rename: "handle"}


class Summary:
    def __init__(self, *, is_judged: bool = True) -> None:
        self.is_judged = is_judged  # by the same command, and not by workers that are started apart
        self.read = Counter[type]()
        self.closed = Counter[str]()  # hosts and users
        self.repeats = 0
        self.failures: list[str] = []  # of whole files
        self.progress = ProgressLog()

    @property
    def usable(self) -> int:
        return self.read.total() - self.read[Reject]

    def add(self, records: Sequence[object]) -> list[Reject]:
        """Count records, and give the bad ones. The first few of those are named at once."""
        before = self.read[Reject]
        pages_before = self.read[ParsedPage]
        self.read.update(map(type, records))
        if self.read[ParsedPage] > pages_before:
            gone = sum(isinstance(each, ParsedPage) and each.is_removal for each in records)
            self.read.update({ParsedPage: -gone, _Gone: gone})
        rejects = [record for record in records if isinstance(record, Reject)] if self.read[Reject] > before else []
        for reject in rejects[: max(0, SHOWN_REJECTS - before)]:
            logger.warning("%s: set aside: %s", reject.place, reject.cause)
        self.progress.tell(f"So far: {self._records()}")
        return rejects

    def _records(self) -> str:
        counts = [counted(self.read[kind], noun) for kind, noun in _NOUNS.items() if self.read[kind]]
        return ", ".join(counts) or "nothing"

    def __str__(self) -> str:
        about = " and ".join(counted(count, kind) for kind, count in self.closed.items())
        sentences = [f"Read {self._records()}" + (f", of {about}" if about else "")]
        if self.repeats:
            sentences.append(f"Left out {counted(self.repeats, 'repeat')}")
        if self.read[Reject]:
            sentences.append(f"Set aside {counted(self.read[Reject], 'bad record')}")
        return ". ".join(sentences) + "."


def as_public(records: Sequence[object], limit: int) -> list[dict[str, Any]]:
    """The first good records as a user would write them. A page shows only the start of its text."""
    rows = []
    for record in itertools.islice((record for record in records if not isinstance(record, Reject)), limit):
        if isinstance(record, ParsedPage):
            record = Page(record.url, None, record.text[:200], record.time, record.status, record.title or None)
        row = _as_row(record)
        rows.append(row | {"time": iso_time(row["time"])} if "time" in row else row)
    return rows


def _as_row(record: object) -> dict[str, Any]:
    match record:
        case Forget(id):
            return {"forgets": id}
        case Rename(user, handle):
            return {"user": user, "handle": handle}
    return dict(msgspec.to_builtins(record))
