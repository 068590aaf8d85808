"""Every setting and its default. Options override `THRESHER_*` variables, which override `thresher.toml`."""

import logging
import os
import re
import tomllib
from collections.abc import Iterable, Mapping
from functools import cache
from pathlib import Path
from typing import Annotated, Any

import msgspec
from msgspec import Meta

from thresher.errors import BadCall

Count = Annotated[int, Meta(ge=0)]
Positive = Annotated[int, Meta(gt=0)]
Amount = Annotated[float, Meta(ge=0, le=1e9)]

FILE = Path("thresher.toml")
_JSON = re.compile(r'\s*(\{|\[\s*("|\]\s*$))')  # as against a pattern such as [ab]+
DEFAULT_SPAM_PRIOR = 0.1
CRAWL_ONLY = (  # for thresher's own crawler; the Scrapy add-on has no use for them
    "max_pages",
    "max_depth",
    "max_time",
    "max_pages_per_host",
    "delay",
    "same_domain",
    "same_host",
    "include",
    "exclude",
    "prefer",
    "contact",
    "proxy",
    "hosts_per_domain",
    "concurrency",
    "fetch_seconds",
)

logger = logging.getLogger(__name__)


class Settings(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """What a user can set; docs/settings.md explains each. A limit of 0 is no limit."""

    data: Path = Path("thresher-data")
    spam_prior: Annotated[float, Meta(gt=0, lt=1)] | None = None  # unset: as the data has it, at first the default

    memory_mb: Positive = 256
    checkpoint_seconds: Amount = 30
    min_free_mb: Count = 512
    page_retention_days: Amount = 0
    post_retention_days: Amount = 7
    user_expiry_days: Amount = 30
    idle_seconds: Amount = 600
    trends: bool = True
    trend_mb: Positive = 80
    graph_seconds: Amount = 60
    graph_memory_mb: Positive = 2048

    max_pages: Count = 1000
    max_depth: Count | None = None
    max_time: Amount = 0
    max_pages_per_host: Count = 0
    delay: Amount = 1
    same_domain: bool = False
    same_host: bool = False
    steer: bool = True
    include: tuple[str, ...] = ()
    exclude: tuple[str, ...] = ()
    prefer: tuple[str, ...] = ()
    contact: str = ""
    proxy: str = ""  # unset: http_proxy and https_proxy decide
    hosts_per_domain: Count = 50
    concurrency: Positive = 64
    fetch_seconds: Amount = 30

    kafka: str | None = None
    kafka_prefix: str = "thresher"
    kafka_partitions: Positive = 12
    kafka_options: dict[str, Any] = {}

    @classmethod
    def load(cls, **options: Any) -> "Settings":
        """The settings in force, given a command's options. An option of None was not given."""
        values = {name: _checked(name, value, str(FILE)) for name, value in _read_file().items()}
        for variable in [variable for variable in os.environ if variable.startswith("THRESHER_")]:
            if (name := variable.removeprefix("THRESHER_").lower()) not in cls.__struct_fields__:
                _warn_of_slip(variable, name)
            elif text := os.environ[variable]:
                values[name] = _checked(name, text, variable)
        for name, value in options.items():
            if value is not None:
                values[name] = _checked(name, value, "--" + name.replace("_", "-"))
        return cls(**values)

    def overridden(self, variables: Mapping[str, Any]) -> "Settings":
        """With values that are named like variables but come from elsewhere, such as Scrapy's settings."""
        values = {}
        for name in self.__struct_fields__:
            variable = variable_for(name)
            if variables.get(variable) is not None:
                values[name] = _checked(name, variables[variable], variable)
        return msgspec.structs.replace(self, **values)


def variable_for(name: str) -> str:
    return f"THRESHER_{name.upper()}"


@cache
def _warn_of_slip(variable: str, name: str) -> None:
    """Only a near miss: other variables, such as THRESHER_TOKEN or those that a cluster sets, share the prefix."""
    if meant := nearest(name):
        logger.warning("%s is no setting, and is ignored. Did you mean %s?", variable, variable_for(meant))


def nearest(name: str, names: Iterable[str] = Settings.__struct_fields__) -> str | None:
    from difflib import get_close_matches

    return next(iter(get_close_matches(name, names, 1, 0.65)), None)


def _read_file() -> dict[str, Any]:
    try:
        table = tomllib.loads(FILE.read_text("utf-8-sig")) if FILE.exists() else {}
    except (OSError, ValueError) as error:
        raise BadCall(f"{FILE}: {error}") from error
    return {name.lower().replace("-", "_"): value for name, value in table.items()}


def _checked(name: str, value: Any, place: str) -> Any:
    """A value as its setting's type. Text stands for a list of one, or holds a list or table as JSON."""
    if name not in Settings.__struct_fields__:
        hint = f"; did you mean {meant}?" if (meant := nearest(name)) else ""
        raise BadCall(f"{place}: there is no setting called {name!r}{hint}")
    default = getattr(Settings(), name)
    try:
        if isinstance(value, str) and isinstance(default, tuple | dict):
            value = msgspec.json.decode(value) if _JSON.match(value) else [value]
        settings = msgspec.convert({name: value}, Settings, strict=False, dec_hook=lambda _, p: Path(p).expanduser())
    except (msgspec.MsgspecError, TypeError, RuntimeError) as error:
        raise BadCall(f"{place}: bad value for {name}: {str(error).partition(' - at ')[0]}") from error
    return getattr(settings, name)
