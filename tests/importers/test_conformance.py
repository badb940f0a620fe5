"""Every importer, held to its library's own answers."""

import copy
from functools import cache

import numpy as np
import pandas as pd
import pytest
from sklearn.pipeline import Pipeline

import zoo

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
every_model = pytest.mark.parametrize("name", zoo.RECIPES)


@cache
def case(name):
    """The model, its Forest, and its real rows followed by rows on and beside every boundary."""
    model, rows, _ = zoo.fitted(name)
    forest = zoo.added(name)
    cuts = zoo.store().sql(
        "select distinct feature, boundary from fql.nodes where model = ? and split_kind = 'number'", [name]
    )
    numbers = zoo.store().sql("select feature from fql.features where model = ? and kind = 'number'", [name]).feature
    rows = rows.astype(dict.fromkeys(numbers, float))
    parts = [rows]
    for feature, own in cuts.sort_values(["feature", "boundary"]).groupby("feature"):
        edges = np.concatenate([np.nextafter(own.boundary, -np.inf), own.boundary, np.nextafter(own.boundary, np.inf)])
        parts.append(rows.sample(2 * len(edges), replace=True, random_state=0).assign(**{feature: np.tile(edges, 2)}))
    return model, forest, pd.concat(parts, ignore_index=True)


def native_leaves(model, rows):
    model = getattr(model, "best_estimator_", model)
    if isinstance(model, Pipeline):
        rows, model = model[:-1].transform(rows), model[-1]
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


@pytest.mark.parametrize("name", [name for name in zoo.RECIPES if name not in zoo.WRAPPED])  # They name no leaves.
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
