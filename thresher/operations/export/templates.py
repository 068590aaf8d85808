"""The blocks that repeat across a site, such as its notices and its teasers, as found in a sample of its pages."""

from collections import Counter
from collections.abc import Iterable
from functools import lru_cache
from itertools import groupby
from operator import itemgetter

import numpy as np

from thresher.operations.export.catalog import Catalog
from thresher.text.content.blocks import HEADING
from thresher.text.content.main import NO_TEMPLATE
from thresher.text.content.model import BlockLayout
from thresher.text.content.tree import Integers

SAMPLE_PAGES = 24  # the first that were seen, so that the sample stays the same as a crawl goes on
LEAST_PAGES = 3  # that have a block, and it must be half of them
_LEAST_NEW_TEXT = 60  # characters outside links

_SCHEMA = """
CREATE TABLE sample (page INTEGER PRIMARY KEY, site TEXT, title TEXT, digests BLOB, sizes BLOB);
CREATE TABLE templates (site TEXT PRIMARY KEY, digests BLOB);
"""
_IS_SAMPLED = "EXISTS (SELECT 1 FROM sample WHERE page = pages.rowid)"
_DRAW = f"""
INSERT INTO sample (page, site) SELECT id, site FROM (
    SELECT rowid AS id, site, row_number() OVER (PARTITION BY site ORDER BY rowid) AS place,
        count(*) OVER (PARTITION BY site) AS size
    FROM pages WHERE cause IS NULL
) WHERE place <= {SAMPLE_PAGES} AND size >= {LEAST_PAGES}
"""


class Templates:
    def __init__(self, catalog: Catalog) -> None:
        self._db = catalog.db
        self._db.execute(_SCHEMA)
        self._db.execute(_DRAW)
        for page, [row_id] in catalog.read("Finding what each site repeats", "rowid", _IS_SAMPLED):
            if page.outline:
                self._note(row_id, page.title, BlockLayout(page))
        query = "SELECT site, title, digests, sizes FROM sample WHERE digests NOT NULL ORDER BY site, page"
        for site, rows in groupby(self._db.execute(query), itemgetter(0)):
            template = _repeated(row[1:] for row in rows)
            self._db.execute("INSERT INTO templates VALUES (?, ?)", (site, template.tobytes()))
        self.of = lru_cache(256)(self._read)

    def _note(self, row_id: int, title: str, layout: BlockLayout) -> None:
        """Some sites give all their pages one title, so the headings count as part of it."""
        blocks = layout.blocks
        headings = layout.digests[blocks.kinds == HEADING].sum()
        sizes = blocks.ends - blocks.starts - blocks.linked
        query = "UPDATE sample SET (title, digests, sizes) = (?, ?, ?) WHERE page = ?"
        self._db.execute(query, (f"{title} {headings}", layout.digests.tobytes(), sizes.tobytes(), row_id))

    def _read(self, site: str) -> Integers:
        digests = self._db.execute("SELECT digests FROM templates WHERE site = ?", (site,)).get
        return np.frombuffer(digests, np.int64) if digests else NO_TEMPLATE


def _repeated(pages: Iterable[tuple[str, bytes, bytes]]) -> Integers:
    """Only a page with a title and some text of its own counts. An article at many URLs is not a template."""
    titles = set()
    counts: Counter[int] = Counter()
    for title, digests, sizes in pages:
        size_of = dict(zip(memoryview(digests).cast("q"), memoryview(sizes).cast("q"), strict=True))
        new_text = sum(size for digest, size in size_of.items() if digest not in counts)
        if title not in titles and new_text >= _LEAST_NEW_TEXT:
            titles.add(title)
            counts.update(size_of.keys())
    least = max(LEAST_PAGES, len(titles) / 2)
    return np.array(sorted(digest for digest, count in counts.items() if count >= least), np.int64)
