from datetime import datetime, timedelta

import pytest

from thresher.errors import BadCall
from thresher.text.times import parse_zone


@pytest.mark.parametrize(
    ("hours", "names"),
    [
        (2, ["UTC+2", "utc+02", "GMT +2", "(UTC+02:00)", "+02:00", "+0200", "+2", "Etc/GMT-2", "europe/athens"]),
        (-5, ["GMT-5", "UTC−05:00", "-05:00", "America/New_York"]),
        (5.5, ["UTC+5:30", "GMT+0530", "+530"]),
        (-0.5, ["UTC-0:30"]),
        (0, ["UTC", "utc", "GMT", "Z", "GMT+0"]),
    ],
)
def test_a_zone_is_read_as_people_mean_it(hours, names):
    for name in names:
        assert parse_zone(name).utcoffset(datetime(2024, 1, 31)) == timedelta(hours=hours), name


@pytest.mark.parametrize("name", ["Mars", "UTC+", "UTC+25", "+02:75", "UTC+5.5", "CST-6", "Europe", "2"])
def test_an_unknown_or_ambiguous_zone_is_refused(name):
    with pytest.raises(BadCall, match="no time zone"):
        parse_zone(name)
