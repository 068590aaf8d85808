"""A pytest plugin: release 0.1.0, taken from this repository's history, to write data that later code must open."""

import io
import os
import subprocess
import sys
import tarfile
from pathlib import Path

import pytest
from filelock import FileLock

from tests.brokers import unavailable

COMMIT = "0d9d5ed"
ROOT = Path(__file__).parents[1]


@pytest.fixture(scope="session")
def first_release_files(request):
    """Its package and docs. They stay in pytest's cache, and so do the kernels that it compiles."""
    folder = request.config.cache.mkdir(f"release-{COMMIT}")
    with FileLock(folder / "lock"):
        if not (folder / "whole").exists():
            archive = subprocess.run(["git", "archive", COMMIT, "thresher", "docs"], cwd=ROOT, capture_output=True)
            if archive.returncode:
                unavailable(f"the commit {COMMIT} is not in this checkout")
            with tarfile.open(fileobj=io.BytesIO(archive.stdout)) as files:
                files.extractall(folder, filter="data")
            (folder / "whole").touch()
    return folder


@pytest.fixture
def first_release(thresher, first_release_files):
    """Runs its command, as the `thresher` fixture runs today's."""
    return lambda *args, **options: thresher(*args, package=first_release_files, **options)


def with_package(folder, env):
    """An environment in which `thresher` is imported from a folder."""
    paths = [str(folder), *filter(None, [env.get("PYTHONPATH")])]
    return env | {"PYTHONPATH": os.pathsep.join(paths)}


def run_python(folder, code):
    """Run a script on the package in a folder."""
    subprocess.run([sys.executable, "-c", code], env=with_package(folder, dict(os.environ)), check=True)
