import os
from pathlib import Path

import pytest

from tests.made import verdict
from thresher.classifiers.files import ModelFile
from thresher.files.reading import read_chunks
from thresher.files.writing import whole_file
from thresher.operations.export.formats import write_csv


@pytest.mark.parametrize("suffix", ["gz", "bz2", "xz", "zst"])
def test_a_file_is_compressed_as_its_name_says(suffix):
    with whole_file(path := Path(f"out.csv.{suffix}")) as file:
        write_csv([verdict("a.example")] * 100, file)
    assert path.stat().st_size < 1000
    assert b"".join(read_chunks(path)).count(b"a.example") == 100


def test_a_failure_leaves_the_old_file_and_nothing_else(tmp_path):
    Path("out").write_text("old")
    with pytest.raises(KeyboardInterrupt), whole_file(Path("out")) as file:
        file.write(b"half")
        raise KeyboardInterrupt
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"out": "old"}


def test_a_private_file_behind_a_link_stays_so():
    Path("real").touch(0o600)
    Path("link").symlink_to("real")
    with whole_file(Path("link")) as file:
        file.write(b"new")
    assert (Path("link").is_symlink(), Path("real").read_text()) == (True, "new")
    assert Path("real").stat().st_mode & 0o777 == 0o600


def test_a_pipe_is_written_to_and_not_replaced():
    os.mkfifo("pipe")
    reader = os.open("pipe", os.O_RDONLY | os.O_NONBLOCK)
    with whole_file(Path("pipe")) as file:
        file.write(b"through")
    assert os.read(reader, 99) == b"through"
    os.close(reader)


def test_a_model_is_not_packed_again_whatever_its_name():
    ModelFile("host", {"a": 1}, {}).save(Path("model.gz"))
    assert ModelFile.load(Path("model.gz")).header == {"a": 1}


def test_a_gzip_file_unpacks_to_its_own_name():
    with whole_file(path := Path("pages.jsonl.gz")) as file:
        file.write(b"{}")
    assert path.read_bytes()[10:].startswith(b"pages.jsonl\0")
