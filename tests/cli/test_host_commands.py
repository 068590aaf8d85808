import csv
import json
from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner

from tests.hosts import labelled_sites
from thresher.cli import main


def run(line, status=0):
    result = CliRunner().invoke(main, line.split(), catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result


def figures(line):
    rows = map(json.loads, run(f"evaluate hosts {line} --json").stdout.splitlines())
    return {(row["measure"], row["features"], row["pages"]): row["value"] for row in rows}


def write_sites(spam, normal):
    pages, labels = labelled_sites(spam, normal)
    lines = [json.dumps({"url": page.url, "text": page.text}) for page in pages]
    Path("pages.jsonl").write_text("\n".join([*lines, "{broken"]))
    Path("labels.csv").write_text("id,label\n" + "".join(f"{host},{label}\n" for host, label in labels.items()))
    return labels


def test_a_trained_model_can_be_measured_and_bad_records_are_named():
    write_sites(4, 4)
    assert "pages.jsonl:49" in run("train hosts pages.jsonl --labels labels.csv --out own.npz").stderr
    found = figures("pages.jsonl --labels labels.csv --model own.npz")
    assert found["AUC", "all", None] == found["spam hosts found", "all", None] == 1


def test_pages_may_be_a_table_and_labels_need_no_header():
    pages, labels = labelled_sites(4, 4)
    with Path("pages.csv").open("w") as file:
        csv.writer(file).writerows([("url", "text"), *((page.url, page.text) for page in pages)])
    Path("labels.csv").write_text("".join(f"{host},{label}\n" for host, label in labels.items()))
    assert "from 4 spam and 4 normal" in run("train hosts pages.csv --labels labels.csv --out own.npz").stderr


def test_evaluation_compares_feature_sets_of_pages_and_of_a_table_and_draws_them():
    labels = write_sites(5, 5)
    Path("links.csv").write_text("id,pagerank\n" + "".join(f"{host},{len(host)}\n" for host in labels))
    found = figures("pages.jsonl links.csv --labels labels.csv --plot plot.svg")
    assert found["AUC", "BM25", 10] == found["AUC", "table: link", None] == found["AUC", "all + table", None] == 1
    assert all(title in Path("plot.svg").read_text() for title in ("ROC", "Calibration", "By pages seen"))


def test_a_table_is_scored_out_of_fold():
    random = np.random.default_rng(0)
    rows = [
        f"h{n}.test;{'spam' if n % 2 else 'normal'};{n % 3};{n % 2 * 4 + random.normal():.4f};{random.normal():.4f}"
        for n in range(120)
    ]
    Path("table.csv").write_text("\n".join(["Host;Label;Fold;trustrank;words", *rows]))
    found = figures("table.csv")
    assert found["AUC", "table: link", None] > 0.95 and found["AUC", "table: content", None] < 0.7


def test_one_label_alone_still_measures_a_model():
    write_sites(0, 4)
    found = figures("pages.jsonl --labels labels.csv --model default --plot plot.png")
    assert found["AUC", "all", None] is None and found["normal pages kept", "all", None] is not None


@pytest.mark.parametrize(
    ("line", "status", "cause"),
    [
        ("train hosts pages.jsonl --labels labels.csv --out m.npz", 1, "1 spam and 4 normal"),
        ("train hosts pages.jsonl --labels labels.csv --out none/m.npz", 2, "no folder none"),
        ("train hosts labels.csv --labels labels.csv --out m.npz", 2, "trained on pages"),
        ("evaluate hosts pages.jsonl --labels labels.csv", 1, "1 spam and 4 normal"),
        ("evaluate hosts pages.jsonl --labels other.csv", 1, "none of the labelled hosts"),
        ("evaluate hosts pages.jsonl", 2, "--labels"),
        ("evaluate hosts pages.jsonl --labels -", 2, "not a pipe"),
        ("evaluate users pages.jsonl --labels /dev/null", 2, "not a pipe"),
        ("evaluate hosts labels.csv", 1, "no column of features"),
        ("evaluate hosts pages.jsonl --labels labels.csv --plot p.gif", 2, ".png"),
        ("evaluate hosts pages.jsonl --labels labels.csv --model labels.csv", 1, "not a thresher model"),
    ],
)
def test_what_cannot_be_done_gets_a_plain_message(line, status, cause):
    write_sites(1, 4)
    Path("other.csv").write_text("id,label\nelsewhere.test,spam\n")
    assert cause in run(line, status).stderr
