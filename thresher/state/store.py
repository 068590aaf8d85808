"""A processor's memory: bytes by key, held in dictionaries and written to RocksDB only at a checkpoint."""

import errno
import heapq
import itertools
import shutil
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any

import rocksdict

from thresher.errors import ThresherError

FORMAT = 2  # since 2, a store names the layout of its aggregates
LOCAL = b"\0"  # starts a key that is about this copy of the state, and no part of it
_MARK = LOCAL + b"mark"  # the format, and the offset that the stored state has reached
_GREATEST = b"\xff"  # RocksDB's manifest names the last key of each file, which must not be an id
_KEYS_AT_ONCE = 1000
_OWN_LOG_BYTES = 256 << 10  # RocksDB's info log and manifest would grow for as long as a worker runs
_UNKNOWN = object()
_ENTRY_BYTES = 160  # what Python spends on an entry beside its key and value


class DamagedState(Exception):
    """The files cannot be read. The state has to be built again."""


class Store:
    """What `checkpoint` wrote is all that outlives the process, and it is written whole or not at all."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.changes: dict[bytes, bytes | None] = {}  # since the last checkpoint; None is a deletion
        self._cache: dict[bytes, bytes | None] = {}
        self.held = 0  # bytes in memory
        path.mkdir(parents=True, exist_ok=True)
        with _translated():
            self._db = rocksdict.Rdict(str(path), _options())
        try:
            mark = self.get(_MARK)
            self.is_new = mark is None
            found, self.offset = map(int, mark.split()) if mark else (FORMAT, 0)
            check_format(found, str(path))
        except BaseException:
            self.close()
            raise

    def get(self, key: bytes) -> bytes | None:
        if key in self.changes:
            return self.changes[key]
        return self._cache[key] if key in self._cache else self.get_many([key])[0]

    def get_many(self, keys: Sequence[bytes], *, keep: bool = True) -> list[bytes | None]:
        """Without `keep`, what is read from the disk does not stay in memory."""
        values: list[Any] = list(map(self.changes.get, keys, itertools.repeat(_UNKNOWN)))
        values = list(map(self._cache.get, keys, values))  # a key is never in both
        missing = list({key: None for key, value in zip(keys, values, strict=True) if value is _UNKNOWN})
        if not missing:
            return values
        with _translated():
            stored: Any = self._db.get(missing)  # type: ignore[arg-type]
        read = dict(zip(missing, stored, strict=True))
        if keep:
            self._cache |= read
            self.held += _size_of(read)
        return list(map(read.get, keys, values))

    def put(self, key: bytes, value: bytes | None) -> None:
        """Set a key or, with None, delete it."""
        if key in self.changes:
            self.held += len(value or b"") - len(self.changes[key] or b"")
        elif key in self._cache:
            self.held += len(value or b"") - len(self._cache.pop(key) or b"")
        else:
            self.held += _ENTRY_BYTES + len(key) + len(value or b"")
        self.changes[key] = value

    def keys(self, prefix: bytes, after: bytes = b"") -> Iterator[bytes]:
        """In order, the keys with a prefix that sort after `after`. Each call looks through all the changes."""
        changed = sorted(key for key in self.changes if key.startswith(prefix) and key > after)
        with _translated():
            stored = itertools.takewhile(lambda key: key.startswith(prefix), self._stored_keys(max(prefix, after)))
            for key, _ in itertools.groupby(heapq.merge(changed, stored)):
                if after < key < _GREATEST and self.changes.get(key, b"") is not None:
                    yield key

    def _stored_keys(self, start: bytes) -> Iterator[bytes]:
        while keys := self._keys_from(start):
            yield from keys
            start = keys[-1] + b"\0"

    def _keys_from(self, start: bytes) -> list[bytes]:
        """No cursor outlives this call: while one lives, a closed store stays locked."""
        cursor = self._db.iter()
        keys: list[bytes] = []
        try:
            cursor.seek(start)
            while cursor.valid() and len(keys) < _KEYS_AT_ONCE:
                keys.append(cursor.key())
                cursor.next()
            cursor.status()
        finally:
            del cursor
        return keys

    def unsaved(self) -> int:
        """The bytes of the changes. Each call looks through them all."""
        return _size_of(self.changes)

    def checkpoint(self, offset: int) -> None:
        """Store the changes as the state at an offset. One sorted file is ingested, so no memtable copies them."""
        self.put(_MARK, b"%d %d" % (FORMAT, offset))
        self.put(_GREATEST, b"")
        self._ingest(self.changes)
        self._cache = self.changes  # what has lain unchanged for a whole period, as a finished host has, is let go
        self.held = self.unsaved()
        self.changes = {}
        self.offset = offset

    def _ingest(self, changes: Mapping[bytes, bytes | None]) -> None:
        file = self.path / "checkpoint.partial"
        file.unlink(missing_ok=True)
        options = rocksdict.IngestExternalFileOptions()
        options.set_move_files(True)
        with _translated():
            writer = rocksdict.SstFileWriter(_options())
            writer.open(str(file))
            for key in sorted(changes):
                if (value := changes[key]) is None:
                    del writer[key]
                else:
                    writer[key] = value
            writer.finish()
            self._db.ingest_external_file([str(file)], options)

    def evict(self) -> None:
        """Let go of all that a checkpoint has stored."""
        self._cache = {}
        self.held = self.unsaved()

    def purge(self) -> None:
        """Rewrite the files, so that values which were replaced or deleted leave the disk."""
        options = rocksdict.CompactOptions()
        options.set_bottommost_level_compaction(rocksdict.BottommostLevelCompaction.force_optimized())
        with _translated():
            self._db.compact_range(None, None, options)

    def close(self) -> None:
        self._db.close()

    @staticmethod
    def destroy(path: Path) -> None:
        """Remove a closed store. It is renamed first, so that half of one is never opened."""
        doomed = path.with_suffix(".doomed")
        shutil.rmtree(doomed, ignore_errors=True)
        shutil.rmtree(path.rename(doomed))


def check_format(found: int, place: str) -> None:
    if found > FORMAT:
        raise ThresherError(f"{place} has state format {found}; this thresher reads up to {FORMAT}")


def _size_of(entries: Mapping[bytes, bytes | None]) -> int:
    return _ENTRY_BYTES * len(entries) + sum(map(len, entries)) + sum(map(len, filter(None, entries.values())))


@cache
def _block_cache() -> rocksdict.Cache:
    """One for all the stores of a process, however many partitions it owns."""
    return rocksdict.Cache(32 << 20)


def _options() -> rocksdict.Options:
    table = rocksdict.BlockBasedOptions()
    table.set_bloom_filter(10, False)
    table.set_block_cache(_block_cache())
    table.set_index_type(rocksdict.BlockBasedIndexType.two_level_index_search())
    table.set_partition_filters(True)  # so that filters and indexes share the cache, and memory stays bounded
    options = rocksdict.Options(raw_mode=True)  # any other mode pickles
    options.create_if_missing(True)
    options.set_block_based_table_factory(table)
    options.set_compression_type(rocksdict.DBCompressionType.lz4())
    options.set_compaction_style(rocksdict.DBCompactionStyle.universal())
    options.set_keep_log_file_num(1)
    options.set_max_log_file_size(_OWN_LOG_BYTES)
    options.set_max_manifest_file_size(_OWN_LOG_BYTES)
    options.set_max_open_files(256)
    return options


@contextmanager
def _translated() -> Iterator[None]:
    """rocksdict raises plain Exception, with RocksDB's status in front of the text."""
    try:
        yield
    except Exception as error:
        if "No space left" in str(error):
            raise OSError(errno.ENOSPC, str(error)) from error
        if str(error).startswith("Corruption") or "No such file" in str(error):
            raise DamagedState(str(error)) from error
        raise
