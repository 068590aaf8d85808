"""Reading an HTTP answer: its page, where it redirects to, and how long it asks us to stay away."""

import email.utils
import string
import time
from contextlib import suppress
from urllib.parse import quote

from scrapy.http import Response

from thresher.errors import BadRecord
from thresher.records.pages import ParsedPage
from thresher.text.page import parse_html
from thresher.text.urls import canonical

MAX_RETRY_AFTER = 24 * 3600
_SIGNATURES = (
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
    if response.body.startswith(_SIGNATURES):
        return None
    content_type, robots = _header(response, "Content-Type"), _header(response, "X-Robots-Tag")
    page = parse_html(
        response.url, response.body, content_type, robots=robots, status=response.status, time=time.time(), visit=visit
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


def retry_after(response: Response) -> float:
    """Seconds. A date is measured against the server's own clock, where it gives one."""
    asked = _header(response, "Retry-After")
    if asked.isascii() and asked.isdigit():
        return min(float(asked), MAX_RETRY_AFTER)
    until, now = (email.utils.parsedate_tz(text) for text in (asked, _header(response, "Date")))
    with suppress(ValueError, OverflowError):
        if until:
            return min(
                email.utils.mktime_tz(until) - (email.utils.mktime_tz(now) if now else time.time()), MAX_RETRY_AFTER
            )
    return 0
