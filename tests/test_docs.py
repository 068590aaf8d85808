"""The docs keep up with the product: everything is in them, their links lead somewhere, and their examples run.

Blocks marked `sh` and `python` are run. Those that need the reader's own files or services are marked otherwise.
The guides have tests of their own.
"""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import click
import pytest

from thresher.cli import main
from thresher.settings import Settings

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
MANUAL = "\n".join(page.read_text() for page in PAGES)


def blocks(text):
    return re.findall(r"^```(sh|python)\n(.*?)^```", text, re.DOTALL | re.MULTILINE)


def commands(group=main, path=()):
    for name in group.list_commands(None):
        command = group.get_command(None, name)
        yield from commands(command, (*path, name)) if isinstance(command, click.Group) else [((*path, name), command)]


def test_every_setting_is_documented():
    page = (ROOT / "docs/settings.md").read_text()
    assert [name for name in Settings.__struct_fields__ if f"`{name}`" not in page] == []


def test_every_command_and_option_is_documented():
    assert [path for path, _ in commands() if " ".join(path) not in MANUAL] == []
    options = [(path, o) for path, command in commands() for o in command.params if isinstance(o, click.Option)]
    assert [
        (path, o.opts) for path, o in options if not any(name in MANUAL for name in o.opts + o.secondary_opts)
    ] == []


def test_the_readme_lists_every_page():
    assert [page.name for page in PAGES[1:] if f"docs/{page.name}" not in PAGES[0].read_text()] == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for file, anchor in re.findall(r"\]\((?!http)([^)#]*)(?:#([^)]*))?\)", page.read_text()):
        target = page.parent / file if file else page
        assert target.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]


@pytest.fixture(scope="module")
def demo_data(tmp_path_factory):
    data = tmp_path_factory.mktemp("docs") / "data"
    subprocess.run([sys.executable, "-m", "thresher", "demo", "--data", data], check=True, cwd=data.parent)
    return data


WITH_EXAMPLES = [page for page in PAGES if blocks(page.read_text()) and not page.name.startswith("guide-")]


@pytest.mark.parametrize("page", WITH_EXAMPLES, ids=lambda page: page.name)
def test_examples_run(page, demo_data):
    shutil.copytree(demo_data, "thresher-data")
    run_examples(page.read_text())


def run_examples(text, **variables):
    """Run a page's shell blocks as one script, and then its Python blocks as another. Gives what they printed."""
    nowhere = "http://127.0.0.1:9"  # an example that reaches for the network fails here, on this machine
    env = {"PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}", "http_proxy": nowhere, "https_proxy": nowhere}
    env = os.environ | env | variables
    printed = ""
    for language, command in (("sh", ["bash", "-ec"]), ("python", [sys.executable, "-c"])):
        script = "".join(code for kind, code in blocks(text) if kind == language)
        done = subprocess.run([*command, script], env=env, stdin=subprocess.DEVNULL, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        printed += done.stdout
    return printed
