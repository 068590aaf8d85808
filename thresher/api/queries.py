"""Reading a data directory, beside any writer. `data` and `kafka` default to the settings, as for a command."""

import logging
import os
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from datetime import datetime, timedelta
from pathlib import Path

from thresher.errors import BadCall, BadRecord
from thresher.operations.explain import VerdictExplanation, explain_verdict
from thresher.operations.export.pages import NOT_SPAM, kept_pages, parse_since
from thresher.operations.export.records import PageRecord, TextKind
from thresher.operations.user_ids import user_id_in
from thresher.records.campaigns import Campaign
from thresher.records.fields import exact_id
from thresher.records.trends import Rising, Timeline
from thresher.records.verdicts import Kind, Verdict
from thresher.settings import Settings
from thresher.system.arguments import checked
from thresher.text.durations import parse_duration
from thresher.text.times import parse_time
from thresher.view import View, open_view
from thresher.view.campaigns import AccountRow, CampaignDetail, detail, largest
from thresher.view.verdicts import LabelFilter, current, labels_in

logger = logging.getLogger(__name__)

Data = str | Path | None
Id = str | int | float
Time = str | float | datetime | None


@checked
def open_data(data: Data = None, *, kafka: str | None = None) -> AbstractContextManager[View]:
    """The view that the functions of `thresher.analysis` take, for a `with` block."""
    return open_view(Settings.load(data=None if data is None else os.fspath(data), kafka=kafka))


@checked
def verdicts(
    data: Data = None, *, kind: Kind | None = None, label: LabelFilter = None, kafka: str | None = None
) -> Iterator[Verdict]:
    """The current verdicts, one at a time, in the order of `thresher verdicts`."""
    with open_data(data, kafka=kafka) as view:
        yield from current(view, kind, label)


@checked
def explain(id: Id, data: Data = None, *, kafka: str | None = None) -> VerdictExplanation:
    """The verdict on an id, a URL or a handle, and all that stands behind it."""
    with open_data(data, kafka=kafka) as view:
        return explain_verdict(view, exact_id(id))


@checked
def pages(
    data: Data = None,
    *,
    label: LabelFilter = None,
    since: Time = None,
    text: TextKind = "main",
    kafka: str | None = None,
) -> Iterator[PageRecord]:
    """The pages that `thresher export` writes, one at a time. With `since`, those that are new, changed or gone."""
    labels = labels_in(label) or NOT_SPAM
    with _naming("since"):
        start = None if since is None else parse_since(str(since))
    with open_data(data, kafka=kafka) as view:
        yield from kept_pages(view, labels, text=text, since=start)


@checked
def trends(
    data: Data = None,
    *,
    at: Time = None,
    window: str | float | timedelta = "1h",
    top: int = 10,
    kind: Kind | None = None,
    include_spam: bool = False,
    kafka: str | None = None,
) -> Rising:
    """What is rising, by default at the data's latest time."""
    from thresher.analysis.trends import rising

    end = _seconds("at", at, last=True)
    with _naming("window"):
        length = window.total_seconds() if isinstance(window, timedelta) else parse_duration(str(window))
    with open_data(data, kafka=kafka) as view:
        return rising(view, kind=kind, at=end, window=length, top=top, include_spam=include_spam)


@checked
def timeline(
    query: str,
    data: Data = None,
    *,
    start: Time = None,
    end: Time = None,
    steps: int = 60,
    top: int = 10,
    kind: Kind | None = None,
    include_spam: bool = False,
    kafka: str | None = None,
) -> Timeline:
    """A query's volume over time, and the terms that go with it."""
    from thresher.analysis.trends import timeline

    first = _seconds("start", start)
    last = _seconds("end", end, last=True)
    with open_data(data, kafka=kafka) as view:
        return timeline(view, query, kind=kind, start=first, end=last, steps=steps, top=top, include_spam=include_spam)


@checked
def campaigns(
    data: Data = None, *, label: LabelFilter = None, account: Id | None = None, kafka: str | None = None
) -> Iterator[Campaign]:
    """Groups of accounts that post alike, the largest first. With `account`, only those that it takes part in."""
    with open_data(data, kafka=kafka) as view:
        user = None if account is None else user_id_in(view, exact_id(account))
        yield from largest(view, label, account=user)


@checked
def campaign(id: str, data: Data = None, *, kafka: str | None = None) -> CampaignDetail:
    """One campaign, with its accounts, sample posts and growth."""
    with open_data(data, kafka=kafka) as view:
        return detail(view, id)


@checked
def accounts(
    what: str, data: Data = None, *, start: Time = None, end: Time = None, kafka: str | None = None
) -> list[AccountRow]:
    """The accounts behind a term or a query as trends take it, a link, a host, or `campaign:ID`."""
    from thresher.analysis.accounts import accounts_behind, note_on_accounts

    with open_data(data, kafka=kafka) as view:
        if note := note_on_accounts(view, what):
            logger.warning("%s", note)
        return accounts_behind(view, what, _seconds("start", start), _seconds("end", end, last=True))


def _seconds(name: str, time: Time, *, last: bool = False) -> float | None:
    with _naming(name):
        return None if time is None else parse_time(str(time), end_of_day=last)


@contextmanager
def _naming(argument: str) -> Iterator[None]:
    try:
        yield
    except (BadCall, BadRecord) as error:
        raise BadCall(f"{argument}: {error}") from None
