"""Stability, held to a tree worked out on paper and to counts in pandas."""

import numpy as np
import pandas as pd
import pytest
from sklearn.compose import make_column_transformer
from sklearn.pipeline import make_pipeline
from sklearn.tree import DecisionTreeRegressor

import zoo
from forestql import ForestQLError


def frame(x, city, spare=0.0):
    return pd.DataFrame({"x": np.array(x, float), "city": list(city), "spare": spare})


@pytest.fixture(scope="module")
def paper():
    """It cuts x at 5, and sets the city a apart from b and c."""
    rows = frame([0, 10] * 6, "aabbcc" * 2)
    steps = make_column_transformer((zoo.one_hot(sparse_output=False), ["city"]), remainder="passthrough")
    model = make_pipeline(steps, DecisionTreeRegressor()).fit(rows, rows.x + 3 * (rows.city == "a"))
    return zoo.store().add(model, "paper")


def in_sql(name, before, after, bins=10):
    zoo.store().connection.register("earlier", before)
    zoo.store().connection.register("later", after)
    return zoo.store().sql("from fql.stability(?, 'earlier', 'later', bins := ?)", [name, bins])


def test_what_the_model_cannot_see_counts_for_nothing(paper):
    before, after = frame([1, 2, 8, 9], "abbb"), frame([-50, 4.9, 6, 900] * 3, "accz" * 3, spare=[7, np.nan] * 6)
    found = paper.stability(before, after).set_index(["feature", "label"])
    assert (found.psi == 0).all()
    assert list(found.index) == [
        ("city", "a"),
        ("city", "(other labels)"),
        ("spare", "(never split)"),
        ("x", "<= 5"),
        ("x", "> 5"),
    ]
    assert (found.unseen_after["city", "a"], found.missing_after["spare", "(never split)"]) == (0.25, 0.5)


def test_an_empty_bin_counts_as_half_a_row(paper):
    before, after = frame([1, 1, 9, 9], "aaaa"), frame([1, 9, 9, 9, np.nan], "aaaaa")
    found = paper.stability(before, after).query("feature == 'x'")
    p, q = np.array([0.5, 0.5, 0.5 / 4]), np.array([0.2, 0.6, 0.2])
    assert list(found.label) == ["<= 5", "> 5", "(missing)"]
    np.testing.assert_allclose(found.bin_psi, (q - p) * np.log(q / p))
    np.testing.assert_allclose(found.psi, found.bin_psi.sum())
    # One missing value in a hundred is no evidence against four rows.
    assert paper.stability(before, frame([1, 9] * 50 + [np.nan], "a" * 101)).bin_psi.max() < 1e-4


@pytest.mark.parametrize(("name", "bins"), [("pipeline", 4), ("hist", 3), ("lightgbm zero as missing", 1000)])
def test_counts_equal_those_of_pandas_and_of_sql(name, bins):
    (_, before, _), forest = zoo.fitted(name), zoo.added(name)
    after = zoo.trips(700, seed=3)[0].query("stops > 0 and carrier != 'UA'")[before.columns].astype(before.dtypes)
    after = pd.concat([after, zoo.on_boundaries(forest, before)[:200]]).astype(
        {"distance": "float32"} if bins == 4 else {}
    )
    found = forest.stability(before, after, bins=bins)
    zoo.assert_same_rows(in_sql(name, before, after, bins), found)
    assert found.psi.round(6).is_monotonic_decreasing
    for feature, own in found.groupby("feature"):
        assert (own.n_before.sum(), own.n_after.sum()) == (len(before), len(after))
        assert own.missing_after.iloc[0] == after[feature].isna().mean()
        assert (~own.label.isin(["(missing)", "(other labels)", "(placeholder)"])).sum() <= bins
        splits, ranges = (
            forest.splits(feature).query("split_kind == 'number'"),
            own.dropna(subset=["low", "high"], how="all"),
        )
        if len(splits):
            assert set(ranges.high.dropna()) <= set(splits.boundary)
            assert splits.groupby("boundary").gain.sum().idxmax() in {*ranges.high, *ranges.low}
        values = before[feature][before[feature] != 0] if "zero" in name else before[feature]
        for row in ranges.fillna({"low": -np.inf, "high": np.inf}).itertuples():
            assert row.n_before == values.between(row.low, row.high, "right").sum()


def test_labels_share_a_bin_if_they_reach_the_same_leaves():
    random = np.random.default_rng(0)
    rows = pd.DataFrame({"shop": pd.Categorical(random.choice(list("abcdefgh"), 800))})
    model = zoo.lgbm(n_estimators=3, num_leaves=3).fit(rows, random.random(800) < rows.shop.cat.codes // 2 / 4)
    leaves = pd.Series(map(tuple, model.predict(rows, pred_leaf=True)))
    found = zoo.store().add(model, "shops").stability(rows, rows)
    assert 2 < len(found) < 8
    assert sorted(found.n_before) == sorted(leaves.value_counts())


def test_bad_input_is_named(paper):
    rows = frame([1], "a")
    for after, bins, message in (
        (rows[:0], 10, "must have some rows"),
        (rows, 0, "bins must be"),
        (rows[["x"]], 10, "no column"),
    ):
        with pytest.raises(ForestQLError, match=message):
            paper.stability(rows, after, bins=bins)
        with pytest.raises(ForestQLError, match=message):
            in_sql("paper", rows, after, bins)
