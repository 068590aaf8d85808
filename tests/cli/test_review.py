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


def test_one_key_labels_and_a_slip_can_be_undone(thresher):
    ours, theirs = pty.openpty()
    process = thresher.start("review", stdin=theirs, stdout=theirs)
    screen = b""
    for asked, key in enumerate("snukq", 1):
        while screen.count(b"[q]uit?") < asked:
            screen += os.read(ours, 4096)
        while termios.tcgetattr(theirs)[3] & termios.ICANON:  # a key that is pressed ahead is dropped
            time.sleep(0.01)
        os.write(ours, key.encode())
    assert process.wait() == 0
    os.close(ours)
    os.close(theirs)
    assert b"owned" in screen and b"\x1b]" not in screen
    assert [(v["id"], v["label"]) for v in thresher.json("verdicts") if v["stage"] == "manual"] == [
        ("a.example", "spam")
    ]
