"""The worker process beside a crawl or an ingest: a child that uses another core, and dies with its parent."""

import logging
import os
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

import msgspec

from thresher.errors import ThresherError
from thresher.log import Log, open_log
from thresher.settings import Settings
from thresher.stream.jobs import JOBS, backlog, is_drained, lag
from thresher.stream.runtime.processor import Job
from thresher.system.progress import ProgressLog
from thresher.system.sqlite import plain_storage_errors
from thresher.system.tuning import tune_for_processing

_POLL_SECONDS = 0.02
_STOP = b"stop\n"
_STOP_SECONDS = 2  # what an interrupted child is given to checkpoint; the log makes up for the rest
_KERNEL_LOGGER = logging.getLogger("thresher.system.kernels")  # the child compiles most, and alone tells the user


class WorkerProcess:
    """Beside a shared log there is no child: `thresher process` runs its processors."""

    def __init__(self, log: Log, jobs: Sequence[Job], child: "subprocess.Popen[bytes] | None") -> None:
        self._log = log
        self._jobs = jobs
        self._child = child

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
        progress = ProgressLog()
        for _ in self._waits_while(lambda: not is_drained(self._log, self._jobs)):
            progress.tell(backlog(self._log, self._jobs[0]))
            yield

    def waits_for_room(self, most_records: int) -> Iterator[None]:
        """Until no more than so many records are left for any job."""
        return self._waits_while(lambda: any(lag(self._log, job) > most_records for job in self._jobs))

    def _waits_while(self, is_busy: Callable[[], bool]) -> Iterator[None]:
        while self._child and is_busy():
            self.check()
            yield
            time.sleep(_POLL_SECONDS)


@contextmanager
def worker_process(log: Log, settings: Settings, jobs: Sequence[Job]) -> Iterator[WorkerProcess]:
    if log.is_shared:
        yield WorkerProcess(log, jobs, None)
        return
    _KERNEL_LOGGER.setLevel(logging.WARNING)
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
    progress = ProgressLog()
    while child.poll() is None:
        progress.tell("Saving the state, and erasing what is due")
        with suppress(subprocess.TimeoutExpired):
            child.wait(1)


def _serve_parent(names: Sequence[str]) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent hears it too, and decides
    logging.basicConfig(format="%(message)s")
    _KERNEL_LOGGER.setLevel(logging.INFO)
    settings = msgspec.json.decode(sys.stdin.buffer.readline(), type=Settings, dec_hook=lambda _, path: Path(path))
    stopped = threading.Event()

    def listen() -> None:
        if sys.stdin.buffer.readline() != _STOP:
            os._exit(1)  # the parent was killed
        stopped.set()

    threading.Thread(target=listen, daemon=True).start()
    tune_for_processing()
    from thresher.stream.runtime.worker import for_worker, work

    settings = for_worker(settings)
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
