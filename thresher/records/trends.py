"""The records of the `trends` topic, and the answers that queries make of them. Times in an answer are ISO 8601."""

from typing import Literal

import msgspec

from thresher.errors import ThresherError
from thresher.records.verdicts import Kind

# In format 1, rows of posts lack the time received, hashtags are cut at a change of script, and phrases have spellings.
FORMAT = 2
MANIFEST = "manifest"
ITEMS: dict[Kind, str] = {"user": "posts", "host": "pages"}  # what is counted for each kind of author
LEFT_OUT: dict[Kind, str] = {"user": "spam or automated", "host": "spam"}  # the authors that count as `spam` here
EVERYONE = 1 << 32  # the limit on author hashes where nothing has been thinned out

Table = Literal["posts", "examples", "spellings"]
TABLES: tuple[Table, ...] = ("posts", "examples", "spellings")


class Segment(msgspec.Struct, array_like=True, gc=False):
    """Some rows of a table, in a record of their own."""

    name: str
    table: Table
    size: int  # in bytes
    first: int  # the earliest and the latest time in it; 0 for spellings
    last: int


class Bucket(msgspec.Struct, array_like=True, gc=False):
    """A span of event time that has been thinned to the authors who hash below a limit."""

    first: int
    last: int
    limit: int
    dropped: int  # how many posts have gone
    number: int | None = None  # None in format 1

    @property
    def name(self) -> str:
        """Of the record that holds the count-min sketch of the posts that were thinned out."""
        return f"volume.{self.first if self.number is None else self.number}"


class Manifest(msgspec.Struct):
    """What one partition holds. It follows its segments in the topic. Segments that it does not list are stale."""

    format: int = FORMAT
    segments: list[Segment] = msgspec.field(default_factory=list, name="pieces")
    buckets: list[Bucket] = []  # in order of time, none overlapping
    # The stamps around its earliest and latest credible times. See `trending.clock`.
    boundary_stamps: list[int] = msgspec.field(default_factory=list, name="fringe")
    untimed: int = 0  # posts or pages that had no usable time


def check_format(found: int, place: str) -> None:
    if found > FORMAT:
        raise ThresherError(f"{place} has trend format {found}; this thresher reads up to {FORMAT}")


def record_key(kind: Kind, partition: int, name: str) -> bytes:
    return f"{kind}:{name}:{partition}".encode()


class Trend(msgspec.Struct, omit_defaults=True):
    """A term that is rising, or that goes with a query."""

    term: str
    score: float  # in standard deviations above what was expected
    count: int  # posts or pages
    authors: int  # distinct users or hosts
    kind: Kind
    count_error: int  # two standard errors; 0 where the number is exact
    authors_error: int
    spam: float  # the share of all its authors that is judged spam or automated, whether or not they are counted
    expected: float | None = None  # authors, going by its past
    event: int | None = None  # the same for terms that come up in the same posts
    also: list[str] = []  # more terms of those posts, which have no row of their own
    example: str | None = None


class Rising(msgspec.Struct):
    kind: Kind
    trends: list[Trend] = []  # best first
    start: str | None = None  # the window: after `start`, up to and with `end`
    end: str | None = None
    note: str = ""  # why there are no trends, or what to know about them


class Point(msgspec.Struct, gc=False):
    time: str  # where its step starts
    count: int
    error: int
    spam: int  # posts or pages by authors judged spam or automated, whether or not `count` has them


class Timeline(msgspec.Struct):
    kind: Kind
    total: Trend | None = None  # the query itself, over the whole range
    points: list[Point] = []
    related: list[Trend] = []  # best first
    step: int = 0  # seconds
    at_most: int = 0  # a bound on the matches, spam included, that always holds
    start: str | None = None
    end: str | None = None
    note: str = ""
