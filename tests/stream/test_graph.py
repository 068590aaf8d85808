import csv
from contextlib import closing
from pathlib import Path

import apsw
import msgspec
import pytest

from tests.made import publish, verdict
from tests.waiting import wait_for
from thresher.errors import ThresherError
from thresher.log import behind, open_log, read_all
from thresher.records.links import NEUTRAL, DomainRule, Edge, promises, rule_key
from thresher.records.topics import DOMAINS, EDGES, LINKS, Message
from thresher.settings import Settings
from thresher.stream.graph import remember_list, update
from thresher.stream.runtime.graph_job import GraphJob
from thresher.view import View
from thresher.view.links import listed, neighbours, scores_of


def link(log, *pairs, gone=False):
    edges = [Edge(*(f"{name}.example" for name in pair.split(">"))) for pair in pairs]
    log.write([Message(EDGES, None if gone else msgspec.msgpack.encode(edge), edge.key) for edge in edges])


def rule(log, name, word):
    log.write([Message(DOMAINS, msgspec.msgpack.encode(DomainRule(name, word)), rule_key(name, block=word == "block"))])


def promised(log):
    return {host: p for record in read_all(log, LINKS) for host, p in promises(record.key, record.value).items()}


def test_scores_and_neighbours_reach_the_view_and_the_frontier(log, view):
    link(log, "a>c", "b>c", "c>d", "a>c")
    update(view)
    assert (neighbours(view, "c.example", "in"), neighbours(view, "c.example", "out")) == (
        ["a.example", "b.example"],
        ["d.example"],
    )
    scores = scores_of(view, "d.example")
    assert (scores["supporters_1"], scores["supporters_2"], scores["truncated_2_ratio"]) == (1, 3, 0)
    assert promised(log)["d.example"] == scores["promise"] > promised(log)["a.example"] > NEUTRAL
    assert scores_of(view, "unknown.example") is None


def test_only_what_moved_is_published_again(log, view):
    link(log, *(f"h{n}>h{(n + 1) % 500}" for n in range(500)))
    update(view)
    before = log.ends(LINKS)
    assert update(view, only_if_changed=True) is None
    update(view)
    assert log.ends(LINKS) == before
    link(log, "h0>new")
    update(view, only_if_changed=True)
    assert 2 < behind(before, log.ends(LINKS)) < 30


@pytest.mark.usefixtures("both_logs")
def test_a_host_whose_edges_are_withdrawn_leaves_no_trace(log, view):
    link(log, "a>b", "b>c", "c>d")
    update(view)
    link(log, "a>b", gone=True)
    assert sorted(update(view).hosts) == ["b.example", "c.example", "d.example"]
    assert scores_of(view, "a.example") is None
    assert (scores_of(view, "b.example")["in_degree"], scores_of(view, "d.example")["supporters_4"]) == (0, 2)


def test_an_edge_met_again_much_later_counts_once(log, view, monkeypatch):
    monkeypatch.setattr("thresher.view.links._ERA_RECORDS", 1)
    for pair in ("a>b", "c>b", "a>b"):
        link(log, pair)
        update(view)
    assert scores_of(view, "b.example")["in_degree"] == len(neighbours(view, "b.example", "in")) == 2


def test_people_seed_the_scores_and_the_model_and_blocks_do_not(log, view):
    link(log, *(f"{name}>z" for name in ("x.farm", "ok.farm", "guessed", "stopped", "listed", "pardoned")))
    rule(log, "farm.example", "spam")
    rule(log, "stopped.example", "block")
    publish(log, verdict("guessed.example", "spam"))
    remember_list(view, "blocked", ["listed.example", "pardoned.example"])
    update(view)
    publish(log, verdict("ok.farm.example", stage="manual"), verdict("pardoned.example", stage="manual"))
    update(view, only_if_changed=True)
    sure = {host.removesuffix(".example"): promise for host, promise in promised(log).items() if promise in (0, 1)}
    assert sure == {"x.farm": 0, "listed": 0, "ok.farm": 1, "pardoned": 1}


def test_a_list_replaces_the_whole_of_the_last(view):
    remember_list(view, "trusted", [f"h{n}.example" for n in range(5000)])
    assert len(listed(view, "trusted")) == 5000
    remember_list(view, "trusted", ["one.example"])
    assert listed(view, "trusted") == {"one.example"}


def test_a_graph_too_large_for_the_memory_setting_is_refused(log, settings):
    link(log, *(f"h{n}>z" for n in range(4000)))
    small = msgspec.structs.replace(settings, graph_memory_mb=1)
    with closing(View(log, small)) as view, pytest.raises(ThresherError, match="graph_memory_mb"):
        update(view)


@pytest.mark.usefixtures("both_logs")
def test_the_chore_runs_by_itself_in_one_worker_and_another_takes_over(log, settings, view):
    eager = msgspec.structs.replace(settings, graph_seconds=0.01)
    link(log, "a>b")
    with closing(GraphJob(log, eager)) as first:
        wait_for(lambda: first.step() or scores_of(view, "b.example"))
        first.finish()
        link(log, "b>c")
        second = GraphJob(log, eager)
        second.step()
        second.finish()
        assert scores_of(view, "c.example") is None
    with closing(second):
        wait_for(lambda: second.step() or scores_of(view, "c.example"))


def test_the_command_remembers_lists_and_prints_a_feature_table(tmp_path, thresher):
    with open_log(Settings(data=tmp_path / "thresher-data")) as log:
        link(log, "a>b", "=c>d")
    Path("good.txt").write_text("a.example\n")
    assert "b.example" in thresher("links", "--trusted", "good.txt").stdout
    assert [row["id"] for row in thresher.json("links", "--by", "trustrank", "--top", 2)] == ["a.example", "b.example"]
    table = {row["id"]: row for row in csv.DictReader(thresher("links", "--csv").stdout.splitlines())}
    assert table["'=c.example"]["out_degree"] == "1"


def test_a_full_disk_under_the_chore_is_told_in_a_sentence(log, settings, monkeypatch, caplog):
    def full(*_, **__):
        raise apsw.FullError("database or disk is full")

    monkeypatch.setattr("thresher.stream.graph.update", full)
    link(log, "a>b")
    with closing(GraphJob(log, settings)) as chore:
        wait_for(lambda: chore.step() or chore.finish() or "make room" in caplog.text)
