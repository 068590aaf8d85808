import json
import shutil
import signal
from pathlib import Path

import pytest

from tests.made import ids, publish, verdict
from thresher.demo.sites import honest_site, spam_site
from thresher.log import open_log, read_all
from thresher.records.topics import TOPICS


def write_pages(name, host, made):
    Path(name).write_text(
        "".join(json.dumps({"url": f"http://{host}{path}", "html": html}) + "\n" for path, html in made)
    )
    return name


@pytest.fixture
def judged(thresher):
    hostile = [(path, html.replace("<title>", "<title>\x1b[2J\x9b1m xyzzy ")) for path, html in spam_site(0, 12)]
    thresher(
        "ingest", write_pages("1.jsonl", "spam.test", hostile), write_pages("2.jsonl", "ok.test", honest_site(0, 12))
    )
    return thresher


def test_verdicts_explain_and_status_tell_one_story(judged):
    [listed] = judged.json("verdicts", "--kind", "host", "--label", "spam")
    assert listed.keys() >= {
        "schema",
        "kind",
        "id",
        "label",
        "score",
        "stage",
        "evidence",
        "reasons",
        "model",
        "version",
        "time",
    }
    [explained] = judged.json("explain", "HTTP://Spam.test/a/page")
    assert explained.items() >= listed.items()
    assert explained["terms"] and explained["history"][-1]["evidence"] == 12
    shown = (
        judged("explain", "spam.test").stdout
        + judged("verdicts").stdout
        + judged("explain", "spam.test", "--json").stdout
    )
    assert "xyzzy" in shown and "\x1b" not in shown and "\x9b" not in shown
    [status] = judged.json("status")
    assert (status["counts"]["hosts"]["pages"], status["verdicts"]["host"]["spam"], status["lag"]["hosts"]) == (
        24,
        1,
        0,
    )
    assert "24 pages" in judged("status").stdout
    assert "no verdict" in judged("explain", "other.test", status=1).stderr


def test_follow_prints_what_another_process_changes(judged):
    follower = judged.start("verdicts", "--follow", "--json")
    assert {json.loads(follower.stdout.readline())["id"] for _ in range(2)} == {"spam.test", "ok.test"}
    Path("labels.csv").write_text("ID;Label\nhttps://OK.test/;Spam\n")
    judged("label", "--file", "labels.csv")
    assert (
        json.loads(follower.stdout.readline()).items() >= {"id": "ok.test", "label": "spam", "stage": "manual"}.items()
    )
    follower.send_signal(signal.SIGINT)
    assert follower.wait() == 0


def test_a_follower_of_the_spam_hears_of_a_reversal_and_an_erasure_if_it_asks(judged):
    command = ("verdicts", "--follow", "--label", "spam", "--json")
    plain, told = judged.start(*command), judged.start(*command, "--removals")

    def next_of(follower):
        return json.loads(follower.stdout.readline())

    assert next_of(plain)["id"] == next_of(told)["id"] == "spam.test"
    judged("label", "spam.test", "normal")
    assert next_of(told) == {"kind": "host", "id": "spam.test", "removed": "normal"}
    judged("label", "ok.test", "spam")
    assert next_of(plain)["id"] == next_of(told)["id"] == "ok.test"
    judged("forget", "ok.test")
    assert next_of(told) == {"kind": "host", "id": "ok.test", "removed": "erased"}
    assert "needs --follow" in judged("verdicts", "--removals", status=2).stderr


def test_forget_leaves_no_trace_and_the_host_can_come_back(judged, settings):
    judged("forget", "spam.test")
    assert [row["id"] for row in judged.json("verdicts")] == ["ok.test"]
    with open_log(settings) as log:
        assert not [topic for topic in TOPICS for record in read_all(log, topic) if b"xyzzy" in (record.value or b"")]
    assert not [file for file in settings.data.rglob("*") if file.is_file() and b"xyzzy" in file.read_bytes()]
    judged("ingest", "1.jsonl")
    assert judged.json("explain", "spam.test")[0]["evidence"] == 12


def test_a_view_or_state_that_is_lost_is_rebuilt(judged, settings):
    before = judged.json("verdicts")
    for file in settings.data.glob("view*"):
        file.unlink()
    for file in settings.data.rglob("*.sst"):
        file.write_bytes(b"damaged")
    assert judged.json("verdicts") == before
    judged("label", "spam.test", "normal")
    judged("label", "spam.test", "clear")
    after = judged.json("verdicts")[0]
    assert (after["score"], after["version"]) == (before[0]["score"], before[0]["version"] + 2)


def test_a_backup_that_is_restored_in_place_leaves_nothing_of_what_came_after_it(judged, settings):
    before = judged.json("verdicts")
    shutil.copy(settings.data / "log.db", "backup.db")
    judged("ingest", write_pages("3.jsonl", "lost.test", honest_site(1, 6)))
    judged("label", "ok.test", "spam")
    assert len(judged.json("verdicts", "--label", "spam")) == 2
    shutil.copy("backup.db", settings.data / "log.db")
    later = [write_pages(f"{n}.jsonl", f"new{n}.test", honest_site(n % 2, 6)) for n in range(4, 9)]
    assert "older than the files beside it" in judged("ingest", *later).stderr
    after = judged.json("verdicts")
    assert [row for row in after if not row["id"].startswith("new")] == before
    assert len(after) == len(before) + len(later)
    assert not [file for file in settings.data.rglob("*") if file.is_file() and b"lost.test" in file.read_bytes()]


def test_a_damaged_view_is_named_with_its_remedy(judged, settings):
    [view] = settings.data.glob("view-*.db")
    view.write_bytes(view.read_bytes()[:8192].ljust(view.stat().st_size, b"x"))
    assert "delete view-*" in judged("verdicts", status=1).stderr


def test_data_may_be_named_before_or_after_a_command_and_a_slip_shows(thresher):
    thresher("--data", "here", "block", "*.A.test")
    assert thresher("block", "--data", "here").stdout.split() == ["blocked", "a.test"]
    assert "holds no data yet" in thresher("verdicts", status=1).stderr
    assert not Path("thresher-data").exists()
    Path("blank").mkdir()
    assert thresher.json("verdicts", "--data", "blank") == []
    for wrong in (
        ["a.test"],
        ["*.a.test", "spam"],
        ["co.uk", "spam", "--domain"],
        ["a.test", "spam", "--note", "\udce9"],
    ):
        thresher("label", *wrong, "--data", "here", status=2)
    thresher("verdicts", "--kind", "robot", status=2)


def ingest(thresher, *records):
    thresher("ingest", "-", input="".join(json.dumps(record) + "\n" for record in records))


def test_a_new_prior_takes_effect_when_the_processors_run(judged):
    before = judged.json("explain", "ok.test")[0]["score"]
    judged("process", "--drain", env={"THRESHER_SPAM_PRIOR": "0.5"})
    assert judged.json("explain", "ok.test")[0]["score"] > before


def test_forgetting_a_user_by_handle_takes_what_was_set_aside_too(thresher):
    bad = [{"id": "2", "user": user, "text": f"secret of {user}", "time": "soon"} for user in ("eve", "evelyn")]
    ingest(thresher, {"id": "1", "user": "eve", "handle": "@Eve", "repost_of": 0}, *bad)
    thresher("forget", "@eve")
    assert (thresher.json("verdicts"), [row["place"][-2:] for row in thresher.json("status", "--rejects")]) == (
        [],
        [":3"],
    )


def test_a_page_with_unknown_fields_is_read_and_its_later_text_is_exported(thresher):
    for time, text in enumerate(["Price 10", "Price 20"], 1_700_000_000):
        ingest(thresher, {"url": "http://a.test/", "text": text, "time": time, "event": "gig", "source": {}, "id": {}})
    assert json.loads(thresher("export").stdout)["text"] == "Price 20"


def test_a_mistyped_command_gets_the_nearest_one(thresher):
    assert "Did you mean 'verdicts'" in thresher("verdict", status=2).stderr


def test_several_labels_may_be_asked_for_and_an_empty_list_says_so(thresher, settings):
    bot = verdict("bot", "spam", kind="user", reasons=["like a bot", "all links"])
    with open_log(settings) as log:
        publish(log, bot, verdict("a.test", "unsure"), verdict("b.test"))
    assert ids(thresher.json("verdicts", "--label", "spam", "--label", "unsure")) == ["a.test", "bot"]
    assert "like a bot; all links" in thresher("verdicts").stdout
    assert "No verdict matches" in thresher("verdicts", "--kind", "host", "--label", "spam").stderr


def test_a_name_without_its_www_is_pointed_to_the_host_that_was_judged(thresher, settings):
    with open_log(settings) as log:
        publish(log, verdict("www.shop.test", "spam"))
    for name in ("shop.test", "shop"):
        assert "Did you mean www.shop.test?" in thresher("explain", name, status=1).stderr
    assert "Did you mean" not in thresher("explain", "other.test", status=1).stderr
    assert "Did you mean www.shop.test?" in thresher("forget", "shop.test").stderr
    assert "Did you mean www.shop.test?" in thresher("label", "shop.test", "normal").stderr


def test_clearing_a_label_says_what_still_holds(judged):
    assert "had no label" in judged("label", "ok.test", "clear").stdout
    judged("label", "ok.test", "spam", "--domain")
    assert "its domain has one" in judged("label", "ok.test", "clear").stdout
    assert "has its label cleared" in judged("label", "ok.test", "clear", "--domain").stdout


def test_undoing_a_block_says_what_still_holds(thresher):
    thresher("block", "a.test", "b.test")
    assert thresher("block", "--undo", "www.a.test", "b.test", "c.test").stdout.splitlines() == [
        "www.a.test stays blocked, under a.test.",
        "Unblocked b.test.",
        "c.test was not blocked.",
    ]


def test_a_crawl_with_its_seeds_forgotten_or_without_their_option_starts_nothing(thresher, settings):
    Path("seeds.test").write_text("http://a.test/\n")
    assert "say --seeds seeds.test" in thresher("crawl", "seeds.test", status=2).stderr
    assert "nothing to crawl" in thresher("crawl", status=2).stderr
    assert not settings.data.exists()
