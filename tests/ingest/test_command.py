import gzip
import json
import signal
import subprocess
from pathlib import Path

import pytest

from tests.ingest.samples import lines, outcomes, post, warc_record
from tests.waiting import wait_for
from thresher.ingest import run
from thresher.ingest.publisher import Publisher
from thresher.ingest.run import ingest_files
from thresher.log import open_log
from thresher.records.topics import POSTS
from thresher.stream.jobs import USERS, lag


def test_everyone_in_the_files_gets_a_verdict_and_a_second_reading_adds_nothing(thresher):
    text = lines(*map(post, range(3000)), {"user": "bo", "follows": "cy"}) + "broken\n"
    Path("posts").write_text(text)
    Path("pages").write_bytes(gzip.compress(warc_record("http://a.test/", b"<p>Words")))
    told = thresher("ingest", "posts", "pages").stderr
    assert "posts:3002: set aside: JSON is malformed" in told
    assert "Read 1 page, 3,000 posts, 1 follow, of 1 host and 3 users. Set aside 1 bad record." in told
    verdicts = thresher.json("verdicts")
    assert outcomes(thresher) == {
        "ann": ("final", 3000),
        "bo": ("final", 0),
        "cy": ("final", 0),
        "a.test": ("final", 1),
    }
    assert [reject["place"] for reject in thresher.json("status", "--rejects")] == ["posts:3002"]

    assert "Left out 3,001 repeats" in thresher("ingest", "-", input=text).stderr
    assert thresher.json("verdicts") == verdicts


def test_a_run_that_is_killed_and_run_again_ends_as_an_undisturbed_one(thresher, settings):
    text = lines(*(post(n, f"user{n % 3}") for n in range(30_000)))
    killed = thresher.start("ingest", "-", stdin=subprocess.PIPE)
    killed.stdin.write(text[: len(text) // 2])
    killed.stdin.flush()
    with open_log(settings) as log:
        wait_for(lambda: log.committed("users", POSTS)[0] > 50)
    killed.kill()
    killed.wait()
    thresher("ingest", "-", input=text)
    thresher("ingest", "-", "--data", "undisturbed", input=text)
    resumed, undisturbed = thresher.json("verdicts"), thresher.json("verdicts", "--data", "undisturbed")
    assert [v | {"time": 0} for v in resumed] == [v | {"time": 0} for v in undisturbed]
    assert [v["evidence"] for v in resumed] == [10_000] * 3


def test_a_pipe_that_stays_open_is_judged_as_it_goes_and_stops_at_ctrl_c(thresher, settings):
    with open_log(settings):
        process = thresher.start("ingest", "-", stdin=subprocess.PIPE, env={"THRESHER_IDLE_SECONDS": "0.1"})
    process.stdin.write(lines(post(1)))
    process.stdin.flush()
    assert wait_for(lambda: outcomes(thresher)) == {"ann": ("final", 1)}
    process.send_signal(signal.SIGINT)
    assert process.wait() == 1
    assert "Traceback" not in process.stderr.read()


def test_a_dry_run_shows_how_a_table_is_read_and_stores_nothing(thresher):
    Path("odd.csv").write_text("nr;who;what;when\n1;ann;Hi;02.03.2024 13:00\n")
    columns = "id=nr,user=who,text=what,time=when"
    shown = thresher("ingest", "odd.csv", "--dry-run", "--columns", columns, "--timezone", "Europe/Berlin")
    assert json.loads(shown.stdout) == {"id": "1", "user": "ann", "text": "Hi", "time": "2024-03-02T12:00:00Z"}
    assert "a table of posts (id=nr, user=who, text=what, time=when)" in shown.stderr
    assert not Path("thresher-data").exists()


def test_a_file_in_no_known_format_fails_the_command_but_not_the_other_files(thresher):
    Path("prose").write_text("Dear reader\n")
    Path("posts").write_text(lines(post(1)))
    told = thresher("ingest", "prose", "posts", "--dry-run", status=1).stderr
    assert "Read 1 post." in told
    assert "thresher: prose: no header names the column user or text" in told


@pytest.mark.parametrize(
    ("args", "message"),
    [
        (["missing"], "missing: no such file"),
        (["-", "--timezone", "Mars"], "no time zone"),
        (["x", "--url", "http://127.0.0.1"], "put the token in X_BEARER_TOKEN"),
        (["mastodon"], "--url"),
    ],
)
def test_a_wrong_call_says_what_is_wrong(thresher, args, message):
    assert message in thresher("ingest", *args, status=2, env={"X_BEARER_TOKEN": ""}).stderr


def test_a_file_is_read_no_faster_than_it_is_processed_so_that_a_label_has_no_queue_ahead(settings, monkeypatch):
    monkeypatch.setattr(run, "_MOST_RECORDS", 500)
    monkeypatch.setattr(run, "_MOST_WAITING", 5)
    write = Publisher.write
    lags = []

    def watched(publisher, records, *args, **kwargs):
        lags.append(lag(publisher.log, USERS))
        write(publisher, records, *args, **kwargs)

    monkeypatch.setattr(Publisher, "write", watched)
    Path("posts").write_text(lines(*(post(n, f"user{n % 3}") for n in range(20_000))))
    ingest_files(settings, ["posts"])
    assert len(lags) > 40
    assert max(lags) <= 10


def test_a_long_ingest_tells_of_each_step(settings, monkeypatch, caplog):
    monkeypatch.setattr("thresher.system.progress.SECONDS", 0)
    caplog.set_level("INFO")
    Path("posts").write_text(lines(*(post(n, f"user{n}") for n in range(4000))))
    ingest_files(settings, ["posts"])
    assert "So far: 4,000 posts." in caplog.messages
    assert "Giving users their final verdicts: 50%." in caplog.messages
    assert any(message.startswith("Judging: ") for message in caplog.messages)


def test_the_users_of_a_file_get_one_verdict_each_with_their_earlier_scores(settings, log, thresher):
    Path("posts").write_text(lines(*map(post, range(30))))
    ingest_files(settings, ["posts"])
    [verdict] = thresher.json("verdicts")
    assert (verdict["version"], verdict["stage"], verdict["evidence"]) == (1, "final", 30)
    [explained] = thresher.json("explain", "ann")
    assert [scoring["evidence"] for scoring in explained["history"]] == [10, 20, 30]
