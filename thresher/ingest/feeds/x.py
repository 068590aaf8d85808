"""X's filtered stream, which sends the posts that match the rules of the token's project."""

import logging
import math
import time
from collections.abc import Iterator
from functools import partial

from thresher.ingest.feeds.client import get_lines, token_url
from thresher.ingest.feeds.connection import Arrival, Dropped, Feed, records_or_reject, token_from
from thresher.ingest.formats.x.api import billed_posts, read_response
from thresher.records.public import Post

logger = logging.getLogger(__name__)

URL = "https://api.x.com/2/tweets/search/stream"
_MAX_BACKFILL_MINUTES = 5
_SPELLINGS = (  # X's documents have both
    {
        "tweet.fields": "author_id,created_at,entities,note_tweet,referenced_tweets",
        "expansions": "author_id,referenced_tweets.id",
    },
    {"post.fields": "created_at,entities,note_post", "expansions": "author_id,referenced_posts"},
)


class XFeed(Feed):
    """Its cursor is the time up to which all has come. Only some plans may ask for the minutes missed since."""

    name = "X"

    def __init__(self, url: str | None = None) -> None:
        address = token_url(url or URL)
        self._url = address.with_path(token_url(URL).path, keep_query=True) if address.path == "/" else address
        self.token = token_from("X_BEARER_TOKEN")
        self._may_backfill = True
        self._spellings = list(_SPELLINGS)
        self._reached = 0.0

    def connect(self, cursor: str | None) -> Iterator[Arrival]:
        self._reached = float(cursor or time.time())
        missed = math.ceil((time.time() - float(cursor)) / 60) if cursor and self._may_backfill else 0
        query = self._spellings[0] | {"user.fields": "created_at,public_metrics"}
        if 0 < missed <= _MAX_BACKFILL_MINUTES:
            query["backfill_minutes"] = str(missed)
        try:
            with get_lines(self._url.update_query(query), self.token) as lines:
                if not cursor:
                    yield Arrival([], str(self._reached))
                yield from map(self._arrival, lines)
            return
        except Dropped as refusal:
            if not self._ask_for_less(refusal, "backfill_minutes" in query):
                raise
        yield from self.connect(cursor)

    def _arrival(self, line: bytes) -> Arrival:
        """A blank line shows that nothing more is to come so far. A post may be of a backfill, the oldest first."""
        if not line.strip():
            self._reached = time.time()
            return Arrival([], str(self._reached))
        records = records_or_reject(self, partial(read_response, line), line)
        written = max((record.time or 0 for record in records if isinstance(record, Post)), default=0)
        self._reached = max(self._reached, min(written, time.time()))
        return Arrival(records, str(self._reached), billed_posts(line))

    def _ask_for_less(self, refusal: Dropped, backfilled: bool) -> bool:
        """Whether there is another request to try."""
        if refusal.status == 400 and len(self._spellings) > 1 and "backfill" not in str(refusal):
            del self._spellings[0]
        elif refusal.status in (400, 403) and backfilled:
            logger.warning("X gives this project no backfill: posts sent while we are not connected are missed.")
            self._may_backfill = False
            self._spellings = list(_SPELLINGS)
        else:
            return False
        return True
