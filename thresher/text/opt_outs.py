"""How a site opts out of reuse: by a page's headers, a Content-Signal in robots.txt, or TDMRep's well-known file."""

import re
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import msgspec

from thresher.text.robots import PathRules

TDMREP_PATH = "/.well-known/tdmrep.json"
WARC_FIELD = "Thresher-Opted-Out"  # on a record of `crawl --warc`, if its site's rules reserved the page
MAX_TDMREP_BYTES = 100 << 10
_MAX_RULES = 1000

# Content-Usage, the IETF's draft of the same signal, says `train-ai=n` for `ai-train=no`. Earlier drafts had more uses.
_USES = "search|ai-train|ai-input|train-ai|train-genai|ai-use|ai-output|bots|all|tdm"
_REFUSAL = re.compile(rf"\b(?:{_USES})\s*=\s*no?\b", re.IGNORECASE)
_CONSENT = re.compile(r"\b(?:ai-train|train-ai)\s*=\s*y(?:es)?\b", re.IGNORECASE)

Header = Callable[[str], str]  # gives a response's header by name, with a line for each time that it was sent


def opts_out(header: Header) -> bool:
    """An export may feed a search index or a model, so a refusal of either counts.

    >>> opts_out(lambda name: "search=y, train-ai=n" if name == "Content-Usage" else "")
    True
    """
    return "1" in _reservations(header) or bool(
        _REFUSAL.search(f"{header('Content-Signal')} {header('Content-Usage')}")
    )


def waives_reservation(header: Header) -> bool:
    """By TDMRep, a page's own header outranks its site's file."""
    return _reservations(header) == {"0"}


def _reservations(header: Header) -> set[str]:
    """A proxy may join repeated headers with commas."""
    return set(header("TDM-Reservation").replace(",", " ").split())


class OptOuts:
    """The rules of one origin. `signals` are the values of its robots.txt's Content-Signal lines."""

    def __init__(self, signals: Iterable[str], tdmrep: bytes) -> None:
        refused = _paths(signals, _REFUSAL)
        consented = _paths(signals, _CONSENT) - refused
        rules = [("disallow", path) for path in refused] + [("allow", path) for path in consented]
        self._signals = PathRules(rules) if refused else None
        locations = list(_locations(tdmrep))[:_MAX_RULES]
        reserves_any = any(is_reserved for _, is_reserved in locations)
        self._locations = [_Location(*location) for location in locations] if reserves_any else []

    def __bool__(self) -> bool:
        return bool(self._signals or self._locations)

    def cover(self, url: str, *, is_waived: bool = False) -> bool:
        """`is_waived` is what `waives_reservation` says of the page."""
        return self._refuse(url) or (not is_waived and self._reserve(url))

    def _refuse(self, url: str) -> bool:
        """By a Content-Signal alone."""
        return self._signals is not None and not self._signals.allows(url)

    def _reserve(self, url: str) -> bool:
        """TDMRep says that the first match holds. Owners often expect the longest to, so either may reserve."""
        matching = [location for location in self._locations if location.matches(url)]
        if not matching:
            return False
        return matching[0].is_reserved or max(matching, key=lambda location: location.length).is_reserved


class _Location:
    def __init__(self, pattern: str, is_reserved: bool) -> None:
        self._rule = PathRules([("disallow", pattern)])
        self.length = len(pattern)
        self.is_reserved = is_reserved

    def matches(self, url: str) -> bool:
        return not self._rule.allows(url)


def _paths(signals: Iterable[str], pattern: re.Pattern[str]) -> set[str]:
    """A signal may start with the path that it is for."""
    return {signal.split()[0] if signal.startswith("/") else "/" for signal in signals if pattern.search(signal)}


def _locations(tdmrep: bytes) -> Iterator[tuple[str, bool]]:
    """Each rule's pattern, and whether it reserves. A file that is no JSON, such as an error page, has none."""
    try:
        rules: Any = msgspec.json.decode(tdmrep.removeprefix(b"\xef\xbb\xbf"))
    except (msgspec.DecodeError, UnicodeError, RecursionError):
        return
    for rule in rules if isinstance(rules, list) else [rules]:
        if isinstance(rule, dict) and rule.get("tdm-reservation") in (0, 1, "0", "1"):
            pattern = str(rule.get("location") or "/")
            yield pattern if pattern.startswith(("/", "*")) else f"/{pattern}", bool(int(rule["tdm-reservation"]))
