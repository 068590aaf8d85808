"""Directories that release 0.1.0 wrote, in which a Mastodon user is a server's number."""

# ruff: noqa: F811

import pytest

from tests.clock import later  # noqa: F401
from tests.ingest.samples import lines, outcomes, post, status, tweet_v1
from tests.ingest.test_feeds import sent
from tests.ingest.test_mastodon_feed import server, start  # noqa: F401
from tests.searching import in_the_files, left_in
from thresher.ingest.publisher import Publisher
from thresher.ingest.run import ingest_files
from thresher.records.control import Forget
from thresher.records.posts import DECODER


def toot(id, acct, number, host, text="Rain again"):
    profile = f"https://{host}/@{acct.partition('@')[0]}"
    account = {"id": str(number), "acct": acct, "url": profile}
    return status(id, f"<p>{text}, day {id}</p>", account=account, url=f"{profile}/{id}")


@pytest.fixture
def statuses(tmp_path):
    records = [
        *(toot(n, "admin", 1, "a.test") for n in range(10)),
        *(toot(n, "admin", 1, "b.test") for n in range(50, 57)),
        *(toot(n, "Cy", 2, "social.c.test") for n in range(60, 63)),
        *(toot(n, "Cy@c.test", 3, "social.c.test") for n in range(70, 72)),
        *(toot(n, "di@d.test", 4, "d.test") for n in range(80, 82)),
        *(tweet_v1(n, user=4) for n in range(90, 93)),
        *(tweet_v1(n, user=5) for n in range(100, 104)),
        post(110, "6", handle="ed@mail.test", url="https://forum.test/110", time=1e9),
        post(111, "6", handle="ed@mail.test", url="https://forum.mail.test/111", time=1e9),
    ]
    (tmp_path / "statuses.jsonl").write_text(lines(*records))
    counts = {"admin@a.test": 10, "admin@b.test": 7, "cy@social.c.test": 5, "di@d.test": 2, "4": 3, "5": 4, "6": 2}
    return {id: ("final", count) for id, count in counts.items()}


def test_an_account_has_one_id_on_every_server_and_shares_it_with_none(statuses, thresher):
    thresher("ingest", "statuses.jsonl")
    assert outcomes(thresher) == statuses


def test_stored_users_come_apart_keep_their_labels_and_count_nothing_twice(
    statuses, first_release, thresher, both_logs, settings
):
    def judge(command):
        if settings.kafka:
            command("process", "--drain")

    first_release("ingest", "statuses.jsonl")
    first_release("label", "user:2", "spam")
    judge(first_release)
    assert "Left out 33 repeats" in thresher("ingest", "statuses.jsonl").stderr
    judge(thresher)
    assert outcomes(thresher) == statuses | {"cy@social.c.test": ("manual", 5)}
    assert "Mastodon" not in thresher("ingest", "statuses.jsonl").stderr


def test_the_boosts_of_a_renamed_user_keep_their_text(first_release, thresher):
    original = toot(1, "ann@a.test", 1, "a.test")
    boost = toot(2, "bo@b.test", 2, "b.test") | {"reblog": original}
    later_boost = toot(3, "cy@c.test", 3, "c.test") | {"reblog": original}
    first_release("ingest", "-", input=lines(original, boost))
    thresher("ingest", "-", input=lines(later_boost))
    found = {row["id"]: row["posts"] for row in thresher.json("accounts", "rain")}
    assert found == {"ann@a.test": 1, "bo@b.test": 1, "cy@c.test": 1}


def test_a_label_and_a_forget_by_address_hold_before_the_first_ingest(statuses, first_release, thresher, settings):
    first_release("ingest", "statuses.jsonl")
    first_release("label", "user:2", "spam")
    thresher("label", "cy@social.c.test", "normal")
    assert thresher("forget", "admin@b.test").stdout == "Forgot user admin@b.test.\n"
    assert left_in(in_the_files(settings.data), "day 55") == []
    labels = {row["id"]: row["label"] for row in thresher.json("verdicts")}
    assert labels.keys() == statuses.keys() - {"admin@b.test"}
    assert labels["cy@social.c.test"] == "normal"


def test_a_migration_that_is_stopped_goes_on(statuses, first_release, thresher, settings, monkeypatch):
    def write_one_user(self, records, also=(), **_):
        starts = [at for at, message in enumerate(also) if isinstance(DECODER.decode(message.value), Forget)]
        self.log.write(also[: starts[2]])
        raise KeyboardInterrupt

    first_release("ingest", "statuses.jsonl")
    monkeypatch.setattr(Publisher, "write", write_one_user)
    with pytest.raises(KeyboardInterrupt):
        ingest_files(settings, [])
    thresher("ingest", "statuses.jsonl")
    assert outcomes(thresher) == statuses


def test_live_users_keep_their_counts_their_deletions_and_their_expiry(
    server, later, first_release, thresher, settings
):
    def follow(command, *events):
        server.streams.append(events)
        count = sum("update" in event for event in events)
        command("ingest", "mastodon", "--url", server.url, "--max-posts", count)

    old = [toot(1, "ann", 7001, "127.0.0.1"), toot(2, "ann", 7001, "127.0.0.1"), toot(3, "bo@b.test", 7002, "b.test")]
    follow(first_release, *(sent("update", each) for each in old))
    later(10)
    server.statuses = [toot(4, "bo@b.test", 7002, "b.test", "A kingfisher")]
    follow(first_release, sent("update", server.statuses[0]))
    thresher("compact")
    follow(thresher, sent("delete", 4), sent("update", toot(5, "cy@c.test", 7003, "c.test")))
    assert outcomes(thresher) == {"ann@127.0.0.1": ("final", 2), "bo@b.test": ("final", 2), "cy@c.test": ("final", 1)}
    thresher("compact")
    assert left_in(in_the_files(settings.data), "kingfisher") == []
    assert not list(settings.data.glob("feeds/*.db*"))
    later(45)
    thresher("process", "--drain")
    assert outcomes(thresher) == {}
