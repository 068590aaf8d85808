import signal
import subprocess
import sys
from contextlib import closing, contextmanager
from pathlib import Path

import pytest

from tests.stream.counting import COUNTING, drain, expected, said, send
from tests.waiting import wait_for
from thresher.log import Fenced
from thresher.records.topics import POSTS, VERDICTS, Message
from thresher.stream.runtime.runner import Runner


@contextmanager
def frozen(when):
    command = [sys.executable, "-P", Path(__file__).with_name("sleeper.py"), when]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as sleeper:
        try:
            assert sleeper.stdout.readline() == "freezing\n"
            yield sleeper
        finally:
            sleeper.kill()


@pytest.mark.parametrize("when", ["before its commit", "with no positions", "in its transaction"])
def test_a_member_that_freezes_and_wakes_owns_nothing_and_writes_nothing(log, settings, when):
    send(log, ["a"])
    with frozen(when) as sleeper, closing(Runner(log, settings, COUNTING)) as heir:
        drain(log, heir)
        sleeper.send_signal(signal.SIGCONT)
        assert sleeper.stdout.read().split() == ["[]", "fenced"]
    assert said(log) == expected(["a"])


def test_an_heir_waits_for_a_transaction_that_has_passed_the_fence(log, settings, admin, monkeypatch):
    """The sleeper's session lapses long before its transaction would, so its commit still counts."""
    monkeypatch.setenv("THRESHER_KAFKA_OPTIONS", '{"session.timeout.ms": 3000, "transaction.timeout.ms": 200000}')
    send(log, ["a"])
    with frozen("in its transaction") as sleeper, closing(log.join(COUNTING.name, POSTS)) as heir:
        polled = []
        wait_for(lambda: polled.extend(heir.poll()) or len(heir._assigned) == 3)
        assert not [*polled, *heir.poll(1)] and not heir.owned()
        sleeper.send_signal(signal.SIGCONT)
        assert sleeper.stdout.read().split() == ["[]"]
        wait_for(lambda: polled.extend(heir.poll()) or heir.owned())
        assert not [record for batch in [*polled, *heir.poll(1)] for record in batch.records]
    assert said(log) == [("a", 99)]


def test_a_member_cannot_commit_what_it_does_not_own(log):
    with closing(log.join("group", POSTS)) as member, pytest.raises(Fenced):
        member.commit([Message(VERDICTS, b"1", b"a")], {})
    assert said(log) == []
