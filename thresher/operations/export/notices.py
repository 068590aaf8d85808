"""A notice in unknown words shows itself over several pages: they differ, but only in details of the request."""

import apsw
from xxhash import xxh3_64_intdigest

from thresher.records.pages import ParsedPage
from thresher.text.non_content import NonContent, content_digest
from thresher.text.request_details import is_brief, names_its_request

_FEWEST_VARIANTS = 3

# One real page with a clock may come under many queries, so the paths have to differ too.
_LEAVE_OUT = """
UPDATE pages SET cause = ?1 WHERE cause IS NULL AND (host, wording) IN (
    SELECT host, wording FROM pages WHERE cause IS NULL AND wording NOT NULL GROUP BY host, wording
    HAVING count(DISTINCT variant) >= ?2 AND count(DISTINCT substr(url || '?', 1, instr(url || '?', '?'))) >= ?2
)
"""


def wording_and_variant(page: ParsedPage) -> tuple[int | None, int | None]:
    """Hashes of a page that may be a notice, without the details of its request and with them."""
    if page.canonical or not is_brief(page) or not names_its_request(page):
        return None, None
    return content_digest(page) >> 1, xxh3_64_intdigest(f"{page.title} {page.text}".encode()) >> 1


def leave_out_notices(db: apsw.Connection) -> None:
    db.execute(_LEAVE_OUT, (NonContent.NOTICE, _FEWEST_VARIANTS))
