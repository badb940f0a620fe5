"""Every importer, held to its library's own answers."""

import copy
from functools import cache

import numpy as np
import pandas as pd
import pytest
from sklearn.pipeline import Pipeline

import warehouses
import zoo
import zoo_steps

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
every_model = pytest.mark.parametrize("name", zoo.RECIPES)


@cache
def case(name):
    """The model, its Forest, and its real rows followed by rows on and beside every boundary."""
    model, rows, _ = zoo.fitted(name)
    return model, zoo.added(name), zoo.on_boundaries(zoo.added(name), rows)


def native_leaves(model, rows):
    model = getattr(model, "best_estimator_", model)
    if isinstance(model, Pipeline):
        rows, model = model[:-1].transform(rows), model[-1]
    if hasattr(model, "calc_leaf_indexes"):  # Its leaves are numbered after its splits.
        return model.calc_leaf_indexes(rows) + model.get_tree_leaf_counts() - 1
    if hasattr(model, "booster_"):
        return model.predict(rows, pred_leaf=True)
    if hasattr(model, "_predictors"):  # It names no leaves, so each tree is made to predict its nodes' numbers.
        model = copy.deepcopy(model)
        known, features = model._bin_mapper.make_known_categories_bitsets()
        rows = model._preprocess_X(rows, reset=False)
        trees = [tree for stage in model._predictors for tree in stage]
        for tree in trees:
            tree.nodes["value"] = np.arange(len(tree.nodes))
        return np.column_stack([tree.predict(rows, known, features, n_threads=1) for tree in trees])
    return model.apply(rows).reshape(rows.shape[0], -1)


def in_sql(macro, name, rows):
    zoo.store().connection.register("given", rows.assign(id=range(len(rows))))
    return zoo.store().sql(f"from fql.{macro}(?, 'given', 'id')", [name])


@every_model
def test_predictions_equal_the_librarys(name):
    model, forest, rows = case(name)
    found = zoo.grid(forest.predict(rows), "prediction", len(rows))
    margin = zoo.tolerance(model)
    np.testing.assert_allclose(found, zoo.native_predictions(model, rows), rtol=margin, atol=margin)


# Wrappers name no leaves, and the trees of probed steps may have copies of theirs.
@pytest.mark.parametrize("name", [name for name in zoo.RECIPES if name not in {*zoo.WRAPPED, *zoo_steps.RECIPES}])
def test_leaves_equal_the_librarys(name):
    model, forest, rows = case(name)
    found = zoo.grid(forest.leaves(rows), "leaf", len(rows))
    expected = native_leaves(model, rows)
    if "LGBM" in repr(model):  # Its leaves are numbered after its splits.
        n_splits = zoo.store().sql("select n_nodes // 2 from fql.trees where model = ? order by tree", [name])
        expected = expected + n_splits.T.values
    np.testing.assert_array_equal(found, expected)


@every_model
def test_contributions_add_up_to_the_score(name):
    _, forest, rows = case(name)
    totals = forest.explain(rows).groupby(["row_key", "output"], observed=True, sort=False).contribution.sum()
    np.testing.assert_allclose(totals, forest.predict(rows).score, atol=1e-9)


@pytest.mark.parametrize("method", ["predict", "explain"])
@every_model
def test_sql_equals_the_kernels(name, method):
    _, forest, rows = case(name)
    rows = rows.sample(400, random_state=0).reset_index(drop=True)
    zoo.assert_same_rows(in_sql(method, name, rows), getattr(forest, method)(rows))


@pytest.fixture(scope="module")
def postgres(need):
    with warehouses.started("postgres", need) as engine:
        yield engine


@every_model
def test_a_warehouse_equals_the_kernels(name, postgres):
    """tests/warehouse runs the other engines, on fewer models."""
    _, forest, rows = case(name)
    postgres.load("given", rows := rows.sample(100, random_state=0).assign(id=range(100)))
    found = postgres.run(forest.to_sql("explain", "given", "id", dialect="postgres", scale="prediction"))
    warehouses.assert_same_explanations(found, forest.explain(rows, "id", scale="prediction"))


@every_model
def test_features_are_the_users_own_columns(name):
    _, forest, rows = case(name)
    stats = forest.split_stats()
    assert set(stats.feature) == set(rows.columns) - ({"carrier"} if "drop" in name else set())
    assert stats.importance.sum() == pytest.approx(1)


@every_model
def test_histograms_hold_all_the_weight(name):
    _, forest, _ = case(name)
    splits = forest.splits().query("split_kind != 'category'").groupby(["output", "feature"]).gain.sum()
    binned = forest.threshold_histograms().groupby(["output", "feature"]).weight.sum()
    pd.testing.assert_series_equal(binned[binned != 0], splits[splits != 0], check_names=False)
