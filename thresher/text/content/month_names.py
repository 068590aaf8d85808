"""Dates whose month is a word of a language other than English. dateparser reads them, and is loaded only for one."""

import re
from collections.abc import Sequence
from functools import cache, lru_cache, partial
from html import escape
from typing import Any

from turbohtml.extract import dates

_WORD = r"[^\s\d,.:;|()/–—-]{2,20}"
_DAY = r"\d\d?"
_YEAR = r"\d{4}"
_ORDERS = (
    rf"(?<![\d:]){_DAY}(?:\.|er)?\s(?:{_WORD}[.,]?\s){{1,3}}{_YEAR}",  # 5 de marzo de 2024
    rf"(?<!\d){_DAY}\s[Tt]háng\s\d\d?,?\s(?:năm\s)?{_YEAR}",  # Vietnamese numbers its months
    rf"(?<!\d){_YEAR}\.?\s(?:m\.\s)?{_WORD}\.?\s{_DAY}",  # 2024. március 5
    rf"(?<!\S){_WORD}\.?\s{_DAY},\s{_YEAR}",  # март 5, 2024
)
_DATE = re.compile(rf"(?:{'|'.join(_ORDERS)})(?![\d:])")
_ORDINAL_SIGN = re.compile(r"(?<=\d)\.?[º°]")
_SETTINGS = {"STRICT_PARSING": True, "PARSERS": ["absolute-time"]}
_LOCALES = {"no": "nb"}  # where dateparser's code is not ours


def with_iso_dates(line: str, languages: Sequence[str]) -> str:
    """The first of the languages that can read a date decides.

    >>> with_iso_dates("Dodano 5 listopada 2023 r.", ["pl"]), with_iso_dates("5. listopada 2023", ["hr"])
    ('Dodano  2023-11-05  r.', ' 2023-10-05 ')
    """
    foreign = tuple(language for language in languages if language != "en")
    if not foreign:
        return line
    return _DATE.sub(partial(_as_iso, foreign), _ORDINAL_SIGN.sub("", line))


def _as_iso(languages: tuple[str, ...], found: re.Match[str]) -> str:
    """A date that turbohtml reads as it stands, as it does English ones, is not worth loading dateparser for."""
    if dates(escape(found[0])):
        return found[0]
    days = (_day_of(found[0], language) for language in languages)
    return next(filter(None, days), found[0])


@lru_cache(4096)
def _day_of(words: str, language: str) -> str | None:
    parser = _parser_for(language)
    date = parser.get_date_data(words).date_obj if parser else None
    return f" {date:%Y-%m-%d} " if date else None


@cache
def _parser_for(language: str) -> Any:
    from dateparser.data.languages_info import language_order
    from dateparser.date import DateDataParser

    locale = _LOCALES.get(language, language)
    return DateDataParser(languages=[locale], settings=_SETTINGS) if locale in language_order else None
