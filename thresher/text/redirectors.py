"""Well-known redirectors that carry their target in their URL, so that no request is needed to learn it."""

import re
from urllib.parse import unquote

# Each host and path, as a pattern, with the parameters that hold the target. With none, it is the whole query.
_REDIRECTORS: dict[str, tuple[str, ...]] = {
    r"(?:\w+\.)?google\.(?:com|(?:com?\.)?[a-z]{2})/url": ("q", "url"),
    r"translate\.google\.(?:com|(?:com?\.)?[a-z]{2})/(?:translate|website)": ("u",),
    r"(?:m\.)?youtube\.com/redirect": ("q",),
    r"(?:\w+\.)?(?:facebook|messenger)\.com/l\.php": ("u",),
    r"l\.(?:instagram\.com|threads\.net|threads\.com)": ("u",),
    r"go\.bsky\.app/redirect": ("u",),
    r"out\.reddit\.com(?:/\w+)?": ("url",),
    r"t\.umblr\.com/redirect": ("z",),
    r"(?:away\.|m\.)?vk\.com/away(?:\.php)?": ("to",),
    r"linkedin\.com/(?:redir/redirect|safety/go)": ("url",),
    r"steamcommunity\.com/linkfilter": ("url", "u"),
    r"duckduckgo\.com/l": ("uddg",),
    r"slack-redir\.net/link": ("url",),
    r"\w+\.safelinks\.protection\.outlook\.com": ("url",),
    r"href\.li|anonym\.to": (),
}
_PARAMETERS = list(_REDIRECTORS.values())
_ANY_REDIRECTOR = "|".join(f"({pattern})" for pattern in _REDIRECTORS)
_BEFORE_QUERY = re.compile(rf"https?://(?:www\.)?(?:{_ANY_REDIRECTOR})/?\?", re.IGNORECASE)
# An AMP viewer or cache has the target in its path, after `s/` if that is https.
_AMP_VIEWER = r"(?:www\.)?google\.(?:com|(?:com?\.)?[a-z]{2})/amp"
_AMP_CACHE = r"(?:[\w-]+\.)?(?:cdn\.ampproject\.org|bing-amp\.com)/[cv]"
_AMP = re.compile(rf"https?://(?:{_AMP_VIEWER}|{_AMP_CACHE})/(s/)?(?=[\w-]+\.\w)", re.IGNORECASE)
_URL = re.compile(r"https?://[^/\s]", re.IGNORECASE)
_MOST_HOPS = 5


def target_of(link: str) -> str:
    """Where a link leads, as far as its URL tells.

    >>> target_of("https://www.google.com/url?sa=t&q=https%3A%2F%2Fshop.example%2Fa%3Fb%3D1&usg=x")
    'https://shop.example/a?b=1'
    >>> target_of("https://www.google.com/search?q=https://shop.example/")
    'https://www.google.com/search?q=https://shop.example/'
    """
    if "?" not in link and "amp" not in link:
        return link
    for _ in range(_MOST_HOPS):
        if not (target := _next_hop(link)):
            break
        link = target
    return link


def _next_hop(link: str) -> str | None:
    if amp := _AMP.match(link):
        return ("https://" if amp[1] else "http://") + link[amp.end() :]
    redirector = _BEFORE_QUERY.match(link)
    if not (redirector and redirector.lastindex):
        return None
    query = link[redirector.end() :].partition("#")[0]
    names = _PARAMETERS[redirector.lastindex - 1]
    fields = (field.partition("=") for field in query.split("&"))
    values = [unquote(value) for name, _, value in fields if name in names] if names else [query]
    return next(filter(_URL.match, values), None)
