import itertools
import time
from contextlib import closing

import msgspec
import pytest
from hypothesis import HealthCheck, given
from hypothesis import settings as hypothesis_settings
from hypothesis import strategies as st

from tests.posting import bot, interleaved, person
from tests.stream.counting import crash
from thresher.log import open_log, read_all
from thresher.records.control import ManualLabel
from thresher.records.public import Author, Delete, Follow, Post
from thresher.records.topics import EVIDENCE, POSTS, VERDICTS
from thresher.records.verdicts import REDACTED, TELLING_WORDS, Evidence, Verdict
from thresher.settings import Settings
from thresher.stream import users
from thresher.stream.jobs import USERS
from thresher.stream.policy import adopt
from thresher.stream.router import close_messages, control_message, route, sweep_at, to_every_partition
from thresher.stream.runtime.runner import Runner
from thresher.view import View
from thresher.view.reports import totals

DAY = 86_400


class Stream:
    def __init__(self, log, settings):
        self.log, self.settings = log, settings
        adopt(log, settings, "user")

    def send(self, records, live=False):
        self.write(route(records, 1, live=live))

    def close(self, *ids):
        self.write(close_messages("user", ids, 1))

    def sweep(self, later, deep=True):
        self.write(to_every_partition(self.log, POSTS, sweep_at(self.settings, time.time() + later, deep=deep)))

    def write(self, messages):
        self.log.write(messages)
        with closing(Runner(self.log, self.settings, USERS)) as runner:
            while runner.step():
                pass

    def verdicts(self, id=None):
        found = [msgspec.json.decode(r.value, type=Verdict) for r in read_all(self.log, VERDICTS) if r.value]
        return [msgspec.structs.replace(verdict, time="") for verdict in found if id in (None, verdict.id)]

    def evidence(self, id):
        value = {r.key: r.value for r in read_all(self.log, EVIDENCE)}[f"user:{id}".encode()]
        return value and msgspec.msgpack.decode(value, type=Evidence)

    def explanation(self, id):
        evidence = self.evidence(id)
        return evidence and evidence.explanation

    def totals(self):
        with closing(View(self.log, self.settings)) as view:
            return +totals(view)["users"]


@pytest.fixture
def stream(log, settings):
    return Stream(log, settings)


def test_a_bot_gets_an_early_verdict_and_everyone_a_final_one_at_exactly_100_posts(stream):
    stream.send(interleaved(bot("bot", 130), person("ann", 130)))
    early, final = stream.verdicts("bot")
    assert (early.label, early.stage, final.label, final.stage, final.evidence) == (
        "spam",
        "early",
        "spam",
        "final",
        100,
    )
    assert final.reasons[0] == "behaves like spam accounts" and final.automated > 0.9
    assert (stream.verdicts("ann")[-1].label, stream.verdicts("ann")[-1].evidence) == ("normal", 100)


def test_too_few_posts_or_none_with_text_are_unsure(stream):
    stream.send(
        [*person("brief", 2), *(Post(str(n), "mute", repost_of="1") for n in range(30)), Follow("fan", "brief")]
    )
    stream.close("brief", "mute", "fan")
    assert [(verdict.label, verdict.evidence) for verdict in stream.verdicts()] == [("unsure", n) for n in (2, 30, 0)]


def test_a_first_post_that_is_surely_spam_gets_a_verdict_at_once_and_others_wait(stream):
    stream.send([*person("ann", 3), *bot("new", 1)])
    (verdict,) = stream.verdicts()
    assert (verdict.id, verdict.label, verdict.stage, verdict.evidence) == ("new", "spam", "early", 1)
    assert verdict.reasons[1].startswith("telling words: ")


def test_a_declared_bot_gets_a_verdict_at_its_first_post(stream):
    stream.send([*person("ann", 2, author=Author(bot=False)), *person("clock", 2, author=Author(bot=True))], live=True)
    (verdict,) = stream.verdicts()
    assert (verdict.id, verdict.label, verdict.stage) == ("clock", "unsure", "early")
    assert (verdict.evidence, verdict.automated) == (1, 1)


def test_a_user_who_turns_bad_is_caught_before_the_next_doubling(stream):
    stream.send(person("ann", 420) + bot("ann", 60, start=420))
    assert [(v.label, v.evidence) for v in stream.verdicts()[-2:]] == [("normal", 400), ("spam", 460)]


def test_repeats_count_once_and_bring_no_new_verdict(stream):
    for _ in range(2):
        stream.send(person("ann", 30))
        stream.close("ann")
    assert [verdict.evidence for verdict in stream.verdicts() if verdict.stage == "final"] == [30]
    assert stream.totals() == {"posts": 30, "repeats": 30}


def test_a_verdict_bears_the_handle_of_its_time(stream):
    stream.send(bot("7", 60, handle="old") + bot("7", 30, start=60, handle="new") + bot("7", 10, start=90))
    assert [verdict.handle for verdict in stream.verdicts()] == ["old", "new"]


def test_followers_and_the_followed_are_counted_about_right(stream):
    follows = [Follow(f"fan{n % 2000}", "ann") for n in range(3000)] + [Follow("ann", f"idol{n}") for n in range(3)]
    stream.send(person("ann", 3) + follows + person("ann", 3, start=3))
    stream.close("ann")
    features = stream.explanation("ann").features
    assert (features["followers"], features["followed"]) == (pytest.approx(2000, rel=0.15), 3)


def test_a_deleted_post_is_hidden_at_once_and_still_counts(stream):
    posts = bot("bot", 50)
    stream.send(posts)
    assert posts[0].text in stream.explanation("bot").samples
    stream.send([Delete("bot", "0")])
    assert posts[0].text not in stream.explanation("bot").samples
    stream.close("bot")
    assert stream.verdicts()[-1].evidence == 50


@pytest.mark.parametrize("cause", ["deletion", "expiry"])
def test_a_verdict_that_quotes_a_post_is_given_again_without_its_words(stream, cause):
    stream.send([*bot("bot", 5), *person("ann", 5)], live=True)
    stream.close("bot", "ann")
    quoting = stream.verdicts("bot")[-1]
    (words,) = (reason for reason in quoting.reasons if reason.startswith(TELLING_WORDS))
    normal = stream.verdicts("ann")

    for number in range(2):
        if cause == "deletion":
            stream.send([Delete("bot", str(number)), Delete("ann", str(number))])
        else:
            stream.sweep((8 + number) * DAY)
    redacted = stream.verdicts("bot")[-1]
    assert (redacted.label, redacted.score, redacted.version) == ("spam", quoting.score, quoting.version + 1)
    assert REDACTED in redacted.reasons and words not in redacted.reasons
    assert stream.verdicts("ann") == normal and TELLING_WORDS not in str(normal)


def test_a_deletion_that_overtakes_its_post_holds(stream):
    stream.send([Delete("ann", "0"), *person("ann", 1)])
    stream.close("ann")
    assert stream.explanation("ann").samples == []


def test_live_users_are_closed_when_idle_then_lose_their_text_then_expire(stream, monkeypatch):
    monkeypatch.setattr(users, "_SWEPT_AT_ONCE", 2)
    live = [f"live{n}" for n in range(5)]
    stream.send([post for id in live for post in person(id, 4)], live=True)
    stream.send(person("filed", 4))
    stream.sweep(0)
    assert stream.verdicts() == []
    stream.sweep(3600, deep=False)
    assert [(verdict.id, verdict.stage) for verdict in stream.verdicts()] == [(id, "final") for id in live]
    stream.close("filed")
    stream.write([control_message("user", "live0", ManualLabel("live0", "spam"))])
    stream.sweep(8 * DAY)
    assert [id for id in (*live, "filed") if stream.explanation(id).samples] == ["filed"]
    stream.sweep(31 * DAY)
    assert [id for id in (*live, "filed") if stream.explanation(id)] == ["live0", "filed"]


@pytest.mark.parametrize("file_first", [True, False])
def test_a_user_from_a_file_never_expires_though_a_feed_names_them(stream, file_first):
    sends = [(person("ann", 6), False), ([Follow("fan", "ann"), *person("ann", 1, start=6)], True)]
    for records, live in sends if file_first else reversed(sends):
        stream.send(records, live)
    stream.sweep(31 * DAY)
    stream.close("ann")
    assert stream.verdicts("ann")[-1].evidence == 7
    assert stream.totals()["expired"] == 1, "the fan alone"


def test_a_deletion_that_names_only_its_post_finds_the_author_on_that_server(stream):
    for user, server in (("ann", "a.test"), ("bob", "b.test")):
        stream.write(route([Post("1", user, f"words of {user}")], 1, live=True, server=server))
    stream.close("ann", "bob")
    stream.write(route([Delete("", "1")], 1, live=True, server="a.test"))
    assert [stream.explanation(id).samples for id in ("ann", "bob")] == [[], ["words of bob"]]


def history(folder, records, pack, steps):
    """All that is published when the records are packed, batched, checkpointed and cut off in some way."""
    settings = Settings(data=folder, min_free_mb=0)
    with open_log(settings) as log:
        stream = Stream(log, settings)
        packs = [records[at : at + pack] for at in range(0, len(records), pack)]
        log.write([*(message for some in packs for message in route(some, 1)), *close_messages("user", ["a", "b"], 1)])
        for size, checkpoint in steps:
            runner = Runner(log, settings, USERS, size)
            runner.step()
            if checkpoint:
                runner.checkpoint(evict=True)
            runner.step()
            crash(runner)
        stream.write([])
        return (
            [verdict for id in "abc" for verdict in stream.verdicts(id)],
            [stream.evidence(id) for id in "abc"],
            stream.totals(),
        )


@hypothesis_settings(max_examples=10, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.integers(1, 40), st.lists(st.tuples(st.integers(1, 30), st.booleans()), min_size=1, max_size=3))
def test_batches_and_crashes_change_nothing(tmp_path_factory, pack, steps):
    others = itertools.chain(*([Follow("a", "b"), Delete("b", str(n)), *person("a", 20)] for n in range(3)))
    declared = person("d", 12, author=Author(bot=True))
    records = interleaved(
        declared, person("a", 57), bot("b", 33, handle="B"), person("c", 100) + bot("c", 50, 100), others
    )
    disturbed, calm = (history(tmp_path_factory.mktemp("log"), records, *way) for way in ((pack, steps), (999, [])))
    assert disturbed == calm
    assert len(calm[0]) > 5
