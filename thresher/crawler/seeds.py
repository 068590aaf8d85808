"""Seeds as people write them, onto the `urls` topic."""

import itertools
import logging
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from tempfile import NamedTemporaryFile

from thresher.crawler.seed_columns import is_site, names_sites, seed_column
from thresher.crawler.seed_rows import SiteColumn, site_column, sites_in
from thresher.errors import BadCall, BadRecord
from thresher.files.reading import entry_of, is_pipe, name_of, read_blocks, read_chunks, read_lines, read_list
from thresher.files.tables import TableReader
from thresher.log import Log
from thresher.records.reports import Reject
from thresher.records.topics import URLS, Message
from thresher.records.urls import Queued
from thresher.stream.urls import url_message
from thresher.text.urls import canonical, host_of, is_address, is_handle, origin_of

_BATCH_SIZE = 10_000
_MAX_WARNINGS = 20
_JSON = re.compile(r'[\[{]\s*([{"]|$)')
_SCHEME = re.compile(r"[a-zA-Z][\w+-]*:(?!\d+(/|$))")

# Lists of top sites give a rank before or after each name. After a path, a comma may be part of the URL.
_RANK_BEFORE = re.compile(r"""^\d+\.?"?[,;\s]\s*"?""")
_RANKS_AFTER = re.compile(r"""^((?:\w+://)?[^/\s,;"]++/?|\S+?(?=\s))(?:"?[,;\s]\s*+"?\d[\d.]*+)+$""")

logger = logging.getLogger(__name__)


def read_seeds(path: Path) -> Iterator[tuple[str, str]]:
    """The place and text of each seed of a file: a plain list, or a table with a column of sites."""
    if not is_pipe(path):
        yield from _read_file(path, name_of(path))
        return
    with NamedTemporaryFile() as copy:  # It may have to be read twice.
        copy.writelines(read_chunks(path))
        copy.flush()
        yield from _read_file(Path(copy.name), name_of(path))


def _read_file(path: Path, name: str) -> Iterator[tuple[str, str]]:
    _, first = next(read_list(path), ("", ""))
    if _JSON.match(first):
        raise BadCall(f"{name} is JSON; give one URL a line, or a table")
    is_plain = _is_seed(first)
    headerless = site_column(path)
    may_have_header = not (is_plain or headerless)
    if may_have_header and (column := seed_column(path)):
        yield from _table_seeds(TableReader(name, read_blocks(path), [column]), name)
        return
    has_header = may_have_header and names_sites(first)
    lines = ((place, line) for place, line in read_lines(path) if entry_of(line))
    for place, line in itertools.islice(lines, int(has_header), None):
        for text in _seeds_in(line, headerless):
            yield name + place.removeprefix(str(path)), text


def _seeds_in(line: str, column: SiteColumn | None) -> list[str]:
    """In a list, a URL with a rank beside it keeps its commas."""
    if column:
        return [column.site_in(line)]
    entry = entry_of(line)
    site = without_rank(entry)
    return sites_in(site if site != entry and is_site(site) else line)


def _is_seed(text: str) -> bool:
    with suppress(BadRecord):
        return bool(seed_of(text))
    return False


def _table_seeds(table: TableReader, name: str) -> Iterator[tuple[str, str]]:
    """A row that cannot be read is given whole, to be refused as a seed."""
    bad: list[tuple[int, str]] = []
    for batch in table.batches(lambda line, _, text: bad.append((line, text.strip()))):
        rows = sorted([(line, text) for line, (text,) in batch] + bad)
        bad.clear()
        yield from ((f"{name}:{line}", text) for line, text in rows if not text.startswith("#"))


def without_rank(text: str) -> str:
    """The site in a line of a ranked list.

    >>> without_rank("17,example.com"), without_rank("https://example.com,1000"), without_rank("example.com/a,1")
    ('example.com', 'https://example.com', 'example.com/a,1')
    """
    return _RANKS_AFTER.sub(r"\1", _RANK_BEFORE.sub("", text.strip()))


def seed_of(text: str) -> Queued:
    """A bare name is first tried over https, unless it is an address or has a port.

    >>> seed_of("Example.com/news").url, seed_of("localhost:8000").url
    ('https://example.com/news', 'http://localhost:8000/')
    """
    text = without_rank(text)
    if len(text.split()) > 1:
        raise BadRecord(f"{text[:200]!r} has a space in it; give one URL a line, or a table with a header")
    if _SCHEME.match(text):
        return Queued(canonical(text))
    with suppress(BadRecord):
        url = canonical(f"http://{text}")
        host = host_of(url)
        has_port = ":" in origin_of(url).removeprefix("http://")
        if is_address(host) or host == "localhost" or ("." in host and has_port):
            return Queued(url)
        if "." in host and not is_handle(text):
            return Queued(canonical(f"https://{text}"), bare=True)
    raise BadRecord(f"{text[:200]!r} is not a URL or a host name")


def publish_seeds(log: Log, seeds: Iterable[tuple[str, str]]) -> None:
    """A bad seed is named and set aside, and the rest go on."""
    messages: list[Message] = []
    good = bad = 0
    for place, text in seeds:
        try:
            messages.append(url_message(seed_of(text)))
            good += 1
        except BadRecord as error:
            messages.append(Reject(place, str(error), text.encode(errors="replace")).message())
            bad += 1
            if bad <= _MAX_WARNINGS:
                logger.warning("%s: %s", place, error)
        if len(messages) == _BATCH_SIZE:
            log.write(messages)
            messages = []
    log.write(messages)
    if bad > _MAX_WARNINGS:
        logger.warning("%d seeds in all were set aside: see `thresher status --rejects`.", bad)
    if not good and (bad or not any(log.ends(URLS).values())):
        raise BadCall("there is nothing to crawl: give a URL, or a file of them with --seeds")
