"""The responses in an archive that answer a form, and so are not the page at their URL.

A request may stand before its response or after it, and either may name the other in `WARC-Concurrent-To`.
"""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from fastwarc.warc import WarcRecord, WarcRecordType

from thresher.records.pages import ParsedPage
from thresher.records.reports import Reject

_GET = b"GET "


class RecordContent(NamedTuple):
    ids: set[str]
    is_submission: bool
    pages: list[ParsedPage]

    def is_answer_to(self, other: "RecordContent") -> bool:
        return other.is_submission and not self.ids.isdisjoint(other.ids)


_NOTHING = RecordContent(set(), False, [])


def without_form_responses(records: Iterable[RecordContent | Reject]) -> Iterator[ParsedPage | Reject]:
    """A record's pages wait for the next record, and are dropped if either neighbour is the form that they answer."""
    last = _NOTHING
    for record in records:
        if isinstance(record, Reject):
            yield from last.pages
            yield record
            last = _NOTHING
            continue
        if not last.is_answer_to(record):
            yield from last.pages
        last = _NOTHING if record.is_answer_to(last) else record
    yield from last.pages


def ids_in(record: WarcRecord) -> set[str]:
    """Its own, and those of the records of the same exchange that it names."""
    return {*record.headers.get_multiple("WARC-Record-ID"), *record.headers.get_multiple("WARC-Concurrent-To")}


def is_submission(record: WarcRecord) -> bool:
    """Whether it is a request by any method but GET. It reads the start of a request."""
    return record.record_type == WarcRecordType.request and record.reader.read(len(_GET)) not in (_GET, b"")
