"""The day on which a page was published."""

import re
from collections.abc import Iterator
from functools import partial
from html import escape
from itertools import filterfalse

from turbohtml.extract import DateExtraction, dates

from thresher.text.content.language import claimed_language
from thresher.text.content.main import MainContent
from thresher.text.content.month_names import with_iso_dates

_FIRST_PUBLISHED = DateExtraction(original=True)
_LONGEST_DATELINE = 50  # characters, of one that ends in a full stop
_YEAR = re.compile(r"(?<!\d)(?:199|20\d)\d")
_IN_URL = re.compile(r"/(\d{4})[/-](\d\d?)[/-](\d\d?)(?!\d)")
_COMPACT = re.compile(r"^(\d{4})(\d\d)(\d\d)$")
_NUMERIC = re.compile(r"(?<![\d/.-])(\d\d?)[/.-](\d\d?)[/.-](\d{4})")
_UPDATE = re.compile(r"\W*(?:last )?(?:updated|modified|edited|revised)", re.IGNORECASE)
_MONTHS = 12
_EAST_ASIAN = re.compile(r"(\d{4}) ?[年년] ?(\d\d?) ?[月월] ?(\d\d?) ?[日일]?")


def date_published(content: MainContent, language: str | None = None) -> str | None:
    """As YYYY-MM-DD: what the markup declares, or else the URL, or else a line near the title.

    Months may be named in English, in the detected `language`, or in the one that the page declares.

    >>> from thresher.text.page import parse_html
    >>> date_published(MainContent(parse_html("http://a.test/", "<h1>Rain</h1><p>Ann, 3 March 2021<p>It rained.")))
    '2021-03-03'
    """
    languages = list(filter(None, (language, claimed_language(content.page.lang))))
    for words in _candidates(content):
        words = with_iso_dates(words, languages)
        words = _EAST_ASIAN.sub(_as_iso, words)
        words = _NUMERIC.sub(partial(_day_first, content.page.lang), words)
        years = _YEAR.findall(words)
        found = dates(escape(words), _FIRST_PUBLISHED) if years else None
        if found and found.date[:4] in years:  # version 1.2.10 is no date
            return found.date
    return None


def _candidates(content: MainContent) -> Iterator[str]:
    yield _COMPACT.sub(_as_iso, content.page.published)
    if in_url := _IN_URL.search(content.page.url):
        yield _as_iso(in_url)
    yield from sorted(filterfalse(_is_sentence, content.opening_lines()), key=_tells_of_update)


def _tells_of_update(line: str) -> bool:
    return bool(_UPDATE.match(line))


def _is_sentence(line: str) -> bool:
    """It tells of the day of some event."""
    return line.endswith((".", "。")) and len(line) > _LONGEST_DATELINE


def _day_first(lang: str, date: re.Match[str]) -> str:
    """Where either number may be the month, the page's language tells. If it does not, there is no date."""
    first, second, year = map(int, date.groups())
    lang = lang.lower().replace("_", "-")
    is_ambiguous = max(first, second) <= _MONTHS and first != second
    if is_ambiguous and lang in ("", "en") and "/" in date[0]:
        return ""
    is_month_first = lang == "en-us" if is_ambiguous else second > _MONTHS
    return f"{second}/{first}/{year}" if is_month_first else date[0]


def _as_iso(date: re.Match[str]) -> str:
    year, month, day = date.groups()
    return f" {year}-{month:0>2}-{day:0>2} "
