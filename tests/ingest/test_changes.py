"""Edits, and the ways in which a service says that a post or an account is gone."""

import json
from pathlib import Path

import pytest

from tests.ingest.samples import NOON, commit, lines, outcomes, read, status, tweet_v2
from tests.searching import in_the_files, left_in
from thresher.records.control import Forget, Withdraw
from thresher.records.public import Delete

PHONES = ["landline", "cellphone", "switchboard"]
POST = {"id": "1", "author_id": "7"}


@pytest.mark.parametrize(
    ("event", "records"),
    [
        ({"data": {"user_delete": {"user": {"id": "7"}}}}, [Forget("7")]),
        ({"data": {"user_protect": {"user": {"id": "7"}}}}, [Withdraw("7")]),
        ({"user_suspend": {"id": 7, "timestamp_ms": "1"}}, [Withdraw("7")]),
        ({"data": {"drop": {"tweet": POST}}}, [Delete("7", "1")]),
        ({"data": {"event_type": "post.delete", "payload": POST}}, [Delete("7", "1")]),
        ({"id": "1", "action": "delete", "reason": "suspended"}, [Delete("", "1")]),
        ({"id": "1", "action": "delete", "reason": "scrub_geo"}, []),
        ({"data": {"undrop": {"tweet": POST}}}, []),
        ({"data": {"user_unprotect": {"user": {"id": "7"}}}}, []),
    ],
)
def test_compliance_events_are_read(event, records):
    assert read(lines(tweet_v2(1), event))[1:] == read(lines(event)) == records


@pytest.mark.parametrize(
    ("account", "records"),
    [
        ({"active": False, "status": "deleted"}, [Forget("did:plc:ann")]),
        *(
            ({"active": False, "status": s}, [Withdraw("did:plc:ann")])
            for s in ("deactivated", "takendown", "suspended")
        ),
        ({"active": False}, [Withdraw("did:plc:ann")]),
        ({"active": False, "status": "throttled"}, []),
        ({"active": True}, []),
    ],
)
def test_an_account_of_bluesky_that_is_no_longer_shown_is_erased(account, records):
    assert read(lines({"did": "did:plc:ann", "time_us": NOON * 10**6, "account": account})) == records


def ingest(thresher, *records):
    Path("records.jsonl").write_text(lines(*records))
    thresher("ingest", "records.jsonl")


def test_what_a_service_takes_back_leaves_every_file_however_often_it_is_read(thresher, settings):
    words = ["kingfisher", "cormorant", "sandpiper", "nightjar"]
    posts = [tweet_v2(100 + n, f"A {word}", user=990_000 + n) for n, word in enumerate(words)]
    taken_back = [
        {"data": {"user_protect": {"user": {"id": "990000"}}}},
        *({"id": id, "action": "delete", "reason": "deleted"} for id in ("101", "990002", "555")),
        commit(1, {"text": "A wagtail"}),
        {"did": "did:plc:ann", "account": {"active": False, "status": "takendown"}},
    ]
    for _ in range(2):
        ingest(thresher, *posts, *taken_back)
        assert outcomes(thresher) == {"990001": ("final", 1), "990003": ("final", 1)}
    thresher("compact")
    assert left_in(in_the_files(settings.data), *words, "wagtail", "990000", "990002") == ["nightjar"]


def version(id):
    history = [str(each) for each in range(100, id + 1)]
    return {"data": tweet_v2(id, f"Call me on {PHONES[id - 100]}", edit_history_tweet_ids=history)}


def judged(thresher, settings, *records):
    """What the trends count of each phone word."""
    ingest(thresher, *records)
    if settings.kafka:
        thresher("process", "--drain")
    return [sum(row["count"] for row in thresher.json("trends", word)) for word in PHONES]


@pytest.mark.parametrize(
    "versions",
    [
        [version(id) for id in (100, 101, 102)],
        [
            {"event": "status.update" if n else "update", "payload": json.dumps(status(1, w))}
            for n, w in enumerate(PHONES)
        ],
        [commit(1, {"text": word}, operation="update" if n else "create") for n, word in enumerate(PHONES)],
    ],
    ids=["x", "mastodon", "bluesky"],
)
def test_an_edit_replaces_the_text_and_counts_once(thresher, settings, versions):
    ingest(thresher, versions[0])
    assert judged(thresher, settings, *versions) == [0, 0, 1]
    assert list(outcomes(thresher).values()) == [("final", 1)]
    thresher("compact")
    assert left_in(in_the_files(settings.data), *PHONES) == PHONES[2:]


def test_an_older_version_does_not_replace_a_newer_one(thresher, settings, both_logs):
    assert judged(thresher, settings, version(102), version(101), version(100)) == [0, 0, 1]


@pytest.mark.parametrize(("deleted", "place"), [(100, 3), (101, 3), (102, 3), (102, 1)])
def test_deleting_any_version_erases_them_all(thresher, settings, deleted, place):
    records = [version(id) for id in (100, 101, 102)]
    records.insert(place, {"data": {"delete": {"tweet": {"id": str(deleted), "author_id": "7"}}}})
    ingest(thresher, *records)
    thresher("compact")
    assert left_in(in_the_files(settings.data), *PHONES) == []


def test_a_manual_label_outlasts_a_suspension_and_not_a_deletion(thresher):
    ingest(thresher, tweet_v2(1))
    thresher("label", "user:7", "spam")
    ingest(thresher, {"data": {"user_suspend": {"user": {"id": "7"}}}})
    assert outcomes(thresher) == {"7": ("manual", 0)}
    ingest(thresher, {"data": {"user_delete": {"user": {"id": "7"}}}})
    assert outcomes(thresher) == {}


def test_a_recorded_mastodon_deletion_erases_a_status_of_an_earlier_file_and_nothing_else(thresher):
    update = {"event": "update", "payload": json.dumps(status(1, "<p>A kingfisher</p>"))}
    thresher("ingest", "-", input=lines(update, tweet_v2(1, "A cormorant", user=2)))
    thresher("ingest", "-", input=lines({"event": "delete", "payload": "1"}, {"event": "delete", "payload": "2"}))
    assert [row["id"] for row in thresher.json("accounts", "kingfisher OR cormorant")] == ["2"]
    assert thresher.json("trends", "kingfisher") == []
    assert {row["id"] for row in thresher.json("verdicts")} == {"name7@m.test", "2"}


@pytest.mark.parametrize("order", [(0, 1), (1, 0)])
def test_the_latest_edit_of_a_status_stays_in_whichever_order_they_come(thresher, settings, order):
    edits = [
        status(1, "<p>ring my landline</p>", edited_at="2024-03-02T12:01:00Z"),
        status(1, "<p>number removed</p>", edited_at="2024-03-02T12:02:00Z"),
    ]
    for at in order:
        thresher("ingest", "-", input=lines(edits[at]))
    assert thresher.json("explain", "name7@m.test")[0]["samples"] == ["number removed"]
    assert [row["id"] for row in thresher.json("accounts", "removed")] == ["name7@m.test"]
    assert not left_in(in_the_files(settings.data), "landline")


@pytest.mark.parametrize(
    "versions",
    [
        [version(id) for id in (100, 101, 102)],
        [status(1, word, edited_at=f"2024-03-02T12:0{n}:00Z" if n else None) for n, word in enumerate(PHONES)],
    ],
    ids=["x", "mastodon"],
)
def test_versions_that_come_after_a_later_one_are_erased_and_that_one_is_not(thresher, settings, versions):
    first, second, last = versions
    thresher("ingest", "-", input=lines(last))
    thresher("compact")
    thresher("ingest", "-", input=lines(second, first, tweet_v2(5, "A wren", user=9), last))
    assert left_in(in_the_files(settings.data), *PHONES) == PHONES[2:]
    assert len(thresher.json("accounts", "switchboard OR wren")) == 2


def test_a_handle_on_bluesky_goes_with_its_new_owner(thresher):
    def named(did, handle, time):
        return {"did": did, "time_us": time * 10**6, "kind": "identity", "identity": {"handle": handle}}

    posts = [commit(1, {"text": "Hello"}, did=did) for did in ("did:plc:ann", "did:plc:bo")]
    thresher("ingest", "-", input=lines(named("did:plc:ann", "sunny.test", NOON), *posts))
    thresher("label", "did:plc:bo", "normal", "--note", "a friend")
    changes = [("did:plc:ann", "ann.test"), ("did:plc:bo", "sunny.test"), ("did:plc:stranger", "cy.test")]
    thresher("ingest", "-", input=lines(*(named(did, handle, NOON + 1) for did, handle in changes)))
    thresher("ingest", "-", input=lines(named("did:plc:ann", "older.test", NOON - 1)))
    verdicts = {each["id"]: each for each in thresher.json("verdicts")}
    assert {id: each["handle"] for id, each in verdicts.items()} == dict(changes[:2])
    assert {row["id"]: row["handle"] for row in thresher.json("accounts", "hello")} == dict(changes[:2])
    assert verdicts["did:plc:bo"]["reasons"] == ["labelled normal by a person: a friend"]


def test_an_edit_may_bring_back_an_earlier_text_and_a_deletion_leaves_no_id(thresher, settings):
    id = "998877665544332"
    texts = ["safe words", "ring my landline", "safe words"]
    edits = [status(id, f"<p>{text}</p>", edited_at=f"2024-03-02T12:0{at}:00Z") for at, text in enumerate(texts, 1)]
    thresher("ingest", "-", input=lines(*edits))
    assert thresher.json("explain", "name7@m.test")[0]["samples"] == ["safe words"]
    thresher("ingest", "-", input=lines({"user": "name7@m.test", "deletes": id}))
    assert not left_in(in_the_files(settings.data), id, "landline")
