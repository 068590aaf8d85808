import gzip
import json
from pathlib import Path

import pytest
from pyarrow.parquet import read_table

from tests.made import ids, publish, verdict
from thresher.records.control import ManualLabel
from thresher.records.pages import ParsedPage
from thresher.records.public import Page, decode_public
from thresher.stream.policy import adopt
from thresher.stream.router import control_message, page_message


def test_pages_wait_for_the_verdicts_that_a_stopped_run_left_undone(thresher, log, settings):
    adopt(log, settings, "host")
    good = ParsedPage(
        "http://good.example/", "Bread\u2028\x9b", "Bakery", "en", 86400.0, 200, links=["http://b.example/"]
    )
    word = control_message("host", "bad.example", ManualLabel("bad.example", "spam"))
    log.write([page_message(good), page_message(ParsedPage("http://bad.example/", "Pills")), word])
    printed = thresher("export").stdout
    [line] = printed.splitlines()
    assert json.loads(line)["time"] == "1970-01-02T00:00:00Z"
    assert decode_public(line.encode()) == Page(good.url, None, good.text, 86400, 200, "Bakery", "en", good.links)
    thresher("export", "--out", "pages.jsonl.gz")
    assert gzip.decompress(Path("pages.jsonl.gz").read_bytes()).decode() == printed
    thresher("export", "--out", "pages.parquet")
    assert read_table("pages.parquet")["url"].to_pylist() == [good.url]


def test_verdicts_go_out_in_each_form(thresher, log):
    publish(log, verdict("bad.example", "spam"), verdict("good.example"), verdict("bot", "spam", kind="user"))
    assert ids(thresher.json("export", "verdicts", "--label", "spam")) == ["bad.example", "bot"]
    assert thresher("export", "--format", "hosts").stdout == "0.0.0.0 bad.example\n"
    thresher("export", "verdicts", "--kind", "user", "--out", "v.CSV")
    assert Path("v.CSV").read_text().splitlines()[1].startswith("bot,spam,user,")


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        (["--out", "pages.csv"], 2, "export verdicts"),
        (["--format", "hosts", "--kind", "user"], 2, "holds hosts"),
        (["--out", "nowhere/pages.jsonl"], 1, "no folder nowhere"),
        (["--data", "slip", "--out", "pages.jsonl"], 1, "holds no data"),
    ],
)
def test_a_wrong_call_is_explained_and_writes_nothing(thresher, log, tmp_path, arguments, status, message):
    assert message in thresher("export", *arguments, status=status).stderr
    assert [path.name for path in tmp_path.iterdir()] == ["thresher-data"]


def test_an_export_says_how_much_it_wrote(thresher, log):
    publish(log, verdict("bad.example", "spam"), verdict("good.example"))
    assert "Exported 2 verdicts to v.csv." in thresher("export", "verdicts", "--out", "v.csv").stderr
    assert "Exported 0 pages." in thresher("export").stderr
    log.write([page_message(ParsedPage(f"http://good.example/{n}", "Bread")) for n in range(3)])
    for name in ("p.jsonl", "p.parquet"):
        assert f"Exported 3 pages to {name}." in thresher("export", "--out", name).stderr


@pytest.mark.parametrize("name", ["v.xlsx", "v.tsv", "p.warc.gz", "v.csv.zip"])
def test_json_is_not_written_under_the_name_of_another_format(thresher, log, name):
    assert "export writes no" in thresher("export", "verdicts", "--out", name, status=2).stderr
    assert not Path(name).exists()
