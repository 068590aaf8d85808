"""What is new, changed and gone: the difference between the export of an earlier moment and that of now."""

import logging
from collections.abc import Callable, Iterator

from xxhash import xxh3_64_digest, xxh3_64_intdigest

from thresher.log import Log, Record, read_all
from thresher.operations.export.catalog import Catalog
from thresher.operations.export.records import PageRecord, id_of
from thresher.records.pages import GONE_STATUSES, ParsedPage
from thresher.records.public import iso_time
from thresher.records.topics import POLICIES
from thresher.text.plurals import counted
from thresher.text.urls import host_of

_UNCHANGED = "unchanged page"  # as a cause
_SITES = """
SELECT site, sum(place_hash(offset)) FROM pages WHERE cause IS NULL AND site NOT IN (SELECT site FROM doubts)
GROUP BY site
"""
_TIED_SITES = """
SELECT DISTINCT copy.site, target.site FROM pages AS copy JOIN pages AS target ON target.url = copy.canonical
WHERE copy.site != target.site
"""

logger = logging.getLogger(__name__)


def began_after(log: Log, time: float) -> bool:
    """No export can be older than its log. So for a time before that, a page counts from its own time."""
    first = next(read_all(log, POLICIES), None)
    return first is not None and time < first.time


def dated_by(time: float) -> Callable[[Record, ParsedPage], bool]:
    return lambda _, page: page.time is not None and page.time <= time


def arrived_by(time: float) -> Callable[[Record, ParsedPage], bool]:
    """Kafka's archive rounds a record's time down to a second, so one of that very second may be later."""
    return lambda record, _: record.time < time


def note_doubts(earlier: Catalog, is_in_doubt: Callable[[str], bool]) -> None:
    """Mark the hosts of which it is not known what went out. Each of their pages is reported as new or gone."""
    earlier.db.create_scalar_function("is_in_doubt", is_in_doubt, 1)  # type: ignore[arg-type]
    hosts = "SELECT DISTINCT site, host FROM pages WHERE cause IS NULL"
    earlier.db.execute(f"INSERT INTO doubts SELECT host, site FROM ({hosts}) WHERE is_in_doubt(host)")
    if count := earlier.db.changes():
        lost = counted(count, "host")
        logger.warning("The labels of that time are no longer known for %s, so their pages are all reported.", lost)


def skip_unchanged_sites(earlier: Catalog, present: Catalog) -> None:
    """A site with the same records at both moments needs no reading, unless rel=canonical ties it to another."""
    for catalog in (earlier, present):
        catalog.db.create_scalar_function("place_hash", _place_hash, 1)  # type: ignore[arg-type]
        catalog.db.execute("CREATE TABLE unchanged (site TEXT PRIMARY KEY)")
    present.db.execute("CREATE TABLE earlier_sites (site TEXT, places INTEGER)")
    present.db.executemany("INSERT INTO earlier_sites VALUES (?, ?)", earlier.db.execute(_SITES))
    present.db.execute(f"INSERT INTO unchanged SELECT site FROM (SELECT * FROM earlier_sites INTERSECT {_SITES})")
    for catalog in (earlier, present):
        present.db.executemany("DELETE FROM unchanged WHERE site IN (?, ?)", catalog.db.execute(_TIED_SITES))
    earlier.db.executemany("INSERT INTO unchanged VALUES (?)", present.db.execute("SELECT * FROM unchanged"))
    for catalog in (earlier, present):
        query = "UPDATE pages SET cause = ? WHERE cause IS NULL AND site IN (SELECT site FROM unchanged)"
        catalog.db.execute(query, (_UNCHANGED,))


def _place_hash(offset: int) -> int:
    return xxh3_64_intdigest(b"%d" % offset) >> 32


def differences(
    earlier: Catalog, present: Catalog, records_of: Callable[[Catalog], Iterator[PageRecord]]
) -> Iterator[PageRecord]:
    db = present.db
    db.execute("CREATE TABLE earlier (url TEXT PRIMARY KEY, version BLOB)")
    for page in records_of(earlier):
        is_in_doubt = earlier.db.execute("SELECT 1 FROM doubts WHERE host = ?", (host_of(page.url),)).get
        db.execute("INSERT INTO earlier VALUES (?, ?)", (page.url, None if is_in_doubt else _version_of(page)))
    for page in records_of(present):
        version = db.execute("DELETE FROM earlier WHERE url = ? RETURNING version", (page.url,)).get
        if version == _version_of(page):
            db.execute("UPDATE pages SET cause = ? WHERE url = ?", (_UNCHANGED, page.url))
        else:
            page.change = "new" if version is None else "changed"
            yield page
    for url, time, status in db.execute("SELECT url, time, status FROM earlier LEFT JOIN pages USING (url)"):
        gone = PageRecord(url, "", id=id_of(url), change="gone")
        if status in GONE_STATUSES:
            gone.status = status
            gone.time = None if time is None else iso_time(time)
        yield gone


def _version_of(page: PageRecord) -> bytes:
    """Links and scores change often, and make no page a changed one."""
    return xxh3_64_digest(f"{page.digest} {page.title}".encode())
