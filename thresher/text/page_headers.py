"""A page with what its HTTP headers say of it, whether it was fetched or read from an archive."""

from thresher.records.pages import ParsedPage
from thresher.text.opt_outs import Header, opts_out
from thresher.text.page import parse_html


def parse_response(
    url: str, body: bytes, header: Header, *, status: int | None, time: float | None, visit: int = 0
) -> ParsedPage:
    robots = header("X-Robots-Tag")
    page = parse_html(url, body, header("Content-Type"), robots=robots, status=status, time=time, visit=visit)
    page.withheld |= opts_out(header)
    return page
