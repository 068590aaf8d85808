"""How thresher opens SQLite: in WAL mode, so that readers and one writer never wait for each other."""

import itertools
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import apsw

from thresher.errors import ThresherError

_NEW_FILE = "PRAGMA page_size = 8192; PRAGMA auto_vacuum = INCREMENTAL; PRAGMA journal_mode = WAL"
_BUSY_MILLISECONDS = 10 * 60 * 1000
_ROWS_A_STATEMENT = 100


def connect(path: Path, *, durable: bool = False) -> apsw.Connection:
    """A commit always outlives its process. With `durable` it outlives a power cut too."""
    path.parent.mkdir(parents=True, exist_ok=True)
    try:
        db = apsw.Connection(str(path))
        db.set_busy_timeout(_BUSY_MILLISECONDS)
        if db.pragma("journal_mode") != "wal":
            from filelock import FileLock

            with FileLock(path.parent / "locks" / "new.lock"):  # SQLite does not wait its turn for this one change
                db.execute(_NEW_FILE).fetchall()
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


def insert_rows(db: apsw.Connection, insert: str, rows: Sequence[Sequence[Any]]) -> None:
    """Many rows to a statement. With a table that has triggers, that takes a third less time than `executemany`.

    >>> db = apsw.Connection(":memory:").execute("CREATE TABLE squares (number, square)").connection
    >>> insert_rows(db, "INSERT INTO squares", [(number, number**2) for number in range(250)])
    >>> db.execute("SELECT count(*), max(square) FROM squares").get
    (250, 62001)
    """
    for at in range(0, len(rows), _ROWS_A_STATEMENT):
        some = rows[at : at + _ROWS_A_STATEMENT]
        row = "({})".format(",".join("?" * len(some[0])))
        db.execute(f"{insert} VALUES {','.join([row] * len(some))}", list(itertools.chain.from_iterable(some)))


def release_free_pages(db: apsw.Connection) -> None:
    """Shrink the file, and empty its write-ahead log, which may still hold what has been deleted.

    A long reader defers both to the next call.
    """
    if db.pragma("auto_vacuum") and db.pragma("freelist_count"):
        db.execute("PRAGMA incremental_vacuum").fetchall()
    db.set_busy_timeout(2000)
    with suppress(apsw.BusyError):
        db.wal_checkpoint(mode=apsw.SQLITE_CHECKPOINT_TRUNCATE)
    db.set_busy_timeout(_BUSY_MILLISECONDS)


def shrink(db: apsw.Connection) -> None:
    """Give all free pages back. A file made by release 0.1.0 cannot do that in place, and is written anew once."""
    if not db.pragma("auto_vacuum"):
        path = Path(db.filename)
        needed = 2 * (db.pragma("page_count") - db.pragma("freelist_count")) * db.pragma("page_size")
        if needed > shutil.disk_usage(path.parent).free:
            raise ThresherError(f"{path} has to be written anew once, which needs {needed / 1e6:,.0f} MB of free disk")
        db.execute("PRAGMA auto_vacuum = INCREMENTAL; VACUUM")
    release_free_pages(db)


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
