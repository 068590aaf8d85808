"""Which model and prior are in force. Both live in the log, so data stays on its model until told otherwise."""

from pkgutil import resolve_name
from typing import TYPE_CHECKING

import msgspec

from thresher.classifiers.names import default_path, model_id
from thresher.errors import ThresherError
from thresher.log import Log, read_all
from thresher.records.control import Policy
from thresher.records.topics import MODELS, POLICIES, Message
from thresher.records.verdicts import Kind
from thresher.settings import DEFAULT_SPAM_PRIOR, Settings
from thresher.stream.jobs import JUDGES

if TYPE_CHECKING:
    from thresher.classifiers.files import ModelFile
    from thresher.classifiers.model import Model

_CHUNK_BYTES = 512 << 10  # half of what a Kafka broker takes by default
_MODEL_CLASSES = {"host": "thresher.classifiers.hosts:HostModel", "user": "thresher.classifiers.users:UserModel"}
_MOST_LOADED = 4
_loaded: dict[str, "Model"] = {}


def policies(log: Log, kind: Kind) -> list[Policy]:
    """All that have been in force, the present one last."""
    mine = (record.value for record in read_all(log, POLICIES) if record.key == kind.encode())
    return [msgspec.msgpack.decode(value, type=Policy) for value in mine if value]


def history(log: Log) -> list[dict[str, object]]:
    """Each model that has been in force, once; within a kind, the latest first."""
    rows: dict[str, dict[str, object]] = {}
    for kind in JUDGES:
        for age, policy in enumerate(reversed(policies(log, kind))):
            is_default = policy.model == model_id(kind, default_path(kind).read_bytes())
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
    else:
        model = model or default_path(kind).read_bytes()
        name = model_id(kind, model)
        if all(policy.model != name for policy in past):
            chunks = range(0, len(model), _CHUNK_BYTES)
            log.write([Message(MODELS, model[at : at + _CHUNK_BYTES], f"{name} {at:012}".encode()) for at in chunks])
    policy = Policy(name, prior_in_force(settings, past))
    if [policy] != past[-1:]:
        value, topic = msgspec.msgpack.encode(policy), JUDGES[kind].topic
        everywhere = [Message(topic, value, route=partition) for partition in range(log.partitions(topic))]
        log.write([Message(POLICIES, value, kind.encode()), *everywhere])
    return policy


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
        if len(_loaded) == _MOST_LOADED:
            del _loaded[next(iter(_loaded))]
        _loaded[name] = model_from(model_bytes(log, name), name)
    return _loaded[name]
