"""Whatever happens to a runner, its outputs are those of one pass over its input."""

import random
import shutil
from contextlib import closing

import pytest
from hypothesis import given
from hypothesis import settings as examples
from hypothesis import strategies as st
from msgspec.structs import replace

from tests.stream.counting import COUNTING, Counting, crash, drain, erase_input, expected, said, send
from tests.waiting import wait_for
from thresher.log import open_log, read_all
from thresher.records.topics import TRENDS, Message
from thresher.settings import Settings
from thresher.stream.runtime.runner import Runner

WORDS = ["a", "b", "c", "d", "-a", "e*2000", "e"]
EVENTS = ["step", "checkpoint", "evict", "crash", "fail", "restart", "wipe", "damage", "erase"]


class Mishap(Exception):
    pass


def live_through(log, settings, events, batch_records):
    """Each event is a list of words to send, or one of EVENTS."""
    failing = []

    class Failing(Counting):
        def process(self, records, now):
            outputs = super().process(records, now)
            if failing:
                raise failing.pop()
            return outputs

    def start():
        return Runner(log, settings, COUNTING._replace(processor=Failing), batch_records)

    runner, sent = start(), []
    for event in events:
        if isinstance(event, list):
            send(log, event)
            sent += event
        elif event == "step":
            runner.step(2 if settings.kafka else 0)
        elif event in ("checkpoint", "evict"):
            runner.checkpoint(evict=event == "evict")
        elif event == "erase":
            erase_input(runner)
        else:
            if event == "fail":
                send(log, ["a"])
                sent.append("a")
                failing.append(Mishap())
                with pytest.raises(Mishap):
                    drain(log, runner)
            runner.close() if event in ("restart", "fail") else crash(runner)
            harm(settings.data / "state", event)
            runner = start()
    with closing(runner):
        drain(log, runner)
    assert said(log) == expected(sent)


def harm(state, event):
    if event == "wipe":
        shutil.rmtree(state, ignore_errors=True)
    if event == "damage":
        for file in state.rglob("*.sst"):
            file.write_bytes(b"x" * 30 + file.read_bytes()[30:])


@examples(max_examples=25)
@given(
    events=st.lists(st.lists(st.sampled_from(WORDS), max_size=9) | st.sampled_from(EVENTS), max_size=20),
    batch_records=st.integers(1, 12),
)
def test_any_mishaps_at_any_batch_size_change_nothing(tmp_path_factory, events, batch_records):
    settings = Settings(data=tmp_path_factory.mktemp("data"))
    with open_log(settings) as log:
        live_through(log, settings, events, batch_records)


def test_each_mishap_on_each_log_changes_nothing(both_logs, log, settings):
    choice, events = random.Random(1), []
    for event in ["crash", "wipe", "damage", "fail", "restart", "evict", "erase", "wipe", "erase", "crash"]:
        events += [choice.choices(WORDS, k=12), "step", "checkpoint", choice.choices(WORDS, k=6), "step", event]
    live_through(log, settings, events, batch_records=10)


def test_state_beyond_the_memory_budget_goes_to_the_disk(both_logs, log, settings):
    words = [f"w{n % 40}*100000" for n in range(120)]
    send(log, words)
    with closing(Runner(log, replace(settings, memory_mb=1), COUNTING, 5)) as runner:
        wait_for(lambda: runner.step(0.05))
        drain(log, runner)
        assert sum(task.held for task in runner._tasks.values()) <= 1 << 20
    assert said(log) == expected(words)


def test_what_was_held_back_at_a_crash_is_released_with_no_further_input(both_logs, log, settings):
    class Holding(Counting):
        def release(self, now, *, quiet):
            if not self.store.get(b"a") or not allowed:
                return []
            return [Message(TRENDS, self.store.get(b"a"), b"a")]

    job, allowed = COUNTING._replace(processor=Holding), False
    send(log, ["a", "a"])
    drain(log, runner := Runner(log, settings, job))
    crash(runner)
    allowed = True
    with closing(Runner(log, settings, job)) as runner:
        released = wait_for(lambda: runner.step() or list(read_all(log, TRENDS)))
    assert released[0].value == b"2 "
