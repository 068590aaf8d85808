import json
import os
import re
import subprocess
import sys
from contextlib import closing

import pytest
from hypothesis import settings as hypothesis_settings

from tests.first_release import with_package
from thresher.log import open_log
from thresher.settings import Settings
from thresher.view import View

hypothesis_settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=50, database=None)
hypothesis_settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def own_environment(monkeypatch, tmp_path):
    """Each test starts in an empty folder, with no settings and no proxy from outside."""
    monkeypatch.chdir(tmp_path)
    for name in list(os.environ):
        if name.startswith("THRESHER_") or name.lower().endswith("_proxy"):
            monkeypatch.delenv(name)


@pytest.fixture(params=["embedded", pytest.param("kafka", marks=pytest.mark.kafka)])
def both_logs(request):
    """A test that uses this runs twice: its `settings`, `log` and `view` are embedded, and then on Kafka."""
    return request.param


@pytest.fixture
def settings(tmp_path, request):
    if "both_logs" in request.fixturenames and request.getfixturevalue("both_logs") == "kafka":
        return request.getfixturevalue("kafka")
    return Settings(data=tmp_path / "thresher-data")


@pytest.fixture
def log(settings):
    with open_log(settings) as opened:
        yield opened


@pytest.fixture
def view(log, settings):
    with closing(View(log, settings)) as opened:
        yield opened


class Thresher:
    """The real command, in a process of its own, on the data directory of the `settings` fixture."""

    def __init__(self):
        self.started = []

    def start(self, *args, env=None, package=None, **popen):
        """`package` is a folder with another version of thresher in it."""
        env = os.environ | (env or {})
        command = [sys.executable, "-m", "thresher", *map(str, args)]
        popen = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True} | popen
        self.started.append(subprocess.Popen(command, env=with_package(package, env) if package else env, **popen))
        return self.started[-1]

    def __call__(self, *args, status=0, env=None, input="", package=None):
        process = self.start(*args, env=env, package=package, stdin=subprocess.PIPE)
        stdout, stderr = process.communicate(input)
        assert process.returncode == status, stderr
        assert "Traceback" not in stderr, stderr
        stderr = re.sub(r"Compiling for this machine.*\n", "", stderr)  # it depends on which tests ran before
        return subprocess.CompletedProcess(args, status, stdout, stderr)

    def json(self, *args, **options):
        return [json.loads(line) for line in self(*args, "--json", **options).stdout.splitlines()]


@pytest.fixture
def thresher():
    command = Thresher()
    yield command
    for process in command.started:
        with process:
            process.kill()
