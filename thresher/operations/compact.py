"""`compact`: applying retention now, and giving the free space in the data directory back to the disk."""

from collections.abc import Callable
from contextlib import closing

from thresher.log import Log
from thresher.operations.status import disk_use
from thresher.settings import Settings
from thresher.stream.jobs import JOBS
from thresher.stream.runtime.maintenance import compact_log
from thresher.stream.runtime.worker import work
from thresher.system.sqlite import connect, shrink


def compact(log: Log, settings: Settings, also_erase: Callable[[], None] = lambda: None) -> tuple[int, int]:
    """Give the bytes in use before and after. A processor that another process runs does its own erasing.

    `also_erase` is called once the processors have erased what is due.
    """
    before = sum(disk_use(settings.data).values())
    if not log.is_shared:
        work(log, settings, JOBS.values(), until=lambda: True, expire_now=True)
    also_erase()
    compact_log(log, settings, "all")
    for path in sorted(settings.data.glob("*.db")):
        with closing(connect(path, durable=True)) as db:
            shrink(db)
    return before, sum(disk_use(settings.data).values())
