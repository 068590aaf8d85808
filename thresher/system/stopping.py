"""How Ctrl-C stops a command: at a place of its own choosing if it can, and within five seconds in any case."""

import os
import select
import signal
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager

_SIGNALS = (signal.SIGINT, signal.SIGTERM)
_DEADLINE_SECONDS = 4.5


@contextmanager
def on_stop(act: Callable[[], object]) -> Iterator[None]:
    """Within the block, Ctrl-C and SIGTERM call `act` and raise nothing. Only the main thread can hear them.

    A KeyboardInterrupt may land anywhere: between the taking of a lock and the `try` that frees it, for one.
    """
    with ExitStack() as stack:
        for number in _SIGNALS if _is_main_thread() else ():
            stack.callback(signal.signal, number, signal.signal(number, lambda *_: act()))
        yield


@contextmanager
def stop_deadline() -> Iterator[None]:
    """Around a whole command. One that cannot stop in time ends as if killed, which loses nothing that was stored.

    Python runs no handler while it waits in SQLite or Kafka, so a thread hears the signal through a pipe.
    """
    with ExitStack() as stack:
        if _is_main_thread():
            inherited = signal.signal(signal.SIGINT, signal.default_int_handler)  # a shell's `&` leaves it ignored
            stack.callback(signal.signal, signal.SIGINT, inherited)
            heard, told = os.pipe()
            os.set_blocking(told, False)
            stack.callback(os.close, told)
            stack.callback(signal.set_wakeup_fd, signal.set_wakeup_fd(told, warn_on_full_buffer=False))
            threading.Thread(target=_enforce, args=(heard,), daemon=True).start()
        try:
            yield
        except Exception as error:
            if _hides_interrupt(error):
                raise KeyboardInterrupt from None
            raise


def _hides_interrupt(error: BaseException | None) -> bool:
    """numba, for one, turns an interrupt that lands in a kernel's wrapper into a SystemError."""
    while error and not isinstance(error, KeyboardInterrupt):
        error = error.__context__
    return error is not None


def _enforce(heard: int) -> None:
    while number := os.read(heard, 1):
        if number[0] in _SIGNALS:
            time.sleep(_DEADLINE_SECONDS)
            if select.select([], [2], [], 0)[1]:
                os.write(2, b"thresher: stopped without waiting any longer; run again to go on\n")
            os._exit(1)
    os.close(heard)


def _is_main_thread() -> bool:
    return threading.current_thread() is threading.main_thread()
