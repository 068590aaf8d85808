"""Which URLs a run leaves out, and why."""

import re
from urllib.parse import unquote

from thresher.crawler.fetching.download import is_private
from thresher.crawler.frontier.priority import Host
from thresher.crawler.frontier.tables import Entry
from thresher.crawler.frontier.traps import Traps
from thresher.errors import BadCall
from thresher.settings import Settings
from thresher.text.robots import Rules

PRIVATE = "leads to a private address"
TRAPPED = "part of a trap"
DISALLOWED = "disallowed by robots.txt"


class Scope:
    def __init__(self, settings: Settings) -> None:
        """Raises BadCall for a pattern that is no regular expression."""
        self._settings = settings
        self._included = _compiled(settings.include, "--include")
        self._excluded = _compiled(settings.exclude, "--exclude")

    def reason_to_skip(self, host: Host, entry: Entry, rules: Rules | None, traps: Traps) -> str | None:
        settings = self._settings
        if not host.seeded and is_private(host.name):
            return PRIVATE
        if settings.max_depth is not None and entry.depth + entry.sitemap > settings.max_depth:
            return "past --max-depth"
        if host.is_full(settings) and entry.fetched is None:
            return "past --max-pages-per-host"
        if _matches(self._excluded, entry.url):
            return "matches --exclude"
        if not self._is_included(host, entry):
            return "matches no --include"
        if entry.depth and traps.is_trap(entry, host.stale_run):
            return TRAPPED
        if rules and not rules.allows(entry.url):
            return DISALLOWED
        return None

    def _is_included(self, host: Host, entry: Entry) -> bool:
        """Seeds, and the sitemaps of hosts that gave pages, are fetched whatever their names, to find the rest."""
        if not self._included or not entry.depth or (entry.sitemap and host.pages):
            return True
        return _matches(self._included, entry.url)


def _matches(patterns: list[re.Pattern[str]], url: str) -> bool:
    """As it is sent, or as a browser shows it."""
    return any(pattern.search(url) or pattern.search(unquote(url)) for pattern in patterns)


def _compiled(patterns: tuple[str, ...], option: str) -> list[re.Pattern[str]]:
    try:
        return [re.compile(pattern) for pattern in patterns]
    except re.error as error:
        raise BadCall(f"{option}: {error.pattern!r} is not a regular expression: {error}") from None
