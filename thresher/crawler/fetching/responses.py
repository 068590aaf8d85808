"""Reading an HTTP response: its page, its validators, where it redirects to, and whether it turns us away."""

import string
import time
from contextlib import suppress
from functools import partial
from urllib.parse import quote

from scrapy.http import Response

from thresher.crawler.fetching.challenge_scripts import has_challenge_script
from thresher.crawler.fetching.statuses import ACCEPTED, REDIRECT_STATUSES
from thresher.errors import BadRecord
from thresher.records.pages import ParsedPage
from thresher.text.binary import is_binary
from thresher.text.non_content import NonContent, why_not_content
from thresher.text.opt_outs import OptOuts, waives_reservation
from thresher.text.page_headers import parse_response
from thresher.text.page_limits import MAX_BYTES
from thresher.text.retry_after import retry_after
from thresher.text.robots import names_an_agent, robots_text
from thresher.text.urls import canonical, domain_of, host_of, is_home_page

MAX_RETRY_AFTER = 24 * 3600
_MAX_VALIDATOR_LENGTH = 200
_LINKS_OF_A_CHALLENGE = 2
_LONGEST_SCRIPT_CHALLENGE = 200  # characters of text
_CHALLENGE_HEADERS = ("cf-mitigated", "x-amzn-waf-action", "x-vercel-mitigated", "sg-captcha")


def page_of(response: Response, visit: int = 0) -> ParsedPage | None:
    """None for a file that is plainly no HTML, whatever its server calls it."""
    if is_binary(response.body):
        return None
    header = partial(_header_for_parsing, response)
    page = parse_response(response.url, response.body, header, status=response.status, time=time.time(), visit=visit)
    page.cut |= "cut" in response.flags
    return page


def _header_for_parsing(response: Response, name: str) -> str:
    """The encoding that a response was built with outranks the page's own, since a browser has already decoded it."""
    value = _header(response, name)
    encoding = getattr(response, "_encoding", None)  # the public `encoding` falls back on a guess
    if name != "Content-Type" or not encoding:
        return value
    media_type = value.partition(";")[0] or "text/html"
    return f"{media_type}; charset={encoding}"


def is_opted_out(response: Response, opt_outs: OptOuts) -> bool:
    """Whether its site's rules reserve a page."""
    return bool(opt_outs) and opt_outs.cover(response.url, is_waived=waives_reservation(partial(_header, response)))


def validators_of(response: Response) -> tuple[str, str]:
    """Its ETag and its Last-Modified. One that could not be sent back is empty, as are those of a body that stalled."""
    if "cut" in response.flags and len(response.body) < MAX_BYTES:
        return "", ""
    return _validator(response, "ETag"), _validator(response, "Last-Modified")


def _validator(response: Response, name: str) -> str:
    value = _header(response, name)
    return value if len(value) <= _MAX_VALIDATOR_LENGTH and value.isascii() and value.isprintable() else ""


def is_challenge(response: Response) -> bool:
    """Whether a firewall tests us in place of the site. An error page that runs no script is a plain refusal."""
    if any(name in response.headers for name in _CHALLENGE_HEADERS):
        return True
    if response.status >= 400 and b"<script" not in response.body:
        return False
    return _stand_in(response) == NonContent.CHALLENGE


def stand_in_for_robots(response: Response) -> NonContent | None:
    """What hides a site's robots.txt, if anything. Any other page, such as its home page, means that it has none."""
    if response.status in (404, 410, *REDIRECT_STATUSES) or names_an_agent(robots_text(response.body)):
        return None
    if response.status == ACCEPTED or is_challenge(response):
        return NonContent.CHALLENGE
    stand_in = _stand_in(response)
    if stand_in == NonContent.REDIRECT and b"robots.txt" in response.body:
        return NonContent.CHALLENGE
    return stand_in if stand_in == NonContent.NOTICE and response.status < 300 else None


def _stand_in(response: Response) -> NonContent | None:
    """A page that leads into its site may be the home page, whatever its scripts do or it says of maintenance."""
    if b"<" not in response.body or not (page := page_of(response)):
        return None
    links = page.links + page.unvouched
    domain = domain_of(host_of(page.url))
    leads_in = any(domain_of(host_of(link)) == domain and not is_home_page(link) for link in links if link != page.url)
    is_bare = len(page.text) <= _LONGEST_SCRIPT_CHALLENGE and len(links) <= _LINKS_OF_A_CHALLENGE
    if is_bare and not leads_in and has_challenge_script(response.body):
        return NonContent.CHALLENGE
    non_content = why_not_content(page)
    return None if leads_in and non_content == NonContent.NOTICE else non_content


def is_feed(response: Response) -> bool:
    content_type = _header(response, "Content-Type").lower()
    return "xml" in content_type and "xhtml" not in content_type


def _header(response: Response, name: str) -> str:
    return b"\n".join(response.headers.getlist(name)).decode(errors="replace").strip()


def location_of(response: Response) -> str | None:
    with suppress(BadRecord):
        if location := next(iter(response.headers.getlist("Location")), b"").strip():
            return canonical(quote(location, safe=string.punctuation), response.url)
    return None


def asks_to_wait(response: Response) -> bool:
    """Rate limits come under many statuses. A real page may have `Retry-After` too, and so may a redirect."""
    if "Retry-After" not in response.headers or not asked_wait(response):
        return False
    if response.status < 300:
        return _stand_in(response) in (NonContent.NOTICE, NonContent.CHALLENGE)
    return response.status in (403, 408) or response.status >= 500


def asked_wait(response: Response) -> float:
    """In seconds."""
    return min(retry_after(_header(response, "Retry-After"), _header(response, "Date")), MAX_RETRY_AFTER)
