"""A page with what its HTTP headers say of it, whether it was fetched or read from an archive."""

import re

from thresher.records.pages import Markup, ParsedPage
from thresher.text.opt_outs import Header, opts_out
from thresher.text.page import parse_html
from thresher.text.page_head import refresh_target
from thresher.text.page_links import resolve

_CANONICAL = re.compile(r'<([^<>]*+)>[^<]*?;\s*+rel="?canonical\b', re.IGNORECASE)


def parse_response(
    url: str, body: bytes, header: Header, *, status: int | None, time: float | None, visit: int = 0
) -> ParsedPage:
    robots = header("X-Robots-Tag")
    page = parse_html(url, body, header("Content-Type"), robots=robots, status=status, time=time, visit=visit)
    page.withheld |= opts_out(header)
    if target := refresh_target(header("Refresh").partition("\n")[0]):
        _add_refresh(page, target)
    if not page.canonical and (found := _CANONICAL.search(header("Link"))):
        page.canonical = "".join(resolve([found[1]], page.url))
    return page


def _add_refresh(page: ParsedPage, href: str) -> None:
    """It counts as its <meta> would."""
    assert isinstance(page.markup, Markup)
    page.markup.redirects = (page.markup.redirects or 0) + 1
    known = page.links + page.unvouched
    links = page.unvouched if page.nofollow else page.links
    links.extend(link for link in resolve([href], page.url) if link not in known)
