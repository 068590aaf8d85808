"""Pages and verdicts as Parquet, verdicts as CSV, and hosts as block lists."""

import csv
import io
import logging
import re
from collections.abc import Callable, Iterable, Iterator
from operator import attrgetter
from typing import Any, BinaryIO

from thresher.operations.export.pages import PageRecord
from thresher.records.verdicts import Verdict
from thresher.text.urls import is_address

logger = logging.getLogger(__name__)

BLOCK_LISTS = {"list": "{}\n", "hosts": "0.0.0.0 {}\n", "ublacklist": "*://{}/*\n"}

_CSV_COLUMNS = (
    "id label kind score stage evidence reasons model version time handle genre topic quality automated".split()
)
_CONTROLS = re.compile("[\x00-\x1f\x7f-\x9f\u2028\u2029]")
_FORMULA = re.compile(r"(^|;)(?=[\s\"]*[-=+@＝＋－＠])")  # some locales start a new cell at each semicolon
_PLAIN_NAME = re.compile(r"[a-z0-9_-]+(\.[a-z0-9_-]+)+")
_REPETITIVE = ["kind", "label", "stage", "model", "genre", "topic", "lang", "status"]
_BULK = ("text", "links", "reasons")  # no query is helped by their least and greatest values
_GROUP_BYTES = 8 << 20
_ROW_BYTES = 600  # about what a verdict takes, or a page apart from its text and links


def write_csv(verdicts: Iterable[Verdict], file: BinaryIO) -> None:
    """UTF-8 behind a byte-order mark, without which Excel would guess another encoding."""
    file.write("\ufeff".encode())
    text = io.TextIOWrapper(file, "utf-8", newline="")
    try:
        writer = csv.writer(text)
        writer.writerow(_CSV_COLUMNS)
        writer.writerows(map(_row, verdicts))
    finally:
        text.detach()


def _row(v: Verdict) -> tuple[Any, ...]:
    return (
        *(inert(v.id), v.label, v.kind, v.score, v.stage, v.evidence, inert(" | ".join(v.reasons))),
        *(v.model, v.version, v.time, inert(v.handle), inert(v.genre), inert(v.topic), v.quality),
        v.automated,
    )


def inert(text: str | None) -> str | None:
    """Text that a spreadsheet will not take for a formula.

    >>> inert("=1+1"), inert("links;@x"), inert("a-b")
    ("'=1+1", "links;'@x", 'a-b')
    """
    if not text or (text[0].isalnum() and text.isprintable() and ";" not in text):
        return text
    return _FORMULA.sub(r"\1'", _CONTROLS.sub(" ", text))


def write_block_list(verdicts: Iterable[Verdict], style: str, file: BinaryIO) -> None:
    """One line for each host. A URL may name a host such as `*.com`, which in a list would block far more."""
    unlisted = 0
    for verdict in verdicts:
        if _can_list(verdict.id, style):
            file.write(BLOCK_LISTS[style].format(verdict.id).encode())
        else:
            unlisted += 1
    if unlisted:
        logger.warning("Left out, since this kind of list cannot name them safely: %d of the hosts.", unlisted)


def _can_list(host: str, style: str) -> bool:
    if is_address(host):
        return style != "hosts"
    return bool(_PLAIN_NAME.fullmatch(host))


def write_pages_parquet(pages: Iterable[PageRecord], file: BinaryIO) -> None:
    import pyarrow as pa

    text, texts = pa.string(), pa.list_(pa.string())
    columns = {"url": text, "text": text, "time": text, "status": pa.int64(), "title": text, "lang": text}
    lots = _lots(pages, lambda page: len(page.text) + len("".join(page.links or ())))
    _write_parquet(lots, columns | {"links": texts}, file)


def write_verdicts_parquet(verdicts: Iterable[Verdict], file: BinaryIO) -> None:
    import pyarrow as pa

    columns = dict.fromkeys(Verdict.__struct_fields__, pa.string())
    columns |= dict.fromkeys(("schema", "evidence", "version"), pa.int64())
    columns |= dict.fromkeys(("score", "quality", "automated"), pa.float64())
    columns |= {"reasons": pa.list_(pa.string()), "classes": pa.map_(pa.string(), pa.float64())}
    _write_parquet(_lots(verdicts, lambda _: 0), columns, file)


def _lots(rows: Iterable[Any], size_of: Callable[[Any], int]) -> Iterator[list[Any]]:
    lot, size = [], 0
    for row in rows:
        lot.append(row)
        if (size := size + _ROW_BYTES + size_of(row)) >= _GROUP_BYTES:
            yield lot
            lot, size = [], 0
    if lot:
        yield lot


def _write_parquet(lots: Iterable[list[Any]], columns: dict[str, Any], file: BinaryIO) -> None:
    """One row group for each lot. `time` comes as ISO text and is stored as a timestamp."""
    import pyarrow as pa
    from pyarrow.parquet import ParquetWriter

    schema = pa.schema(columns | {"time": pa.timestamp("ms", "UTC")})
    searched = [name for name in columns if name not in _BULK]
    with ParquetWriter(
        file, schema, compression="zstd", use_dictionary=_REPETITIVE, write_statistics=searched
    ) as writer:
        for lot in lots:
            arrays = {name: pa.array(map(attrgetter(name), lot), kind, size=len(lot)) for name, kind in columns.items()}
            writer.write_table(pa.table(arrays).cast(schema))
