"""Counts in a table's cells. They are whole, so a mark before three digits parts thousands in any locale."""

import re
import unicodedata
from collections.abc import Sequence
from functools import partial

from thresher.errors import BadRecord
from thresher.files.cells import CellKind, Parse

_GROUPED = re.compile(r"[1-9]\d{0,2}(?P<mark>[,.'’ ])(?:\d{2,3}(?P=mark))*\d{3}")  # twos, as in India
_ZERO_DECIMALS = re.compile(r"[.,]0+$")
_THREE_ZEROS = re.compile(r"\d+[.,]000")
_SCALED = re.compile(r"(?P<number>\d{1,15}(?:[.,]\d{1,20})?)(?:E\+?(?P<power>\d\d?)| ?(?P<suffix>[KMB]))", re.I)
_POWERS = {"K": 3, "M": 6, "B": 9}


def _fit_counts(sample: Sequence[str]) -> Parse:
    """Only a column in which every number ends in three zeros after a mark may have been given three decimals."""
    numbers = [cell for cell in sample if cell[:1].isdigit()]
    is_padded = bool(numbers) and all(map(_THREE_ZEROS.fullmatch, numbers))
    has_decimals = is_padded and not all(map(_GROUPED.fullmatch, numbers))
    if is_padded and not has_decimals and "." in numbers[0]:
        raise BadRecord(f"the point in {numbers[0]!r} may mark thousands or decimals; write counts as 1234")
    return partial(_count, has_decimals)


def _count(has_decimals: bool, cell: str) -> int:
    """Raises BadRecord for what is no count.

    >>> [_count(False, cell) for cell in ("1200", "1.200", "1,200.00", "1.200E+03", "1.2K")]
    [1200, 1200, 1200, 1200, 1200]
    """
    if cell.isdecimal():
        return int(cell)
    text = unicodedata.normalize("NFKC", cell).removeprefix("+")
    if has_decimals or not _GROUPED.fullmatch(text):
        text = _ZERO_DECIMALS.sub("", text)
    if grouped := _GROUPED.fullmatch(text):
        return int(text.replace(grouped["mark"], ""))
    if text.removeprefix("-").isdecimal():
        return int(text)
    if (scaled := _SCALED.fullmatch(text)) and not (scaled["suffix"] and _GROUPED.fullmatch(scaled["number"])):
        power = scaled["power"] or _POWERS[scaled["suffix"].upper()]
        return round(float(f"{scaled['number'].replace(',', '.')}e{power}"))
    raise BadRecord(f"{cell[:80]!r} is not a count")


COUNT = CellKind(_fit_counts)
