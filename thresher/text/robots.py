"""Parsing robots.txt by RFC 9309.

Protego matches the paths. The groups are chosen here, since Protego ends a group at a line such as Crawl-delay,
and takes any start of our name for our name.
"""

import html
import math
import re
from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress

from protego import Protego
from w3lib.encoding import read_bom

from thresher.errors import BadRecord
from thresher.text.urls import canonical

AGENT = "thresher"
MAX_BYTES = 500 << 10
_MAX_SITEMAPS = 100
_EVERYONE = "*"
_NO_GROUP = ""

_LINE_END = re.compile(r"[\r\n]+")
_FIELDS = {  # with the misspellings that crawlers commonly accept
    "agent": "user[- ]?agent",
    "allow": "allow",
    "disallow": "diss?all?ow|diasllow|disallaw",
    "delay": "crawl[- ]delay",
    "sitemap": "site-?maps?",
    "signal": "content-(?:signal|usage)",
}
_RECORD = re.compile(
    rf"\s*+(?:{'|'.join(f'(?P<{name}>{spelling})' for name, spelling in _FIELDS.items())})(?:\s*+:|\s|$)", re.IGNORECASE
)
_PRODUCT_TOKEN = re.compile(r"\*(?!\S)|[\w-]+")  # owners copy our name from their logs, version and all

_IN_HTML = re.compile(r"\A\s*+<|^user-agent:[^<\n]*+<(?:br|/p)\b", re.IGNORECASE | re.MULTILINE)
_BLOCK_TAG = re.compile(r"</?(?:br|p|pre|div|li|td|html|head|body|textarea|xmp)\b[^<>]*+>", re.IGNORECASE)
_INLINE_TAG = re.compile(r"</?(?:a|b|i|code|font|span|strong|tt)\b[^<>]*+>", re.IGNORECASE)
_ENTITY = re.compile(r"&#?\w{1,10};")

Records = list[tuple[str, str]]  # fields and values


class PathRules:
    """Allow and Disallow rules. The longest that matches holds, and of two as long the Allow."""

    def __init__(self, rules: Iterable[tuple[str, str]]) -> None:
        # Protego would let "Allow: /index.html" allow "/" too. A closing wildcard prevents that.
        lines = (f"{field}: {path}{'*' if path.endswith('/index.html') else ''}" for field, path in rules)
        self._parsed = Protego.parse("\n".join(["user-agent: *", *lines]))

    def allows(self, url: str) -> bool:
        return self._parsed.can_fetch(url, AGENT)


class Rules(PathRules):
    """What one robots.txt says to us."""

    def __init__(self, origin: str, text: str, fetched: float) -> None:
        groups = _groups(text)
        ours = groups[AGENT] if AGENT in groups else groups[_EVERYONE]
        super().__init__((field, path) for field, path in ours if field in ("allow", "disallow"))
        self.fetched = fetched
        self.size = len(text)
        self.delay = max(map(_seconds, _values(ours, "delay")), default=0)
        self.signals = _values(ours, "signal") or _values(groups[_EVERYONE] + groups[_NO_GROUP], "signal")
        self.sitemaps: list[str] = []
        for url in _values(groups[_NO_GROUP], "sitemap")[:_MAX_SITEMAPS]:
            with suppress(BadRecord):
                self.sitemaps.append(canonical(url, origin))


def _groups(text: str) -> dict[str, Records]:
    """The records for us, for everyone, and outside any group. Only Allow and Disallow end a run of user agents."""
    groups: dict[str, Records] = defaultdict(list)
    agents = {_NO_GROUP}
    has_rules = True
    for line in _LINE_END.split(text):
        if not (record := _RECORD.match(line)):
            continue
        field = str(record.lastgroup)
        value = line[record.end() :].partition("#")[0].strip()
        if field == "agent":
            agents = (set() if has_rules else agents) | _agents_in(value)
            has_rules = False
        has_rules |= field in ("allow", "disallow")
        for agent in [_NO_GROUP] if field == "sitemap" else agents:
            groups[agent].append((field, value))
    return groups


def _agents_in(value: str) -> set[str]:
    """Those that concern us. A line should name one agent, but some list several between commas."""
    tokens = (_PRODUCT_TOKEN.match(name.strip()) for name in value.lower().split(","))
    return {token[0] for token in tokens if token} & {AGENT, _EVERYONE}


def _values(records: Records, wanted: str) -> list[str]:
    return [value for field, value in records if field == wanted and value]


def _seconds(text: str) -> float:
    with suppress(ValueError):
        if 0 < float(text) < math.inf:
            return float(text)
    return 0


def names_an_agent(text: str) -> bool:
    """Whether a text is a robots.txt, whatever else it looks like."""
    return any(record.lastgroup == "agent" for record in map(_RECORD.match, _LINE_END.split(text)) if record)


def robots_text(body: bytes) -> str:
    """A line that the size limit cut short is left out."""
    if len(body) >= MAX_BYTES:
        body = body[: max(body.rfind(end, 0, MAX_BYTES) for end in (b"\n", b"\r")) + 1]
    encoding, _ = read_bom(body)
    text = body.decode(encoding or "utf-8", "ignore").lstrip("\ufeff")
    return _without_markup(text) if _IN_HTML.search(text) else text


def _without_markup(text: str) -> str:
    """Some sites serve their rules through a page template. A parser would join the lines that no tag parts."""
    lines = _INLINE_TAG.sub("", _BLOCK_TAG.sub("\n", text))
    return _ENTITY.sub(lambda entity: html.unescape(entity[0]), lines)
