"""Lists of hosts as people keep and share them: plain names, hosts files, uBlacklist and Adblock rules.

An entry is a host, or `*.` and a name, which stands for that name and every host under it.
"""

import logging
import re

from thresher.errors import BadRecord, ThresherError
from thresher.files.reading import FilePath, name_of, read_list
from thresher.text.urls import host_named, is_address, names_over

logger = logging.getLogger(__name__)

UNDER = "*."

_NAME = r"(?P<name>[\w-]+(?:\.[\w-]+)*)\.?"
_MATCH_PATTERN = re.compile(rf"(?:\*|https?)://(?P<under>\*\.)?{_NAME}/\*", re.IGNORECASE)
_PLAIN = re.compile(rf"(?P<wild>\*?\.|\|\|)?{_NAME}[/^]?")
_URL = re.compile(r"https?://[^\s*]+", re.IGNORECASE)
_HOST = re.compile(_NAME)
_REMARK = re.compile(r"!|\[Adblock|(?:host|domain|url|site|name)s?$", re.IGNORECASE)


def covering(host: str) -> list[str]:
    """The entries that stand for a host, the narrowest first.

    >>> covering("www.example.com")
    ['www.example.com', '*.www.example.com', '*.example.com', '*.com']
    """
    return [host, *(UNDER + name for name in names_over(host))]


def read_hosts(path: FilePath) -> set[str]:
    """The entries of a list in any of the forms. Rules that name no whole host are left out, with a warning."""
    entries: set[str] = set()
    unused = []
    in_front_matter = False
    for number, (place, line) in enumerate(read_list(path)):
        if line == "---":
            in_front_matter = number == 0
        elif not (in_front_matter or _REMARK.match(line)):
            try:
                entries.update(entries_of(line))
            except BadRecord:
                unused.append(f"{place}: {line[:80]!r}")
    if unused and not entries:
        raise ThresherError(f"{unused[0]} names no whole host, nor does any other line")
    if unused:
        logger.warning("%s: left out %d that name no whole host, such as %s", name_of(path), len(unused), unused[0])
    return entries


def entries_of(line: str) -> list[str]:
    """What one line stands for. Raises BadRecord for a rule on paths or titles, an exception, or a typo.

    >>> [entries_of(line) for line in ("Example.com", "0.0.0.0 ads.example localhost", "*://*.example.net/*")]
    [['*.example.com'], ['ads.example'], ['*.example.net']]
    """
    first, *names = line.split() or [""]
    if names and is_address(first) and all(map(_HOST.fullmatch, names)):
        return [host_named(name) for name in names if "." in name and not name.startswith("localhost.")]
    if found := _MATCH_PATTERN.fullmatch(line):
        return [(UNDER if found["under"] else "") + host_named(found["name"])]
    if (found := _PLAIN.fullmatch(line)) and (found["wild"] or "." in found["name"]):
        return [UNDER + host_named(found["name"])]
    if _URL.fullmatch(line):
        return [host_named(line)]
    raise BadRecord("it names no whole host")
