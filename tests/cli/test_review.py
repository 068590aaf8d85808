import os
import pty
import termios
import time

import pytest

from tests.made import ids, publish, verdict
from thresher.log import open_log


@pytest.fixture(autouse=True)
def three_doubtful_hosts(settings):
    with open_log(settings) as log:
        hosts = (verdict(f"{name}.example", score=score) for name, score in zip("abc", (0.5, 0.4, 0.3), strict=True))
        publish(log, *hosts, samples=["Buy \x1b]0;owned\x07 now"])


def test_away_from_a_terminal_the_queue_is_listed(thresher):
    assert ids(thresher.json("review", "--limit", 2)) == ["a.example", "b.example"]
    assert "c.example" in thresher("review").stdout


def review(thresher, keys, before_first_key=lambda: None):
    """On a terminal. Gives what it showed."""
    ours, theirs = pty.openpty()
    process = thresher.start("review", stdin=theirs, stdout=theirs)
    screen = b""
    for asked, key in enumerate(keys, 1):
        while screen.count(b"[q]uit?") < asked:
            screen += os.read(ours, 4096)
        if asked == 1:
            before_first_key()
        while termios.tcgetattr(theirs)[3] & termios.ICANON:  # a key that is pressed ahead is dropped
            time.sleep(0.01)
        os.write(ours, key.encode())
    assert process.wait() == 0
    os.close(ours)
    os.close(theirs)
    return screen


def manual_labels(thresher):
    return [(each["id"], each["label"]) for each in thresher.json("verdicts") if each["stage"] == "manual"]


def test_one_key_labels_and_a_slip_can_be_undone(thresher):
    screen = review(thresher, "snukq")
    assert b"owned" in screen and b"\x1b]" not in screen
    assert manual_labels(thresher) == [("a.example", "spam")]


def test_what_is_forgotten_meanwhile_is_neither_labelled_nor_shown(thresher):
    screen = review(thresher, "ss", lambda: [thresher("forget", host) for host in ("a.example", "b.example")])
    assert b"b.example" not in screen
    assert manual_labels(thresher) == [("c.example", "spam")]
