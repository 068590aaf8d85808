from datetime import UTC, datetime
from zoneinfo import ZoneInfo

import pytest

from thresher.errors import BadRecord
from thresher.files.cells import parse_all, times
from thresher.records.fields import unix_time

MOMENT = 1709639100  # 2024-03-05T11:45:00Z


def read(cell, zone=UTC):
    [time] = parse_all(times(zone).fit([cell]), [cell])
    return time


@pytest.mark.parametrize(
    "cell",
    [
        "2024-03-05 13:45:00 GMT+2",
        "2024-03-05 13:45:00 GMT +0200",
        "2024-03-05 13:45:00.000utc+02:00",
        "2024-03-05 06:45:00 UTC-05:00",
        "2024-03-05 06:45 (UTC−05:00)",
        "2024-03-05 06:45:00 EST-0500",
        "2024-03-05 13:45:00 +0200 EET",
        "2024-03-05 11:45:00 GMT",
        "March 5, 2024 5:15 PM GMT+5:30",
        "March 5, 2024 1:45 PM+0200",
        "05-MAR-2024 11:45",
        "Tue Mar 05 13:45:00 GMT+02:00 2024",
        "Tue Mar 05 2024 13:45:00 GMT+0200 (Eastern European Standard Time)",
    ],
)
def test_an_offset_keeps_its_sign_beside_the_name_of_a_zone(cell):
    assert read(cell) == MOMENT


@pytest.mark.parametrize("digits", [202403051245, 20240305124500, 20240305124500000])
def test_a_date_and_a_time_may_be_one_number(digits):
    paris = ZoneInfo("Europe/Paris")
    assert read(str(digits), paris) == read(f"{digits}.0", paris) == unix_time(digits, paris) == MOMENT


def test_such_a_number_keeps_its_milliseconds():
    assert read("20240305114459999") == MOMENT - 0.001


@pytest.mark.parametrize("unit", [1, 10**3, 10**6, 10**9])
def test_unix_time_is_not_taken_for_such_a_number(unit):
    assert read(str(MOMENT * unit)) == MOMENT
    assert read(str(2024030511 * unit)) == pytest.approx(2024030511, abs=0.001)


@pytest.mark.parametrize(
    ("cell", "cause"),
    [("2024-03-05 06:45 EST+5", "several meanings"), ("201213011145", "not a time"), ("2.02403E+13", "not a time")],
)
def test_a_doubtful_offset_or_number_is_refused(cell, cause):
    with pytest.raises(BadRecord, match=cause):
        read(cell)


def read_column(*cells):
    return [datetime.fromtimestamp(time, UTC).date().isoformat() for time in parse_all(times().fit(cells), list(cells))]


@pytest.mark.parametrize(
    "pattern",
    [
        "{d}. 3. 2024 10:30",
        "Tue {d:02}/03/2024 10:00",
        "10:00 {d:02}/03/2024",
        "10:00 PM, {d}/3/2024",
        "{d:02} 03 2024",
        "03.{d:02}.2024",
        "{d:02}/03/24",
        "202403{d:02}.0",
        "2024-03-{d:02} 10:11",
    ],
)
def test_the_column_settles_the_order_of_day_and_month_however_a_date_is_spelt(pattern):
    assert read_column(pattern.format(d=5), pattern.format(d=25)) == ["2024-03-05", "2024-03-25"]


@pytest.mark.parametrize(
    ("cells", "cause"),
    [
        (["Tue 05/03/2024"], "month first"),
        (["24-03-05 10:00"], "year first"),
        (["24/03/15", "24/03/16"], "year first"),
        (["2024-03-05", "45356.5"], "day number"),
    ],
)
def test_a_column_that_leaves_a_date_in_doubt_is_refused(cells, cause):
    with pytest.raises(BadRecord, match=cause):
        read_column(*cells)
