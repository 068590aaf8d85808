"""The check that a command's output would replace neither one of its inputs nor a file of the data directory."""

import os
from collections.abc import Iterable
from contextlib import suppress
from fnmatch import fnmatch
from pathlib import Path

from thresher.errors import BadCall

# Other names are the user's, who may keep models and exports there, or have `--data .`.
_DATA_NAMES = ("log.db*", "view-*.db*", "frontier-*.db*", "state", "locks", "feeds", "migration.lock")
_STANDARD_INPUT = 0


def refuse_overwriting(output: Path, inputs: Iterable[Path], data: Path) -> None:
    """Links are followed. An input of `-` is whatever file standard input reads."""
    if _is_data_file(output, data):
        raise BadCall(f"{output} is a file of the data directory {data}; write to another file")
    if output.is_file() and any(_is_same_file(output, each) for each in inputs):
        raise BadCall(f"{output} is also an input of this command; write to another file")


def _is_data_file(output: Path, data: Path) -> bool:
    target = Path(os.path.realpath(output))
    folder = Path(os.path.realpath(data))
    if folder not in target.parents:
        return False
    name = target.relative_to(folder).parts[0]
    return any(fnmatch(name, pattern) for pattern in _DATA_NAMES)


def _is_same_file(output: Path, source: Path) -> bool:
    with suppress(OSError):  # such as a date, or the model `default`
        status = os.fstat(_STANDARD_INPUT) if source == Path("-") else source.stat()
        return os.path.samestat(output.stat(), status)
    return False
