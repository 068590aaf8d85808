"""A managed Kafka has limits on topic settings, and no way to ask for them. They are found by dry runs."""

import math
import re
from collections.abc import Callable, Mapping
from typing import TypeVar

from confluent_kafka import KafkaError

from thresher.text.durations import DAY, HOUR

T = TypeVar("T")

Config = dict[str, str]
DryRun = Callable[[Config], KafkaError | None]  # gives the refusal, if there is one

_USUAL_SECONDS = (
    *(hours * HOUR for hours in (1, 4, 6, 12)),
    *(days * DAY for days in (1, 3, 7, 14, 30, 90, 365, 3650)),
)
_USUAL_BYTES = (1 << 19, 10**6, 1 << 20, 2 << 20, 4 << 20)
_USUAL_PARTITION_BYTES = (1 << 30, 10 << 30, 100 << 30, 1 << 40)
_LIMIT = re.compile(r"\b\d{6,18}\b")  # a refusal often names the limit
_UNLIMITED = 1 << 63


def nearest_allowed(dry_run: DryRun, base: Config, wanted: Config, present: Mapping[str, str]) -> Config:
    """An allowed `base`, with each wanted setting at the nearest value that is allowed too.

    A setting is left out if no allowed value is nearer than its `present` one.
    """
    allowed = dict(base)
    for name, value in wanted.items():
        refusal = dry_run(allowed | {name: value})
        if not refusal:
            allowed[name] = value
            continue
        for other in _alternatives(name, value, refusal.str(), present.get(name)):
            if not dry_run(allowed | {name: other}):
                allowed[name] = other
                break
    return allowed


def _alternatives(name: str, wanted: str, refusal: str, present: str | None) -> list[str]:
    """The values to try, nearest first.

    >>> _alternatives("max.message.bytes", "8388608", "the most is 3000000", present="2097152")
    ['4194304', '3000000']
    """
    if name == "cleanup.policy":
        return ["compact"] if wanted == "compact,delete" else []  # the workers expire these records too
    if name.endswith(".ms"):
        usual = [seconds * 1000 for seconds in _USUAL_SECONDS]
    else:
        usual = list(_USUAL_PARTITION_BYTES if name == "retention.bytes" else _USUAL_BYTES)

    def distance(value: str) -> float:
        return abs(math.log1p(amount(value)) - math.log1p(amount(wanted)))

    farthest = math.inf if present is None else distance(present)
    values = {*map(str, usual), *_LIMIT.findall(refusal)}
    return sorted((value for value in values if 0 < distance(value) < farthest), key=distance)


def amount(value: str) -> int:
    """The value of a setting in which -1 means no limit."""
    return int(value) if int(value) >= 0 else _UNLIMITED


def alike(configs: Mapping[T, Config]) -> list[tuple[list[T], Config]]:
    """The keys that share each configuration, so that it is tried, or shown, once."""
    groups: dict[tuple[tuple[str, str], ...], list[T]] = {}
    for key, config in configs.items():
        groups.setdefault(tuple(config.items()), []).append(key)
    return [(keys, dict(items)) for items, keys in groups.items()]
