"""The URL that a spider asked for, where a downloader middleware sends the request to a gateway in its place.

Such a middleware stands between the two here. A change of URL on the way out is its work, while one on the way back is
a redirect. What is known travels in `meta`, which outlasts a change of the URL and a stay in the scheduler.
"""

from urllib.parse import urlsplit

from scrapy import Request
from scrapy.http import Response

from thresher.text.urls import domain_of

_ASKED = "thresher_asked"  # on the way out: the request's first URL
_BEHIND = "thresher_behind"  # afterwards: for each URL of a gateway, the one that it stood for


class FirstOnWayOut:
    def process_request(self, request: Request) -> None:
        request.meta.setdefault(_ASKED, url_behind(request.url, request))


class FirstOnWayBack:
    def process_response(self, request: Request, response: Response) -> Response:
        _end_way_out(request)
        return response

    def process_exception(self, request: Request, exception: Exception) -> None:
        _end_way_out(request)


def _end_way_out(request: Request) -> None:
    """A redirect or a callback may copy `meta` to a request for another URL, and a retry to one for the same."""
    asked = asked_url(request)
    request.meta.pop(_ASKED, None)
    if asked != request.url:
        earlier = {url: url_behind(url, request) for url in request.meta.get("redirect_urls", ())}
        request.meta[_BEHIND] = earlier | {request.url: asked}


def asked_url(request: Request) -> str:
    """A middleware that keeps a request within its domain, as by adding a parameter or `www.`, is no gateway."""
    asked: str | None = request.meta.get(_ASKED)
    if asked is None:
        return url_behind(request.url, request)
    return asked if asked != request.url and _domain_in(asked) != _domain_in(request.url) else request.url


def url_behind(url: str, request: Request) -> str:
    """Of a URL that a request, or one that redirected to it, was sent to. A gateway may redirect within itself."""
    behind: dict[str, str] = request.meta.get(_BEHIND, {})
    if not behind or url in behind:
        return behind.get(url, url)
    *_, last = request.meta.get("redirect_urls") or [url]
    is_from_gateway = behind.get(last, last) != last
    return behind[last] if is_from_gateway and _domain_in(url) == _domain_in(last) else url


def _domain_in(url: str) -> str:
    return domain_of(urlsplit(url).hostname or "")
