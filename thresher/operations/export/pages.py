"""The pages that are fit to keep, in two passes over `pages`: one to choose them, one to read them.

The choice is held in a temporary SQLite file, so memory does not grow with the number of URLs.
"""

import logging
from collections.abc import Callable, Collection, Iterator
from contextlib import closing
from functools import lru_cache

import apsw
import msgspec

from thresher.log import Batch
from thresher.log.decoding import decoded
from thresher.records.control import Forget
from thresher.records.pages import ParsedPage
from thresher.records.public import iso_time
from thresher.records.topics import PAGES
from thresher.records.verdicts import Label
from thresher.stream.jobs import HOSTS, lag
from thresher.text.urls import host_of, names_over
from thresher.view import View
from thresher.view.domains import blocked
from thresher.view.verdicts import verdict_of

NOT_SPAM: tuple[Label, ...] = ("normal", "unsure")

logger = logging.getLogger(__name__)
_decode_page = msgspec.msgpack.Decoder(ParsedPage).decode

_SCHEMA = """
CREATE TABLE latest (
    host TEXT, url TEXT, visit INTEGER, time REAL, fit INTEGER, part INTEGER, offset INTEGER, PRIMARY KEY (host, url)
) WITHOUT ROWID
"""
_OFFER = """
INSERT INTO latest VALUES (?, ?, ?, ?, ?, ?, ?) ON CONFLICT DO UPDATE
SET (visit, time, fit, offset) = (excluded.visit, excluded.time, excluded.fit, excluded.offset)
WHERE excluded.visit > visit OR (excluded.visit = visit AND coalesce(excluded.time >= time, TRUE))
"""


class _RawText(ParsedPage, tag="page"):
    text: msgspec.Raw  # type: ignore[assignment]


class _Outline(_RawText, tag="page"):
    """A page with its bulk left undecoded."""

    links: msgspec.Raw = msgspec.Raw()  # type: ignore[assignment]
    unvouched: msgspec.Raw = msgspec.Raw()  # type: ignore[assignment]


_decode_outline = msgspec.msgpack.Decoder(_Outline | Forget).decode
_decode_raw_text = msgspec.msgpack.Decoder(_RawText).decode
_STRING_HEADS = {0xD9: 2, 0xDA: 3, 0xDB: 5}  # bytes before a MessagePack string, by the first; a short one has 1


class PageRecord(msgspec.Struct, omit_defaults=True, gc=False):
    """The public page record as it is written: `thresher ingest` reads it back."""

    url: str
    text: str
    time: str | None = None
    status: int | None = None
    title: str | None = None
    lang: str | None = None
    links: list[str] | None = None


def kept_pages(view: View, labels: Collection[Label] = NOT_SPAM, *, as_utf8: bool = False) -> Iterator[PageRecord]:
    """The latest visit of each URL whose host has one of the labels. A host with no verdict counts as unsure.

    A URL is left out if that visit met an error or was withheld, or if its host is blocked or was forgotten since.
    With `as_utf8` the text stays bytes, which spares a writer from encoding it again.
    """
    ends = view.log.ends(PAGES)
    _await_verdicts(view)
    is_wanted, decode = _host_filter(view, labels), _with_utf8_text if as_utf8 else _decode_page
    with closing(apsw.Connection("")) as db:
        db.execute(_SCHEMA)
        with db:
            for batch in view.log.history(PAGES, ends):
                _choose(db, batch)
        db.execute("CREATE INDEX chosen ON latest (part, offset) WHERE fit")
        query = "SELECT offset, host FROM latest WHERE fit AND part = ? AND offset >= ? AND offset < ?"
        for partition, start, end, records in view.log.history(PAGES, ends):
            chosen = {offset for offset, host in db.execute(query, (partition, start, end)) if is_wanted(host)}
            for _, page in decoded((record for record in records if record.offset in chosen), decode):
                yield _public(page)


def _await_verdicts(view: View) -> None:
    """A run that was stopped may have left pages unjudged, and spam among them."""
    if not (waiting := lag(view.log, HOSTS)):
        return
    from thresher.stream.runtime.worker import settle

    if not settle(view.log, view.settings, HOSTS):
        logger.warning("%d records are not yet processed, so some spam may not be known as such.", waiting)


def _host_filter(view: View, labels: Collection[Label]) -> Callable[[str], bool]:
    blocks = blocked(view)

    @lru_cache(1 << 16)
    def is_wanted(host: str) -> bool:
        verdict = verdict_of(view, "host", host)
        return (verdict.label if verdict else "unsure") in labels and blocks.isdisjoint(names_over(host))

    return is_wanted


def _choose(db: apsw.Connection, batch: Batch) -> None:
    for offset, found in decoded(batch.records, _decode_outline):
        if isinstance(found, Forget):
            db.execute("DELETE FROM latest WHERE host = ?", (found.id,))
        else:
            fit = not (found.withheld or found.is_error)
            db.execute(_OFFER, (host_of(found.url), found.url, found.visit, found.time, fit, batch.partition, offset))


def _with_utf8_text(value: bytes) -> ParsedPage:
    page = _decode_raw_text(value)
    packed = memoryview(page.text)
    page.text = bytes(packed[_STRING_HEADS.get(packed[0], 1) :])  # type: ignore[assignment]
    return page


def _public(page: ParsedPage) -> PageRecord:
    time = None if page.time is None else iso_time(page.time)
    return PageRecord(page.url, page.text, time, page.status, page.title or None, page.lang or None, page.links or None)
