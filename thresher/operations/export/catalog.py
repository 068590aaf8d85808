"""The latest visit of each URL up to some moment, and why it is left out, if it is.

It is held in a temporary SQLite file, so memory does not grow with the number of URLs.
"""

from collections import Counter
from collections.abc import Callable, Iterator
from typing import Any

import apsw

from thresher.log import Batch, Log, Positions, Record
from thresher.log.decoding import decoded
from thresher.operations.export.notices import leave_out_notices, wording_and_variant
from thresher.operations.export.records import Cause
from thresher.operations.export.stand_ins import StandIns
from thresher.records.control import Forget
from thresher.records.pages import GONE_STATUSES, ParsedPage, decode_page_or_forget
from thresher.records.topics import PAGES
from thresher.system.progress import ProgressLog
from thresher.text.non_content import NonContent, why_not_content
from thresher.text.temporary_pages import is_temporary
from thresher.text.urls import host_of

_PASSING_STATUSES = frozenset([408, 425, 429, *range(500, 600)])
_NO_NEW_ROW = 0
_MOST_RELISTINGS = 4  # each but the last finds a further wording of a stand-in

_SCHEMA = """
CREATE TABLE pages (
    url TEXT UNIQUE, host TEXT, site TEXT, canonical TEXT, status INTEGER, cause TEXT,
    lasting INTEGER, visit INTEGER, time REAL, part INTEGER, offset INTEGER,
    is_plain INTEGER, -- it is text that came without HTML or headers, and so could show no opt-out
    wording INTEGER, variant INTEGER, -- of pages that may be notices
    text_hash INTEGER, arrived REAL, -- to find stand-ins
    blocks BLOB, signature BLOB, exact INTEGER, -- of pages that may have copies
    whole INTEGER, is_home INTEGER, is_overview INTEGER -- to choose among them
);
CREATE INDEX pages_by_site ON pages (site);
CREATE TABLE doubts (host TEXT PRIMARY KEY, site TEXT); -- of a past moment: hosts whose labels are no longer known
"""
# A visit that met a passing fault replaces none that did not, and plain text lifts no opt-out.
# The row keeps its id, which tells when it was first seen.
_OFFER = f"""
INSERT INTO pages (
    url, host, site, canonical, status, cause, is_plain, wording, variant, text_hash,
    lasting, visit, time, part, offset, arrived
)
VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?) ON CONFLICT DO UPDATE
SET (canonical, status, cause, is_plain, wording, variant, text_hash, lasting, visit, time, offset, arrived) = (
    excluded.canonical, excluded.status, excluded.cause, excluded.is_plain, excluded.wording, excluded.variant,
    excluded.text_hash, excluded.lasting, excluded.visit, excluded.time, excluded.offset, excluded.arrived
)
WHERE CASE
    WHEN excluded.is_plain AND lasting AND cause IS '{Cause.OPTED_OUT}' THEN FALSE
    WHEN is_plain AND excluded.lasting AND excluded.cause IS '{Cause.OPTED_OUT}' THEN TRUE
    ELSE (excluded.lasting, excluded.visit, coalesce(excluded.time, time, 0), excluded.offset)
        > (lasting, visit, coalesce(time, excluded.time, 0), offset)
END
"""


def site_of(host: str) -> str:
    """Copies are looked for within a site, which is a host with or without `www.`."""
    return host.removeprefix("www.")


class Catalog:
    def __init__(self, log: Log, ends: Positions) -> None:
        self._log = log
        self._ends = ends
        self._progress = ProgressLog()
        self.db = apsw.Connection("")
        self.db.pragma("journal_mode", "OFF")
        self.db.execute("BEGIN")  # it is never committed
        self.db.execute(_SCHEMA)
        self._stand_ins = StandIns(self.db)

    def fill(self, is_early_enough: Callable[[Record, ParsedPage], bool] | None = None) -> None:
        """A stand-in shows only once it has replaced several pages, so the pages are then listed again."""
        last_arrival = self._list(is_early_enough)
        if self._stand_ins.find_suspects(last_arrival):
            self._list_without_stand_ins(is_early_enough)
        leave_out_notices(self.db)
        self.db.execute("CREATE INDEX pages_by_place ON pages (part, offset)")

    def _list_without_stand_ins(self, is_early_enough: Callable[[Record, ParsedPage], bool] | None) -> None:
        for _ in range(_MOST_RELISTINGS):
            self.db.execute("DELETE FROM pages")
            self._list(is_early_enough)
            if not self._stand_ins.find_more():
                return

    def _list(self, is_early_enough: Callable[[Record, ParsedPage], bool] | None) -> float:
        """Gives the time at which the last page entered the log."""
        last_arrival = 0.0
        for batch in self._batches("Listing the pages"):
            for record in batch.records:
                for _, found in decoded([record], decode_page_or_forget):
                    if isinstance(found, Forget):
                        self._forget(found.id, record.offset)
                    elif is_early_enough is None or is_early_enough(record, found):
                        self._offer(found, batch.partition, record)
                        last_arrival = max(last_arrival, record.time)
        return last_arrival

    def _forget(self, host: str, offset: int) -> None:
        query = "DELETE FROM pages WHERE site = ? AND host = ? AND offset < ?"
        self.db.execute(query, (site_of(host), host, offset))
        self._stand_ins.forget(host)

    def _offer(self, page: ParsedPage, partition: int, record: Record) -> None:
        host = host_of(page.url)
        non_content = why_not_content(page)
        own_cause = _cause_in(page)
        is_content = not (own_cause or non_content)
        text_hash = self._stand_ins.text_hash_of(host, page) if is_content else None
        if self._stand_ins.has(host, text_hash, record.time):
            non_content = NonContent.NOTICE
            text_hash = None
        is_passing = is_temporary(page, non_content) and page.status not in GONE_STATUSES
        is_lasting = not is_passing and page.status not in _PASSING_STATUSES
        cause = own_cause or non_content
        is_plain = not (page.markup or own_cause)
        about = (page.url, host, site_of(host), page.canonical or None, page.status, cause, is_plain)
        hashes = (*wording_and_variant(page), text_hash)
        order = (is_lasting, page.visit, page.time, partition, record.offset, record.time)
        self.db.set_last_insert_rowid(_NO_NEW_ROW)
        self.db.execute(_OFFER, (*about, *hashes, *order))
        if is_content and self.db.last_insert_rowid() == _NO_NEW_ROW:
            self._stand_ins.note_revisit(host, page, record.time, is_latest=bool(self.db.changes()))

    def leave_out(self, cause_for: Callable[[str], Cause | None]) -> None:
        """`cause_for` takes a URL."""
        self.db.create_scalar_function("cause_for", cause_for, 1)  # type: ignore[arg-type]
        self.db.execute("UPDATE pages SET cause = cause_for(url) WHERE cause IS NULL")

    def read(self, step: str, columns: str, condition: str = "TRUE") -> Iterator[tuple[ParsedPage, list[Any]]]:
        """In the log's order, each page that is not left out and meets a condition, with some of its columns."""
        chosen = f"FROM pages WHERE cause IS NULL AND ({condition})"
        if not self.db.execute(f"SELECT EXISTS (SELECT 1 {chosen})").get:
            return
        query = f"SELECT offset, {columns} {chosen} AND part = ? AND offset >= ? AND offset < ?"
        for partition, start, end, records in self._batches(step):
            rows = {offset: row for offset, *row in self.db.execute(query, (partition, start, end))}
            for offset, page in decoded((record for record in records if record.offset in rows), decode_page_or_forget):
                yield page, rows[offset]

    def _batches(self, step: str) -> Iterator[Batch]:
        """One pass over the log. A long one tells how far it has come."""
        reached: dict[int, int] = {}
        for batch in self._log.history(PAGES, self._ends):
            yield batch
            reached[batch.partition] = batch.end
            self._progress.share(step, sum(reached.values()), sum(self._ends.values()))

    def causes(self) -> Counter[str]:
        return Counter(dict(self.db.execute("SELECT cause, count(*) FROM pages WHERE cause NOT NULL GROUP BY cause")))

    def close(self) -> None:
        self.db.close()


def _cause_in(page: ParsedPage) -> Cause | None:
    if page.status in GONE_STATUSES:
        return Cause.GONE
    if page.is_error:
        return Cause.MOVED if page.status in range(300, 400) else Cause.ERROR
    return Cause.OPTED_OUT if page.withheld else None
