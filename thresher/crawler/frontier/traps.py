"""Endless URLs: calendars, facets, session ids and growing paths.

A big site is not a trap: what gives one away is that its pages stop bringing anything new. A page is stale if its
sampled shingles of text, numbers aside, have all been seen on its host. Links from such pages are cut in the end,
and so are long chains of generated pages that each lead only to the next.

A page is blank if it is no page of its own: a challenge, a not-found page, a shell, or an alias of another URL.
After a run of blank pages, ever fewer of the URLs there are tried, until one gives a real page.
"""

import re
from collections import Counter

import apsw

from thresher.crawler.frontier.samples import sampled_shingles, sampled_words
from thresher.crawler.frontier.tables import Entry
from thresher.text.urls import origin_of

MAX_SEGMENTS = 20
MAX_REPEATS = 3  # of one segment in a path
MAX_PARAMETERS = 12

# A run counts the stale pages in one part of a site. A streak counts those in the chain of links that led to a URL.
_RUN = 1000
_RUN_IF_GENERATED = 100  # for URLs with a query or a date
_RUN_IF_DEEP = 300
_DEEP_STREAK = 10
_STREAK = 1000
_STREAK_IF_DATED = 100

_BLANK_RUN = 16  # under one prefix
_BLANK_RUNS_FOR_HOST = 3  # URLs of one kind are thinned all over a host after this many times as many
_BLANK_RUNS_FOR_PATH = 10  # and the queries of one path, whatever their kinds
_BLANKS_PER_HALVING = 4
_NO_QUERY = ""  # as a kind
_NAMES_OF_A_KIND = 2

_KEPT_SAMPLES = 512  # of a host
_SAMPLE_BYTES = 4
_SESSION = (
    r"(?:j|php|asp)sess(?:ion)?id\w*=[^&/?]*"
    r"|(?:sess(?:ion)?[-_]?id|oscsid|zenid)=[0-9a-f-]{16,}(?![^&/?])"
    r"|(?:s|sid|sess(?:ion)?)=[0-9a-f-]{32,}(?![^&/?])"  # a shorter value may name a story or a sitting
)
_TRACKING = r"(?:utm_\w+|fbclid|gclid|msclkid)=[^&]*"
_ACTION = (  # buttons of WordPress and its shops, which give the same page again
    r"(?:replytocom|like_comment|_wpnonce|add[-_]to[-_](?:cart|wishlist|compare)|remove_item)=[^&]*"
    r"|share=(?:twitter|x|facebook|email|linkedin|pinterest|reddit|tumblr|pocket|telegram|jetpack-whatsapp)(?![^&])"
)
_NOISE = re.compile(rf";(?:{_SESSION})|(?<=[?&])(?:{_SESSION}|{_TRACKING}|{_ACTION})&?", re.IGNORECASE)
_DIGITS = re.compile(r"\d+")
_DATED = re.compile(r"calendar|[?&](?:date|day|week|month|year)=|(?:19|20)\d\d[-/][01]?\d(?!\d)", re.IGNORECASE)
_GENERATED = re.compile(r"\?|/\d{4}[-/]\d\d?(?:[-/]\d\d?)?/?(?:\.html)?$")


def without_session(url: str) -> str:
    """A URL without its session id, its tracking parameters and those of buttons.

    >>> without_session("http://a.test/p;jsessionid=1F?utm_source=x&id=7&PHPSESSID=9c")
    'http://a.test/p?id=7'
    """
    if "=" not in url:
        return url
    origin = origin_of(url)
    clean = origin + _NOISE.sub("", url[len(origin) :])
    return url if clean == url else clean.rstrip("?&")


def shape_of(url: str) -> str:
    """The part of its site that a URL belongs to.

    >>> shape_of("http://a.test/events2/2020/05?view=day"), shape_of("http://a.test/about")
    ('events#?', '')
    """
    path, mark, _ = _path_and_query(url).partition("?")
    first, slash, _ = path.partition("/")
    return _DIGITS.sub("#", first if slash else "") + mark


def prefix_of(url: str) -> str:
    """A URL's path with the kind of its query or, if it has none, without its last segment.

    >>> prefix_of("http://a.test/story/7/slug/"), prefix_of("http://a.test/view?id=7/8")
    ('/story/7/', '/view?id')
    """
    path, mark, _ = _path_and_query(url).partition("?")
    return f"/{path}{_kind_of(url)}" if mark else f"/{path}"[: path.rstrip("/").rfind("/") + 2]


def _kind_of(url: str) -> str:
    """The first names in its query. They tell a forum's topics from its permalinks, and a product from its variants."""
    _, mark, query = url.partition("?")
    names = sorted({parameter.partition("=")[0] for parameter in query.split("&") if "=" in parameter})
    return mark + _DIGITS.sub("#", "&".join(names[:_NAMES_OF_A_KIND]))


def _blank_keys(entry: Entry) -> tuple[str, str, str, str | None]:
    """The host, and the runs that a URL is in: of its prefix, of its kind, and of all its path's queries."""
    path, mark, _ = _path_and_query(entry.url).partition("?")
    return entry.host, prefix_of(entry.url), _kind_of(entry.url), f"{path}?*" if mark else None


def _path_and_query(url: str) -> str:
    """Without the first slash."""
    return url[len(origin_of(url)) + 1 :]


def leads_nowhere(url: str, new_links: list[str]) -> bool:
    """Whether a generated page offers only more of its own kind, as a calendar's month does."""
    pattern = _DIGITS.sub("#", url)
    return bool(_GENERATED.search(url)) and all(_DIGITS.sub("#", link) == pattern for link in new_links)


class Traps:
    def __init__(self, db: apsw.Connection) -> None:
        self._db = db

    def is_stale(self, entry: Entry, text: str) -> bool:
        """Sample a page. A stale one lengthens the run of its shape, and any other halves it."""
        known = self._db.execute("SELECT samples FROM samples WHERE host = ?", (entry.host,)).get or b""
        sampled = sampled_words(text) if "&" in entry.url else sampled_shingles(text)
        samples = ((digest & 0xFFFFFFFF).to_bytes(_SAMPLE_BYTES) for digest in sampled)
        new = b"".join(sample for sample in samples if sample not in known)
        if new:
            kept = (known + new)[-_SAMPLE_BYTES * _KEPT_SAMPLES :]
            self._db.execute("REPLACE INTO samples VALUES (?, ?)", (entry.host, kept))
            update = "UPDATE runs SET run = run / 2 WHERE host = ? AND shape = ?"
        else:
            update = "INSERT INTO runs VALUES (?, ?, 1) ON CONFLICT DO UPDATE SET run = run + 1"
        self._db.execute(update, (entry.host, shape_of(entry.url)))
        return not new

    def count_blank(self, entry: Entry) -> None:
        host, *names = _blank_keys(entry)
        upsert = "INSERT INTO blank_runs VALUES (?, ?, 1) ON CONFLICT DO UPDATE SET run = run + 1"
        self._db.executemany(upsert, [(host, name) for name in names if name is not None])

    def end_blank_run(self, entry: Entry) -> bool:
        """After a real page. Returns whether URLs may have been left out that now deserve a try."""
        if not (run := self._blank_run(entry)):
            return False
        self._db.execute("DELETE FROM blank_runs WHERE host = ? AND prefix IN (?, ?, ?)", _blank_keys(entry))
        return run >= _BLANK_RUN

    def give_new_chance(self, host: str) -> None:
        self._db.execute("DELETE FROM blank_runs WHERE host = ?", (host,))

    def give_new_folders_a_chance(self, host: str) -> None:
        self._db.execute("DELETE FROM blank_runs WHERE host = ? AND prefix = ?", (host, _NO_QUERY))

    def _blank_run(self, entry: Entry) -> float:
        query = f"""
            SELECT max(run / iif(prefix = ?3, {_BLANK_RUNS_FOR_HOST}.0, iif(prefix = ?4, {_BLANK_RUNS_FOR_PATH}.0, 1)))
            FROM blank_runs WHERE host = ?1 AND prefix IN (?2, ?3, ?4)
        """
        return self._db.execute(query, _blank_keys(entry)).get or 0

    def is_thinned_out(self, entry: Entry) -> bool:
        """So a million blank URLs cost some hundred fetches, and real ones among them are still found."""
        excess = self._blank_run(entry) - _BLANK_RUN
        if excess < 0:
            return False
        halvings = 1 + int(excess // _BLANKS_PER_HALVING)
        return entry.id % (1 << halvings) != 0

    def is_trap(self, entry: Entry, host_run: int) -> bool:
        path, _, query = _path_and_query(entry.url).partition("?")
        segments = path.split("/")
        if len(segments) > MAX_SEGMENTS or query.count("&") >= MAX_PARAMETERS:
            return True
        if len(segments) > MAX_REPEATS and max(Counter(filter(None, segments)).values(), default=0) > MAX_REPEATS:
            return True
        if not entry.streak:
            return False
        query = "SELECT run FROM runs WHERE host = ? AND shape = ?"
        run = self._db.execute(query, (entry.host, shape_of(entry.url))).get or 0
        if entry.streak >= (_STREAK_IF_DATED if _DATED.search(entry.url) else _STREAK):
            return True
        if run >= _RUN_IF_GENERATED and _GENERATED.search(entry.url):
            return True
        return max(run, host_run) >= (_RUN_IF_DEEP if entry.streak >= _DEEP_STREAK else _RUN)
