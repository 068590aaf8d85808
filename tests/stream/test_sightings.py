import time

from thresher.records.pages import ParsedPage
from thresher.records.public import Delete, Follow, Post
from thresher.stream import sightings as module
from thresher.stream.sightings import Sightings, keys_in


def test_both_users_of_a_follow_are_seen_and_one_who_deletes_is_not():
    records = [Post("1", "a"), Follow("b", "c"), Delete("d", "1"), ParsedPage("http://e.test:81/", "")]
    assert keys_in(records) == {"user": {"a", "b", "c"}, "host": {"e.test"}}


def test_each_key_is_taken_once_though_memory_holds_few(monkeypatch):
    monkeypatch.setattr(module, "IN_MEMORY", 10)
    monkeypatch.setattr(module, "_AT_ONCE", 7)
    sightings = Sightings()
    for n in range(300):
        sightings.see({"user": {f"{n % 100:02}"}})
    assert [id for _, ids in sightings.take() for id in ids] == [f"{n:02}" for n in range(100)]
    assert not list(sightings.take())


def test_only_those_who_have_gone_quiet_are_idle():
    sightings = Sightings()
    sightings.see({"user": {"quiet", "back"}}, time.time() - 1000)
    sightings.save()
    sightings.see({"user": {"back"}})
    assert not list(sightings.idle(0))
    assert list(sightings.idle(600)) == [("user", ["quiet"])]
