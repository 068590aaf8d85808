"""Moving the clock of this process, and of the commands that it starts."""

import os
import time

import pytest

DAY = 86_400


@pytest.fixture
def later(monkeypatch, tmp_path_factory):
    """After `later(days)`, `time.time()` is that far ahead of the real time."""
    real = time.time
    folder = tmp_path_factory.mktemp("clock")
    code = "import os, time\nreal = time.time\ntime.time = lambda: real() + float(os.environ['SECONDS_AHEAD'])\n"
    (folder / "sitecustomize.py").write_text(code)

    def move(days):
        monkeypatch.setattr(time, "time", lambda: real() + days * DAY)
        monkeypatch.setenv("SECONDS_AHEAD", str(days * DAY))
        monkeypatch.setenv("PYTHONPATH", str(folder), prepend=os.pathsep)

    return move
