import csv
import io
from datetime import UTC, datetime

from hypothesis import given
from hypothesis import strategies as st
from pyarrow.parquet import ParquetFile

from tests.made import verdict
from thresher.operations.export import formats
from thresher.operations.export.records import PageRecord
from thresher.records.verdicts import Section, Verdict


def written(write, *arguments):
    file = io.BytesIO()
    write(*arguments, file)
    return file.getvalue()


@given(st.text(alphabet="=+-@\t\r\n ,;\"'a1é", max_size=8), st.sampled_from(",;\t"))
def test_no_cell_is_a_formula_whichever_separator_the_spreadsheet_expects(text, separator):
    data = written(formats.write_csv, [verdict(text, kind="user", handle=text, reasons=[text, text])])
    rows = list(csv.reader(io.StringIO(data.decode("utf-8-sig"), newline=""), delimiter=separator))
    assert not any(cell.lstrip().startswith(("=", "+", "-", "@")) for row in rows for cell in row)


def test_csv_holds_ordinary_values_as_they_are():
    data = written(formats.write_csv, [verdict("a.example", "spam", reasons=["één", "two, three"])])
    [row] = csv.DictReader(io.StringIO(data.decode("utf-8-sig")))
    assert (row["id"], row["label"], row["score"], row["reasons"]) == ("a.example", "spam", "0.9", "één | two, three")


def test_pages_go_to_parquet_in_groups_of_bounded_size(monkeypatch):
    monkeypatch.setattr(formats, "_GROUP_BYTES", 10_000)
    pages = [
        PageRecord(f"http://a.example/{i}", "x" * 5000, "2026-01-02T03:04:05Z", 200, links=["b"]) for i in range(5)
    ]
    file = ParquetFile(io.BytesIO(written(formats.write_pages_parquet, [*pages, PageRecord("bare", "")])))
    rows = file.read().to_pylist()
    assert (file.num_row_groups, len(rows)) == (3, 6)
    assert (rows[0]["time"], rows[0]["links"]) == (datetime(2026, 1, 2, 3, 4, 5, tzinfo=UTC), ["b"])
    assert rows[5] == dict.fromkeys(PageRecord.__struct_fields__) | {"url": "bare", "text": ""}


def test_parquet_holds_every_field_of_a_verdict_even_with_no_rows():
    full = verdict(
        "a.example", genre="shop", quality=0.5, sections=[Section("/a/", "spam", 1.0, 3)], classes={"news": 0.25}
    )
    [row] = ParquetFile(io.BytesIO(written(formats.write_verdicts_parquet, [full]))).read().to_pylist()
    assert (row["reasons"], row["quality"], row["classes"]) == (["a reason"], 0.5, [("news", 0.25)])
    assert row["sections"] == [{"path": "/a/", "label": "spam", "score": 1.0, "evidence": 3}]
    none = ParquetFile(io.BytesIO(written(formats.write_verdicts_parquet, [])))
    assert tuple(none.schema_arrow.names) == Verdict.__struct_fields__
