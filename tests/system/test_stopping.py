import signal
import subprocess
from contextlib import closing
from pathlib import Path

import apsw
import pytest

from tests.ingest.samples import lines, post
from tests.waiting import wait_for
from thresher.log import open_log
from thresher.system.stopping import on_stop, stop_deadline


def in_the_background():
    signal.signal(signal.SIGINT, signal.SIG_IGN)


def test_a_signal_calls_the_action_and_the_former_handlers_come_back():
    heard, before = [], signal.getsignal(signal.SIGINT)
    with on_stop(lambda: heard.append("stop")):
        signal.raise_signal(signal.SIGINT)
        signal.raise_signal(signal.SIGTERM)
    assert (heard, signal.getsignal(signal.SIGINT)) == (["stop", "stop"], before)


def test_an_interrupt_that_a_library_turned_into_an_error_is_still_an_interrupt():
    with pytest.raises(KeyboardInterrupt), stop_deadline():
        try:
            raise KeyboardInterrupt
        except KeyboardInterrupt as error:
            raise SystemError("returned a result with an exception set") from error
    with pytest.raises(SystemError), stop_deadline():
        raise SystemError


@pytest.mark.parametrize("command", ["ingest posts", "crawl http://127.0.0.1:1/", "block a.test"])
def test_ctrl_c_stops_a_command_that_waits_inside_sqlite(thresher, settings, command):
    Path("posts").write_text(lines(post(1)))
    with open_log(settings), closing(apsw.Connection(str(settings.data / "log.db"))) as writer:
        writer.execute("BEGIN IMMEDIATE")
        process = thresher.start(*command.split(), preexec_fn=in_the_background)
        with pytest.raises(subprocess.TimeoutExpired):
            process.wait(2)
        assert wait_for(lambda: process.send_signal(signal.SIGINT) or process.poll()) in (1, -signal.SIGINT)
