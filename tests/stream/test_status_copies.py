"""A status that several Mastodon servers gave, each under its own id, is one post to a deletion or an edit."""

import json
import time

import pytest

from tests.ingest.samples import lines, status
from tests.searching import in_the_files, left_in
from tests.stream.erasing import close, everywhere, run_users
from thresher.records.control import Forget
from thresher.records.posts import as_edit
from thresher.records.public import Delete, Post
from thresher.view.verdicts import verdict_of

ANN, TEXT = "ann@home.test", "Zq8xWv0Kj7"
IDS = {"home": "id-Hy4tRb9M", "b": "id-Pw3nXc5D", "c": "id-Lk7sVf2G"}


def copy_at(server, text=TEXT):
    handle = "ann" if server == "home" else ANN
    return Post(IDS[server], ANN, text, time.time(), handle=handle, url=f"https://home.test/@ann/{IDS['home']}")


@pytest.fixture
def give(log, settings):
    def give(server, *records, live=False):
        origin = {"live": True, "server": server} if live else {}
        run_users(log, settings, records, *close(log, ANN), **origin)

    return give


@pytest.mark.parametrize(("first_is_live", "second_is_live"), [(False, False), (False, True), (True, True)])
@pytest.mark.parametrize(("first", "second", "deleting"), [("home", "b", "b"), ("c", "b", "b"), ("b", "home", "home")])
def test_a_deletion_erases_every_copy(log, settings, give, first, second, deleting, first_is_live, second_is_live):
    give(first, copy_at(first), live=first_is_live)
    give(second, copy_at(second), Post("other", ANN, "a wren"), live=second_is_live)
    give(deleting, Delete("" if second_is_live else ANN, IDS[deleting]), live=second_is_live)
    assert left_in(everywhere(log, settings), TEXT, "a wren", *IDS.values()) == ["a wren"]


def test_a_copy_that_comes_after_the_deletion_goes_too_and_counts_once(both_logs, log, settings, view, give):
    give("b", copy_at("b"), Delete(ANN, IDS["b"]))
    give("c", copy_at("c"), copy_at("b"))
    assert left_in(everywhere(log, settings), TEXT, *IDS.values()) == []
    assert verdict_of(view, "user", ANN).evidence == 1


def test_an_edit_replaces_the_text_of_every_copy(log, settings, give):
    give("c", copy_at("c"))
    give("b", as_edit(copy_at("b", "a wren")))
    assert left_in(everywhere(log, settings), TEXT, "a wren") == ["a wren"]
    give("c", Delete(ANN, IDS["c"]))
    assert left_in(everywhere(log, settings), "a wren") == []


def test_the_ids_of_copies_go_with_their_user_or_when_they_expire(log, settings, give, later):
    give("b", copy_at("b"), Forget(ANN))
    assert left_in(everywhere(log, settings), *IDS.values()) == []
    give("b", copy_at("b"), live=True)
    later(days=8)
    give("b")
    assert left_in(everywhere(log, settings), *IDS.values()) == []


def boost_at(server, uri):
    """Only its home server gives a boost a `url`. Each has its own id for the original too."""
    account = {"id": server, "acct": "ann" if server == "home" else ANN, "url": "https://home.test/@ann"}
    original = status(f"original-{server}", TEXT)
    return status(IDS[server], "", account=account, uri=uri, url=uri if server == "home" else None, reblog=original)


@pytest.mark.parametrize("actor", ["users/ann", "ap/users/115"])
def test_a_boost_that_several_servers_gave_counts_once_and_is_deleted_once(thresher, settings, actor):
    uri = f"https://home.test/{actor}/statuses/{IDS['home']}/activity"
    thresher("ingest", "-", input=lines(*(boost_at(server, uri) for server in IDS)))
    assert thresher.json("verdicts")[0]["evidence"] == 1
    assert [row["posts"] for row in thresher.json("accounts", TEXT)] == [1]
    thresher("ingest", "-", input=json.dumps({"event": "delete", "payload": IDS["b"]}))
    assert left_in(in_the_files(settings.data), TEXT) == []


def test_a_recorded_deletion_by_the_home_server_erases_another_servers_copy(thresher, settings):
    thresher("ingest", "-", input=lines(status(900, TEXT, url="https://m.test/@name7/1")))
    thresher("ingest", "-", input=json.dumps({"event": "delete", "payload": "1"}))
    thresher("compact")
    assert left_in(in_the_files(settings.data), TEXT) == []
