"""fql.explain(method := 'shap'), from plain DuckDB clients, against the kernels and against every coalition."""

import json
import subprocess
import sys
from pathlib import Path

import duckdb
import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import RandomForestRegressor
from sklearn.tree import DecisionTreeRegressor
from test_clients import CLIENT, CLIENTS
from test_every_model_in_every_client import rows_on_boundaries

import coalitions
import forestql
import zoo

each_client = pytest.mark.parametrize("version", ["1.4", "1.5", "installed"])


def shap_query(model, rows, options=""):
    return f"from fql.explain('{model}', '{rows}', 'id', method := 'shap'{options})"


def add_with_covers(db, name, change):
    """A small forest whose nodes' covers were changed before it was added."""
    rows, targets = zoo.trips()
    model = RandomForestRegressor(3, max_depth=5, random_state=0).fit(zoo.numeric(rows), targets["number"])
    for tree in model.estimators_:
        change(tree.tree_.weighted_n_node_samples, tree.tree_)
    return db.add(model, name)


def empty_some_nodes(cover, tree):
    """Including both children of some splits."""
    cover[3::3] = cover[4::6] = 0


def make_a_leaf_negative(cover, tree):
    cover[-1] = -0.5


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    """Its path, and what the kernels give for each query."""
    path, expected = tmp_path_factory.mktemp("shap") / "store.duckdb", {}
    with forestql.connect(path) as db:

        def expect(forest, table, rows=None, scale="score"):
            if rows is not None:
                db.connection.from_df(rows).create(table)
            query = shap_query(forest.name, table, f", scale := '{scale}'")
            expected[query] = forest.explain(table, "id", method="shap", scale=scale)

        for name in ("pipeline", "pipeline ordinal", "lightgbm", "hist", "hist three", "forest", "forest of words"):
            forest, table = db.add(zoo.fitted(name).model, name), name.replace(" ", "_")
            expect(forest, table, rows_on_boundaries(db, name)[20:60])
        expect(db["hist three"], "hist_three", scale="prediction")

        db.sql("create table unseen as select * replace ('new' as carrier) from pipeline")
        for name in ("pipeline", "pipeline ordinal", "lightgbm"):
            expect(db[name], "unseen")
        scaled = "select feature, boundary from fql.nodes where model = 'pipeline' and split_kind = 'number'"
        near = zoo.trips(200)[0].reset_index(names="id").astype(dict.fromkeys(zoo.NUMBERS, "float32"))
        for row, (feature, boundary) in enumerate(db.sql(scaled).query("abs(boundary) < 1e30").values[:200]):
            near.loc[row, feature] = np.float32(boundary)
        expect(db["pipeline"], "floats", near)
        db.sql("create table infinite as select * replace (if(id % 2 = 0, 'inf', '-inf')::double as load) from hist")
        expect(db["hist"], "infinite")

        expect(add_with_covers(db, "zero covers", empty_some_nodes), "forest")
        add_with_covers(db, "negative covers", make_a_leaf_negative)
        rows = zoo.fitted("forest").rows
        expect(db.add(RandomForestRegressor(3).fit(rows, np.full(len(rows), 7.0)), "no splits"), "forest")
        expect(db.add(RandomForestRegressor(9, random_state=0).fit(rows[:4], [1, 1, 1, 2]), "some splits"), "forest")
        rows = pd.DataFrame(np.vstack([np.eye(100), np.zeros((100, 100))])).add_prefix("x")
        chain = DecisionTreeRegressor(random_state=0).fit(rows, np.repeat([1.0, 0.0], 100))
        assert chain.get_depth() == 100
        rows = pd.concat([rows[97:101], 1 - rows[99:101]], ignore_index=True)
        expect(db.add(chain, "chain"), "chain", rows.reset_index(names="id"))
    return path, expected


@pytest.fixture
def ask(store, need, version):
    """Each query's answer from a plain read-only client, or its error."""
    folder = Path(duckdb.__file__).parents[1] if version == "installed" else CLIENTS / version
    need(folder.is_dir(), f"needs DuckDB {version}")

    def ask(*queries):
        command = [sys.executable, "-I", "-S", "-c", CLIENT, folder, store[0]]
        child = subprocess.run(command, input=json.dumps(queries), capture_output=True, text=True, check=True)
        assert not child.stderr
        return json.loads(child.stdout)[1]

    return ask


@each_client
def test_a_plain_client_gives_the_kernels_values(store, ask):
    _, expected = store
    for (query, frame), answer in zip(expected.items(), ask(*expected), strict=True):
        assert isinstance(answer, dict), (query, answer)
        types = {name: object if kind == "category" else kind for name, kind in frame.dtypes.items()}
        zoo.assert_same_rows(pd.DataFrame(**answer, dtype=object).astype(types), frame)


@each_client
def test_negative_covers_are_refused_as_in_python_and_the_path_method_still_works(store, ask):
    refusal, by_path = ask(
        shap_query("negative covers", "forest") + " where false", "from fql.explain('negative covers', 'forest', 'id')"
    )
    with forestql.connect(store[0], read_only=True) as db, pytest.raises(forestql.ForestQLError) as error:
        db["negative covers"].explain("forest", "id", method="shap")
    assert "cover" in str(error.value)
    assert str(error.value) in refusal
    assert len(by_path["data"]) == 40 * 5


@each_client
@pytest.mark.parametrize("wanted", ["row_key = 21", "region = 'north'"])
def test_rows_that_a_filter_leaves_out_are_not_explained(ask, wanted):
    """Every other row has a word for a number."""
    rows = """with mixed as (
        select * replace (case when id = 21 then distance::varchar else 'far' end as distance),
            case when id = 21 then 'north' else 'south' end as region
        from forest
    ) """
    query = rows + shap_query("forest of words", "mixed", ", keep := ['region']")
    filtered, whole = ask(f"{query} where {wanted}", query)
    assert [(row[0], row[-1]) for row in filtered["data"]] == [(21, "north")] * 3 * 5
    assert "far" in whole


@pytest.mark.parametrize("name", ["forest of two targets", "xgboost categories"])
def test_values_are_those_of_enumerating_coalitions(db, name):
    model, rows, _ = zoo.fitted(name)
    forest, rows = db.add(model, "model"), rows[:10]
    db.connection.from_df(rows.reset_index(names="id")).create("given")
    found = db.sql(shap_query("model", "given")).set_index(["row_key", "output", "feature"]).contribution
    features = db.sql("select feature from fql.features order by position").feature.tolist()
    outputs = db.sql("select output from fql.outputs order by position").output
    expected = coalitions.shapley_values(coalitions.worth_by_cover(forest, rows), len(features))
    in_order = pd.MultiIndex.from_product([range(10), outputs, [*features, "(baseline)"]])
    np.testing.assert_allclose(found[in_order], expected.ravel(), atol=1e-6)
