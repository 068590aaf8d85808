"""Which of a Mastodon server's timelines an address names."""

import re
from typing import Any, NamedTuple

from yarl import URL

from thresher.errors import BadCall

_BOTH = ("local", "remote")
_PUBLIC = re.compile(
    r"(?:/api/v1/streaming)?|(?:/deck|/api/v1/streaming|/api/v1/timelines)?/public(?:/(local|remote))?"
)
_HASHTAG = re.compile(r"(?:(?:/deck)?/tags|/api/v1/timelines/tag)/#?([^/]+)|/api/v1/streaming/hashtag(/local)?")


class MastodonTimeline(NamedTuple):
    tag: str | None = None
    only: str | None = None  # `local` or `remote`: where the authors are

    @classmethod
    def named_by(cls, url: URL) -> "MastodonTimeline":
        """The address of its page, of its stream or of its timeline in the API.

        >>> MastodonTimeline.named_by(URL("https://m.test/tags/Rain?local=true"))
        MastodonTimeline(tag='rain', only='local')
        """
        path = url.path.rstrip("/")
        asked = next((place for place in _BOTH if url.query.get(place) in ("true", "1")), None)
        is_understood = url.query.keys() <= {*_BOTH, "tag"}
        if is_understood and "tag" not in url.query and (public := _PUBLIC.fullmatch(path)):
            return cls(None, public[1] or asked)
        hashtag = _HASHTAG.fullmatch(path)
        if is_understood and hashtag and (tag := hashtag[1] or url.query.get("tag")) and asked != "remote":
            return cls(tag.removeprefix("#").lower(), "local" if hashtag[2] else asked)
        ways = "a server alone, or with /public/local, /public/remote or /tags/NAME"
        raise BadCall(f"--url names no timeline that can be followed; give {ways}")

    def __str__(self) -> str:
        """As it follows the host in an address."""
        if self.tag:
            return f"/tags/{self.tag}" + ("?local=true" if self.only else "")
        return f"/public/{self.only}" if self.only else ""

    def stream(self, server: URL) -> URL:
        path = f"/api/v1/streaming/{'hashtag' if self.tag else 'public'}" + (f"/{self.only}" if self.only else "")
        return server.with_path(path).with_query({"tag": self.tag} if self.tag else {})

    def page(self, server: URL, **query: str) -> URL:
        path = f"/api/v1/timelines/tag/{self.tag}" if self.tag else "/api/v1/timelines/public"
        return server.with_path(path).with_query(query | ({self.only: "true"} if self.only else {}))

    def places(self) -> list[str]:
        return [self.only] if self.only else list(_BOTH)

    def disabled_places(self, access: Any) -> list[str]:
        """Those that an instance's `timelines_access` keeps for its moderators."""
        feeds = access.get("hashtag_feeds" if self.tag else "live_feeds") if isinstance(access, dict) else None
        return [place for place in self.places() if isinstance(feeds, dict) and feeds.get(place) == "disabled"]
