"""The broker comes late, or goes away."""

import signal
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager

from tests.stream.counting import COUNTING, drain, expected, said, send
from tests.waiting import wait_for
from thresher.records.topics import POSTS
from thresher.stream.runtime.runner import Runner


@contextmanager
def down(broker):
    broker.stop()
    try:
        yield
    finally:
        broker.start()


def until(process, words):
    assert any(words in line for line in process.stderr)


def test_parts_that_start_before_the_broker_wait_and_say_what_for(settings, broker, thresher):
    with down(broker):
        workers = [thresher.start("process", "--drain") for _ in range(3)]
        query = thresher.start("verdicts")
        for worker in workers:
            until(worker, f"Waiting for Kafka at {broker.address}")
        workers[0].terminate()
        assert workers[0].wait() == 0
        until(query, "cannot be reached")
    assert [process.wait() for process in (query, *workers)] == [1, 0, 0, 0]


def test_a_producer_that_was_idle_through_an_outage_is_not_used_again(log, settings, broker, caplog):
    with closing(log.join("other", POSTS)) as member:
        wait_for(lambda: member.poll() or member.owned())
        before = member._writer._producer
        with ThreadPoolExecutor() as pool, down(broker):
            pool.submit(log.ends, POSTS)
            wait_for(lambda: "Waiting for Kafka" in caplog.text)
        assert member._writer._ready() is not before
        assert member._writer._ready() is member._writer._producer


def test_writers_and_workers_wait_out_an_outage(log, settings, broker, thresher, caplog):
    send(log, ["a", "b"])
    worker = thresher.start("process", "--only", "router")
    until(worker, "Running router")
    with closing(Runner(log, settings, COUNTING)) as runner, ThreadPoolExecutor() as pool:
        drain(log, runner)
        with closing(log.join("other", POSTS)) as member:
            wait_for(lambda: member.poll() or member.owned())
            with down(broker):
                writing = pool.submit(send, log, ["a", "b"])
                wait_for(lambda: "Waiting for Kafka" in caplog.text and not member.owned())
                worker.send_signal(signal.SIGINT)
                assert worker.wait() == 0
                assert not writing.done()
        writing.result()
        drain(log, runner)
    assert said(log) == expected(["a", "b"] * 2)
