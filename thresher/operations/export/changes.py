"""What is new, changed and gone: the difference between the export of an earlier moment and that of now."""

from collections.abc import Callable, Iterator

from xxhash import xxh3_64_digest, xxh3_64_intdigest

from thresher.log import Log, Record, read_all
from thresher.operations.export.catalog import GONE_STATUSES, Catalog
from thresher.operations.export.records import PageRecord
from thresher.operations.export.snapshot import id_of
from thresher.records.pages import ParsedPage
from thresher.records.public import iso_time
from thresher.records.topics import POLICIES

_UNCHANGED = "unchanged page"  # as a cause
_SITES = "SELECT site, sum(place_hash(offset)) FROM pages WHERE cause IS NULL GROUP BY site"
_TIED_SITES = """
SELECT DISTINCT copy.site, target.site FROM pages AS copy JOIN pages AS target ON target.url = copy.canonical
WHERE copy.site != target.site
"""


def arrived_by(log: Log, time: float) -> Callable[[Record, ParsedPage], bool]:
    """No export can be older than its log. So for a time before that, a page counts from its own time."""
    first = next(read_all(log, POLICIES), None)
    if first and time < first.time:
        return lambda _, page: page.time is not None and page.time <= time
    return lambda record, _: record.time <= time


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


def differences(earlier: Iterator[PageRecord], present: Iterator[PageRecord], catalog: Catalog) -> Iterator[PageRecord]:
    """`catalog` is that of the present pages."""
    db = catalog.db
    db.execute("CREATE TABLE earlier (url TEXT PRIMARY KEY, version BLOB)")
    for page in earlier:
        db.execute("INSERT INTO earlier VALUES (?, ?)", (page.url, _version_of(page)))
    for page in present:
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
