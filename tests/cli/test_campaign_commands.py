import json
from pathlib import Path

import msgspec
import pytest

import thresher as api
from tests.posting import person
from tests.waves import START, Flow, craze, users_of, wave
from thresher.errors import BadCall
from thresher.records.public import Author, Delete, Post


def test_an_ingest_returns_with_campaigns_found_and_one_label_covers_one(thresher):
    spam = wave("w", 30, "someone left a \x1b[31m message about you on this page #lure")
    posts = [*spam, *craze("c", 8), *person("ann", 9, time=START - 9000)]
    Path("posts.jsonl").write_bytes(b"\n".join(map(msgspec.json.encode, posts)))
    thresher("ingest", "posts.jsonl")

    large, small = thresher.json("campaigns")
    assert list(large)[:10] == "id label score accounts posts first last example links reasons".split()
    assert [(each["label"], each["accounts"]) for each in (large, small)] == [("spam", 30), ("normal", 8)]
    assert {row["id"] for row in thresher.json("verdicts", "--label", "spam")} == users_of(spam)
    assert "#lure" in [trend.term for trend in api.trends(include_spam=True).trends]
    assert api.trends().trends == []

    shown = thresher("campaigns", large["id"]).stdout
    assert ("w29" in shown, "\x1b" in shown) == (True, False)
    (detail,) = thresher.json("campaigns", f"campaign:{large['id']}")
    assert (len(detail["members"]), len(detail["samples"]), detail["growth"][-1]["accounts"]) == (30, 10, 30)

    assert "with its 8 accounts" in thresher("label", f"campaign:{small['id']}", "spam").stdout
    rows = map(json.loads, thresher("accounts", f"campaign:{small['id']}", "--json").stdout.splitlines())
    assert [row["label"] for row in rows] == ["spam"] * 8
    assert {row.id for row in api.accounts(large["id"])} == users_of(spam)
    assert [campaign.id for campaign in api.campaigns(label="spam", account="c1")] == [small["id"]]
    assert "no campaign 'nope'" in thresher("label", "campaign:nope", "spam", status=1).stderr


@pytest.mark.parametrize(
    ("what", "options", "expected"),
    [
        ("#Rain", {}, ["bob", "ann"]),
        ('"heavy rain" OR snow', {}, ["ann", "cat"]),
        ("#rain NOT heavy", {"end": START + 1}, ["bob"]),
        ("news.test", {}, ["ann", "bob", "cat"]),
        ("https://www.news.test/a?utm_source=x", {}, ["ann", "cat"]),
        ("news.test/a", {"start": START + 1}, ["cat"]),
        ("ws.test", {}, []),
        ("blogs.test/@lucky/", {}, ["eve", "fay"]),
        ("blogs.test/@lucky", {}, ["fay"]),
    ],
)
def test_the_accounts_behind_a_trend_or_a_link(view, what, options, expected):
    posts = [
        Post("1", "ann", "Heavy rain here #rain http://news.test/a.", START),
        Post("1", "bob", "#rain", START + 1),
        Post("2", "bob", "#r\u0430in again https://m.news.test/b", START + 2),
        Post("1", "cat", "snow https://t.co/x", START + 3, links=["https://news.test/a/"]),
        Post("1", "dan", "#rain http://news.test/a", START),
        Post("1", "eve", "http://blogs.test/%40lucky/1", START),
        Post("1", "fay", "http://blogs.test/@lucky", START),
        Post("1", "gus", "http://blogs.test/@lucky2/1", START),
    ]
    Flow(view).send([*posts, Delete("dan", "1")])
    assert [row.id for row in api.accounts(what, **options)] == expected


@pytest.mark.parametrize(("what", "expected"), [("猫", ["ann"]), ("node.js", ["bob", "cat"]), ("bit.ly", ["dan"])])
def test_accounts_takes_a_term_as_trends_do(view, what, expected):
    texts = {"ann": "我的猫很可爱", "bob": "I like Node.js", "cat": "https://www.node.js/", "dan": "http://bit.ly/a"}
    Flow(view).send([Post("1", user, text) for user, text in texts.items()])
    assert [row.id for row in api.accounts(what)] == expected


def test_the_bots_that_trends_leave_out_are_marked(view, thresher):
    flow = Flow(view)
    flow.run([*craze("bot", 2, author=Author(bot=True)), *craze("c", 4)], close=True)
    for what in ("bridge", f"campaign:{flow.campaigns()[0].id}"):
        assert {row.id for row in api.accounts(what) if row.bot} == {"bot0", "bot1"}
    assert "6 accounts, 0 judged spam, and 2 more automated." in thresher("accounts", "bridge").stderr


def test_accounts_refuses_a_start_after_the_end(view):
    with pytest.raises(BadCall, match="later than the end"):
        api.accounts("#rain", start=START + 1, end=START)


def test_data_of_the_first_release_goes_on_and_gains_campaigns(first_release, thresher, both_logs, settings):
    def ingest(command, posts):
        Path("posts.jsonl").write_bytes(b"\n".join(map(msgspec.json.encode, posts)))
        command("ingest", "posts.jsonl")
        command("process", "--drain")

    ingest(first_release, person("ann", 9))
    ingest(thresher, [*wave("w", 8), *craze("c", 6)])
    assert [(each["label"], each["accounts"]) for each in thresher.json("campaigns")] == [("spam", 8), ("normal", 6)]
    labels = {row["id"]: row["label"] for row in thresher.json("verdicts")}
    assert (labels["ann"], labels["w0"], labels["c0"]) == ("normal", "spam", "unsure")


def test_the_campaigns_of_an_account_are_found_by_any_spelling_of_its_address(view):
    posts = wave("w", 30)
    Flow(view).run([msgspec.structs.replace(post, user=f"{post.user}@m.example") for post in posts])
    for name in ("@W1@M.example", "https://m.example/@w1"):
        assert len(list(api.campaigns(account=name))) == 1


def test_a_label_file_with_a_bad_row_labels_no_campaign(thresher):
    Path("posts.jsonl").write_bytes(b"\n".join(map(msgspec.json.encode, craze("c", 8))))
    thresher("ingest", "posts.jsonl")
    (campaign,) = thresher.json("campaigns")
    Path("labels.csv").write_text(f"campaign:{campaign['id']},spam\n@nobody,normal\n")
    assert "@nobody" in thresher("label", "--file", "labels.csv", status=1).stderr
    assert thresher.json("campaigns") == [campaign]
