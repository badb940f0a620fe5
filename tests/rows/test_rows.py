"""Rows of every kind in, results of every shape out, and the same errors in Python and SQL."""

from concurrent.futures import ThreadPoolExecutor

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from sklearn import ensemble

import forestql
import zoo
from forestql import ForestQLError, progress
from forestql.checks import memory
from forestql.execution import job

MODEL, ROWS, _ = zoo.fitted("pipeline")
ROWS = ROWS[:60].assign(id=[f"trip {number}" for number in range(60)], part=["train", "test", None] * 20)


@pytest.fixture(scope="module")
def store():
    with forestql.connect() as db:
        db.add(MODEL)
        db.add(zoo.fitted("pipeline strict").model, "strict")
        db.add(zoo.fitted("boosting").model, "complete only")
        db.connection.from_df(ROWS).create("trips")
        db.sql("create temp view passing as from trips; create schema raw; create table raw.trips as from trips")
        yield db


@pytest.fixture
def forest(store):
    return store["model"]


@pytest.fixture
def small_chunks(monkeypatch):
    monkeypatch.setattr(job, "CHUNK_RESULT_ROWS", 100)


SOURCES = {
    "polars": lambda db: pl.from_pandas(ROWS),
    "polars categorical": lambda db: pl.from_pandas(ROWS).cast({"carrier": pl.Categorical, "id": pl.Categorical}),
    "lazy polars": lambda db: pl.from_pandas(ROWS).lazy(),
    "arrow": lambda db: pa.Table.from_pandas(ROWS),
    "stream": lambda db: pa.Table.from_pandas(ROWS).to_reader(7),
    "nullable pandas": lambda db: ROWS.convert_dtypes(),
    "relation": lambda db: db.connection.sql("from trips"),
    "relation of another connection": lambda db: duckdb.connect().from_df(ROWS),
    "decimals and text": lambda db: db.connection.sql(
        "select * replace (distance::decimal(9, 1) as distance, stops::varchar as stops) from trips"
    ),
    "table": lambda db: "TRIPS",
    "table with its schema": lambda db: "raw.trips",
    "temporary view": lambda db: "passing",
}


@pytest.mark.parametrize("source", SOURCES)
def test_every_source_gives_the_same_rows_whole_or_streamed(store, forest, source, small_chunks):
    expected = forest.explain(ROWS, "id", keep="part")
    zoo.assert_same_rows(forest.explain(SOURCES[source](store), "id", keep="part"), expected)
    run = forest.explain(SOURCES[source](store), "id", keep="part", into="why", replace=True)
    zoo.assert_same_rows(store.sql("from why"), expected)
    assert run[["table_name", "model", "method", "n_rows"]].values.tolist() == [["why", "model", "path", 60]]


def test_an_array_goes_by_position(forest):
    rows = ROWS[zoo.NUMBERS + zoo.LABELS]
    zoo.assert_same_rows(forest.explain(rows.to_numpy()), forest.explain(rows))
    with pytest.raises(ForestQLError, match="3 columns with no names, but the model takes 6"):
        forest.explain(np.zeros((2, 3)))


def test_the_key_is_the_column_or_else_the_index_or_else_the_position(store, forest):
    days = pd.date_range("2026-01-01", periods=60)
    assert forest.predict(ROWS.set_index(days)).row_key.tolist() == days.tolist()
    assert forest.predict("trips").row_key.tolist() == list(range(60))
    forest.predict(ROWS.assign(day=days.date), "day", into="scores")
    assert store.sql("select typeof(row_key) as kind from scores").kind[0] == "DATE"


def test_wide_is_the_long_result_pivoted(forest):
    long, wide = forest.explain(ROWS, "id"), forest.explain(ROWS, "id", wide=True)
    assert wide.columns.tolist() == ["row_key", "output", *zoo.NUMBERS, *zoo.LABELS, "(baseline)"]
    np.testing.assert_array_equal(wide.iloc[:, 2:], zoo.grid(long, "contribution", 60))


def test_averages_equal_pandas_and_sql(store, forest, small_chunks):
    result = (
        forest.explain(ROWS, "id", keep="part").query("feature != '(baseline)'").astype({"feature": str, "output": str})
    )
    result["size"] = result.contribution.abs()
    averages = {"mean": ("contribution", "mean"), "mean_abs": ("size", "mean"), "n_rows": ("size", "size")}
    expected = result.groupby(["part", "output", "feature"], dropna=False).agg(**averages).reset_index()
    zoo.assert_same_rows(forest.average_contributions(ROWS, by="part"), expected)
    overall = result.groupby(["output", "feature"]).agg(**averages).reset_index()
    zoo.assert_same_rows(
        forest.average_contributions(pd.concat([ROWS[:30], ROWS[30:].reset_index(drop=True)])), overall
    )
    zoo.assert_same_rows(store.sql("from fql.average_contributions('model', 'trips')"), overall)


def test_no_rows_give_no_rows(store, forest):
    store.sql("create or replace table nothing as from trips limit 0")
    for method in ("predict", "explain", "leaves"):
        found = getattr(forest, method)("nothing", "id")
        assert found.empty
        assert found.columns.tolist() == store.sql(f"from fql.{method}('model', 'nothing', 'id')").columns.tolist()
        assert store.sql(f"from fql.{method}('model', 'nothing', 'id')").empty
    assert forest.average_contributions(ROWS[:0], by="part").empty
    assert forest.explain(ROWS[:0], into="why", replace=True).n_rows[0] == 0


BAD_ROWS = [
    ("other", "from trips", "id", "no model 'other'"),
    ("other", "from trips limit 0", "id", "no model 'other'"),
    ("model", "select * exclude (stops) from trips", "id", "no column 'stops'"),
    ("model", "select * exclude (distance) from trips limit 0", "id", "no column 'distance'"),
    ("model", 'select *, 1 as " Stops" from trips', "id", "more than one column 'stops'"),
    ("model", "from trips", "trip_id", "no key column 'trip_id'"),
    (
        "model",
        "select * replace (if(id = 'trip 59', 'far', stops::varchar) as stops) from trips",
        "id",
        "'stops' must hold numbers, but has 'far'",
    ),
    ("model", "select * replace (nullif(id, 'trip 59') as id) from trips", "id", "'id' has a NULL"),
    ("model", "select * replace (if(id = 'trip 59', 'trip 0', id) as id) from trips", "id", "'trip 0' more than once"),
    (
        "strict",
        "select * replace ('ZZ' as carrier) from trips",
        "id",
        "'carrier' has 'ZZ', a label that this model has not seen",
    ),
    ("complete only", "from trips", "id", "'load' has a missing value"),
]


@pytest.mark.parametrize(("model", "rows", "key", "message"), BAD_ROWS)
def test_bad_input_is_named_in_python_and_leaves_the_store_unchanged(store, model, rows, key, message, small_chunks):
    store["model"].predict("trips", "id", into="kept", replace=True)
    before = store.sql("from kept"), store.sql("from fql.runs")
    with pytest.raises(ForestQLError, match=message):
        store[model].explain(store.connection.sql(rows), key, into="kept", replace=True)
    pd.testing.assert_frame_equal(store.sql("from kept"), before[0])
    pd.testing.assert_frame_equal(store.sql("from fql.runs"), before[1])


@pytest.mark.parametrize(("model", "rows", "key", "message"), BAD_ROWS)
@pytest.mark.parametrize(
    "query",
    [
        "from fql.predict(?, 'bad_rows', ?)",
        "select count(*) from fql.leaves(?, 'bad_rows', ?)",
        "from fql.explain(?, 'bad_rows', ?) where feature = 'refund' limit 1",
        "select sum(contribution) from fql.explain(?, 'bad_rows', ?) where row_key::varchar is distinct from 'trip 3'",
    ],
)
def test_bad_input_is_named_in_sql_whatever_the_query_keeps(store, model, rows, key, message, query):
    store.sql(f"create or replace view bad_rows as {rows}")
    with pytest.raises(ForestQLError, match=message):
        store.sql(query, [model, key])


@pytest.mark.parametrize("macro", ["explain", "leaves"])
def test_a_macro_reads_a_view_over_another_macro(store, forest, macro):
    store.sql("""
        create or replace view flagged as
        from trips where id in (select row_key from fql.predict('model', 'trips', 'id') where prediction > 0.5)
    """)
    flagged = ROWS[MODEL.predict_proba(ROWS)[:, 1] > 0.5]
    zoo.assert_same_rows(
        store.sql(f"from fql.{macro}('model', 'flagged', 'id')"), getattr(forest, macro)(flagged, "id")
    )


def test_a_column_of_nothing_but_missing_values(forest):
    expected = MODEL.predict_proba(ROWS.assign(carrier=pd.Series([np.nan] * 60, dtype=object), load=np.nan))[:, 1]
    assert forest.predict(ROWS.assign(carrier=np.nan, load=None)).prediction.tolist() == pytest.approx(expected)
    assert forest.predict(pa.table(ROWS.assign(carrier=None, load=None))).prediction.tolist() == pytest.approx(expected)


def test_an_unknown_table_is_named(store, forest):
    with pytest.raises(ForestQLError, match="no table, view or file 'trps'"):
        forest.explain("trps")
    with pytest.raises(ForestQLError, match="trps does not exist"):
        store.sql("from fql.explain('model', 'trps', 'id')")


def test_odd_names_stay_names(db):
    names = [
        "value",
        "feature",
        "row_key",
        "model",
        "rows",
        "key",
        'a "b".c',
        "select",
        "it's; --",
        "<b>",
        "цена",
        "number",
    ]
    rows = pd.DataFrame(np.random.default_rng(0).random((40, len(names))), columns=names)
    model = ensemble.RandomForestRegressor(4, random_state=0).fit(rows, rows.sum(axis=1))
    forest = db.add(model, odd := 'o\'dd "name". {name} $1 ?')
    db.connection.from_df(rows.reset_index(names="the key's")).create('"my table"')
    db.sql("create table nodes as select 1 as node; create table features as select 1 as feature")
    expected = forest.explain(rows)
    assert expected.groupby("row_key").contribution.sum().tolist() == pytest.approx(model.predict(rows))
    zoo.assert_same_rows(db.sql("from fql.explain(?, 'my table', ?)", [odd, "the key's"]), expected)
    forest.explain("my table", "the key's", into=odd)
    zoo.assert_same_rows(db.sql('from "' + odd.replace('"', '""') + '"'), expected)
    assert forest.threshold_histogram("it's; --").share.sum() == pytest.approx(1)
    with pytest.raises(ForestQLError, match="keep names 'value'"):
        forest.explain(rows, keep="value")


@pytest.mark.parametrize("max_letters", [60_000, 8])
def test_sql_finds_columns_as_python_does_among_others_like_them(db, monkeypatch, max_letters):
    monkeypatch.setattr("forestql.store.model_sql.MAX_PATTERN_LETTERS", max_letters)
    rows = pd.DataFrame(np.random.default_rng(0).random((40, 4)), columns=["İl", "µg", "unit price", "fql_x"])
    model = ensemble.RandomForestRegressor(4, random_state=0).fit(rows, rows @ [1, 2, 3, 4])
    db.add(model)
    others = {"μg": "Greek", "unit": [[1]] * 40, "İd\N{NO-BREAK SPACE}": range(40)}
    table = rows.assign(**others).rename(columns={"unit price": "\N{NO-BREAK SPACE}Unit_Price "}).iloc[:, ::-1]
    db.connection.from_df(table).create("spelt")
    found = db.sql("from fql.predict('model', 'spelt', 'İd') order by row_key")
    assert found.prediction.tolist() == pytest.approx(model.predict(rows))


def test_threads_share_a_store(store, forest):
    def work(number):
        forest.explain(ROWS[number::8], "id", into=f"part_{number}")
        return forest.explain("trips", "id"), store.sql(f"from part_{number}")

    with ThreadPoolExecutor(8) as pool:
        wholes, parts = zip(*pool.map(work, range(8)), strict=True)
    for found in (*wholes, pd.concat(parts)):
        zoo.assert_same_rows(found, forest.explain(ROWS, "id"))


def test_long_work_shows_progress_on_stderr(monkeypatch, capsys):
    monkeypatch.setattr(progress, "QUIET_SECONDS", 0)
    forestql.connect(progress=True).add(MODEL).explain(ROWS)
    printed = capsys.readouterr()
    assert "60 rows" in printed.err
    assert not printed.out


def test_a_result_too_large_for_memory_points_to_into(forest, monkeypatch):
    monkeypatch.setattr(memory, "RESULT_ROW_BYTES", 1 << 40)
    with pytest.raises(ForestQLError, match="into="):
        forest.explain(ROWS)
