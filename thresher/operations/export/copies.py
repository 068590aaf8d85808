"""One copy of each text: rel=canonical is honoured, and of a site's near-duplicates one is kept."""

from typing import Any

from xxhash import xxh3_64_intdigest

from thresher.operations.export.catalog import Catalog
from thresher.operations.export.overviews import is_overview
from thresher.operations.export.records import Cause
from thresher.operations.export.templates import Templates
from thresher.records.sections import path_of
from thresher.text.content.main import MainContent
from thresher.text.content.similarity import bands_of, signature_of, similarity
from thresher.text.urls import is_home_page

NEAR_DUPLICATE = 0.8  # the least similarity of two pages that are copies
CANONICAL_COPY = 0.4  # and of a page and the canonical one that it names

_MAY_HAVE_COPIES = """
canonical != url
OR site IN sites_of_several
OR EXISTS (SELECT 1 FROM pages AS other WHERE other.canonical = pages.url AND other.url != pages.url)
"""
# A site that gives its home page at any URL has several exact copies of it, and none of them is a post.
_BEST_FIRST = """
CREATE TABLE ranked AS SELECT rowid AS id FROM pages WHERE signature NOT NULL
WINDOW identical AS (PARTITION BY site, whole)
ORDER BY
    coalesce(canonical != url, FALSE),
    site,
    is_overview OR (max(is_home) OVER identical AND sum(NOT is_overview) OVER identical > 1),
    NOT is_home,
    canonical IS NULL,
    instr(url, '?') > 0,
    rowid
"""
_NOTE = "UPDATE pages SET (blocks, signature, exact, whole, is_home, is_overview) = (?, ?, ?, ?, ?, ?) WHERE rowid = ?"
_SCHEMA = """
CREATE INDEX pages_by_canonical ON pages (canonical) WHERE canonical NOT NULL;
CREATE TABLE sites_of_several (site TEXT PRIMARY KEY);
INSERT INTO sites_of_several SELECT site FROM pages WHERE cause IS NULL GROUP BY site HAVING count(*) > 1;
CREATE TABLE kept (site INTEGER, key INTEGER, page INTEGER, PRIMARY KEY (site, key)) WITHOUT ROWID;
"""


def leave_out_copies(catalog: Catalog, templates: Templates) -> None:
    """The blocks that are found to be main content on the way are kept in the catalog."""
    db = catalog.db
    db.execute(_SCHEMA)
    for page, [row_id, site] in catalog.read("Looking for copies", "rowid, site", _MAY_HAVE_COPIES):
        content = MainContent(page, templates.of(site))
        signature = signature_of(*content.own_words())
        # Release 0.1.0 stored a page's text with its menus, which make any two short pages alike.
        has_menus = page.markup is not None and not page.outline
        exact = _number(content.text.encode()) if has_menus else None
        whole = _number(f"{page.title} {page.text}".encode())
        place = (is_home_page(page.url), is_overview(page.url))
        db.execute(_NOTE, (content.kept.tobytes(), signature, exact, whole, *place, row_id))
    db.execute(_BEST_FIRST)
    for (row_id,) in db.execute("SELECT id FROM ranked"):
        if cause := _keep_unless_copy(catalog, row_id):
            db.execute("UPDATE pages SET cause = ? WHERE rowid = ?", (cause, row_id))


def _keep_unless_copy(catalog: Catalog, row_id: int) -> Cause | None:
    """A key leads to the first kept page that has it, so a page is compared with only a few, however large its site."""
    db = catalog.db
    query = "SELECT url, site, canonical, signature, exact FROM pages WHERE rowid = ?"
    url, site, canonical, signature, exact = db.execute(query, (row_id,)).get
    if canonical not in (None, url) and _repeats_canonical(catalog, row_id, canonical, signature):
        return Cause.NOT_CANONICAL
    keys = [exact] if exact is not None else list(map(_number, [signature, *bands_of(signature)]))
    site_number = _number(site.encode())
    query = f"""
        SELECT signature FROM pages
        WHERE rowid IN (SELECT page FROM kept WHERE site = ? AND key IN ({",".join("?" * len(keys))}))
    """
    others: list[Any] = db.execute(query, (site_number, *keys)).fetchall()
    if any(similarity(signature, other) >= NEAR_DUPLICATE for (other,) in others):
        return Cause.DUPLICATE
    db.executemany("INSERT OR IGNORE INTO kept VALUES (?, ?, ?)", [(site_number, key, row_id) for key in keys])
    return None


def _repeats_canonical(catalog: Catalog, row_id: int, canonical: str, signature: bytes) -> bool:
    """Whether the page that it names goes out, with much the same text. A claim that the texts belie is dropped."""
    query = "SELECT signature FROM pages WHERE url = ? AND cause IS NULL"
    target = catalog.db.execute(query, (canonical,)).get
    if target is None:
        return False
    names_home = path_of(canonical) == "/"  # which may quote half of an article
    if similarity(signature, target) >= (NEAR_DUPLICATE if names_home else CANONICAL_COPY):
        return True
    catalog.db.execute("UPDATE pages SET canonical = NULL WHERE rowid = ?", (row_id,))
    return False


def _number(data: bytes) -> int:
    """A hash that SQLite can hold."""
    return xxh3_64_intdigest(data) >> 1
