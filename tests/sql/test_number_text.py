"""A feature's number reads as a date where it counts time."""

import pandas as pd
import pytest

import forestql


@pytest.fixture(scope="module")
def text():
    with forestql.connect(":memory:") as db:
        db.connection.execute("set TimeZone = 'Asia/Tokyo'")
        yield lambda *given: db.connection.execute("select fql_private.number_text(?, ?, ?)", given).fetchall()[0][0]


@pytest.mark.parametrize("unit", ["s", "ms", "us", "ns"])
@pytest.mark.parametrize("moment", ["2024-02-29", "1931-07-01 23:15:07", "2024-03-10 12:00:00"])
def test_a_count_of_time_reads_as_a_date_in_utc(text, unit, moment):
    count = pd.Series([pd.Timestamp(moment)]).dt.as_unit(unit).astype("int64")[0]
    assert text(float(count), "timestamp", unit) == text(float(count), "timestamptz", unit) == moment


def test_other_numbers_read_as_themselves(text):
    assert [text(number, "number", "s") for number in (4.0, 0.25, None)] == ["4", "0.25", None]
    assert [text(number, "timestamp", "s") for number in (1e300, float("inf"))] == ["1e+300", "inf"]
