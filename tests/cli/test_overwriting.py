from pathlib import Path

import click
import pytest

from thresher.cli import MODULES, main
from thresher.cli.common import OUTPUT_FILE, Command

TABLE = "id,label\nann,spam\n"


@pytest.mark.parametrize(
    "call",
    [
        "train users --labels in.svg --out in.svg",
        "train users in.svg --labels other.csv --out link.svg",
        "train hosts --labels ./in.svg --out in.svg",
        "evaluate users other.csv --labels other.csv --model in.svg --plot in.svg",
        "evaluate hosts other.csv --model in.svg --plot in.svg",
        "stories rain --before in.svg --after other.csv --plot in.svg",
        "cascades in.svg --plot in.svg",
        "recommend other.csv --friends link.svg --plot in.svg",
        "export --out thresher.toml",
    ],
)
def test_an_output_that_is_an_input_is_refused(thresher, call):
    for name in ("in.svg", "other.csv"):
        Path(name).write_text(TABLE)
    Path("link.svg").symlink_to("in.svg")
    Path("thresher.toml").touch()
    assert "is also an input" in thresher(*call.split(), status=2).stderr
    assert Path("in.svg").read_text() == TABLE


def test_so_is_the_file_that_standard_input_reads(thresher):
    Path("l.csv").write_text(TABLE)
    with Path("l.csv").open() as labels:
        process = thresher.start("train", "users", "--labels", "-", "--out", "l.csv", stdin=labels)
    assert "is also an input" in process.communicate()[1]


@pytest.mark.parametrize("name", ["log.db", "log.db-wal", "view-1.db", "state/users-0/CURRENT"])
def test_a_file_of_the_data_directory_is_refused(thresher, log, name):
    refusal = thresher("export", "--format", "jsonl", "--out", f"thresher-data/{name}", status=2)
    assert "a file of the data directory" in refusal.stderr


def test_a_users_own_file_in_the_data_directory_is_written_and_written_again(thresher, log):
    for _ in range(2):
        thresher("export", "verdicts", "--out", "thresher-data/verdicts.csv")


def test_every_command_that_writes_a_file_has_the_check():
    commands = [main.get_command(None, name) for name in MODULES]
    commands += [each for group in commands if isinstance(group, click.Group) for each in group.commands.values()]
    writers = [command for command in commands if any(param.type is OUTPUT_FILE for param in command.params)]
    assert writers
    assert all(isinstance(command, Command) for command in writers)
