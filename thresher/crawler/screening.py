"""`check`: a few pages of each site, and one row for each name.

It is a crawl in a temporary directory. Of the user's data it reads only the model, prior, labels and blocks.
"""

from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, closing, suppress
from operator import attrgetter
from pathlib import Path
from tempfile import TemporaryDirectory

import msgspec
from msgspec.structs import replace

from thresher.crawler.crawl import FINISHED, HORIZON_SECONDS, INTERRUPTED, Progress
from thresher.crawler.frontier.priority import Tier
from thresher.crawler.frontier.queue import Frontier
from thresher.crawler.frontier.tables import open_tables
from thresher.crawler.quotas import Quotas
from thresher.crawler.run import Plan, check_settings, run_frontier
from thresher.crawler.seeds import seed_of, without_rank
from thresher.crawler.summary import trouble_of
from thresher.crawler.trails import End, Trails
from thresher.errors import BadRecord
from thresher.log import Log, may_have_log, open_log, read_all
from thresher.records.sections import normalised, reason_on, section_of
from thresher.records.topics import DOMAINS, Message
from thresher.records.urls import Queued
from thresher.records.verdicts import Label, Verdict
from thresher.settings import Settings
from thresher.stream.policy import adopt, model_bytes, policies, prior_in_force
from thresher.stream.urls import url_message
from thresher.text.urls import host_of, is_home_page, names_over
from thresher.view import View, open_view
from thresher.view.domains import rules
from thresher.view.verdicts import VERDICTS_TABLE, verdict_of

_BATCH_SIZE = 10_000
_LONG_WAIT = "it asks for too long a wait between requests"


class Checked(msgspec.Struct):
    """What came of one name. It has a label or a cause."""

    name: str  # as it was given
    host: str | None = None  # where it ends, which a redirect may have led to
    label: Label | None = None
    score: float | None = None
    evidence: int = 0
    reasons: list[str] = []
    spam_sections: list[str] = []
    cause: str | None = None  # why there is no verdict


def check(
    settings: Settings, names: Iterable[str], pages: int, on_progress: Callable[[Progress], None] = lambda now: None
) -> list[Checked]:
    """In the order given. `pages` is the quota of each site."""
    check_settings(settings)
    names = [without_rank(name) for name in names]
    with ExitStack() as stack:
        own = stack.enter_context(open_view(settings)) if may_have_log(settings) else None
        scratch = _scratch_settings(settings, Path(stack.enter_context(TemporaryDirectory(prefix="thresher-"))))
        log = stack.enter_context(open_log(scratch))
        if own:
            scratch = _take_over(own.log, log, scratch)
        view = stack.enter_context(closing(View(log, scratch)))
        frontier = Frontier(stack.enter_context(open_tables(scratch, log)), scratch, partitions=1)
        trails = Trails(Quotas(frontier, pages))
        _publish(log, trails, names)
        run, _ = run_frontier(view, frontier, Plan(trails=trails, on_progress=on_progress))
        for each in filter(None, (view, own)):
            stack.enter_context(each.caught_up(VERDICTS_TABLE))
        results = _Results(frontier, trails, view, own, run.reason or FINISHED)
        return [results.of(name) for name in names]


def _scratch_settings(settings: Settings, folder: Path) -> Settings:
    """Politeness stays the user's. The limits that were meant for a crawl do not."""
    limits = {"max_pages": 0, "max_pages_per_host": 0, "max_depth": None, "include": (), "prefer": ()}
    extras = {"steer": False, "trends": False, "graph_seconds": 0}
    return replace(settings, data=folder, kafka=None, same_host=True, **limits, **extras)


def _take_over(own: Log, scratch: Log, settings: Settings) -> Settings:
    """Copy the model and the blocks, and return the settings with the prior that is in force."""
    scratch.write([Message(DOMAINS, record.value, record.key) for record in read_all(own, DOMAINS)])
    if past := policies(own, "host"):
        settings = replace(settings, spam_prior=prior_in_force(settings, past))
        adopt(scratch, settings, "host", model_bytes(own, past[-1].model))
    return settings


def _publish(log: Log, trails: Trails, names: list[str]) -> None:
    for start in range(0, len(names), _BATCH_SIZE):
        seeds = list(_seeds(names[start : start + _BATCH_SIZE]))
        for seed in seeds:
            trails.begin(seed.url)
        log.write([url_message(seed) for seed in seeds])


def _seeds(names: list[str]) -> Iterator[Queued]:
    for name in names:
        with suppress(BadRecord):  # its row will say so
            yield seed_of(name)


class _Results:
    def __init__(self, frontier: Frontier, trails: Trails, view: View, own: View | None, reason: str) -> None:
        self._frontier = frontier
        self._trails = trails
        self._view = view
        self._own = own
        self._reason = reason
        self._domain_labels = {rule.name: rule.rule for rule in rules(view) if rule.rule != "block"}

    def of(self, name: str) -> Checked:
        try:
            seed = seed_of(name)
        except BadRecord as error:
            return Checked(name, cause=str(error))
        end = self._trails.end_of(seed)
        labelled = self._by_manual_label(name, seed.url)
        if labelled and (labelled.label == "spam" or is_home_page(seed.url)):  # An honest host may redirect anywhere.
            return labelled
        if labelled := self._by_manual_label(name, end.url):
            return labelled
        checked = self._at(name, end)
        if not (twin := self._trails.twin_of(end)):
            return checked
        return self._by_manual_label(name, twin.url) or max(checked, self._at(name, twin), key=attrgetter("evidence"))

    def _at(self, name: str, end: End) -> Checked:
        host = host_of(end.url)
        entry = self._frontier.entry_at(end.url)
        if end.cause or not (entry and entry.copy):
            return Checked(name, host, cause=self._cause(end))
        if verdict := verdict_of(self._view, "host", host):
            return _by_verdict(name, end.url, self._with_labelled_sections(verdict))
        return Checked(name, host, cause=self._unfinished() or "it lists no page of its own host")

    def _with_labelled_sections(self, verdict: Verdict) -> Verdict:
        """They take the place of those that the model has found there."""
        own = self._own and verdict_of(self._own, "host", verdict.id)
        labelled = [section for section in (own and own.sections) or () if section.is_manual]
        paths = tuple(normalised(section.path) for section in labelled)
        found = verdict.sections or []
        kept = [section for section in found if not normalised(section.path).startswith(paths)]
        outdated = tuple(reason_on(section) for section in found if section not in kept)
        reasons = [reason for reason in verdict.reasons if not reason.startswith(outdated)]
        return replace(verdict, sections=sorted(kept + labelled, key=attrgetter("path")), reasons=reasons)

    def _by_manual_label(self, name: str, url: str) -> Checked | None:
        host = host_of(url)
        if self._own and (verdict := verdict_of(self._own, "host", host)):
            section = section_of(url, verdict.sections)
            if verdict.stage == "manual" or (section and section.is_manual):
                return _by_verdict(name, url, verdict)
        for domain in names_over(host):
            if (label := self._domain_labels.get(domain)) in ("spam", "normal"):
                return Checked(name, host, label, reasons=[f"its domain is labelled {label} by a person"])
        return None

    def _cause(self, end: End) -> str:
        """Why a trail gave no page. A URL that was never tried was held up by its host."""
        host = self._frontier.tables.hosts.get(host_of(end.url))
        if host and host.delay > HORIZON_SECONDS:
            return f"{_LONG_WAIT} (Crawl-delay: {host.delay:g})"
        if end.cause:
            return end.cause
        if host and (host.failures or host.tier == Tier.EXCLUDED):
            return trouble_of(host)
        return self._unfinished() or _LONG_WAIT

    def _unfinished(self) -> str | None:
        if self._reason == FINISHED:
            return None
        return "the check was interrupted" if self._reason == INTERRUPTED else "the time ran out (--max-time)"


def _by_verdict(name: str, url: str, verdict: Verdict) -> Checked:
    """A URL gets the verdict on its section, if it lies in one."""
    if section := section_of(url, verdict.sections):
        reasons = [reason for reason in verdict.reasons if reason.startswith(reason_on(section))]
        reasons = reasons or [f"{reason_on(section)}is judged apart from the host"]
        return Checked(name, verdict.id, section.label, section.score, section.evidence, reasons)
    spam_sections = [section.path for section in verdict.sections or () if section.label == "spam"]
    return Checked(name, verdict.id, verdict.label, verdict.score, verdict.evidence, verdict.reasons, spam_sections)
