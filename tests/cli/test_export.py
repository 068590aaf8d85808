import gzip
import json
import time
from pathlib import Path

import pytest
from pyarrow.parquet import read_table

from tests.ingest.samples import lines
from tests.made import ids, publish, verdict
from tests.web_server import words
from thresher.records.control import ManualLabel
from thresher.records.pages import ParsedPage
from thresher.records.public import Page, decode_public
from thresher.stream.policy import adopt
from thresher.stream.router import control_message, page_message
from thresher.text.page import parse_html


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
        (["--format", "mastodon", "--kind", "host"], 2, "holds users"),
        (["verdicts", "--since", "2d"], 2, "are for pages"),
        (["--since", "lately"], 2, "write it as"),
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
    log.write([page_message(ParsedPage(f"http://good.example/{n}", f"Bread {n}")) for n in range(3)])
    for name in ("p.jsonl", "p.parquet"):
        assert f"Exported 3 pages to {name}." in thresher("export", "--out", name).stderr


@pytest.mark.parametrize("name", ["v.xlsx", "v.tsv", "p.warc.gz", "v.csv.zip"])
def test_json_is_not_written_under_the_name_of_another_format(thresher, log, name):
    assert "export writes no" in thresher("export", "verdicts", "--out", name, status=2).stderr
    assert not Path(name).exists()


def test_the_summary_counts_what_was_left_out_by_cause(thresher, log):
    pages = [ParsedPage(f"http://a.example/{n}", "Fresh bread") for n in range(3)]
    pages += [ParsedPage("http://a.example/old", "", status=410), ParsedPage("http://a.example/blank", "")]
    log.write(list(map(page_message, pages)))
    assert "Exported 1 page.\nLeft out 2 duplicates, 1 " in (summary := thresher("export").stderr)
    assert "1 removed page" in summary and "1 empty page" in summary


def test_text_all_gives_the_whole_page_on_one_line(thresher, log):
    log.write([page_message(parse_html("http://a.example/", "<nav>Home</nav><h1>Water</h1><p>It is H<sub>2</sub>O."))])
    assert thresher.json("export")[0]["text"] == "Water\n\nIt is H2O."
    assert thresher.json("export", "--text", "all")[0]["text"] == "Home Water It is H 2 O."


def test_changes_bring_a_copy_up_to_date_through_ingest(thresher, log, settings):
    adopt(log, settings, "host")
    log.write([page_message(ParsedPage(f"http://a.example/{word}", f"On {word}")) for word in ("rye", "oat", "corn")])
    log.write([control_message("host", "a.example", ManualLabel("a.example", "normal"))])
    thresher("export", "--out", "all.jsonl")
    since = str(time.time())
    later = [ParsedPage("http://a.example/rye", "", status=404), ParsedPage("http://a.example/oat", "Oats, rolled")]
    log.write(list(map(page_message, [*later, ParsedPage("http://a.example/rice", "On rice")])))
    summary = thresher("export", "--since", since, "--out", "changes.jsonl").stderr
    assert "Exported 3 pages to changes.jsonl: 1 changed, 1 new, 1 gone." in summary
    thresher("export", "--since", since, "--out", "changes.parquet")
    assert read_table("changes.parquet")["change"].to_pylist() == ["changed", "new", "gone"]
    thresher("ingest", "all.jsonl", "changes.jsonl", "--data", "copy")
    copied = thresher.json("export", "--include-spam", "--data", "copy")
    assert [page["text"] for page in copied] == ["On corn", "Oats, rolled", "On rice"]


def test_accounts_go_out_as_a_list_and_for_mastodon(thresher, log):
    publish(log, verdict("bot@social.example", "spam", kind="user"), verdict("ann@social.example", kind="user"))
    assert "add --kind user" in thresher("export", "--format", "list").stderr
    publish(log, verdict("bad.example", "spam"))
    assert thresher("export", "--format", "list", "--kind", "user").stdout == "bot@social.example\n"
    assert thresher("export", "--format", "mastodon").stdout == "Account address\nbot@social.example\n"


def test_a_pages_date_and_canonical_url_outlast_an_export_and_an_ingest(thresher):
    given = {"canonical": "http://a.example/one", "published": "2024-03-02"}
    pages = [
        {"url": "http://a.example/one", "text": words(1), **given},
        {"url": "http://a.example/two", "text": words(2), "published": True},
    ]
    thresher("ingest", "-", input=lines(*pages))
    thresher("export", "--out", "first.jsonl")
    thresher("ingest", "first.jsonl", "--data", "copy")
    one, two = map(json.loads, thresher("export", "--data", "copy").stdout.splitlines())
    assert given.items() <= one.items()
    assert "published" not in two
