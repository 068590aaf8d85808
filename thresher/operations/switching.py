"""Putting another model in force. The processors then score what they hold again, with no new crawl."""

import math
from pathlib import Path
from typing import NamedTuple

from thresher.classifiers.files import ModelFile
from thresher.classifiers.names import default_path, model_id
from thresher.errors import BadCall, ThresherError
from thresher.kinds import KINDS
from thresher.log import Log, open_log
from thresher.records.control import Policy
from thresher.records.pages import ParsedPage
from thresher.records.public import Post
from thresher.records.verdicts import Kind
from thresher.settings import DEFAULT_SPAM_PRIOR, Settings
from thresher.state.hosts import HostAggregate
from thresher.state.points import FINAL, POINTS
from thresher.state.users.counting import add_posts
from thresher.stream.jobs import JUDGES
from thresher.stream.policy import adopt, model_bytes, model_from, policies
from thresher.stream.runtime.worker import recover, settle
from thresher.text.terms import tokenise

DEFAULT = "default"
_TRIAL = "The best free casino bonus of the year, and what we planted in our garden last Monday."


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
        files = [default_path(each).read_bytes() for each in KINDS if kind in (None, each)]
    elif Path(name).exists():
        files = [Path(name).read_bytes()]
    elif name.startswith(tuple(f"{each}s-" for each in KINDS)) and not Path(name).suffix:
        with open_log(settings, create=False) as log:
            files = [model_bytes(log, name)]
    else:
        raise BadCall(f"{name}: no such file; give a model's file, an id from `thresher model list`, or `default`")
    return [_checked(data, name, kind) for data in files]


def model_file(settings: Settings, name: str, kind: Kind) -> ModelFile:
    """Likewise, for a command that needs one model of a kind."""
    (choice,) = choose(settings, name, kind)
    return ModelFile.from_bytes(choice.data, name)


def _checked(data: bytes, name: str, wanted: Kind | None) -> Choice:
    """A model that loads and then fails would stop the processors at its record, on every start."""
    model = model_from(data, name)
    kind = ModelFile.from_bytes(data, name).kind
    if wanted not in (None, kind):
        raise BadCall(f"{name} is a model of {kind}s, not of {wanted}s")
    aggregate = _TRIAL_AGGREGATES[kind]()
    try:
        (ratio,) = model.log_ratios([aggregate])
        _, label = model.thresholds.judge(ratio, DEFAULT_SPAM_PRIOR, FINAL, final=False)
        model.explain([aggregate], [label])
    except Exception as error:
        raise ThresherError(f"{name} is damaged: it fails to score a {kind} ({error})") from error
    if not math.isfinite(ratio):
        raise ThresherError(f"{name} is damaged: it gives a {kind} no score")
    return Choice(kind, data)


def _trial_host() -> bytes:
    host = HostAggregate()
    host.add(ParsedPage("http://trial.test/", _TRIAL), tokenise(["", _TRIAL]))
    return host.to_bytes()


def _trial_user() -> bytes:
    posts = [Post(str(number), "trial", _TRIAL) for number in range(POINTS[0])]
    return add_posts(posts, lambda _: [None]).aggregates["trial"]


_TRIAL_AGGREGATES = {"host": _trial_host, "user": _trial_user}


class Switch(NamedTuple):
    former: Policy | None
    policy: Policy
    is_rescored: bool  # in a shared log the workers do that later


def use(log: Log, settings: Settings, *choices: Choice) -> list[Switch]:
    """Nothing is written until the state of every kind has been opened."""
    for choice in choices:
        recover(log, settings, JUDGES[choice.kind])
    switches = []
    for choice in choices:
        past = policies(log, choice.kind)
        policy = adopt(log, settings, choice.kind, choice.data)
        is_rescored = not past or settle(log, settings, JUDGES[choice.kind])
        switches.append(Switch(past[-1] if past else None, policy, is_rescored))
    return switches
