"""URLs that show whatever is newest on a site, and so may hold the same text as a post's own URL."""

import re

from thresher.text.urls import origin_of

_OVERVIEW = re.compile(
    r"""
    (?:/[a-z]{2}(?:[-_][a-z]{2,4})?)?  # a language
    (?:/(?:blogs?|posts|news|articles|archives?|latest))?
    (?:/(?:tags?|category|categories|authors?|label|search/label)(?:/[^/]+){0,2} | /(?:19|20)\d\d(?:/\d\d?){0,2})?
    (?:/page/\d+)?
    (?:/(?:index|default|home|main|start|welcome)(?:\.\w+)?)?
    /?
    """,
    re.VERBOSE | re.IGNORECASE,
)
_NAMES_A_POST = re.compile(r"(?:^|&)(?:p|post|article|story|(?:\w+_)?id)=")


def is_overview(url: str) -> bool:
    """Whether it is a home page under any of its names, or the list of a tag, an author or a period.

    >>> [is_overview(f"http://a.test{path}") for path in ("/", "/en/index.php", "/tag/rye/", "/2024/03/rye", "/?p=7")]
    [True, True, True, False, False]
    """
    path, _, query = url.removeprefix(origin_of(url)).partition("?")
    return bool(_OVERVIEW.fullmatch(path)) and not _NAMES_A_POST.search(query)
