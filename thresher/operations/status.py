"""How things stand: lag, counts and disk use."""

import shutil
import time
from contextlib import suppress
from pathlib import Path

import msgspec

from thresher.records.verdicts import Kind, Label
from thresher.stream.jobs import JOBS, JUDGES, lag
from thresher.stream.policy import policies
from thresher.view import View
from thresher.view.campaigns import campaign_counts
from thresher.view.reports import counters, reject_count, totals
from thresher.view.verdicts import counts

_HEARTBEAT_SECONDS = 15  # a crawler that has been silent for longer was killed


class Status(msgspec.Struct):
    lag: dict[str, int]  # records that wait, by job
    verdicts: dict[Kind, dict[Label, int]]
    campaigns: dict[Label, int]
    counts: dict[str, dict[str, float]]  # by part: "hosts", "users", "crawl"
    rejected: int
    models: dict[Kind, str]
    spam_prior: dict[Kind, float]
    disk: dict[str, int]  # bytes of the log, state, frontier and view here, and bytes free


def status(view: View) -> Status:
    in_force = {kind: past[-1] for kind in JUDGES if (past := policies(view.log, kind))}
    parts: dict[str, dict[str, float]] = {part: dict(sums) for part, sums in totals(view).items()}
    if "crawl" in parts:
        live = [t for t in counters(view) if t.part == "crawl" and time.time() - t.time < _HEARTBEAT_SECONDS]
        parts["crawl"] |= {name: sum(t.counts.get(name, 0) for t in live) for name in ("running", "rate")}
        parts["crawl"]["running"] = min(1, parts["crawl"]["running"])
    return Status(
        lag={name: lag(view.log, job) for name, job in JOBS.items()},
        verdicts=counts(view),
        campaigns=campaign_counts(view),
        counts=parts,
        rejected=reject_count(view),
        models={kind: policy.model for kind, policy in in_force.items()},
        spam_prior={kind: policy.spam_prior for kind, policy in in_force.items()},
        disk=disk_use(view.settings.data) | {"free": shutil.disk_usage(view.settings.data).free},
    )


def backlog(view: View) -> str:
    """Why an answer may be missing, if records wait: on Kafka it is easy to forget the worker."""
    waiting = any(lag(view.log, job) for job in JOBS.values())
    return "Some records are not judged yet; `thresher process` judges them." if waiting else ""


def disk_use(data: Path) -> dict[str, int]:
    used = dict.fromkeys(("log", "state", "frontier", "view"), 0)
    for part in used:
        for path in [*data.glob(f"{part}*"), *data.glob(f"{part}/**/*")]:
            with suppress(FileNotFoundError):  # a writer may be replacing it
                used[part] += path.stat().st_size
    return used
