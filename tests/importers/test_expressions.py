"""The SQL of a derived column is one scalar expression over the row, equal to the Pipeline's own output."""

import numpy as np
import pandas as pd
import pytest

from forestql import ForestQLError
from forestql.duck.expressions import parse, require_equal

ROWS = pd.DataFrame(
    {"debt": [1.0, 0, 5, np.nan], "Net income": [3, 0, 0, 2], "day": pd.date_range("2024-01-30", periods=4)}
)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ('DEBT / "net income" -- the load', ROWS.debt / ROWS["Net income"]),
        ("extract(month from day)", ROWS.day.dt.month),
        ("isodow(day::date) - 1", ROWS.day.dt.day_of_week),
        ("case when debt in (0, 1) then 1e-1 else coalesce(debt, -1)::double end", pd.Series([0.1, 0.1, 5, -1])),
    ],
)
def test_sql_that_equals_the_step_is_taken(text, expected):
    expression = parse("x", text, ROWS.columns)
    require_equal(expression, ROWS, expected)
    assert "--" not in expression.sql
    assert set(expression.inputs) <= set(ROWS.columns)


def test_sql_that_differs_is_refused_with_a_row_that_shows_it():
    expression = parse("load", 'debt / nullif("Net income", 0)', ROWS.columns)
    with pytest.raises(ForestQLError, match=r"'load'.* 1 of 4 rows.*'debt': 5.0.* None, and the Pipeline inf"):
        require_equal(expression, ROWS, ROWS.debt / ROWS["Net income"])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("debt + (select 1)", "has a subquery"),
        ("sum(debt) over ()", "has a window"),
        ("debt / avg(debt)", "function 'avg'"),
        ("debt * random()", "function 'random'"),
        ("debt + current_setting('threads')", "function 'current_setting'"),
        ("fql.abs(debt)", "function 'fql.abs'"),
        ("day::timestamptz", "uses the type"),
        ("current_date - day", "reads 'current_date'"),
        ("other.debt", "reads 'other.debt'"),
        ("columns(*)", "has a star"),
        ("debt + ?", "one expression"),
        ("debt from other", "one expression"),
        ("debt; select 1", "one expression"),
        ("debt union select 1", "one expression"),
        ("debt, day", "one expression"),
        ("debt /", "not valid SQL"),
        ("1", "reads no column"),
        (None, "must be SQL text"),
    ],
)
def test_anything_else_is_refused(text, message):
    with pytest.raises(ForestQLError, match=message):
        parse("x", text, ROWS.columns)
