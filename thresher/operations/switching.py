"""Putting another model in force. The processors then score what they hold again, with no new crawl."""

import math
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import msgspec

from thresher.classifiers.files import ModelFile
from thresher.classifiers.model import Model
from thresher.classifiers.names import default_path, model_id
from thresher.errors import BadCall, ThresherError
from thresher.log import Log, behind, open_log, read_span
from thresher.records.control import Policy, Rescore
from thresher.records.pages import ParsedPage
from thresher.records.public import Post
from thresher.records.verdicts import Kind
from thresher.settings import DEFAULT_SPAM_PRIOR, Settings
from thresher.state.hosts import HostAggregate
from thresher.state.points import FINAL, POINTS
from thresher.state.users.counting import add_posts
from thresher.stream.jobs import JUDGES
from thresher.stream.policy import adopt, model_bytes, model_from, policies
from thresher.stream.runtime.runner import Job
from thresher.stream.runtime.worker import work
from thresher.text.terms import tokenise

DEFAULT = "default"
_TRIAL = "The best free casino bonus of the year, and what we planted in our garden last Monday."
_RESCORE = msgspec.msgpack.encode(Rescore(""))[:-1]  # how such a record begins


class Choice(NamedTuple):
    """A model that has been found, and that loads."""

    kind: Kind
    data: bytes

    @property
    def id(self) -> str:
        return model_id(self.kind, self.data)


def choose(settings: Settings, name: str, kind: Kind | None = None) -> list[Choice]:
    """What a person means by a file, the id of a past model, or `default`, which is one model of each kind."""
    if name == DEFAULT:
        return [Choice(each, default_path(each).read_bytes()) for each in JUDGES if kind in (None, each)]
    if Path(name).exists():
        data = Path(name).read_bytes()
    elif name.startswith(tuple(f"{each}s-" for each in JUDGES)) and not Path(name).suffix:
        with open_log(settings, create=False) as log:
            data = model_bytes(log, name)
    else:
        raise BadCall(f"{name}: no such file; give a model's file, an id from `thresher model list`, or `default`")
    model = model_from(data, name)
    found = ModelFile.from_bytes(data, name).kind
    if kind not in (None, found):
        raise BadCall(f"{name} is a model of {found}s, not of {kind}s")
    _try_out(model, found, name)
    return [Choice(found, data)]


def _try_out(model: Model, kind: Kind, name: str) -> None:
    """A model that loads and then fails would stop the processors at its record, on every start."""
    if kind == "host":
        host = HostAggregate()
        host.add(ParsedPage("http://trial.test/", _TRIAL), tokenise(["", _TRIAL]))
        aggregate = host.to_bytes()
    else:
        posts = [Post(str(number), "trial", _TRIAL) for number in range(POINTS[0])]
        aggregate = add_posts(posts, lambda _: [None]).aggregates["trial"]
    try:
        (ratio,) = model.log_ratios([aggregate])
        _, label = model.thresholds.judge(ratio, DEFAULT_SPAM_PRIOR, FINAL, final=False)
        model.explain([aggregate], [label])
    except Exception as error:
        raise ThresherError(f"{name} is damaged: it fails to score a {kind} ({error})") from error
    if not math.isfinite(ratio):
        raise ThresherError(f"{name} is damaged: it gives a {kind} no score")


def use(log: Log, settings: Settings, choice: Choice) -> tuple[Policy | None, Policy]:
    """Give the former policy and the new. On the embedded log the new verdicts are out when this returns."""
    past = policies(log, choice.kind)
    policy = adopt(log, settings, choice.kind, choice.data)
    if past and not settings.kafka:
        job = JUDGES[choice.kind]
        work(log, settings, [job], until=_rescored(log, job))
    return (past[-1] if past else None), policy


def _rescored(log: Log, job: Job) -> Callable[[], bool]:
    """A test of whether the records so far are processed, and with them every lot that a re-scoring asks for."""
    ends = log.ends(job.topic)

    def is_done() -> bool:
        nonlocal ends
        if behind(log.committed(job.name, job.topic), ends):
            return False
        starts, ends = ends, log.ends(job.topic)
        later = (record for batch in read_span(log, job.topic, starts, ends) for record in batch.records)
        return not any(record.value and record.value.startswith(_RESCORE) for record in later)

    return is_done
