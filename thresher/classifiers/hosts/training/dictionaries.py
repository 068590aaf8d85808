"""Bilingual dictionaries: dictd files as FreeDict publishes them, and files of two columns."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

from thresher.classifiers.hosts.translation import Translation
from thresher.errors import ThresherError
from thresher.files.reading import NOT_UTF8, read_blocks, read_chunks

_DICTD = re.compile(r"\.(index|dict|dict\.dz)$")
_DIGITS = {digit: n for n, digit in enumerate("ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/")}
_REMARK = re.compile(r"\(.*\)|<[^>]*>|\[[^\]]*\]|\{[^}]*\}|^ *\d+\.|^\s+\w+:.*|^\s+\".*")
_LONGEST_ARTICLE = 4096
_NUMBERED = re.compile(r" *\d+\. ")
_BETWEEN_COLUMNS = re.compile(r" *[\t,;|]| ")


def read_dictionaries(paths: Sequence[Path]) -> Translation:
    """Each leads from a foreign language into that of the training pages."""
    parts = []
    for path in paths:
        parts.append(Translation.of(_dictd(path) if _DICTD.search(path.name) else _columns(path)))
        if not len(parts[-1].sources):
            raise ThresherError(f"{path} has no entry: give a dictd file, or a word and its translation on each line")
    return Translation.union(parts)


def _columns(path: Path) -> Iterator[tuple[str, str]]:
    """A line's first cell is the foreign one. The separator is whatever most often follows a line's first word."""
    try:
        text = b"".join(read_blocks(path)).decode()
    except UnicodeDecodeError:
        raise ThresherError(f"{path}: {NOT_UTF8}") from None
    uncommented = (line.partition(" #")[0].strip() for line in text.split("\n"))
    lines = [line for line in uncommented if line and not line.startswith("#")]
    separators = Counter(found[0][-1] for line in lines if (found := _BETWEEN_COLUMNS.search(line)))
    separator = max(separators, key=separators.__getitem__, default=" ")
    for line in lines:
        word, *translations = (
            line.split(separator, 1) if separator in line else _BETWEEN_COLUMNS.split(line, maxsplit=1)
        )
        yield word, "".join(translations)


def _dictd(path: Path) -> Iterator[tuple[str, str]]:
    index, *bodies = (path.with_name(_DICTD.sub(suffix, path.name)) for suffix in (".index", ".dict.dz", ".dict"))
    body = next((body for body in bodies if body.exists()), None)
    if not body or not index.exists():
        raise ThresherError(f"{path}: a dictd dictionary needs both {index.name} and {bodies[0].name}")
    articles = b"".join(read_chunks(body))
    for number, line in enumerate(b"".join(read_chunks(index)).decode(errors="replace").splitlines(), 1):
        try:
            word, start, length = line.split("\t")[:3]
            first = _number(start)
            size = min(_number(length), _LONGEST_ARTICLE)
        except (ValueError, KeyError):
            raise ThresherError(f"{index}:{number}: not a line of a dictd index") from None
        if " " not in word and not word.startswith(("00database", "00-database")):
            yield word, _translations(articles[first : first + size].decode(errors="replace"))


def _number(digits: str) -> int:
    number = 0
    for digit in digits:
        number = number * 64 + _DIGITS[digit]
    return number


def _translations(article: str) -> str:
    r"""The numbered lines under the headword, or else the first line that is more than a remark.

    >>> _translations("Kanal /kanal/ <masc>\n(technical)\nduct <n>, canal\n   Note: boilers\nein Wasserweg\n")
    'duct , canal'
    """
    lines = article.splitlines()[1:]
    plain = (_REMARK.sub("", line).strip() for line in lines)
    numbered = [_REMARK.sub("", line) for line in lines if _NUMBERED.match(line)]
    return " ".join(numbered) or next(filter(None, plain), "")
