import json
import signal

import pytest

from tests.waiting import wait_for
from thresher.records.topics import INBOX, Message
from thresher.stream.jobs import ROUTER, USERS, lag
from thresher.stream.runtime.child import worker_process

POST = Message(INBOX, json.dumps({"id": "1", "user": "ann", "text": "hello"}).encode())


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_stops_a_worker_cleanly(both_logs, log, thresher, how):
    log.write([POST])
    worker = thresher.start("process", "--only", "router")
    wait_for(lambda: not lag(log, ROUTER))
    worker.send_signal(how)
    assert worker.wait() == 0
    assert worker.stderr.read().count("\n") == 1
    assert lag(log, USERS)


def test_draining_goes_on_until_what_the_router_wrote_is_processed_too(log, thresher):
    log.write([POST])
    thresher("process", "--drain")
    [status] = thresher.json("status")
    assert (status["counts"]["users"]["posts"], sum(status["lag"].values())) == (1, 0)


def test_a_companion_processes_beside_its_parent(log, settings):
    with worker_process(log, settings, [ROUTER]) as processors:
        log.write([POST])
        processors.drain()
    assert not lag(log, ROUTER)
