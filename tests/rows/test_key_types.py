"""Keys, kept columns and groups come back in their own types."""

import uuid

import numpy as np
import pandas as pd
import pytest
from sklearn.tree import DecisionTreeRegressor

import forestql
from forestql import ForestQLError

ROWS = pd.DataFrame({"x": np.arange(6.0)})
COLUMNS = {
    "bands": pd.cut(ROWS.x * 4, [-1, 2, 5, 9, 13, 17, 20]),
    "months": pd.Series(pd.period_range("2023-11", periods=6, freq="M")),
    "zoned": pd.Series(pd.date_range("2024-03-28", periods=6, tz="Europe/Oslo")),
    "UUIDs": pd.Series([uuid.UUID(int=number << 100) for number in range(6)]),
}


@pytest.fixture(scope="module")
def store():
    with forestql.connect() as db:
        db.add(DecisionTreeRegressor().fit(ROWS, ROWS.x))
        yield db


@pytest.mark.parametrize("kind", COLUMNS)
def test_a_pandas_column_comes_back_as_it_was(store, kind):
    forest, column = store["model"], COLUMNS[kind]
    rows = ROWS.assign(own=column)[::-1]
    for result in (forest.predict(rows, "own").row_key, forest.predict(rows.set_index("own")).row_key):
        assert (result.tolist(), result.dtype) == (column[::-1].tolist(), column.dtype)
    assert forest.explain(rows, keep="own").own[::2].tolist() == column[::-1].tolist()
    assert forest.similar_rows(rows[:1], "own", among=rows).similar_key.tolist() == [column[5]]
    grouped = forest.average_contributions(rows, by="own")
    assert grouped.own.tolist() == column.tolist()
    assert grouped["mean"].tolist() == pytest.approx(ROWS.x - 2.5)
    assert forest.partial_dependence(rows, "x", [1], by="own").own.tolist() == column.tolist()


@pytest.mark.parametrize(("kind", "first"), [("bands", "(-1, 2]"), ("months", "2023-11")])
def test_bands_and_months_are_text_in_sql(store, kind, first):
    forest, rows = store["model"], ROWS.assign(own=COLUMNS[kind])
    forest.predict(rows, "own", into=kind)
    assert store.sql(f"select row_key from {kind} where score = 0").row_key.tolist() == [first]
    drivers = forest.drivers(forest.explain(rows), rows, segment="own")
    assert drivers[drivers.segment == first].n_rows.tolist() == [1]


@pytest.mark.parametrize("is_lossless", [False, True])
@pytest.mark.parametrize(
    "key",
    [
        "md5(x::varchar)::uuid",
        "md5_number(x::varchar)",
        "x::hugeint - 2",
        "x::bigint::bignum",
        "x::int::varchar::enum('5', '4', '3', '2', '1', '0')",
        "json_object('n', x)",
        "('10:00:00+0' || x::int)::timetz",
        "date '2024-01-01' + x::int",
    ],
)
def test_a_stored_key_has_its_own_type_and_joins_back(store, key, is_lossless):
    store.sql(f"set arrow_lossless_conversion = {is_lossless}")
    store.sql(f"create or replace table given as select {key} as k, x, x > 2 as big from range(6) as t (x)")
    store["model"].predict("given", "k", keep=["k", "big"], into="scores", replace=True)
    store.sql("reset arrow_lossless_conversion")
    joined = store.sql(
        "select typeof(s.row_key) = typeof(g.k) and typeof(s.k) = typeof(g.k) and s.score = g.x "
        "and s.big = g.big and typeof(s.big) = 'BOOLEAN' as holds from scores as s join given as g on s.row_key = g.k"
    )
    assert joined.holds.tolist() == [True] * 6


def test_lists_are_refused_as_features_and_groups(store):
    rows = ROWS.assign(tags=[[1, 2]] * 6)
    with pytest.raises(ForestQLError, match="cannot be grouped by 'tags'"):
        store["model"].average_contributions(rows, by="tags")
    with pytest.raises(ForestQLError, match="one plain value per row"):
        store["model"].predict(rows.assign(x=rows.tags))
