import subprocess
import sys
from pathlib import Path

import msgspec
import pytest

from tests.made import publish, verdict
from tests.trend_data import NOW, chatter, crowd, open_counting
from thresher.records.public import Post
from thresher.text.durations import DAY


def write(name, records):
    Path(name).write_bytes(msgspec.json.Encoder().encode_lines(records))
    return name


@pytest.fixture
def counted(settings):
    with open_counting(settings) as counting:
        bots = crowd("#CoinDrop, eclipse {}", 60, "bot")
        counting.count(chatter(), crowd("Eclipse, corona \x1b[31m{}", 20), bots)
        counting.judge("spam", [post.user for post in bots])


@pytest.mark.parametrize("log", ["embedded", pytest.param("kafka", marks=pytest.mark.kafka)])
def test_ingested_posts_trend_and_follow_labels_and_deletions(thresher, request, log):
    if log == "kafka":
        request.getfixturevalue("kafka")

    def run(*arguments):
        thresher(*arguments)
        if log == "kafka":
            thresher("process", "--only", "users", "--drain")

    bots, fans = crowd("#CoinDrop {}", 60, "bot"), crowd("eclipse, {}", 30)
    run("ingest", write("posts.jsonl", [*chatter(1500, authors=1500), *bots, *fans, *fans]))
    rows = thresher.json("trends", "--include-spam")
    assert [(row["term"], row["count"], row["authors"]) for row in rows] == [("#CoinDrop", 60, 60), ("eclipse", 30, 30)]

    Path("labels.csv").write_text("id,label\n" + "".join(f"{post.user},spam\n" for post in bots))
    thresher("label", "--file", "labels.csv")
    run("ingest", write("deletes.jsonl", [{"user": post.user, "deletes": post.id} for post in fans[10:]]))
    (row,) = thresher.json("trends")
    assert (row["term"], row["count"]) == ("eclipse", 10)


def test_the_table_shows_the_share_of_spam_and_text_stays_text(thresher, counted):
    table = thresher("trends", "--at", "2023-11-14 22:00", "--window", "2h").stdout
    assert "from 2023-11-14T20:00:00Z to 2023-11-14T22:00:00Z" in table
    assert "CoinDrop" not in table
    assert "\x1b" not in table
    assert "75%" in thresher("trends", "--include-spam").stdout


def test_automated_accounts_are_not_called_spam(thresher, settings):
    with open_counting(settings) as counting:
        bots = crowd("drizzle {}", 20, "bot")
        counting.count(bots)
        publish(counting.log, *(verdict(post.user, kind="user", automated=0.95) for post in bots))
    assert "by authors judged spam or automated. The data runs from 2023-11-14" in thresher("trends").stderr
    assert "spam or automated" in thresher("trends", "--include-spam").stdout
    assert "100% of all its authors are spam or automated" in thresher("trends", "drizzle", "--include-spam").stdout
    assert thresher.json("trends", "drizzle", "--include-spam")[0]["spam"] == 1


def test_a_query_gives_a_sparkline_rows_and_a_chart(thresher, counted):
    shown = thresher("trends", "eclipse", "OR", "comet", "--plot", "chart.png").stdout
    assert shown.startswith("eclipse OR comet: 20 posts by 20 authors")
    assert "█" in shown
    assert Path("chart.png").read_bytes().startswith(b"\x89PNG")
    total, related = thresher.json("trends", "eclipse", "--from", "2023-11-14", "--to", "2023-11-14")
    assert (total["start"], total["end"]) == ("2023-11-14T00:00:00Z", "2023-11-14T23:59:59Z")
    assert sum(point["count"] for point in total["timeline"]) == total["count"] == 20
    assert related.keys() >= {"term", "score", "count", "authors"}


def test_a_querys_window_ends_where_the_data_does(thresher, settings):
    with open_counting(settings) as counting:
        counting.count(chatter(), [Post(str(day), f"slow{day}", "illness", NOW + day * DAY) for day in range(1, 21)])
    assert thresher.json("trends", "illness", "--window", "3d")[0]["count"] == 3
    assert thresher.json("trends", "illness", "--from", NOW + 16 * DAY)[0]["count"] == 5


def test_an_empty_window_is_no_failure_and_a_wrong_call_is(thresher, counted):
    empty = thresher("trends", "--at", "2001-01-01", "--json")
    assert (empty.stdout, empty.stderr[:34]) == ("", "There are no posts in this window.")
    assert "never closed" in thresher("trends", "(cats", status=2).stderr
    assert "ISO 8601" in thresher("trends", "--at", "teatime", status=2).stderr
    assert "before it starts" in thresher("trends", "--from", "2031-01-01", status=2).stderr


@pytest.mark.parametrize("command", ["trends", "accounts"])
def test_what_a_query_ignores_is_said_and_a_bare_minus_gets_a_hint(thresher, counted, command):
    assert "Ignored 'MIT'" in thresher(command, "MIT eclipse", "--json").stderr
    for word in ("-marathon", "-hail"):
        assert "query in quotes" in thresher(command, "boston", word, status=2).stderr
    assert "query in quotes" not in thresher(command, "boston", "--jsno", status=2).stderr


def test_a_query_does_not_load_the_compiler(counted):
    command = [sys.executable, "-X", "importtime", "-m", "thresher", "trends", "éclipse OR eclipse"]
    assert "numba" not in subprocess.run(command, capture_output=True, text=True, check=True).stderr


def test_a_script_that_the_font_lacks_is_text_in_an_svg_and_one_sentence_elsewhere(thresher, counted):
    assert thresher("trends", "eclipse OR 東京", "--plot", "chart.svg").stderr == ""
    assert "東京</text>" in Path("chart.svg").read_text()
    (said,) = thresher("trends", "eclipse OR 東京", "--plot", "chart.png").stderr.splitlines()
    assert "an .svg file shows them all" in said
