import json
from pathlib import Path

import pytest
from click.testing import CliRunner

from tests.hosts import WORDS, site
from tests.models import contrary
from thresher.cli import main

KINDS = {"adult": "nude erotic naked webcam escort", **WORDS}
HOSTS = {f"{kind}{n}.test": kind for kind in KINDS for n in range(4)}


def run(line, status=0):
    result = CliRunner().invoke(main, line.split(), catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result


def rows(line):
    return [json.loads(row) for row in run(f"{line} --json").stdout.splitlines()]


def write_labels(*kinds, more=""):
    lines = [f"{host},{kind}\n" for host, kind in HOSTS.items() if kind in kinds and "3" not in host]
    Path("labels.csv").write_text("".join(["id,label\n", *lines, more]))


@pytest.fixture(autouse=True)
def pages(own_environment):
    made = (page for host, kind in HOSTS.items() for page in site(host, KINDS[kind]))
    Path("pages.jsonl").write_text("".join(json.dumps({"url": page.url, "text": page.text}) + "\n" for page in made))


def test_a_model_is_chosen_before_the_first_page_and_left_for_the_default(thresher):
    contrary().save(Path("own.npz"))
    run("model use own.npz")
    thresher("ingest", "pages.jsonl")
    (own,) = rows("model list")
    assert {verdict["model"] for verdict in rows("verdicts")} == {own["id"]} and not own["default"]
    foretold = {change["id"]: change["new_label"] for change in rows("model diff default")}
    assert foretold and "new label" in run("model diff default").stdout
    assert own["id"] in run("model use default").stdout
    assert foretold.items() <= {verdict["id"]: verdict["label"] for verdict in rows("verdicts")}.items()


def test_labels_and_a_further_class_are_learnt_from_the_data_directory(thresher):
    thresher("ingest", "pages.jsonl")
    run("label normal0.test normal")
    write_labels("adult", "spam")
    figures = {row["measure"]: row for row in rows("train hosts --labels labels.csv --out own.npz")}
    assert figures["spam: AUC"]["before"] and figures["adult: AUC"]["after"]["value"] == 1
    run("model use own.npz")
    adult = {verdict["id"] for verdict in rows("verdicts") if verdict.get("classes", {}).get("adult", 0) > 0.5}
    assert adult == {f"adult{n}.test" for n in range(4)}


@pytest.mark.parametrize("kinds", [("adult", "normal"), ("adult", "normal", "spam")])
def test_a_model_from_files_has_the_default_traits_and_the_further_classes(kinds):
    from thresher import score_host

    write_labels(*kinds)
    assert "adult: found" in run("train hosts pages.jsonl --labels labels.csv --out own.npz").stdout
    pages = [{"url": page.url, "text": page.text} for page in site("adult3.test", KINDS["adult"])]
    traits = score_host(pages, model="own.npz").traits
    assert traits.keys() == {"genre", "topic", "quality", "classes"} and traits["classes"]["adult"] > 0.5


@pytest.mark.parametrize(
    ("line", "status", "said"),
    [
        ("model use missing.npz", 2, "no such file"),
        ("model use pages.jsonl", 1, "pages.jsonl is not a thresher model"),
        ("model use hosts-000000000000", 1, "thresher-data"),
        ("train hosts --out own.npz", 1, "thresher-data"),
        ("train hosts pages.jsonl --out own.npz", 2, "--labels"),
        ("train hosts pages.jsonl --labels labels.csv --out own.npz", 1, "labels.csv:8: column label: 'spma'"),
    ],
)
def test_a_wrong_call_leaves_nothing_behind(line, status, said):
    write_labels("normal", "spam", more="spam3.test,spma\n")
    assert said in run(line, status).stderr
    assert not Path("own.npz").exists() and not Path("thresher-data").exists()
