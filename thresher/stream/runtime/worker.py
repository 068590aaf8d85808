"""A worker runs jobs, in this process or, beside a crawl or an ingest, in a child that dies with its parent."""

import importlib
import logging
import os
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path

import msgspec

from thresher.errors import ThresherError
from thresher.log import Log, behind, open_log
from thresher.settings import Settings
from thresher.stream.jobs import JOBS, JUDGES, lag
from thresher.stream.policy import adopt, policies
from thresher.stream.runtime.runner import Job, Runner
from thresher.system.sqlite import plain_storage_errors
from thresher.system.tuning import loading_numba

logger = logging.getLogger(__name__)

IDLE_SECONDS = 0.02
_LAG_SECONDS = 0.25
_EXIT_SECONDS = 3.5  # what a signalled worker is given to checkpoint
_STOP = b"stop\n"
_STOP_SECONDS = 2  # what an interrupted child is given to checkpoint; the log makes up for the rest


def work(
    log: Log, settings: Settings, jobs: Iterable[Job], until: Callable[[], bool], hurried: Callable[[], bool] = bool
) -> None:
    """Take turns at the jobs, and at maintenance. The last maintenance is left out if `hurried`."""
    from thresher.stream.runtime.maintenance import Maintenance

    def close(runner: Runner) -> None:
        runner.close(purge=not hurried())

    with closing(Maintenance(log, settings)) as maintenance:
        with ExitStack() as stack:
            runners = []
            for job in jobs:
                runners.append(runner := Runner(log, settings, job))
                stack.callback(close, runner)
            while not until():
                if not (busy := sum(runner.step() for runner in runners) > 0):
                    time.sleep(IDLE_SECONDS)
                maintenance.step(runners, busy=busy)
        if not hurried():
            maintenance.finish(runners)


def serve(settings: Settings, jobs: Sequence[Job], *, drain: bool = False) -> None:
    """Work until a signal comes or, with `drain`, until no record waits. For the main thread of a process."""
    _load_numba()
    stopped, asked = False, time.monotonic()

    def stop(*_: object) -> None:
        nonlocal stopped
        stopped = True
        deadline = threading.Timer(_EXIT_SECONDS, os._exit, [0])  # as after a crash, nothing is lost
        deadline.daemon = True
        deadline.start()
        signal.setitimer(signal.ITIMER_REAL, _EXIT_SECONDS + 1)  # ends even a process that is stuck holding the GIL

    def is_done() -> bool:
        nonlocal asked
        if stopped or not drain or time.monotonic() - asked < _LAG_SECONDS:
            return stopped
        asked = time.monotonic()
        return not any(lag(log, job) for job in jobs)

    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with open_log(settings) as log:
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, stop)
        for kind in JUDGES if settings.spam_prior else ():
            if policies(log, kind):
                adopt(log, settings, kind)
        logger.info("Running %s on %s.", ", ".join(job.name for job in jobs), settings.kafka or settings.data)
        work(log, settings, jobs, is_done, hurried=lambda: stopped)


def _load_numba() -> None:
    with loading_numba():
        for module in ("numba.np.arraymath", "numba.core.typing.cffi_utils"):
            importlib.import_module(module)


def settle(log: Log, settings: Settings, job: Job) -> None:
    """See that the embedded log's records so far are processed, here if no other process is at it."""
    if not settings.kafka:
        ends = log.ends(job.topic)
        with closing(Runner(log, settings, job)) as runner:
            while behind(log.committed(job.name, job.topic), ends):
                runner.step(IDLE_SECONDS)


class WorkerProcess:
    """The processors of the embedded log, on another core. On Kafka it starts nothing: `thresher process` does."""

    def __init__(self, log: Log, jobs: Sequence[Job], child: "subprocess.Popen[bytes] | None") -> None:
        self._log, self._jobs, self._child = log, jobs, child

    def check(self) -> None:
        """Raise if the processors have failed."""
        if self._child and self._child.poll() is not None:
            raise ThresherError("the processors stopped; nothing is lost, and the same command goes on from here")

    def drain(self) -> None:
        """Wait until they have caught up."""
        for _ in self.waits():
            pass

    def waits(self) -> Iterator[None]:
        """The same, with a turn for the caller now and then."""
        while self._child and any(lag(self._log, job) for job in self._jobs):
            self.check()
            yield
            time.sleep(IDLE_SECONDS)


@contextmanager
def worker_process(log: Log, settings: Settings, jobs: Sequence[Job]) -> Iterator[WorkerProcess]:
    if settings.kafka:
        yield WorkerProcess(log, jobs, None)
        return
    command = [sys.executable, "-P", "-m", __name__, *(job.name for job in jobs)]
    with subprocess.Popen(command, bufsize=0, stdin=subprocess.PIPE) as child:
        assert child.stdin
        child.stdin.write(msgspec.json.encode(settings, enc_hook=str) + b"\n")
        try:
            yield WorkerProcess(log, jobs, child)
        except BaseException:
            stopper = threading.Timer(_STOP_SECONDS, child.kill)
            stopper.start()
            _stop(child)
            stopper.cancel()
            raise
        _stop(child)


def _stop(child: "subprocess.Popen[bytes]") -> None:
    if child.poll() is None and child.stdin:
        child.stdin.write(_STOP)
    child.wait()


def _serve_parent(names: Sequence[str]) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent hears it too, and decides
    logging.basicConfig(format="%(message)s")
    settings = msgspec.json.decode(sys.stdin.buffer.readline(), type=Settings, dec_hook=lambda _, path: Path(path))
    stopped = threading.Event()

    def listen() -> None:
        if sys.stdin.buffer.readline() != _STOP:
            os._exit(1)  # the parent was killed
        stopped.set()

    threading.Thread(target=listen, daemon=True).start()
    _load_numba()
    try:
        with plain_storage_errors(), open_log(settings) as log:
            work(log, settings, [JOBS[name] for name in names], stopped.is_set)
    except (ThresherError, OSError) as error:
        print(f"thresher: {error}", file=sys.stderr, flush=True)
        os._exit(1)
    except BaseException:
        logging.exception("A processor failed.")
        os._exit(1)
    os._exit(0)  # all is closed; unloading numba would only keep the parent waiting


if __name__ == "__main__":
    _serve_parent(sys.argv[1:])
