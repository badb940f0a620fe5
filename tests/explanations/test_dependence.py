"""Partial dependence, held to its definition: set the column, predict with the library, average."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import inspection
from sklearn.ensemble import HistGradientBoostingRegressor, RandomForestRegressor

import zoo
from forestql import ForestQLError

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

# Further links and routes.
OTHERS = ["boosting", "hist three", "lightgbm sqrt", "pipeline ordinal", "pipeline with drop and marker"]


def case(name):
    model, rows, _ = zoo.fitted(name)
    return model, zoo.added(name), rows.head(60)


def setting(rows, feature, value, text):
    """The rows with a column set to one of a result's points."""
    kind = rows[feature].dtype
    if feature not in zoo.LABELS:
        return rows.assign(**{feature: float(value)})
    label = text if feature == "carrier" else int(value if pd.isna(text) else text)
    return rows.assign(**{feature: pd.Series(label, rows.index, kind)})


def brute_force(model, rows, points, prefixes=("",)):
    """Points by rows by outputs, for the points of the first output."""
    changed = []
    for point in points[points.output == points.output.iloc[0]].to_dict("records"):
        changed.append(rows)
        for prefix in prefixes:
            changed[-1] = setting(changed[-1], *(point[prefix + name] for name in ("feature", "value", "value_text")))
    return zoo.native_predictions(model, pd.concat(changed)).reshape(len(changed), len(rows), -1)


def assert_close(model, found, expected):
    np.testing.assert_allclose(found, np.ravel(expected), rtol=zoo.tolerance(model), atol=zoo.tolerance(model))


@pytest.mark.parametrize("name", [*zoo.VARIED, *OTHERS])
def test_curves_equal_brute_force(name):
    model, forest, rows = case(name)
    found = forest.partial_dependence(rows, points=7)
    assert set(found.feature) == set(forest.features().feature)
    assert_close(model, found.prediction, brute_force(model, rows, found).mean(axis=1).T)


def test_curves_and_surfaces_equal_scikit_learns():
    model, forest, rows = case("boosting")
    options = {"method": "brute", "response_method": "predict_proba", "grid_resolution": 6}
    for features in (["distance"], ["load", "distance"]):
        expected = inspection.partial_dependence(model, rows, features, **options)
        grid = dict(zip(features, expected.grid_values, strict=True))
        method = forest.partial_dependence if len(features) == 1 else forest.dependence_surface
        assert_close(model, method(rows, *features, grid).prediction, expected.average)


@pytest.mark.parametrize("name", zoo.VARIED)
def test_surfaces_equal_brute_force(name):
    model, forest, rows = case(name)
    for pair in (("carrier" if "carrier" in rows else "refund", "load"), ("distance", "stops")):
        found = forest.dependence_surface(rows, *pair, points=4)
        assert_close(model, found.prediction, brute_force(model, rows, found, ("", "other_")).mean(axis=1).T)


@pytest.mark.parametrize("name", zoo.VARIED)
def test_each_rows_curve_and_each_groups(name):
    model, forest, rows = case(name)
    tagged = rows.assign(id=rows.index + 100, team=np.array(["b", "a", None], object)[rows.index % 3])
    expected = brute_force(model, rows, forest.partial_dependence(rows, points=4)).transpose(1, 2, 0)
    each = forest.partial_dependence(tagged, points=4, ice=True, key="id")
    assert list(each.row_key.unique()) == list(tagged.id)
    assert_close(model, each.prediction, expected)
    teams = forest.partial_dependence(tagged, points=4, by="team")
    assert list(teams.team.fillna("missing").unique()) == ["a", "b", "missing"]
    assert set(teams.n_rows) == {20}
    assert_close(model, teams.prediction, [expected[start::3].mean(axis=0) for start in (1, 0, 2)])


def test_many_groups_that_are_mixed_in_the_rows():
    model, forest, rows = case("lightgbm")
    expected = brute_force(model, rows, forest.partial_dependence(rows, "distance", points=4)).transpose(1, 2, 0)
    teams = forest.partial_dependence(rows.assign(team=rows.index % 40), "distance", points=4, by="team")
    assert_close(model, teams.prediction, [expected[start::40].mean(axis=0) for start in range(40)])


@pytest.mark.parametrize("name", ["forest", "lightgbm zero as missing", "pipeline with drop and marker"])
def test_exact_steps_hold_from_end_to_end(name):
    model, forest, rows = case(name)
    steps = forest.partial_dependence(rows, "refund", exact=True)
    assert (steps.low.iloc[0], steps.high.iloc[-1]) == (-np.inf, np.inf)
    assert list(steps.low[1:]) == list(steps.high[:-1])
    assert ((steps.low < steps.value) & (steps.value <= steps.high)).all()
    for ends in (np.nextafter(steps.low, np.inf), steps.high):
        expected = brute_force(model, rows, steps.assign(value=ends.clip(-1e9, 1e9)))
        assert_close(model, steps.prediction, expected.mean(axis=1))


def test_exact_curves_have_every_label_and_the_missing_value():
    model, forest, rows = case("pipeline")
    found = forest.partial_dependence(rows, ["carrier", "load"], exact=True)
    assert found.value_text.nunique() == 6
    assert (found.value.isna() & found.value_text.isna()).sum() == 2
    assert_close(model, found.prediction, brute_force(model, rows, found).mean(axis=1))


@given(st.lists(st.one_of(st.none(), st.just(0.0), st.floats(-90, 90, width=32)), min_size=1, max_size=12))
def test_any_grid_in_any_order(values):
    model, forest, rows = case("xgboost regressor")  # It reads 0 as missing.
    found = forest.partial_dependence(rows, "refund", {"refund": values})
    np.testing.assert_array_equal(found.value, np.array(values, float))
    assert_close(model, found.prediction, brute_force(model, rows, found).mean(axis=1))


def test_a_grid_may_hold_an_unseen_label():
    model, forest, rows = case("pipeline")
    found = forest.partial_dependence(rows, "carrier", ["WN", "new", None, "AA"])
    assert list(found.value_text.fillna("missing")) == ["WN", "new", "missing", "AA"]
    assert_close(model, found.prediction, brute_force(model, rows, found).mean(axis=1))


def test_many_labels_that_alternate(db):
    rows = pd.DataFrame({"shop": pd.Categorical(np.arange(2000) % 100), "size": np.arange(2000) % 7})
    model = zoo.hist(HistGradientBoostingRegressor).fit(rows, rows.shop.cat.codes % 2 * 5 + rows["size"])
    found = db.add(model, "shops").partial_dependence(rows.head(7), "shop", exact=True)
    changed = [rows.head(7).assign(shop=pd.Categorical([int(shop)] * 7, range(100))) for shop in found.value_text]
    assert_close(model, found.prediction, model.predict(pd.concat(changed)).reshape(100, 7).mean(axis=1))


def test_awkward_columns_get_sensible_grids(db):
    random, n = np.random.default_rng(0), 3000
    rows = pd.DataFrame(
        {
            "rooms": random.integers(1, 6, n),
            "links": random.poisson(300, n),
            "pool": np.where(random.random(n) < 0.98, 0, random.gamma(2, 100, n)),
            "age": np.where(random.random(n) < 0.2, np.nan, np.append(random.random(n - 1), 1e6)),
            "same": 7,
            "empty": np.nan,
        }
    )
    forest = db.add(RandomForestRegressor(2, max_depth=3, random_state=0).fit(rows, rows.rooms), "m")
    grids = dict(list(forest.partial_dependence(rows, points=20).groupby("feature").value))
    assert list(grids["rooms"]) == [1, 2, 3, 4, 5]
    assert len(grids["links"]) == 20
    assert set(grids["links"]) <= set(rows.links)
    assert grids["pool"].min() == 0
    assert len(grids["pool"]) >= 17
    np.testing.assert_allclose(grids["age"], [*np.arange(0.025, 1, 0.05), np.nan], atol=0.03)
    assert list(grids["same"]) == [7]
    assert list(grids["empty"].isna()) == [True]


def test_trees_without_splits_give_flat_curves(db):
    rows = pd.DataFrame({"a": [1.0, 2, 3], "b": [1.0, 0, 1]})
    forest = db.add(RandomForestRegressor(2).fit(rows, [4, 4, 4]), "flat")
    db.connection.register("given", rows)
    assert list(forest.partial_dependence(rows).prediction) == [4] * 5
    assert list(forest.partial_dependence(rows, exact=True).prediction) == [4] * 2
    assert list(forest.dependence_surface(rows, "a", "b").prediction) == [4] * 6
    assert list(db.sql("from fql.partial_dependence('flat', 'given', 'a')").prediction) == [4] * 3


@pytest.mark.parametrize("name", zoo.VARIED)
def test_sql_equals_the_kernels(name):
    _, forest, rows = case(name)
    zoo.store().connection.register("given", rows)
    for feature in ("load", "carrier" if "carrier" in rows else "refund"):
        in_sql = zoo.store().sql("from fql.partial_dependence(?, 'given', ?, points := 5)", [name, feature])
        both = [in_sql, forest.partial_dependence(rows, feature, points=5)]
        zoo.assert_same_rows(*(each.assign(value=each.value.map(repr)) for each in both))


def test_results_do_not_depend_on_blocks_or_chunks(monkeypatch):
    _, forest, rows = case("xgboost categories")
    whole = [forest.partial_dependence(rows, points=3, **options) for options in ({}, {"ice": 25})]
    monkeypatch.setattr("forestql.explanations.dependence.BLOCK_SCORES", 100)
    monkeypatch.setattr("forestql.execution.job.CHUNK_RESULT_ROWS", 500)
    pd.testing.assert_frame_equal(forest.partial_dependence(rows, points=3), whole[0])
    run = forest.partial_dependence(rows, points=3, ice=25, into="curves")
    assert (run.method[0], run.n_rows[0]) == ("partial_dependence", 25)
    np.testing.assert_allclose(zoo.store().sql("from curves").prediction, whole[1].prediction)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"features": "distnace"}, "no feature 'distnace'. The nearest are: 'distance'"),
        ({"features": []}, "is empty"),
        ({"grid": {"nope": [1]}}, "no feature 'nope'"),
        ({"features": "load", "grid": {"stops": [1]}}, "not among the features"),
        ({"grid": {"stops": []}}, "at least one value"),
        ({"grid": {"stops": ["far"]}}, "must hold numbers"),
        ({"grid": {"stops": [None]}}, "has a missing value"),
        ({"grid": [1, 2]}, "must map features"),
        ({"grid": {"stops": [1]}, "exact": True}, "does not go with a grid"),
        ({"points": 0}, "points must be a whole number"),
        ({"points": 100_001}, "limit of 100,000"),
        ({"by": "value"}, "which the result has already"),
        ({"rows": zoo.trips()[0].head(0)}, "no rows"),
    ],
)
def test_bad_input_is_named(options, message):
    _, forest, rows = case("boosting")
    with pytest.raises(ForestQLError, match=message):
        forest.partial_dependence(**{"rows": rows} | options)


def test_bad_surfaces_are_named():
    _, forest, rows = case("forest")
    with pytest.raises(ForestQLError, match="two different features"):
        forest.dependence_surface(rows, "load", "load")
    with pytest.raises(ForestQLError, match="160,000 grid points"):
        forest.dependence_surface(rows, "load", "stops", {"load": range(400), "stops": range(400)})


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("'nope', 'given', 'load'", "no model 'nope'"),
        ("'forest', 'given', 'nope'", "no feature 'nope'"),
        ("'forest', 'given', 'load', points := 0", "points must be a whole number"),
        ("'forest', 'fql.models', 'load'", "no column 'distance'"),
    ],
)
def test_bad_input_is_named_in_sql(arguments, message):
    zoo.store().connection.register("given", case("forest")[2])
    with pytest.raises(ForestQLError, match=message):
        zoo.store().sql(f"select count(*) from fql.partial_dependence({arguments})")
