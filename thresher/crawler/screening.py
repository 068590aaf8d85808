"""`check`: a few pages of each site, and one row for each name.

It is a crawl in a temporary directory. Of the user's data it reads only the model, prior, labels and blocks.
"""

from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, closing, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import msgspec
from msgspec.structs import replace

from thresher.crawler.crawl import FINISHED, INTERRUPTED, Progress
from thresher.crawler.frontier import statistics
from thresher.crawler.frontier.priority import Host
from thresher.crawler.frontier.queue import Frontier
from thresher.crawler.frontier.tables import open_tables
from thresher.crawler.run import Plan, check_settings, run_frontier
from thresher.crawler.seeds import seed_of, without_rank
from thresher.crawler.summary import trouble_of
from thresher.errors import BadRecord
from thresher.log import Log, may_have_log, open_log, read_all
from thresher.records.sections import section_of
from thresher.records.topics import DOMAINS, Message
from thresher.records.verdicts import Label, Verdict
from thresher.settings import Settings
from thresher.stream.policy import adopt, model_bytes, policies, prior_in_force
from thresher.stream.urls import url_message
from thresher.text.urls import host_of, names_over
from thresher.view import View, open_view
from thresher.view.domains import rules
from thresher.view.verdicts import VERDICTS_TABLE, verdict_of

_BATCH_SIZE = 10_000


class Checked(msgspec.Struct):
    """What came of one name. It has a label or a cause."""

    name: str  # as it was given
    host: str | None = None  # the one that was judged, which a redirect may have led to
    label: Label | None = None
    score: float | None = None
    evidence: int = 0
    reasons: list[str] = []
    spam_sections: list[str] = []
    cause: str | None = None  # why there is no verdict


def check(
    settings: Settings, names: Iterable[str], pages: int, on_progress: Callable[[Progress], None] = lambda now: None
) -> list[Checked]:
    """In the order given. `pages` is the most to fetch of each site."""
    check_settings(settings)
    names = [without_rank(name) for name in names]
    with ExitStack() as stack:
        own = stack.enter_context(open_view(settings)) if may_have_log(settings) else None
        scratch = _scratch_settings(settings, Path(stack.enter_context(TemporaryDirectory(prefix="thresher-"))), pages)
        log = stack.enter_context(open_log(scratch))
        if own:
            scratch = _take_over(own.log, log, scratch)
        view = stack.enter_context(closing(View(log, scratch)))
        frontier = Frontier(stack.enter_context(open_tables(scratch, log)), scratch, partitions=1)
        _publish(log, names)
        run, _ = run_frontier(view, frontier, Plan(screening=True, on_progress=on_progress))
        for each in filter(None, (view, own)):
            stack.enter_context(each.caught_up(VERDICTS_TABLE))
        results = _Results(frontier, view, own, run.reason or FINISHED)
        return [results.of(name) for name in names]


def _scratch_settings(settings: Settings, folder: Path, pages: int) -> Settings:
    """Politeness stays the user's. The limits that were meant for a crawl do not."""
    limits = {"max_pages": 0, "max_pages_per_host": pages, "max_depth": None, "include": (), "prefer": ()}
    extras = {"steer": False, "trends": False, "graph_seconds": 0}
    return replace(settings, data=folder, kafka=None, same_host=True, **limits, **extras)


def _take_over(own: Log, scratch: Log, settings: Settings) -> Settings:
    """Copy the model and the blocks, and return the settings with the prior that is in force."""
    scratch.write([Message(DOMAINS, record.value, record.key) for record in read_all(own, DOMAINS)])
    if past := policies(own, "host"):
        settings = replace(settings, spam_prior=prior_in_force(settings, past))
        adopt(scratch, settings, "host", model_bytes(own, past[-1].model))
    return settings


def _publish(log: Log, names: list[str]) -> None:
    for start in range(0, len(names), _BATCH_SIZE):
        log.write(list(_seed_messages(names[start : start + _BATCH_SIZE])))


def _seed_messages(names: list[str]) -> Iterator[Message]:
    for name in names:
        with suppress(BadRecord):  # its row will say so
            yield url_message(seed_of(name))


class _Results:
    def __init__(self, frontier: Frontier, view: View, own: View | None, reason: str) -> None:
        self._frontier = frontier
        self._view = view
        self._own = own
        self._reason = reason
        self._domain_labels = {rule.name: rule.rule for rule in rules(view) if rule.rule != "block"}

    def of(self, name: str) -> Checked:
        try:
            url = seed_of(name).url
        except BadRecord as error:
            return Checked(name, cause=str(error))
        if not (seed := self._frontier.tables.hosts.get(host_of(url))):
            return Checked(name, host_of(url), cause=self._unfinished())
        host = statistics.destination(self._frontier, seed)
        if labelled := self._by_manual_label(name, url, seed) or self._by_manual_label(name, url, host):
            return labelled
        if verdict := verdict_of(self._view, "host", host.name):
            return _by_verdict(name, url, verdict)
        return Checked(name, host.name, cause=self._cause(host))

    def _by_manual_label(self, name: str, url: str, host: Host) -> Checked | None:
        verdict = verdict_of(self._own, "host", host.name) if self._own else None
        if verdict and verdict.stage == "manual":
            return _by_verdict(name, url, verdict)
        for domain in names_over(host.name):
            if (label := self._domain_labels.get(domain)) in ("spam", "normal"):
                return Checked(name, host.name, label, reasons=[f"its domain is labelled {label} by a person"])
        return None

    def _cause(self, host: Host) -> str:
        return self._unfinished() if host.pages else trouble_of(host) or self._unfinished()

    def _unfinished(self) -> str:
        if self._reason == FINISHED:
            return "it asks for too long a wait between requests"
        return "the check was interrupted" if self._reason == INTERRUPTED else "the time ran out (--max-time)"


def _by_verdict(name: str, url: str, verdict: Verdict) -> Checked:
    """A name with a path gets the verdict on its section, if it lies in one."""
    if section := section_of(url, verdict.sections):
        reasons = [f"its section {section.path} is judged apart from the host"]
        return Checked(name, verdict.id, section.label, section.score, section.evidence, reasons)
    spam_sections = [section.path for section in verdict.sections or () if section.label == "spam"]
    return Checked(name, verdict.id, verdict.label, verdict.score, verdict.evidence, verdict.reasons, spam_sections)
