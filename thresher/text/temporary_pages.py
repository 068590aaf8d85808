"""Which non-content is temporary, and so replaces no earlier copy of its URL, in a crawl or in an export."""

from urllib.parse import parse_qsl, urlsplit

from thresher.records.pages import Markup, ParsedPage
from thresher.text.non_content import NonContent
from thresher.text.urls import origin_of

_LINKS_OF_A_CHALLENGE = 2  # such as to its vendor


def is_temporary(page: ParsedPage, non_content: NonContent | None) -> bool:
    """`non_content` is what `why_not_content` says of the page.

    A challenge that is not known as one looks like a bare shell, an empty page, or a redirect that leads back.
    """
    if non_content in (NonContent.CHALLENGE, NonContent.NOTICE):
        return True
    if not non_content or page.is_error or not isinstance(page.markup, Markup):
        return False
    links = page.links + page.unvouched
    if non_content is NonContent.REDIRECT:
        return bool(links) and all(_leads_back(page.url, link) for link in links)
    if _is_opt_out(page, page.markup):
        return False
    if non_content is NonContent.SHELL:
        return len(links) <= _LINKS_OF_A_CHALLENGE
    return non_content is NonContent.EMPTY and not links


def _is_opt_out(page: ParsedPage, markup: Markup) -> bool:
    """An untitled script or frame that says `noindex` is a firewall's, and does not speak for the page."""
    return page.withheld and bool(page.title or not (markup.scripts or markup.frames))


def _leads_back(url: str, target: str) -> bool:
    """Whether a target is the URL with further parameters, or is told to return to it.

    >>> [_leads_back("http://a.test/x", f"http://a.test/{path}") for path in ("x?try=1", "gate?to=%2Fx", "xy")]
    [True, True, False]
    """
    if target == url or target.startswith((f"{url}?", f"{url}&")):
        return True
    origin = origin_of(url)
    values = {value for _, value in parse_qsl(urlsplit(target).query)}
    return origin_of(target) == origin and not values.isdisjoint((url, url.removeprefix(origin)))
