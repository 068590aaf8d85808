"""What the feeds share: tokens, and reconnecting with the back-off that X asks for, which suits them all."""

import logging
import os
import re
import time
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import NamedTuple

from thresher.errors import BadCall, BadRecord, ThresherError
from thresher.files.reading import MAX_LINE_BYTES
from thresher.ingest.formats import NotPublic
from thresher.records.reports import Reject
from thresher.stream.router import Routable
from thresher.text.retry_after import retry_after

logger = logging.getLogger(__name__)

SILENCE_SECONDS = 30.0  # X sends a blank line every 20 s, and Mastodon a comment every 15
_MAX_WAIT = 900
_QUOTED_VALUE = re.compile(r"""['"].*['"]|\d[\d.eE+]{4,}""", re.DOTALL)


class Arrival(NamedTuple):
    records: list[Routable]
    cursor: str | None = None  # where to go on from, once the records are published
    posts: int = 0  # how many count towards the cap


def last_cursor(arrivals: list[Arrival]) -> str | None:
    return next((arrival.cursor for arrival in reversed(arrivals) if arrival.cursor), None)


class Feed(ABC):
    name: str  # for people, and for the key of its cursor
    selection: str = ""  # set if it is narrowed, and so has a cursor of its own. At first it takes the whole feed's
    token: str  # never to be shown
    server: str = ""  # set if its deletions name only the post, whose author the user processor must then remember

    def recall(self, post_ids: Iterable[str]) -> None:  # noqa: B027
        """Is given the last posts that its `server` sent in earlier runs, the oldest first."""

    @abstractmethod
    def connect(self, cursor: str | None) -> Iterator[Arrival]:
        """One connection's events, from a little before the cursor where the service allows. Raises Dropped."""


class Dropped(Exception):
    """A connection failed or ended. `status` is that of the HTTP response, if it was refused."""

    def __init__(self, cause: object, status: int | None = None, headers: Mapping[str, str] | None = None) -> None:
        super().__init__(f"HTTP {status} {cause}".strip() if status else str(cause) or type(cause).__name__)
        self.status = status
        self.asked_wait = _asked_wait(headers) if headers and status in (429, 503) else 0


def _asked_wait(headers: Mapping[str, str]) -> float:
    if seconds := retry_after(headers.get("Retry-After", ""), headers.get("Date", "")):
        return seconds
    reset = headers.get("X-Rate-Limit-Reset", "")
    return float(reset) - time.time() if reset.isdecimal() else 0


def wait_after(status: int | None, failures: int) -> float:
    """Seconds before the next try, after so many failures of this kind in a row.

    >>> [[wait_after(status, failures) for failures in (1, 2, 99)] for status in (None, 503, 429)]
    [[0.25, 0.5, 16], [5, 10, 320], [60, 120, 900]]
    """
    if status is None:
        return min(0.25 * failures, 16)
    first, longest = (60, _MAX_WAIT) if status == 429 else (5, 320)
    return min(first << min(failures - 1, 10), longest)


def reconnecting(feed: Feed, cursor: str | None, sleep: Callable[[float], None] = time.sleep) -> Iterator[Arrival]:
    """A feed's events, without end. Raises ThresherError for a refusal that trying again cannot fix."""
    failures = Counter[int | None]()
    while True:
        start = time.monotonic()
        try:
            for arrival in feed.connect(cursor):
                cursor = arrival.cursor or cursor
                yield arrival
            raise Dropped("the server closed the connection")
        except Dropped as error:
            cause = without_token(str(error), feed.token)
            status = error.status
            asked = error.asked_wait
        if status and status < 500 and status not in (408, 409, 429):
            hint = "; check the token" if status in (401, 403) else ""
            raise ThresherError(f"{feed.name} refused: {cause}{hint}")
        if time.monotonic() - start > 2 * SILENCE_SECONDS:
            failures.clear()
        kind = status and (429 if status == 429 else 500)
        failures[kind] += 1
        wait = max(wait_after(kind, failures[kind]), min(asked, _MAX_WAIT))
        logger.warning("%s: %s. Connecting again in %.3g s.", feed.name, cause, wait)
        sleep(wait)


def without_token(text: str, token: str) -> str:
    """A server may repeat our token in its response."""
    return (text.replace(token, "[token]") if token else text)[:400]


def token_from(variable: str) -> str:
    token = os.environ.get(variable, "").strip().removeprefix("Bearer ")
    if not token or not all("!" <= character <= "~" for character in token):
        raise BadCall(f"{variable} holds characters that no token has" if token else f"put the token in {variable}")
    return token


def records_or_reject(feed: Feed, read: Callable[[], Iterable[Routable | BadRecord]], data: bytes) -> list[Routable]:
    """What `read` makes of an event's data, with a Reject in place of each error."""
    try:
        outcomes = [BadRecord("the event is too long")] if len(data) > MAX_LINE_BYTES else list(read())
    except NotPublic:
        outcomes = []
    except BadRecord as error:
        outcomes = [error]
    return [reject(feed, outcome, data) if isinstance(outcome, BadRecord) else outcome for outcome in outcomes]


def reject(feed: Feed, error: BadRecord, data: bytes) -> Reject:
    """The data is kept for some hours, but the cause for days, so the values that it quotes are taken out."""
    kept = data.replace(feed.token.encode(), b"[token]") if feed.token else data
    return Reject(feed.name, without_token(_QUOTED_VALUE.sub("…", str(error)), feed.token), kept)
