"""Reading an HTTP response: its page, where it redirects to, and how long it asks us to stay away."""

import string
import time
from contextlib import suppress
from urllib.parse import quote

from scrapy.http import Response

from thresher.errors import BadRecord
from thresher.records.pages import ParsedPage
from thresher.text.page import parse_html
from thresher.text.retry_after import retry_after
from thresher.text.urls import canonical

MAX_RETRY_AFTER = 24 * 3600
_BINARY_SIGNATURES = (
    b"%PDF-",
    b"%!PS",
    b"PK\x03\x04",
    b"\x1f\x8b",
    b"\x89PNG",
    b"GIF8",
    b"\xff\xd8\xff",
    b"RIFF",
    b"\x7fELF",
    b"\0\0\0",
)


def page_of(response: Response, visit: int = 0) -> ParsedPage | None:
    """None for a file that is plainly no HTML, whatever its server calls it."""
    if response.body.startswith(_BINARY_SIGNATURES):
        return None
    page = parse_html(
        response.url,
        response.body,
        _header(response, "Content-Type"),
        robots=_header(response, "X-Robots-Tag"),
        status=response.status,
        time=time.time(),
        visit=visit,
    )
    page.cut |= "cut" in response.flags
    page.withheld |= _header(response, "TDM-Reservation") == "1"
    return page


def _header(response: Response, name: str) -> str:
    return b"\n".join(response.headers.getlist(name)).decode(errors="replace").strip()


def location_of(response: Response) -> str | None:
    with suppress(BadRecord):
        if location := next(iter(response.headers.getlist("Location")), b"").strip():
            return canonical(quote(location, safe=string.punctuation), response.url)
    return None


def asked_wait(response: Response) -> float:
    """In seconds."""
    return min(retry_after(_header(response, "Retry-After"), _header(response, "Date")), MAX_RETRY_AFTER)
