"""Edits, and the ways in which a service says that a post or an account is gone."""

from pathlib import Path

import pytest

from tests.ingest.samples import NOON, commit, lines, outcomes, read, tweet_v2
from tests.searching import in_the_files, left_in
from thresher.records.control import Forget
from thresher.records.posts import Withdraw
from thresher.records.public import Delete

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
