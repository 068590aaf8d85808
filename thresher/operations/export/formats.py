"""Pages and verdicts as Parquet, and verdicts as CSV."""

import csv
import io
import re
from collections.abc import Callable, Iterable, Iterator
from operator import attrgetter
from typing import Any, BinaryIO

import msgspec
from msgspec import inspect

from thresher.operations.export.records import PageRecord
from thresher.records.verdicts import Verdict

_CSV_COLUMNS = (
    "id label kind score stage evidence reasons model version time handle genre topic quality automated".split()
)
_CONTROLS = re.compile("[\x00-\x1f\x7f-\x9f\u2028\u2029]")
_FORMULA = re.compile(r"(^|;)(?=[\s\"]*[-=+@＝＋－＠])")  # some locales start a new cell at each semicolon
_REPETITIVE = ["kind", "label", "stage", "model", "genre", "topic", "lang", "status", "change"]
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


def write_pages_parquet(pages: Iterable[PageRecord], file: BinaryIO) -> None:
    _write_parquet(_batches(pages, lambda page: len(page.text) + sum(map(len, page.links or ()))), PageRecord, file)


def write_verdicts_parquet(verdicts: Iterable[Verdict], file: BinaryIO) -> None:
    _write_parquet(_batches(verdicts, lambda _: 0), Verdict, file)


def _batches(rows: Iterable[Any], size_of: Callable[[Any], int]) -> Iterator[list[Any]]:
    batch = []
    size = 0
    for row in rows:
        batch.append(row)
        size += _ROW_BYTES + size_of(row)
        if size >= _GROUP_BYTES:
            yield batch
            batch = []
            size = 0
    if batch:
        yield batch


def _write_parquet(batches: Iterable[list[Any]], record: type[msgspec.Struct], file: BinaryIO) -> None:
    """One row group for each batch. `time` comes as ISO text and is stored as a timestamp."""
    import pyarrow as pa
    from pyarrow.parquet import ParquetWriter

    fields = _arrow_type(inspect.type_info(record))
    schema = pa.schema([(field.name, pa.timestamp("ms", "UTC")) if field.name == "time" else field for field in fields])
    searched = [name for name in schema.names if name not in _BULK]
    options = {"compression": "zstd", "use_dictionary": _REPETITIVE, "write_statistics": searched}
    with ParquetWriter(file, schema, **options) as writer:
        for batch in batches:
            columns = {field.name: pa.array(_column(batch, field.name), field.type) for field in fields}
            writer.write_table(pa.table(columns).cast(schema))


def _column(batch: list[Any], name: str) -> list[Any]:
    values = list(map(attrgetter(name), batch))
    return msgspec.to_builtins(values) if name == "sections" else values


def _arrow_type(kind: inspect.Type) -> Any:
    import pyarrow as pa

    match kind:
        case inspect.StructType():
            return pa.struct([(field.name, _arrow_type(field.type)) for field in kind.fields])
        case inspect.UnionType():  # with None
            return _arrow_type(kind.types[0])
        case inspect.ListType():
            return pa.list_(_arrow_type(kind.item_type))
        case inspect.DictType():
            return pa.map_(pa.string(), _arrow_type(kind.value_type))
        case inspect.IntType():
            return pa.int64()
        case inspect.FloatType():
            return pa.float64()
        case _:
            return pa.string()
