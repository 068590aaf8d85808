"""What release 0.1.0 stored opens whole, and what its docs showed still works."""

import contextlib
import json
import shutil
from pathlib import Path

import msgspec
import pytest

import thresher as package
from tests.conftest import Thresher
from tests.first_release import COMMIT
from tests.posting import labelled, person
from tests.searching import in_the_files, left_in
from tests.test_docs import blocks, run_examples
from thresher.demo import sites
from thresher.demo.server import proxy_for
from thresher.records.public import Delete, Post

SPAM, HONEST = sites.SPAM_HOSTS[0], sites.HONEST_HOSTS[0]


def write(name, records):
    Path(name).write_bytes(msgspec.json.Encoder().encode_lines(records))
    return name


def pages(host, made, under=""):
    return [{"url": f"http://{host}{under}{path}", "html": html} for path, html in made]


def verdicts(command, **options):
    return {row["id"]: row for row in command.json("verdicts", **options)}


@pytest.fixture(scope="module")
def old_demo(first_release_files, tmp_path_factory):
    data = tmp_path_factory.mktemp("old") / "data"
    with contextlib.chdir(data.parent):
        Thresher()("demo", "--data", data, package=first_release_files)
    return data


@pytest.fixture
def old_data(old_demo):
    return Path(shutil.copytree(old_demo, "thresher-data"))


@pytest.fixture
def with_other_features(tmp_path):
    """Today's package with one page feature removed and one added."""
    folder = tmp_path / "changed"
    shutil.copytree(Path(package.__file__).parent, folder / "thresher")
    features = folder / "thresher/state/page_features.py"
    assert '"path_words"' in features.read_text()
    features.write_text(features.read_text().replace('"path_words"', '"path_separators"'))
    return folder


def test_its_data_opens_whole_and_its_crawl_goes_on(thresher, first_release, old_data):
    def contents(command):
        found = command("verdicts", "--json").stdout, command("fetched", HONEST, "--json").stdout
        trends = [json.loads(line)["term"] for line in command("trends", "--json").stdout.splitlines()]
        return found, trends[:1], sorted(json.loads(line)["url"] for line in command("export").stdout.splitlines())

    before = contents(first_release)
    thresher("process", "--drain")
    assert contents(thresher) == before
    with proxy_for(sites.web()) as proxy:
        assert "Fetched: 0 pages" in thresher("crawl", "--delay", 0, env={"THRESHER_PROXY": proxy}).stdout
    thresher("compact")
    assert contents(thresher) == before


def test_its_data_is_extended_and_scored_again_after_the_features_have_changed(thresher, old_data, with_other_features):
    def changed(*args):
        return thresher(*args, package=with_other_features)

    before = verdicts(thresher)
    user = next(id for id, row in before.items() if row["kind"] == "user")
    more = [*pages(SPAM, sites.spam_site(1, 3), "/more"), *person(user, 2, start=10**6)]
    changed("ingest", write("more.jsonl", more))
    extended = verdicts(thresher, package=with_other_features)
    assert [extended[id]["evidence"] - before[id]["evidence"] for id in (SPAM, user)] == [3, 2]
    assert [extended[id]["version"] > before[id]["version"] for id in (SPAM, user)] == [True, True]

    hosts = {f"{label}{n}.test": (label, n) for label in ("spam", "normal") for n in range(4)}
    made = {"spam": sites.spam_site, "normal": lambda n, count: sites.honest_site(n, count, ())}
    write("train.jsonl", [page for host, (label, n) in hosts.items() for page in pages(host, made[label](n % 3, 6))])
    Path("labels.csv").write_text("id,label\n" + "".join(f"{host},{label}\n" for host, (label, _) in hosts.items()))
    changed("train", "hosts", "train.jsonl", "--labels", "labels.csv", "--out", "new.npz")
    changed("model", "diff", "new.npz")
    changed("model", "use", "new.npz")
    rescored = verdicts(thresher, package=with_other_features)
    assert rescored[SPAM]["model"] != before[SPAM]["model"]
    assert (rescored[SPAM]["label"], rescored[SPAM]["evidence"]) == ("spam", extended[SPAM]["evidence"])

    shutil.rmtree(old_data / "state")
    changed("model", "use", "default")
    assert verdicts(thresher, package=with_other_features)[SPAM]["version"] == rescored[SPAM]["version"] + 1


def test_its_state_is_migrated_on_either_log(both_logs, settings, thresher, first_release):
    secret = Post("post-Hy4tRb9M", "ann", "Zq8xWv0Kj7")
    old = [*pages(SPAM, sites.spam_site(0, 6)), *person("ann", 6), secret, Delete("ann", secret.id)]
    first_release("ingest", write("old.jsonl", old))
    first_release("process", "--drain")
    before = verdicts(thresher)
    new = [*pages(SPAM, sites.spam_site(1, 2), "/more"), *person("ann", 2, start=6)]
    thresher("ingest", "old.jsonl", write("new.jsonl", new))
    thresher("process", "--drain")
    after = verdicts(thresher)
    assert [after[id]["evidence"] for id in (SPAM, "ann")] == [8, 9]
    assert [after[id]["version"] for id in (SPAM, "ann")] == [before[id]["version"] + 1 for id in (SPAM, "ann")]
    assert left_in(in_the_files(settings.data), secret.id, secret.text) == []


def test_what_its_retention_took_is_in_the_log_after_one_run(thresher, first_release, settings, later, monkeypatch):
    monkeypatch.setenv("THRESHER_PAGE_RETENTION_DAYS", "1")
    first_release("ingest", write("old.jsonl", pages(SPAM, sites.spam_site(0, 12))))
    later(days=3)
    first_release("ingest", write("other.jsonl", pages(HONEST, sites.honest_site(0, 1, ()))))
    thresher("process", "--drain")
    shutil.rmtree(settings.data / "state")
    thresher("ingest", write("new.jsonl", pages(SPAM, sites.spam_site(1, 1), "/more")))
    assert verdicts(thresher)[SPAM]["evidence"] == 13


def test_a_model_that_it_trained_still_judges(thresher, first_release):
    posts, labels = labelled(10)
    Path("labels.csv").write_text("id,label\n" + "".join(f"{id},{label}\n" for id, label in labels.items()))
    first_release("train", "users", write("posts.jsonl", posts), "--labels", "labels.csv", "--out", "old.npz")
    thresher("model", "use", "old.npz")
    thresher("ingest", "posts.jsonl")
    assert {id: row["label"] for id, row in verdicts(thresher).items()} == labels


def test_data_on_an_earlier_default_model_is_told_of_the_new_one_once(thresher, old_data, tmp_path):
    newer = tmp_path / "newer"
    shutil.copytree(Path(package.__file__).parent, newer / "thresher")
    with (newer / "thresher/classifiers/models/hosts.npz").open("ab") as model:
        model.write(b"\0")
    said = [thresher("label", SPAM, "spam", package=newer).stderr for _ in range(2)]
    assert ["thresher model diff default" in text for text in said] == [True, False]


@pytest.mark.slow
def test_the_examples_of_its_docs_still_run(first_release_files, old_demo, monkeypatch, tmp_path):
    documented = [page for page in sorted((first_release_files / "docs").glob("*.md")) if blocks(page.read_text())]
    assert len(documented) > 10, f"the docs of {COMMIT}"
    for page in documented:
        shutil.copytree(old_demo, tmp_path / page.stem / "thresher-data")
        monkeypatch.chdir(tmp_path / page.stem)
        run_examples(page.read_text())
