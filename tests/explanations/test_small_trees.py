"""Testing every split for all rows gives the scores of walking the trees, at the limits of what fits in a byte."""

import numpy as np
import pandas as pd
import pytest
from lightgbm import LGBMRegressor
from sklearn.ensemble import ExtraTreesRegressor

import zoo
from forestql.kernels import small_trees

RANDOM = np.random.default_rng(0)
ROWS = pd.DataFrame(RANDOM.normal(size=(3000, 2)), columns=["a", "b"]).mask(RANDOM.random((3000, 2)) < 0.1)


@pytest.mark.parametrize(("n_leaves", "is_small"), [(2, True), (256, True), (257, False)])
def test_trees_with_up_to_256_leaves_and_a_feature_with_many_more_cuts(one_db, n_leaves, is_small):
    model = ExtraTreesRegressor(8, max_leaf_nodes=n_leaves, random_state=0).fit(ROWS, RANDOM.normal(size=(3000, 2)))
    forest = one_db.add(model)
    assert (one_db._models.compiled("model").small_trees is not None) == is_small
    everywhere = zoo.on_boundaries(forest, ROWS[:300])
    for rows in (everywhere, everywhere[:1], everywhere[:512], everywhere[:513]):
        found = zoo.grid(forest.predict(rows), "prediction", len(rows))
        np.testing.assert_allclose(found, model.predict(rows), atol=1e-12)


def test_a_category_with_more_labels_than_fit_in_a_word(one_db):
    rows = ROWS.assign(shop=pd.Categorical(RANDOM.integers(150, size=len(ROWS))))
    target = rows.a.fillna(3) + (rows.shop.astype(int) % 3 == 0)
    model = LGBMRegressor(n_estimators=10, num_leaves=8, min_data_per_group=5, verbose=-1).fit(rows, target)
    forest = one_db.add(model)
    assert one_db._models.compiled("model").small_trees is not None
    np.testing.assert_allclose(forest.predict(rows).prediction, model.predict(rows), atol=1e-12)


@pytest.mark.parametrize("name", ["forest of words", "lightgbm zero as missing", "xgboost categories", "voting"])
def test_both_ways_give_the_same_bits(one_db, monkeypatch, name):
    model, rows, _ = zoo.fitted(name)
    forest = one_db.add(model)
    rows = zoo.on_boundaries(forest, rows)
    expected = forest.predict(rows).score
    monkeypatch.setattr(small_trees, "MAX_LEAVES", 0)
    assert one_db.add(model, replace=True).predict(rows).score.equals(expected)
