"""The pages that are fit to keep: all of them, or what has changed since a time."""

import logging
import re
import time
from collections import Counter
from collections.abc import Collection, Iterator
from contextlib import closing
from functools import partial

from thresher.operations.export.catalog import Catalog
from thresher.operations.export.changes import (
    arrived_by,
    began_after,
    dated_by,
    differences,
    note_doubts,
    skip_unchanged_sites,
)
from thresher.operations.export.hosts import HostFilter
from thresher.operations.export.records import PageRecord, TextKind
from thresher.records.topics import PAGES
from thresher.records.verdicts import Label
from thresher.stream.jobs import HOSTS, lag
from thresher.text.durations import parse_duration
from thresher.text.times import parse_time
from thresher.view import View
from thresher.view.label_history import LABEL_HISTORY_TABLE
from thresher.view.verdicts import VERDICTS_TABLE

NOT_SPAM: tuple[Label, ...] = ("normal", "unsure")

logger = logging.getLogger(__name__)


def kept_pages(
    view: View,
    labels: Collection[Label] = NOT_SPAM,
    *,
    text: TextKind = "main",
    since: float | None = None,
    left_out: Counter[str] | None = None,
) -> Iterator[PageRecord]:
    """One copy of each text whose host or section has one of the labels. A host with no verdict counts as unsure.

    After the last page, `left_out` gains the number of the other URLs, by cause.
    """
    from thresher.operations.export.snapshot import records_of

    ends = view.log.ends(PAGES)
    _await_verdicts(view)
    with view.caught_up(VERDICTS_TABLE, LABEL_HISTORY_TABLE), closing(Catalog(view.log, ends)) as catalog:
        hosts = HostFilter(view, labels)
        catalog.fill()
        catalog.leave_out(hosts.cause_for)
        records_in = partial(records_of, hosts=hosts, text_kind=text)
        if since is None:
            yield from records_in(catalog)
        else:
            with closing(Catalog(view.log, ends)) as earlier:
                _fill_as_of(since, earlier, view, labels)
                skip_unchanged_sites(earlier, catalog)
                yield from differences(earlier, catalog, records_in)
        if left_out is not None:
            left_out.update(catalog.causes())


def _fill_as_of(moment: float, catalog: Catalog, view: View, labels: Collection[Label]) -> None:
    """Before the log began there were no verdicts and no blocks, so every page counts as having gone out."""
    if began_after(view.log, moment):
        catalog.fill(dated_by(moment))
        return
    hosts = HostFilter(view, labels, moment)
    catalog.fill(arrived_by(moment))
    catalog.leave_out(hosts.cause_for)
    note_doubts(catalog, hosts.is_in_doubt)


def parse_since(text: str) -> float:
    """A time, or a length of time before now, such as `2d`."""
    is_duration = re.fullmatch(r"[\d.]+\s*[a-z][\w. ]*", text.strip())
    return time.time() - parse_duration(text) if is_duration else parse_time(text)


def _await_verdicts(view: View) -> None:
    """A run that was stopped may have left pages unjudged, and spam among them."""
    if not (waiting := lag(view.log, HOSTS)):
        return
    from thresher.stream.runtime.worker import settle

    if not settle(view.log, view.settings, HOSTS):
        logger.warning("%d records are not yet processed, so some spam may not be known as such.", waiting)
