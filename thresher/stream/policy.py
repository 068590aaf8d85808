"""Which model and prior are in force. Both live in the log, so data stays on its model until told otherwise."""

import logging
from functools import cache
from pkgutil import resolve_name
from typing import TYPE_CHECKING
from weakref import WeakKeyDictionary

import msgspec

from thresher.classifiers.names import default_path, model_id
from thresher.errors import ThresherError
from thresher.kinds import KINDS
from thresher.log import Log, Positions, Record, read_all, read_span
from thresher.records.control import Policy
from thresher.records.topics import MODELS, POLICIES, Message
from thresher.records.verdicts import Kind
from thresher.settings import DEFAULT_SPAM_PRIOR, Settings
from thresher.stream.router import to_every_partition

if TYPE_CHECKING:
    from thresher.classifiers.files import ModelFile
    from thresher.classifiers.model import Model
    from thresher.state.store import Store

logger = logging.getLogger(__name__)

_CHUNK_BYTES = 512 << 10  # half of what a Kafka broker takes by default
_MODEL_CLASSES = {"host": "thresher.classifiers.hosts:HostModel", "user": "thresher.classifiers.users:UserModel"}
_DEFAULTS = "defaults"  # the key, in `policies`, of each default model that this data has used or been told of
_FIRST_DEFAULTS = {"hosts-1b1965029571", "users-94b8ccca04ec"}  # of release 0.1.0, which noted none
_IN_FORCE = b"policy"  # in a processor's store
_MOST_LOADED = 4
_loaded: dict[str, "Model"] = {}
_read: WeakKeyDictionary[Log, tuple[Positions, list[Record]]] = WeakKeyDictionary()


def policies(log: Log, kind: Kind) -> list[Policy]:
    """All that have been in force, the present one last."""
    return [msgspec.msgpack.decode(value, type=Policy) for value in _noted(log, kind)]


def _noted(log: Log, key: str) -> list[bytes]:
    """The topic is read again only once it has grown."""
    ends = log.ends(POLICIES)
    if log not in _read or _read[log][0] != ends:
        _read[log] = ends, [record for batch in read_span(log, POLICIES, ends=ends) for record in batch.records]
    return [record.value for record in _read[log][1] if record.key == key.encode() and record.value]


def history(log: Log) -> list[dict[str, object]]:
    """Each model that has been in force, once; within a kind, the latest first."""
    rows: dict[str, dict[str, object]] = {}
    for kind in KINDS:
        for age, policy in enumerate(reversed(policies(log, kind))):
            is_default = policy.model == default_id(kind)
            row = {"id": policy.model, "kind": kind, "in_force": not age, "default": is_default}
            rows.setdefault(policy.model, row | {"spam_prior": policy.spam_prior})
    return list(rows.values())


def adopt(log: Log, settings: Settings, kind: Kind, model: bytes | None = None) -> Policy:
    """Put a model file, or the prior of the settings, in force if it is not. Call it before the first record.

    With no model given, the present one stays. New data starts on the model in the package.
    """
    past = policies(log, kind)
    if past and model is None:
        name = past[-1].model
        _tell_of_newer_default(log, kind, past)
    else:
        model = model or default_path(kind).read_bytes()
        name = model_id(kind, model)
        if all(policy.model != name for policy in past):
            _store_model(log, kind, name, model)
    policy = Policy(name, prior_in_force(settings, past))
    if past and past[-1].spam_prior != policy.spam_prior:
        change = f"from {past[-1].spam_prior} to {policy.spam_prior}"
        logger.info("spam_prior changes %s, so every %s is scored again.", change, kind)
    if [policy] != past[-1:]:
        note = Message(POLICIES, msgspec.msgpack.encode(policy), kind.encode())
        log.write([note, *to_every_partition(log, KINDS[kind].topic, policy)])
    return policy


def adopt_if_new(log: Log, settings: Settings, kind: Kind) -> None:
    """For an order on one key, which must not have all others scored again by a prior from the settings."""
    adopt(log, msgspec.structs.replace(settings, spam_prior=None) if policies(log, kind) else settings, kind)


def _store_model(log: Log, kind: Kind, name: str, data: bytes) -> None:
    starts = range(0, len(data), _CHUNK_BYTES)
    messages = [Message(MODELS, data[at : at + _CHUNK_BYTES], f"{name} {at:012}".encode()) for at in starts]
    if name == default_id(kind):
        messages.append(Message(POLICIES, name.encode(), _DEFAULTS.encode()))
    log.write(messages)


def _tell_of_newer_default(log: Log, kind: Kind, past: list[Policy]) -> None:
    """Once, and only to data that is on an earlier release's default model."""
    known = {name.decode() for name in _noted(log, _DEFAULTS)} | _FIRST_DEFAULTS
    newest = default_id(kind)
    if past[-1].model in known and newest not in known:
        log.write([Message(POLICIES, newest.encode(), _DEFAULTS.encode())])
        logger.warning(
            "This data stays on %s, and this release has a newer %s model. `thresher model diff default` shows what "
            "that would change, and `thresher model use default` switches to it.",
            past[-1].model,
            kind,
        )


@cache
def default_id(kind: Kind) -> str:
    return model_id(kind, default_path(kind).read_bytes())


def prior_in_force(settings: Settings, past: list[Policy]) -> float:
    """The settings outrank the data, which outranks the default."""
    return settings.spam_prior or (past[-1].spam_prior if past else DEFAULT_SPAM_PRIOR)


def model_in_force(log: Log, kind: Kind) -> "ModelFile":
    """For new data, the model in the package."""
    from thresher.classifiers.files import ModelFile

    past = policies(log, kind)
    data = model_bytes(log, past[-1].model) if past else default_path(kind).read_bytes()
    return ModelFile.from_bytes(data, "the model in force")


def trait_names(log: Log) -> list[str]:
    """The genres, topics and classes that the host model in force knows, and `quality`: what a crawl can prefer."""
    from thresher.classifiers.hosts.traits import Traits

    return Traits(model_in_force(log, "host").arrays).names


def model_bytes(log: Log, name: str) -> bytes:
    """The file of a model that is or was in force."""
    prefix = f"{name} ".encode()
    chunks = {r.key: r.value for r in read_all(log, MODELS) if r.key and r.value and r.key.startswith(prefix)}
    if not chunks:
        raise ThresherError(f"this data has never used a model called {name}")
    return b"".join(chunks[key] for key in sorted(chunks))


def model_from(data: bytes, name: str) -> "Model":
    """The host or user model in a file's bytes."""
    from thresher.classifiers.files import ModelFile

    file = ModelFile.from_bytes(data, name)
    try:
        model: Model = resolve_name(_MODEL_CLASSES[file.kind])(file)
    except ThresherError as error:
        raise ThresherError(f"{name}: {error}") from error
    except (LookupError, TypeError, ValueError) as error:
        raise ThresherError(f"{name} is not a whole thresher model: a part is missing or wrong ({error})") from error
    return model


def load_model(log: Log, name: str) -> "Model":
    """A model is loaded once for all the partitions of a process. Its name is the hash of its file."""
    if name not in _loaded:
        keep_loaded(name, model_from(model_bytes(log, name), name))
    return _loaded[name]


def keep_loaded(name: str, model: "Model") -> None:
    """The processors of this process can then use it, though no log may hold it."""
    _loaded.pop(name, None)
    if len(_loaded) == _MOST_LOADED:
        del _loaded[next(iter(_loaded))]
    _loaded[name] = model


class PartitionPolicy:
    """The policy as one partition of a processor has read it from its topic."""

    def __init__(self, store: "Store", log: Log, settings: Settings, kind: Kind) -> None:
        self._store = store
        self._log = log
        self._settings = settings
        self._kind = kind

    def replace(self, policy: Policy) -> bool:
        """Say whether another was in force."""
        former = self._store.get(_IN_FORCE)
        packed = msgspec.msgpack.encode(policy)
        self._store.put(_IN_FORCE, packed)
        return former not in (None, packed)

    def current(self) -> Policy:
        """The latest, if the partition's own record of it expired before it was read."""
        if not self._store.get(_IN_FORCE):
            self.replace(self._latest())
        return msgspec.msgpack.decode(self._store.get(_IN_FORCE) or b"", type=Policy)

    def with_model(self) -> tuple[Policy, "Model"]:
        """A model that cannot be loaded gives way to the one that a person has put in its place since."""
        policy = self.current()
        try:
            return policy, load_model(self._log, policy.model)
        except ThresherError:
            policy = self._latest()
            return policy, load_model(self._log, policy.model)

    def is_latest(self) -> bool:
        return self.current() == self._latest()

    def missed(self) -> Policy | None:
        """The latest, if the partition is still on another. Its record may have expired, and can be sent again."""
        return None if not self._store.get(_IN_FORCE) or self.is_latest() else self._latest()

    def _latest(self) -> Policy:
        past = policies(self._log, self._kind)
        return past[-1] if past else adopt(self._log, self._settings, self._kind)
