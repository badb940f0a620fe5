"""Pairs on one path against a walk of scikit-learn's own trees, and Friedman's H against its definition."""

from collections import Counter

import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import HistGradientBoostingRegressor, RandomForestRegressor
from sklearn.tree import DecisionTreeRegressor

import zoo
from forestql import ForestQLError


def pairs_on_paths(model):
    """Each pair's gain, number of splits and trees."""
    gains, counts, trees = Counter(), Counter(), set()
    for number, tree in enumerate(each.tree_ for each in model.estimators_):
        weighted, waiting = tree.weighted_n_node_samples * tree.impurity, [(0, set())]
        while waiting:
            node, above = waiting.pop()
            children, feature = [tree.children_left[node], tree.children_right[node]], tree.feature[node]
            if feature >= 0:
                for other in above - {feature}:
                    pair = tuple(model.feature_names_in_[sorted([feature, other])])
                    gains[pair] += weighted[node] - weighted[children].sum()
                    counts[pair] += 1
                    trees.add((pair, number))
                waiting += [(child, above | {feature}) for child in children]
    return gains, counts, Counter(pair for pair, _ in trees)


def test_the_view_equals_a_walk_of_the_trees(db):
    forests = {name: db.add(zoo.fitted(name).model, name) for name in ("forest of words", "forest regressor")}
    for name, forest in forests.items():
        found = forest.interactions()
        zoo.assert_same_rows(db.sql("from fql.interactions where model = ?", [name]), found)
        found = found.set_index(["feature", "other_feature"])
        gains, counts, trees = pairs_on_paths(zoo.fitted(name).model)
        assert found.gain.to_dict() == pytest.approx(dict(gains))
        assert (found.n_splits.to_dict(), found.n_trees.to_dict()) == (counts, trees)
        np.testing.assert_allclose(found.share, found.gain / found.gain.sum())
    forest.interactions(into="pairs")
    zoo.assert_same_rows(db.sql("from pairs"), forest.interactions())


def test_contrast_is_the_interactions_share_of_the_variance(db):
    rows = pd.DataFrame({"a": [-1, -1, 1, 1], "b": [-1, 1, -1, 1]})
    for weight in (0, 1):
        model = DecisionTreeRegressor().fit(rows, 4 * rows.a + 2 * rows.b + weight * rows.a * rows.b)
        assert list(db.add(model, f"m{weight}").interactions().contrast) == pytest.approx([weight / (16 + 4 + weight)])


@pytest.mark.parametrize("name", ["forest of words", "pipeline", "lightgbm zero as missing"])
def test_h_equals_its_definition(db, name):
    model, rows, _ = zoo.fitted(name)
    rows, pair = rows.head(30), ["carrier" if "carrier" in rows else "refund", "load"]

    def dependence(features):
        own, others = np.indices((30, 30)).reshape(2, -1)
        changed = rows.iloc[others].assign(**{feature: rows[feature].array[own] for feature in features})
        means = zoo.native_predictions(model, changed).reshape(30, 30, -1).mean(axis=1)
        return means - means.mean(axis=0)

    extra = dependence(pair) - dependence(pair[:1]) - dependence(pair[1:])
    found = db.add(model, "m").interaction_strength(rows, [pair])
    np.testing.assert_allclose(found.strength, np.sqrt((extra**2).mean(axis=0)))
    np.testing.assert_allclose(found.h_squared, (extra**2).sum(axis=0) / (dependence(pair) ** 2).sum(axis=0))


@pytest.mark.parametrize(
    "model", [RandomForestRegressor(20, min_samples_leaf=5, random_state=0), HistGradientBoostingRegressor(max_iter=30)]
)
def test_a_planted_interaction_is_found_only_where_it_is(db, model):
    rows = pd.DataFrame(np.random.default_rng(0).uniform(-1, 1, (1000, 5)), columns=list("abcde"))
    plain = db.add(model.fit(rows, rows.a + rows.b + rows.c + rows.d), "plain")
    planted = db.add(model.fit(rows, rows.a + rows.b + rows.c + rows.d + 3 * rows.c * rows.d), "planted")
    assert plain.interactions().contrast.max() < 0.05
    assert plain.interaction_strength(rows, 6, sample=200).h_squared.max() < 0.05
    top, strongest = planted.interactions().nlargest(1, "contrast"), planted.interaction_strength(rows, 3, sample=200)
    assert list(top.feature + top.other_feature) == list(strongest.feature + strongest.other_feature)[:1] == ["cd"]
    assert top.contrast.iloc[0] > 0.15
    assert strongest.h_squared[0] > 0.4


def test_stumps_have_no_interactions(db):
    rows = pd.DataFrame(np.random.default_rng(0).random((200, 4)), columns=list("abcd")).assign(c=0, d=0)
    forest = db.add(HistGradientBoostingRegressor(max_iter=20, max_depth=1).fit(rows, rows.a * rows.b), "m")
    assert forest.interactions().empty
    assert forest.interaction_strength(rows).empty
    assert list(forest.interaction_strength(rows, [("a", "b"), ("c", "d"), ("b", "a")]).h_squared) == [0, 0]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"pairs": [("load", "nope")]}, "no feature 'nope'"),
        ({"pairs": [("load", "load")]}, "two different features"),
        ({"pairs": "load"}, "two different features"),
        ({"pairs": 0}, "pairs must be"),
        ({"sample": 1}, "sample must be"),
    ],
)
def test_bad_input_is_named(db, options, message):
    model, rows, _ = zoo.fitted("forest")
    with pytest.raises(ForestQLError, match=message):
        db.add(model, "m").interaction_strength(rows, **options)
