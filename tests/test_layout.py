"""Rules of the package's layout that import-linter cannot state."""

import re
from collections import Counter
from pathlib import Path

import thresher

PACKAGE = Path(thresher.__file__).parent
SOURCES = {path.relative_to(PACKAGE).as_posix(): path.read_text() for path in PACKAGE.rglob("*.py")}


def files_with(pattern):
    return sorted(name for name, source in SOURCES.items() if re.search(pattern, source))


def test_no_two_classes_share_a_name():
    names = Counter(name for source in SOURCES.values() for name in re.findall(r"^class (\w+)", source, re.MULTILINE))
    assert [name for name, count in names.items() if count > 1] == []


def test_nothing_above_the_log_asks_which_it_is():
    asking = files_with(r"settings\.kafka\b|EmbeddedLog|KafkaLog")
    assert [name for name in asking if not name.startswith("log/")] == [
        "cli/topics.py",
        "web/live.py",
    ]  # both only show the setting


def test_the_files_that_the_architecture_page_names_exist():
    page = (PACKAGE.parent / "docs/architecture.md").read_text()
    assert [name for name in re.findall(r"`([\w/]+\.py)`", page) if name not in SOURCES] == []
