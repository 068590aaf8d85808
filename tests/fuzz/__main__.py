"""Fuzz the readers with atheris: `python -m tests.fuzz [SECONDS] [TARGET...]`.

An input that breaks a reader is left in the working directory as `crash-…`, `timeout-…` or `oom-…`.
"""

import logging
import subprocess
import sys
import tempfile
import warnings
from pathlib import Path

import atheris


def modules_with_kernels():
    """numba cannot compile code that atheris has instrumented."""
    root = Path(__file__).parents[2]
    files = [file for file in root.glob("thresher/**/*.py") if "@kernel" in file.read_text()]
    return [".".join(file.relative_to(root).with_suffix("").parts) for file in files]


def fuzz(seconds, name):
    with atheris.instrument_imports(include=["thresher"], exclude=modules_with_kernels()):
        from tests.fuzz.targets import TARGETS
        from thresher.ingest.formats import bluesky, mastodon, outbox, warc  # noqa: F401
        from thresher.ingest.formats.x import api, archive, zeeschuimer  # noqa: F401
    logging.disable()
    warnings.simplefilter("error")
    target, seeds = TARGETS[name]
    corpus = Path(tempfile.gettempdir(), "thresher-fuzz", name)  # a later run goes on from it
    corpus.mkdir(parents=True, exist_ok=True)
    for number, seed in enumerate(seeds):
        (corpus / str(number)).write_bytes(seed if isinstance(seed, bytes) else seed.encode())
    limits = [f"-max_total_time={seconds}", "-timeout=10", "-rss_limit_mb=1500", "-max_len=2000"]
    atheris.Setup([sys.argv[0], str(corpus), *limits, "-verbosity=0", "-print_final_stats=1"], target)
    atheris.Fuzz()


def main(seconds="30", *names):
    if len(names) == 1:
        fuzz(seconds, names[0])
    from tests.fuzz.targets import TARGETS

    failed = [name for name in names or TARGETS if subprocess.call([sys.executable, "-m", "tests.fuzz", seconds, name])]
    sys.exit(f"failed: {', '.join(failed)}" if failed else 0)


if __name__ == "__main__":
    main(*sys.argv[1:])
