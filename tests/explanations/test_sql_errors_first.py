"""The macros that build on the walk refuse bad input before they walk the trees, and follow trees of any depth."""

import duckdb
import numpy as np
import pandas as pd
import pytest
from sklearn.tree import DecisionTreeClassifier

import forestql

N_ROWS = 60


@pytest.fixture(scope="module")
def chain():
    """Alternating classes make a tree with one level for each row."""
    rows = pd.DataFrame({"x": np.arange(N_ROWS, dtype=float), "z": 0.0})
    return DecisionTreeClassifier(random_state=0).fit(rows, np.arange(N_ROWS) % 2), rows


@pytest.fixture(scope="module")
def client(chain, tmp_path_factory):
    model, _ = chain
    path = tmp_path_factory.mktemp("errors") / "store.duckdb"
    with forestql.connect(path) as db:
        db.add(model, "m")
    with duckdb.connect(str(path), read_only=True) as plain:
        plain.execute(f"""
            create temp table t as select range as id, range::double as x, 0 as z, range % 2 as y from range({N_ROWS});
            create temp view narrow as select id, x from t;
            create temp view worded as select id, 'high' as x, z from t;
            create temp view repeated as select 1 as id, x, z from t;
        """)
        yield plain


@pytest.mark.parametrize(
    ("call", "message"),
    [
        ("partial_dependence('other', 't', 'x')", "There is no model 'other'"),
        ("partial_dependence('m', 'narrow', 'x')", "The rows have no column 'z'"),
        ("partial_dependence('m', 't', 'x', points := 0)", "points must be a whole number"),
        ("flips('other', 't', 'id')", "There is no model 'other'"),
        ("flips('m', 't', 'key')", "The rows have no key column 'key'"),
        ("rules('m', 't', target := 'label')", "The rows have no column 'label'"),
        ("rules('m', 't', depth := 11)", "depth must be a whole number"),
        ("rules('m', 't', overlap := 0)", "overlap must be above 0"),
        ("similar_rows('m', 't', 'id', k := 0)", "k must be a whole number"),
        ("similar_rows('m', 't', 'id', among := 'narrow')", "The rows have no column 'z'"),
        ("compare_decisions('m', 'other', 't', 'id')", "There is no model 'other'"),
        ("compare_decisions('m', 'm', 't', 'key')", "The rows have no key column 'key'"),
    ],
)
def test_bad_names_and_options_fail_when_the_query_is_bound(client, call, message):
    with pytest.raises(duckdb.Error, match=f"forestql: {message}"):
        client.execute(f"from fql.{call} where false").fetchall()


@pytest.mark.parametrize(
    ("call", "message"),
    [
        ("partial_dependence('m', 'worded', 'w')", "has no feature 'w'"),
        ("flips('m', 'worded', 'id', cutoff := 2)", "must be between 0 and 1"),
        ("flips('m', 'worded', 'id', features := ['w'])", "has no feature 'w'"),
        ("rules('m', 'worded', output := 'w')", "has no output 'w'"),
        ("compare_decisions('m', 'm', 'worded', 'id', cutoff := 2)", "must be between 0 and 1"),
    ],
)
def test_options_that_do_not_suit_the_model_fail_before_the_rows_are_used(client, call, message):
    with pytest.raises(duckdb.Error, match=message):
        client.execute(f"from fql.{call}").fetchall()


@pytest.mark.parametrize(
    ("call", "message"),
    [
        ("partial_dependence('m', 'worded', 'z')", "must hold numbers"),
        ("rules('m', 'worded')", "must hold numbers"),
        ("flips('m', 'repeated', 'id')", "more than once"),
        ("similar_rows('m', 'repeated', 'id')", "more than once"),
    ],
)
def test_bad_rows_fail_under_a_limit(client, call, message):
    with pytest.raises(duckdb.Error, match=message):
        client.execute(f"select count(*) from (from fql.{call} limit 1)").fetchall()


def test_detours_reach_the_bottom_of_a_very_deep_tree(chain, client):
    model, rows = chain
    assert model.get_depth() == N_ROWS - 1
    curve = client.execute(f"select value, prediction from fql.partial_dependence('m', 't', 'x', points := {N_ROWS})")
    assert dict(curve.fetchall()) == pytest.approx(dict(zip(rows["x"], model.predict_proba(rows)[:, 1], strict=True)))
    flipped = client.execute("select new_value from fql.flips('m', 't', 'id') order by row_key").fetchall()
    new_rows = rows.assign(x=[value for (value,) in flipped])
    assert (model.predict(new_rows) != model.predict(rows)).all()
    assert (new_rows["x"] - rows["x"]).abs().to_numpy() == pytest.approx(1)
