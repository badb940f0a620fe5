"""The macros that stream: filters reach the rows before the trees are walked, and errors still come first."""

import json
import re
import subprocess
import sys

import duckdb
import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestRegressor
from test_clients import CLIENT, CLIENTS

import forestql
import zoo
from forestql import ForestQLError

N_ROWS = 5_000  # Several of DuckDB's chunks, so that a limit could stop short of the last.
NAMES = ["size", "unit price", "age"]
CALLS = {
    "predict": "fql.predict('{model}', '{rows}', '{key}', keep := {keep})",
    "leaves": "fql.leaves('{model}', '{rows}', '{key}', keep := {keep})",
    "explain": "fql.explain('{model}', '{rows}', '{key}', keep := {keep})",
    "rescaled": "fql.explain('{model}', '{rows}', '{key}', scale := 'prediction', keep := {keep})",
}
each_call = pytest.mark.parametrize("macro", CALLS)
each_model = pytest.mark.parametrize("model", ["masks", "lists"])


def call(macro, model="masks", rows="sales", key="id", keep=("region",)):
    return CALLS[macro].format(model=model, rows=rows, key=key, keep=list(keep))


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    """A store that has been closed, since DuckDB keeps less of a macro on disk than in memory."""
    path = tmp_path_factory.mktemp("streaming") / "store.duckdb"
    rows = pd.DataFrame(np.random.default_rng(0).normal(size=(N_ROWS, 3)), columns=NAMES)
    with forestql.connect(path) as db:
        db.add(HistGradientBoostingClassifier(max_iter=2, max_leaf_nodes=8).fit(rows, rows.age.round() % 3), "masks")
        db.add(RandomForestRegressor(2, max_depth=8, random_state=0).fit(rows, rows.sum(axis=1)), "lists")
        regions = np.array(["north", "south", None, "east"])[rows.index % 4]
        db.connection.from_df(rows.assign(id=rows.index, region=regions)).create("sales")
        db.sql(f"""
            create view with_a_word as select * replace (if(id = {N_ROWS - 3}, 'old', age::varchar) as age) from sales;
            create view with_a_repeat as select * replace (least(id, {N_ROWS - 2}) as id) from sales
        """)
        assert len(db.sql("from duckdb_tables() where starts_with(table_name, 'masks_')")) == 1
    return path


@pytest.fixture(scope="module")
def store(path):
    with forestql.connect(path, read_only=True) as db:
        yield db


def operators(plan):
    for operator in plan:
        yield operator
        yield from operators(operator["children"])


def filters_on_sales(plan):
    scans = [each["extra_info"] for each in operators(json.loads(plan))]
    return [str(scan.get("Filters")) for scan in scans if str(scan.get("Table")).endswith("sales")]


@each_model
@each_call
def test_a_filter_on_the_key_reaches_the_tables_scan_through_views(store, macro, model):
    store.sql("create or replace temp view recent as from sales")
    store.sql(f"create or replace temp view answer as from {call(macro, model, 'recent')}")
    [filters] = filters_on_sales(store.sql("explain (format json) from answer where row_key = 777").explain_value[0])
    assert "777" in filters
    zoo.assert_same_rows(store.sql("from answer where row_key = 777"), store.sql("from answer").query("row_key == 777"))


@each_model
@each_call
def test_rows_that_a_filter_on_a_kept_column_leaves_out_are_not_scored(store, macro, model):
    """The row with a word for its age is in the south."""
    for wanted in ("region = 'north'", "region is null"):
        found = store.sql(f"from {call(macro, model, 'with_a_word')} where {wanted}")
        zoo.assert_same_rows(found, store.sql(f"from (from {call(macro, model)} offset 0) where {wanted}"))
        assert found.row_key.nunique() == N_ROWS / 4


@each_model
@each_call
@pytest.mark.parametrize("clause", ["limit 1", "where row_key > 10 limit 1", "where region is distinct from 'north'"])
@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("with_a_word", r"^Column 'age' must hold numbers, but has 'old'\.$"),
        ("with_a_repeat", rf"^The key column 'id' has '{N_ROWS - 2}' more than once"),  # In two regions.
    ],
)
def test_no_filter_or_limit_hides_an_error_in_the_rows_that_are_read(store, macro, model, clause, rows, message):
    with pytest.raises(ForestQLError, match=message):
        store.sql(f"from {call(macro, model, rows)} {clause}")


@each_model
@each_call
def test_a_count_does_not_hide_an_error(store, macro, model):
    with pytest.raises(ForestQLError, match="more than once"):
        store.sql(f"select count(*) from {call(macro, model, 'with_a_repeat')}")


BINDING_ERRORS = {
    call("explain", model="early"): r"There is no model 'early'\. The store has: 'lists', 'masks'\.",
    call("predict", rows="sails"): "sails does not exist",
    call("leaves", key="number"): r"The rows have no key column 'number'\.",
    call("explain", keep=["town"]): r"The rows have no column 'town'\.",
    call("explain", keep=["Model"]): "keep names 'Model', which the result has already",
    call("predict", keep=["age", "AGE"]): "keep names 'AGE'",
    "fql.average_contributions('lists', 'fql.models')": r"no column 'size'\. .* no column 'unit price'\.",
    "fql.explain('lists', 'sales', 'id', method := 'lime')": "There is no method 'lime'",
    "fql.explain('lists', 'sales', 'id', scale := null)": "There is no scale ''",
}


@pytest.mark.parametrize(("query", "message"), BINDING_ERRORS.items())
def test_a_wrong_name_fails_when_the_query_is_bound(store, query, message):
    with pytest.raises(ForestQLError, match=message) as error:
        store.sql(f"describe from {query} where false")
    assert "BOOL" not in str(error.value)


def test_kept_columns_come_last_as_they_were_asked_for(store):
    keep = ["Unit_Price", "region"]
    for method in ("predict", "explain"):
        expected = getattr(store["masks"], method)("sales", "id", keep=keep)
        zoo.assert_same_rows(store.sql(f"from {call(method, keep=keep)}"), expected)
    assert store.sql("from fql.leaves('lists', 'sales', 'id', keep := 'age')").columns[-1] == "age"


def test_rows_may_be_a_cte_a_parquet_file_or_a_stream_that_is_read_once(store, tmp_path):
    rows, expected = store.sql("from sales limit 50"), store["lists"].predict("sales", "id").score[:50]
    rows.to_parquet(file := tmp_path / "it's.parquet")
    store.connection.register("once", duckdb.from_df(rows).to_arrow_reader(7))
    for name in ("recent", str(file), "once"):
        query = "with recent as (from sales limit 50) from fql.predict('lists', ?, 'id') order by row_key"
        np.testing.assert_allclose(store.sql(query, [name]).score, expected)


@pytest.mark.parametrize("version", ["1.4", "1.5"])
def test_older_clients_push_filters_down_and_raise_errors_first(path, need, version):
    need((CLIENTS / version).is_dir(), f"needs DuckDB {version}")
    calls = [(macro, model) for macro in CALLS for model in ("masks", "lists")]
    plans = [f"explain (format json) from {call(*each)} where row_key = 777" for each in calls]
    errors = {f"describe from {query}": message for query, message in BINDING_ERRORS.items()}
    errors |= {f"from {call(*each, 'with_a_repeat')} limit 1": "more than once" for each in calls}
    command = [sys.executable, "-I", "-S", "-c", CLIENT, CLIENTS / version, path]
    child = subprocess.run(command, input=json.dumps([*plans, *errors]), capture_output=True, text=True, check=True)
    _, answers = json.loads(child.stdout)
    assert not child.stderr
    for answer in answers[: len(plans)]:
        [filters] = filters_on_sales(answer["data"][0][1])
        assert "777" in filters
    for answer, message in zip(answers[len(plans) :], errors.values(), strict=True):
        assert isinstance(answer, str), message
        assert re.search(message, answer)
