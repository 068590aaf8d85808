"""How thresher opens SQLite: in WAL mode, so that readers and one writer never wait for each other."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import apsw

from thresher.errors import ThresherError

_BUSY_MILLISECONDS = 10 * 60 * 1000


def connect(path: Path, *, durable: bool = False) -> apsw.Connection:
    """A commit always outlives its process. With `durable` it outlives a power cut too."""
    path.parent.mkdir(parents=True, exist_ok=True)
    try:
        db = apsw.Connection(str(path))
        db.set_busy_timeout(_BUSY_MILLISECONDS)
        if db.pragma("journal_mode") != "wal":
            from filelock import FileLock

            with FileLock(path.parent / "locks" / "new"):  # SQLite does not wait its turn for this one change
                db.execute("PRAGMA page_size = 8192; PRAGMA journal_mode = WAL").fetchall()
    except (apsw.NotADBError, apsw.CorruptError, apsw.CantOpenError, apsw.ReadOnlyError) as error:
        raise ThresherError(f"{path} cannot be opened: {error}") from error
    db.pragma("synchronous", "FULL" if durable else "NORMAL")
    db.pragma("secure_delete", True)
    db.pragma("journal_size_limit", 64 << 20)
    return db


@contextmanager
def transaction(db: apsw.Connection) -> Iterator[None]:
    """Takes the write lock at once, so that what is read inside stays true."""
    db.execute("BEGIN IMMEDIATE")
    try:
        yield
        db.execute("COMMIT")
    finally:
        if db.in_transaction:
            db.execute("ROLLBACK")


def wipe_journal(db: apsw.Connection) -> None:
    """Empty the write-ahead log, which may still hold what has been deleted. A long reader defers that to later."""
    db.set_busy_timeout(2000)
    with suppress(apsw.BusyError):
        db.wal_checkpoint(mode=apsw.SQLITE_CHECKPOINT_TRUNCATE)
    db.set_busy_timeout(_BUSY_MILLISECONDS)


@contextmanager
def plain_storage_errors() -> Iterator[None]:
    """Around a whole command: a disk that is full or failing is told in a sentence."""
    try:
        yield
    except (apsw.FullError, apsw.IOError, apsw.CantOpenError) as error:
        raise ThresherError(f"the data cannot be written ({error}); make room, and run again to go on") from error
    except (apsw.CorruptError, apsw.NotADBError) as error:
        mend = "delete view-* and frontier-* there, which are rebuilt; if that does not help, restore log.db"
        raise ThresherError(f"a file of the data directory is damaged ({error}): {mend}") from error
