"""A linked collection at one date: from an edge list, or from the pages that the log holds."""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple
from urllib.parse import unquote

from thresher.errors import BadCall, ThresherError
from thresher.files.reading import FilePath
from thresher.files.tables import Column, read_table
from thresher.log import Log
from thresher.log.decoding import Place, read_decoded
from thresher.records.control import Forget
from thresher.records.pages import GONE_OR_MOVED_STATUSES, ParsedPage, decode_page_or_forget
from thresher.records.topics import PAGES, URLS
from thresher.records.urls import MAX_REDIRECTS, REDIRECTS, Fetched, decode_url_record
from thresher.system.arguments import checked
from thresher.text.urls import host_of

_EDGE = (Column("source", aliases=("from", "src")), Column("target", aliases=("to", "dst")))
_TEXT = (
    Column("page", aliases=("id", "node", "url", "name")),
    Column("text", aliases=("content", "category", "title"), required=False),
)

Visit = tuple[float, Place]  # a time, and where the record lies in the log


class Version(NamedTuple):
    """A page as it was at one date."""

    page: str
    text: str
    links: list[str]
    title: str = ""


@checked
def read_snapshot(edges: FilePath, text: FilePath | None = None) -> list[Version]:
    """The pages of a table `source,target`. A page's words are its name and its rows of a table `page,text`."""
    links: dict[str, list[str]] = defaultdict(list)
    for _, (source, target) in read_table(edges, _EDGE, headerless=True):
        links[source].append(target)
    texts: dict[str, list[str]] = defaultdict(list)
    for _, (page, words) in read_table(text, _TEXT) if text else ():
        texts[page].append(words or "")
    if text and not any(map(any, texts.values())):
        raise ThresherError(f"{text}: no header names the column text, or it is empty")
    pages = sorted(set(links).union(texts, *links.values()))
    return [Version(page, " ".join([words_of(page), *texts[page]]).replace("_", " "), links[page]) for page in pages]


def words_of(name: str) -> str:
    """What a page's name says. Whole, a URL would be one term."""
    return unquote(name).rpartition("://")[2].replace("_", " ")


@checked
def crawl_snapshots(
    log: Log, before: float | None = None, after: float | None = None
) -> tuple[Iterable[Version], Iterable[Version]]:
    """Each page as last seen by each of two times: by default, just before the first revisit, and now."""
    ends = log.ends(PAGES)
    visits = _visits(read_decoded(log, PAGES, decode_page_or_forget, ends))
    fetches = _telling_fetches(log)
    after = math.inf if after is None else after
    if before is None:
        before = math.nextafter(_first_revisit(visits, fetches), -math.inf)
        if before >= after:
            raise BadCall("no page had been revisited by the time of --after; give --before too")
    if before >= after:
        raise BadCall("--before must be earlier than --after")

    def as_of(date: float) -> Iterator[Version]:
        by_then = ([place for time, place in seen if time <= date] for seen in visits)
        latest = {places[-1] for places in by_then if places}
        targets = _redirects_at(date, fetches)
        for place, page in read_decoded(log, PAGES, decode_page_or_forget, ends):
            if place in latest and not page.is_error:
                links = list(dict.fromkeys(targets.get(link, link) for link in page.links))
                yield Version(page.url, f"{page.title} {page.text}", links, page.title)

    return as_of(before), as_of(after)


def _telling_fetches(log: Log) -> list[Fetched]:
    """Those of revisits, and those that were redirected, earliest first. Neither need have left a page."""
    records = (record for _, record in read_decoded(log, URLS, decode_url_record, log.ends(URLS)))
    fetches = (record for record in records if isinstance(record, Fetched) and not record.failed)
    telling = (fetch for fetch in fetches if fetch.visit or fetch.outcome.startswith(REDIRECTS))
    return sorted(telling, key=lambda fetch: fetch.time)


def _redirects_at(date: float, fetches: list[Fetched]) -> dict[str, str]:
    """Where each URL that redirected then led in the end."""
    outcomes = {fetch.url: fetch.outcome for fetch in fetches if fetch.time <= date}
    hops = {url: outcome.removeprefix(REDIRECTS) for url, outcome in outcomes.items() if outcome.startswith(REDIRECTS)}
    targets = hops
    for _ in range(MAX_REDIRECTS):
        targets = {url: hops.get(target, target) for url, target in targets.items()}
    return targets


def _first_revisit(visits: list[list[Visit]], fetches: list[Fetched]) -> float:
    revisits = [time for (first, _), *others in visits for time, _ in others if time > first]
    revisits += [fetch.time for fetch in fetches if fetch.visit]
    if not revisits:
        raise ThresherError("no page has been seen at two dates: run `crawl --revisit AGE`, or give --before")
    return min(revisits)


def _visits(records: Iterable[tuple[Place, Any]]) -> list[list[Visit]]:
    """The visits to each page, earliest first. A page without a time is taken to have always been there."""
    by_host: dict[str, dict[str, list[Visit]]] = defaultdict(lambda: defaultdict(list))
    for place, record in records:
        if isinstance(record, ParsedPage) and (not record.is_error or record.status in GONE_OR_MOVED_STATUSES):
            time = -math.inf if record.time is None else record.time
            by_host[host_of(record.url)][record.url].append((time, place))
        elif isinstance(record, Forget):
            by_host.pop(record.id, None)
    return [sorted(seen) for pages in by_host.values() for seen in pages.values()]
