"""The two fields that are spoilt most often on their way to us: ids and times."""

import re
from collections.abc import Iterable
from datetime import UTC, datetime, tzinfo
from decimal import Decimal

from thresher.errors import BadRecord

MAX_ID_LENGTH = 512
LAST_SECOND = 1e11  # in the year 5138; a larger number counts thousandths or millionths

_FLOAT = re.compile(r"\d+\.0+|\d([.,]\d+)?[eE]\+\d\d?|\d\.\d+[eE]\d\d?")  # 12e34 alone may be hexadecimal
_EXACT_DIGITS = 15
_COMPACT_DIGITS = 17  # of a date and a time with milliseconds
_PLAIN = bytes(range(0x21, 0x7F)).translate(None, b".+")


def exact_id(value: str | int | float) -> str:
    """An id as text. One that has been through a float is mended if all its digits are there, and refused if not.

    >>> exact_id(" a1 "), exact_id(12), exact_id("12.0"), exact_id("1.01E+02")
    ('a1', '12', '12', '101')
    >>> exact_id("1.14983E+18")
    Traceback (most recent call last):
    thresher.errors.BadRecord: the id 1.14983E+18 has lost digits as a float; export ids as text
    """
    text = str(value).strip()
    if ("." in text or "+" in text) and _FLOAT.fullmatch(text):
        number = Decimal(text.replace(",", "."))
        if number.adjusted() >= min(_EXACT_DIGITS, len(number.as_tuple().digits)):
            raise BadRecord(f"the id {text[:80]} has lost digits as a float; export ids as text")
        return str(int(number)) if number == int(number) else text
    if not 0 < len(text) <= MAX_ID_LENGTH:
        raise BadRecord(f"an id is over {MAX_ID_LENGTH} characters long" if text else "an id is empty")
    return text


def are_plain(ids: Iterable[str]) -> bool:
    """A quick test of many ids at once. If it holds, `exact_id` would change none that is of a fit length."""
    return not "".join(ids).encode().translate(None, _PLAIN)


def unix_time(value: str | float | datetime | None, zone: tzinfo = UTC) -> float | None:
    """ISO 8601, or Unix seconds or their thousandths or millionths, as seconds. `zone` holds where none is named.

    A time before 1970 is some program's way to write none. A number such as 20240305114510 is a date and a time.

    >>> unix_time("1970-01-02T01:00+01:00"), unix_time("1700000000500"), unix_time("0001-01-01T00:00:00Z")
    (86400.0, 1700000000.5, None)
    """
    if value is None or value == "":
        return None
    if isinstance(value, str):
        if value[-1] == "Z" and "1971" < value < "5000":  # as the services write it
            try:
                return datetime.fromisoformat(value).timestamp()
            except ValueError:
                pass
        value = _read_time(value.strip())
    if isinstance(value, datetime):
        value = (value if value.tzinfo else value.replace(tzinfo=zone)).timestamp() if value.year > 1 else -1
        return value if 0 <= value < LAST_SECOND else None
    if value < LAST_SECOND:
        return float(value) if value >= 0 else None
    # 12, 14 or 17 digits that start with a year from 1970 to 2099. As Unix time they would be in 1976 or after 2590.
    if 1970e8 <= value < 2100e8 or 1970e10 <= value < 2100e10 or 1970e13 <= value < 2100e13:
        return unix_time(_compact_time(str(int(value))), zone)
    for unit in (1e3, 1e6, 1e9):
        if value < LAST_SECOND * unit:
            return value / unit
    raise BadRecord(f"{str(value)[:80]} is not a time")


def _compact_time(digits: str) -> datetime:
    """The date, the hour and the minute, and perhaps seconds and milliseconds, with nothing between them."""
    try:
        time = datetime.fromisoformat(f"{digits[:8]}T{digits[8:14]}")
    except ValueError:
        raise BadRecord(f"{digits} is not a time") from None
    return time.replace(microsecond=1000 * int(digits[14:] or 0))


def _read_time(text: str) -> float | datetime:
    if len(text) == _COMPACT_DIGITS and text.isdecimal():
        return int(text)  # a float would round it
    is_number = len(text) != 8 and text.replace(".", "", 1).isdigit()  # eight digits are a date: 20240131
    for read in (float,) if is_number else (datetime.fromisoformat, float):
        try:
            return read(text)
        except ValueError:
            continue
    raise BadRecord(f"the time {text[:80]!r} is neither ISO 8601 nor Unix seconds")
