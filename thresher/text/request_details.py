"""What a notice says of the request that it answers: its path, id, time and address, or a place in a queue.

Those make one notice look like many pages. The less else a page has, the more is taken for such a detail.
What its title or its URL names is the page's subject, as a doorway's town or a product's number is, and stays.
"""

import re
from urllib.parse import unquote

from thresher.records.pages import Markup, ParsedPage
from thresher.records.sections import path_of
from thresher.text.urls import origin_of

# In characters of text outside links.
_LONGEST_WITH_STAMP = 5000
_LONGEST_WITH_PATH = 2000
_LONGEST_WITH_ID = 1000
_LONGEST_WITH_NUMBER = 400
_LINKS_OF_A_BARE_PAGE = 2
_FOOTER = 400  # characters

_WORD_WITH_DIGIT = re.compile(r"(?<![!-~])[!-/:-~]*+[0-9][!-~]*+")  # ASCII, since some scripts have no spaces
_NUMBER = re.compile(r"[0-9]+")
_PRICE = re.compile(r"[$£¥€₹₽₩₫円元]|\b(?:USD|EUR|GBP|CHF|kr|zł|Kč|Rp|руб)\b")
_has_id = re.compile(
    r"(?<![0-9a-f])(?=[0-9.-]{0,40}[a-f])[0-9a-f.-]{12}"  # hex, or a UUID
    r"|[0-9]{15}|(?<![a-z0-9])(?=[0-9]*+[a-z])(?=[a-z]*+[0-9])[a-z0-9]{20}"
    r"|(?:[0-9]{1,3}\.){3}[0-9]",  # an address
    re.IGNORECASE,
).search
_has_time = re.compile(r"[0-9]:[0-9]{2}:[0-9]{2}").search
_SHORTEST_ID = 8
_STAMP = re.compile(r"[0-9][0-9a-fA-F:.-]{7,}+")  # a time, an address, or a hex id from its first digit on
_HEX_LETTERS = "abcdefABCDEF"

_NO_MARKUP = Markup()


def is_brief(page: ParsedPage) -> bool:
    """Whether a page is short enough to be a notice with a request id."""
    return _own_length(page) <= _LONGEST_WITH_ID


def names_its_request(page: ParsedPage) -> bool:
    """By its path, an id or an address. A time or a number alone may be content, such as a runner's result."""
    words = f"{page.title} {page.text}"
    return bool(_has_id(page.text)) or any(echo in words for echo in _echoes_of(page.url))


def without_request_details(page: ParsedPage) -> str:
    """Its title and its text.

    >>> without_request_details(ParsedPage("http://a.test/a%20b?c", "Ekki /a b?c hér: 9f3a00c1d2e4", "Villa"))
    'Villa\\nEkki / hér: '
    """
    title = page.title
    text = page.text
    length = _own_length(page)
    if length <= _LONGEST_WITH_PATH:
        echoes = _echoes_of(page.url)
        title = _without_echoes(title, echoes)
        text = _without_echoes(text, echoes)
    if length <= _LONGEST_WITH_ID:
        text = _without_ids(text, page, length)
    return f"{title}\n{text}"


def without_footer_numbers(page: ParsedPage) -> str:
    """Likewise, and a long page may end in a counter, the time, or how long it took to make.

    >>> without_footer_numbers(ParsedPage("http://a.test/", "Rye bread. " * 100 + "Made in 0.12 s"))[-11:]
    'Made in . s'
    """
    text = without_request_details(page)
    return text if is_brief(page) else text[:-_FOOTER] + _NUMBER.sub("", text[-_FOOTER:])


def text_without_stamps(page: ParsedPage) -> str:
    """Its text alone, without the details of its request. Of a longer page too, if it could still be a wordy notice.

    >>> text_without_stamps(ParsedPage("http://a.test/x", "Ekki /x hér, kl. 12:30:05; ab3a00c1d2e4. " * 50))[:20]
    'Ekki / hér, kl. ;  E'
    """
    length = _own_length(page)
    if length > _LONGEST_WITH_STAMP:
        return page.text
    text = _without_echoes(page.text, _echoes_of(page.url))
    if length <= _LONGEST_WITH_ID and _has_id(text):
        text = _without_ids(text, page, length)
    return "".join(piece.rstrip(_HEX_LETTERS) for piece in _STAMP.split(text))


def _own_length(page: ParsedPage) -> int:
    markup = page.markup if isinstance(page.markup, Markup) else _NO_MARKUP
    return len(page.text) - (markup.anchor_text or 0)


def _echoes_of(url: str) -> list[str]:
    """The longest first."""
    spellings = (url.removeprefix(origin_of(url)), path_of(url))
    return list(dict.fromkeys(echo for spelling in spellings for echo in (spelling, unquote(spelling))))


def _without_echoes(text: str, echoes: list[str]) -> str:
    for echo in echoes:
        text = text.replace(echo, "/")
    return text


def _without_ids(text: str, page: ParsedPage, length: int) -> str:
    markup = page.markup if isinstance(page.markup, Markup) else None
    is_bare = markup is not None and len(page.links) <= _LINKS_OF_A_BARE_PAGE and not _PRICE.search(text)
    is_stamped = bool(_has_time(text) and _has_id(text))  # the first search is much the faster
    subject = f"{page.title} {page.url.removeprefix(origin_of(page.url))}".lower()
    numbers_of_subject = set(_NUMBER.findall(subject))

    def kept_of(found: re.Match[str]) -> str:
        word = found[0]
        if len(word) >= _SHORTEST_ID and (is_bare or _has_id(word) or (is_stamped and _has_time(word))):
            return word if numbers_of_subject.issuperset(_NUMBER.findall(word)) else ""
        if is_bare and length <= _LONGEST_WITH_NUMBER:
            return _NUMBER.sub(lambda number: number[0] if number[0] in numbers_of_subject else "", word)
        return word

    return _WORD_WITH_DIGIT.sub(kept_of, text)
