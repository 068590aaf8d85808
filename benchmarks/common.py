"""What the benchmarks share: where the data is, how a command is timed, and how a figure is shown."""

import json
import lzma
import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

SHARED = Path(os.environ.get("SHARED", Path(__file__).parents[2] / "shared"))
DATA, TOOLS = SHARED / "data", SHARED / "tools"
THRESHER = (sys.executable, "-m", "thresher")

# An installed package has its bytecode. Without it, each process would spend a second on compiling its imports.
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)


class Cost(NamedTuple):
    """Of a command and of all the processes that it waited for, start-up included."""

    cpu: float
    wall: float
    peak_mb: float  # of the largest one process
    stdout: str


def run(*command: object, env: dict[str, str] | None = None) -> Cost:
    with tempfile.TemporaryFile("w+") as out, tempfile.TemporaryFile("w+") as err:
        start = time.monotonic()
        process = subprocess.Popen(list(map(str, command)), stdout=out, stderr=err, env=os.environ | (env or {}))
        _, process.returncode, usage = os.wait4(process.pid, 0)
        wall = time.monotonic() - start
        out.seek(0)
        err.seek(0)
        if process.returncode:
            sys.exit(f"{' '.join(map(str, command))} failed:\n{err.read()}")
        return Cost(usage.ru_utime + usage.ru_stime, wall, usage.ru_maxrss / 1024, out.read())


def rows(*arguments: object, env: dict[str, str] | None = None) -> list[dict[str, Any]]:
    """What a thresher command prints with --json."""
    return [json.loads(line) for line in run(*THRESHER, *arguments, "--json", env=env).stdout.splitlines()]


def yardstick(*arguments: object) -> float:
    """Items per CPU second of what a capable user would write instead."""
    return float(run(sys.executable, TOOLS / "yardsticks.py", *arguments).stdout)


@contextmanager
def scratch() -> Iterator[Path]:
    with tempfile.TemporaryDirectory(prefix="thresher-") as folder:
        yield Path(folder)


def unpack(source: Path, target: Path) -> Path:
    with lzma.open(source) as packed, target.open("wb") as plain:
        shutil.copyfileobj(packed, plain)
    return target


def report(name: str, value: float | str, target: str = "") -> None:
    shown = value if isinstance(value, str) else f"{value:,.0f}" if abs(value) >= 1000 else f"{value:.3g}"
    print(f"{name:<68}{shown:>22}  {target}".rstrip(), flush=True)


@contextmanager
def serving(*command: object) -> Iterator[dict[str, str]]:
    """Run a proxy that prints its port when ready. Gives the environment that sends a crawl through it."""
    with subprocess.Popen([sys.executable, *map(str, command)], stdout=subprocess.PIPE, text=True) as server:
        try:
            proxy = f"http://127.0.0.1:{int(server.stdout.readline())}"
            yield {"http_proxy": proxy, "https_proxy": proxy, "no_proxy": ""}
        finally:
            server.terminate()
