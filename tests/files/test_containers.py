"""Lists and tables that come in an archive."""

from pathlib import Path

import pytest

from tests.ingest.samples import tarred, zipped
from thresher.crawler.seeds import read_seeds, seed_of
from thresher.errors import ThresherError
from thresher.files.hostlists import read_hosts
from thresher.files.reading import read_list
from thresher.files.tables import Column, read_table


def saved(content):
    (path := Path("list")).write_bytes(content)
    return path


@pytest.mark.parametrize("pack", [zipped, tarred])
@pytest.mark.parametrize("text", ["1,a.test\r\n2,b.test\r\n", "Rank,Domain\n1,a.test\n2,b.test"])
def test_seeds_may_be_the_only_file_of_an_archive(pack, text):
    path = saved(pack({"top-1m.csv": text, "__MACOSX/._top-1m.csv": "\0\5"}))
    assert [seed_of(seed).url for _, seed in read_seeds(path)] == ["https://a.test/", "https://b.test/"]


def test_so_may_a_list_of_hosts_or_a_table():
    path = saved(zipped({"lists/hosts.csv": "host\na.test\n".encode("utf-16")}))
    assert read_hosts(path) == {"*.a.test"}
    assert list(read_table(path, [Column("host")])) == [(2, ("a.test",))]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (zipped({"a.txt": "a.test", "b.txt": "b.test"}), "list is an archive of 2 files"),
        (zipped({"xl/workbook.xml": ""}), "list is a workbook"),
        (b"%PDF-1.7\n%\xe2\xe3\n", "list is a PDF"),
    ],
    ids=range(3),
)
def test_what_is_no_list_is_named_for_what_it_is(content, message):
    with pytest.raises(ThresherError, match=message):
        list(read_list(saved(content)))
    with pytest.raises(ThresherError, match=message):
        read_table(saved(content), [Column("host")])
