import time

from thresher.ingest import last_seen as module
from thresher.ingest.last_seen import LastSeen, keys_in
from thresher.records.pages import ParsedPage
from thresher.records.public import Delete, Follow, Post


def test_both_users_of_a_follow_are_seen_and_one_who_deletes_is_not():
    records = [Post("1", "a"), Follow("b", "c"), Delete("d", "1"), ParsedPage("http://e.test:81/", "")]
    assert keys_in(records) == {"user": {"a", "b", "c"}, "host": {"e.test"}}


def test_each_key_is_taken_once_though_memory_holds_few(monkeypatch):
    monkeypatch.setattr(module, "IN_MEMORY", 10)
    monkeypatch.setattr(module, "_AT_ONCE", 7)
    last_seen = LastSeen()
    for n in range(300):
        last_seen.see({"user": {f"{n % 100:02}"}})
    assert [id for _, ids in last_seen.take() for id in ids] == [f"{n:02}" for n in range(100)]
    assert not list(last_seen.take())


def test_only_those_who_have_gone_quiet_are_idle():
    last_seen = LastSeen()
    last_seen.see({"user": {"quiet", "back"}}, time.time() - 1000)
    last_seen.save()
    last_seen.see({"user": {"back"}})
    assert not list(last_seen.idle(0))
    assert list(last_seen.idle(600)) == [("user", ["quiet"])]
