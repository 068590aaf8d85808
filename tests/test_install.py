"""The product as a user gets it: installed outside the checkout, with only its declared dependencies."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import httpx
import pytest

from tests.web.address import address_of

pytestmark = [pytest.mark.slow, pytest.mark.timeout(900)]

CHECKOUT = Path(__file__).parents[1]
UV = (sys.executable, "-m", "uv", "--quiet")


def run(*command):
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


def wheel(folder):
    run(*UV, "build", "--wheel", "--out-dir", folder, CHECKOUT)
    return next(folder.glob("*.whl"))


def git_url(folder):
    """A repository of the files as they are now, less those that git is told to ignore."""
    shutil.copytree(CHECKOUT / "thresher", folder / "thresher", ignore=shutil.ignore_patterns("__pycache__"))
    for file in filter(Path.is_file, CHECKOUT.iterdir()):
        if file.name != ".git":
            shutil.copy(file, folder)
    git = ("git", "-C", folder, "-c", "user.name=test", "-c", "user.email=test@example.org", "-c", "commit.gpgsign=0")
    for step in (["init"], ["add", "."], ["commit", "-m", "All"]):
        run(*git, *step)
    return f"git+{folder.as_uri()}"


@pytest.fixture
def own_environment(monkeypatch, tmp_path):
    """Unlike other tests, these keep the user's proxy, which may be the way to the package index."""
    monkeypatch.chdir(tmp_path)
    for name in [name for name in os.environ if name.startswith("THRESHER_") or name == "PYTHONPATH"]:
        monkeypatch.delenv(name)


@pytest.mark.parametrize("source", [wheel, git_url])
def test_the_demo_and_the_dashboard_work_once_installed(source, tmp_path):
    run(*UV, "venv", "--python", sys.executable, "venv")
    run(*UV, "pip", "install", "--python=venv/bin/python", source(tmp_path / "source"))
    thresher = tmp_path / "venv/bin/thresher"
    run(thresher, "demo", "--data", "data")
    run(thresher, "export", "--data", "data", "--out", "pages.parquet")
    with subprocess.Popen([thresher, "serve", "--data=data", "--port=0"], stderr=subprocess.PIPE, text=True) as server:
        try:
            with httpx.Client(base_url=address_of(server), trust_env=False) as client:
                assert "static/app.js" in client.get("/").text
                for file in (CHECKOUT / "thresher/web/static").glob("*.js"):
                    assert client.get(f"/static/{file.name}").status_code == 200
                assert client.get("/api/verdicts?label=spam").json()["verdicts"]
        finally:
            server.terminate()
    shutil.rmtree("venv")
