import csv
import io
from datetime import datetime
from pathlib import Path
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given
from hypothesis import strategies as st

from thresher.errors import ThresherError
from thresher.files.cells import ID, NUMBER, TIME, parse_all, times
from thresher.files.reading import whole_lines
from thresher.files.tables import Column, TableReader, read_header, read_table

COLUMNS = [Column("id", ID, ("user_id",)), Column("weight", NUMBER)]


def read(text, columns=COLUMNS, **options):
    Path("t.csv").write_bytes(text if isinstance(text, bytes) else text.encode())
    return [values for _, values in read_table("t.csv", columns, **options)]


@pytest.mark.parametrize(
    "text",
    [
        "id,weight\n7,1200.5\nb,3\n",
        "\ufeffWeight ; User ID ;\r\n1.200,5 ; 7.0 ;\r\n;;\r\n \r\n3;b",
        'sep=,\nExport of id and weight\n\nid,note,weight\n7,"two\nlines","1,200.5"\nb,,3\nTotal,,1203.5\n',
        "id\tweight\r7\t1 200,5\rb\t3\r",
        "```csv\nid|weight\n7|1.2005E+03\nid|weight\nb|３\n```\n",
        "id  weight\n7  1200.5\nb  3\n",
        "id\tweight\r\n7\t1200.5\r\nb\t3\r\n".encode("utf-16"),
    ],
)
def test_a_table_as_people_save_it_gives_the_clean_result(text):
    assert read(text) == [("7", 1200.5), ("b", 3)]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "t.csv is empty"),
        (b"\xd0\xcf\x11\xe0", "workbook"),
        ("PK\x03\x04", "the archive is cut short"),
        ("id,size\na,1\n", "no header names the column weight; the nearest row has: id, size"),
        ("id,weight\na,1\nb,n/a\n", "t.csv:3: column weight: 'n/a' is not a number"),
        ("id,weight\na,NaN\n", "t.csv:2: column weight: 'NaN' is not a number"),
        ("id,weight\na\n", "t.csv:2: column weight: the cell is empty"),
        ("id,weight\na,1,5\n", "t.csv:2: it has 3 cells where the header has 2"),
        ("id;weight\na;1,234\n", "t.csv:2: .* may mark thousands or decimals"),
        ("id;weight\na;1,5\nb;2.5\n", "t.csv:3: column weight: '2.5' is not a number"),
        ("id,weight\na,1\n#N/A,2\n", "t.csv:3: column id: #N/A is a spreadsheet's error"),
        ("id,weight\n1.14983E+18,1\n", "t.csv:2: .* has lost digits"),
        ("id,weight\n1149825924029980000,1\n1149824717089570000,2\n", "a spreadsheet has rounded the ids"),
        ('id,weight\na,1\n"b,2\nc,3\n', "t.csv:3: a quote is misplaced or not closed"),
        (b"id,weight\na,1\n\xe9,2\n", "t.csv:3: column id: the text is not UTF-8"),
    ],
)
def test_a_fault_is_named_with_its_place(text, message):
    with pytest.raises(ThresherError, match=message):
        read(text)


def test_a_stray_quote_costs_only_its_own_row():
    bad = []
    rows = read('id,weight\n"a,1\n' + "b,2\n" * 500 + '"c",3\n', on_bad=lambda line, *_: bad.append(line))
    assert (len(rows), bad) == (501, [2])


def test_tab_separated_text_need_not_know_quoting():
    assert read('id\ttext\n1\t"Go" he said\n2\t"open\n3\tend\n', [Column("text")]) == [
        ('"Go" he said',),
        ('"open',),
        ("end",),
    ]


def test_only_plain_data_is_taken_for_a_table_without_header():
    assert read("# Nodes: 3\n1 2\n3 4\n", headerless=True) == [("1", 2), ("3", 4)]
    with pytest.raises(ThresherError, match="no header"):
        read("node1,node2\n1,2\n", headerless=True)


def test_the_header_gives_the_columns_that_were_not_asked_for():
    Path("t.csv").write_text("title\nID,a,b,\n1,2,3,\n")
    assert read_header("t.csv", [Column("id")]) == ["ID", "a", "b"]


@pytest.mark.parametrize(
    "cells",
    [
        ["2024-03-02T00:00:00Z", "2024-03-15 01:00+01:00"],
        ["1709337600", "1710460800000"],
        ["02/03/2024", "15/03/2024"],
        ["3/2/24 12:00 AM", "3/15/24 0:00"],
        ["02.03.2024", "2024/03/15"],
        ["Sat Mar 02 00:00:00 +0000 2024", "15 March 2024"],
        ["20240302", "2024-03-15 00:00:00 UTC"],
    ],
)
def test_a_column_settles_how_its_dates_are_spelt(cells):
    assert read("\n".join(["at,", *(f"{cell}," for cell in cells)]), [Column("at", TIME)]) == [
        (1709337600,),
        (1710460800,),
    ]


@pytest.mark.parametrize(
    ("cell", "cause"),
    [
        ("02/03/2024", "day first or month first"),
        ("45366.5", "day number"),
        ("10:30", "not a whole date"),
        ("2024-03-02 10:00 CST", "several meanings"),
    ],
)
def test_a_time_is_never_guessed(cell, cause):
    with pytest.raises(ThresherError, match=cause):
        read(f"at,\n{cell},\n", [Column("at", TIME)])


@given(
    st.lists(st.tuples(*[st.text('ab é",;\t\n', min_size=1).map(lambda text: f"x{text}x")] * 2), max_size=8),
    st.sampled_from(",;\t"),
    st.integers(1, 40),
)
def test_whatever_the_csv_module_writes_is_read_back_in_chunks_of_any_size(rows, separator, size):
    csv.writer(out := io.StringIO(), delimiter=separator).writerows([("one", "two"), *rows])
    data = out.getvalue().encode()
    blocks = whole_lines(data[at : at + size] for at in range(0, len(data), size))
    assert [
        values for batch in TableReader("t", blocks, [Column("one"), Column("two")]).batches() for _, values in batch
    ] == rows


def test_hashes_are_taken_for_data_and_not_for_a_header():
    edges = read("b2d5748083d6,aa01ffee\n", [Column("from", ID), Column("to", ID)], headerless=True)
    assert edges == [("b2d5748083d6", "aa01ffee")]


@pytest.mark.parametrize("kind", [ID, NUMBER, TIME, times(ZoneInfo("Europe/Paris"))])
@given(
    st.lists(st.integers(0, 10**14).map(str), min_size=1)
    | st.lists(st.floats().map(str), min_size=1)
    | st.lists(st.datetimes(timezones=st.none() | st.timezones()).map(datetime.isoformat), min_size=1)
)
def test_a_column_read_at_once_is_as_its_cells_read_one_by_one(kind, cells):
    def outcome(read):
        try:
            return read()
        except ValueError as error:
            return str(error)

    parse = kind.fit([])
    assert outcome(lambda: parse_all(parse, cells)) == outcome(lambda: list(map(parse, cells)))


@pytest.mark.parametrize(("other", "value"), [("0,5", 2668), ("0.5", 2.668)])
def test_a_point_parts_thousands_where_another_column_has_decimal_commas(tmp_path, other, value):
    (path := tmp_path / "table.csv").write_text(f"share;count\n{other};2.668\n1;12\n")
    assert [row for _, row in read_table(path, [Column("count", NUMBER)])] == [(value,), (12,)]


def test_a_parquet_file_is_named_as_one(tmp_path):
    (path := tmp_path / "table").write_bytes(b"PAR1\x15\x04\x00\x00")
    with pytest.raises(ThresherError, match="is Parquet"):
        list(read_table(path, [Column("count", NUMBER)]))
