import numpy as np
import pandas as pd
import pytest
import shap
import xgboost
from hypothesis import given
from hypothesis import strategies as st
from scipy import special
from sklearn.ensemble import ExtraTreesRegressor, RandomForestRegressor
from sklearn.pipeline import make_pipeline
from sklearn.tree import DecisionTreeRegressor

import forestql
import zoo
from coalitions import interaction_values, shapley_values, worth_by_cover, worth_by_mixing
from forestql import ForestQLError

MODELS = [*zoo.VARIED, "tree", "lightgbm", "pipeline with drop and marker"]


@pytest.fixture(scope="module")
def store():
    with forestql.connect() as db:
        yield db


@pytest.fixture(scope="module")
def added(store):
    """A model of the zoo in the store, and its rows."""
    forests = {}

    def added(name):
        if name not in forests:
            forests[name] = store.add(zoo.fitted(name).model, name=name)
        return forests[name], zoo.fitted(name).rows

    return added


def names(result):
    return list(result.feature.cat.categories[:-1])


def cube(result):
    """Rows by outputs by features, with the baseline last."""
    return result.contribution.to_numpy().reshape(result.row_key.nunique(), result.output.nunique(), -1)


def matrix(result):
    """Interactions as shap lays them out."""
    terms = result[result.feature != "(baseline)"]
    rows = pd.Index(result.row_key.unique())
    halves = np.zeros((len(rows), result.output.nunique(), len(names(result)), len(names(result))))
    indexes = [terms[column].cat.codes for column in ("output", "feature", "other_feature")]
    halves[rows.get_indexer(terms.row_key), *indexes] = terms.contribution / 2
    return halves + halves.swapaxes(2, 3)


def scorer(forest):
    return lambda rows: zoo.grid(forest.predict(rows), "score", len(rows))


def assert_close(found, expected, tolerance=1e-9):
    np.testing.assert_allclose(found, expected, rtol=0, atol=tolerance)


def assert_equals_enumeration(forest, rows, background):
    result = forest.explain(rows, method="shap")
    features, worth = names(result), worth_by_cover(forest, rows)
    assert_close(cube(result), shapley_values(worth, len(features)))
    assert_close(cube(result).sum(axis=-1), scorer(forest)(rows))
    assert_close(matrix(forest.shap_interactions(rows)), interaction_values(worth, len(features)))
    worth = worth_by_mixing(scorer(forest), rows, background, features)
    assert_close(cube(forest.explain(rows, method="shap", background=background)), shapley_values(worth, len(features)))


@pytest.mark.parametrize("name", MODELS)
def test_equals_enumeration(added, name):
    forest, rows = added(name)
    assert_equals_enumeration(forest, rows[:19], rows[100:130])


@given(seed=st.integers(0, 10_000), n_features=st.integers(1, 6), depth=st.integers(1, 14), has_missing=st.booleans())
def test_generated_forests_equal_enumeration(store, seed, n_features, depth, has_missing):
    random = np.random.default_rng(seed)
    rows = pd.DataFrame(random.integers(0, 9, (120, n_features)).astype(float)).add_prefix("x")
    rows = rows.mask(random.random(rows.shape) < 0.15 * has_missing)
    model = ExtraTreesRegressor(2, max_depth=depth, random_state=seed)
    model.fit(rows, random.normal(size=len(rows)), sample_weight=random.gamma(0.5, size=len(rows)))
    assert_equals_enumeration(store.add(model, name="generated", replace=True), rows[:5], rows[5:12])


def test_a_column_of_many_labels_is_one_player(db):
    random = np.random.default_rng(0)
    rows = pd.DataFrame({"town": random.integers(0, 150, 900), "size": random.normal(size=900)})
    target = random.normal(size=150)[rows.town] * (1 + rows["size"])
    rows["town"] = "town " + rows.town.astype(str)
    encoder = zoo.make_column_transformer((zoo.one_hot(), ["town"]), remainder="passthrough")
    model = make_pipeline(encoder, RandomForestRegressor(2, max_depth=25, random_state=0)).fit(rows, target)
    forest, asked = db.add(model, name="towns"), pd.concat([rows[:40], rows[40:41].assign(town="unseen")])
    assert_equals_enumeration(forest, asked, rows[50:90])
    worth = worth_by_mixing(model.predict, asked, rows[50:90], ["town", "size"])
    assert_close(cube(forest.explain(asked, method="shap", background=rows[50:90])), shapley_values(worth, 2))


def test_a_tree_worked_out_on_paper(db):
    rows = pd.DataFrame({"fever": [0, 0, 1, 1], "cough": [0, 1, 0, 1], "age": 30})
    forest = db.add(DecisionTreeRegressor().fit(rows, [0, 0, 0, 80]), name="both")
    assert_close(cube(forest.explain(rows[3:], method="shap")), [[[30, 30, 0, 20]]])
    assert_close(cube(forest.explain(rows[3:], method="shap", background=rows[:1])), [[[40, 40, 0, 0]]])
    pairs = forest.shap_interactions(rows[3:])
    assert list(zip(pairs.feature, pairs.other_feature, strict=True)) == [
        ("fever", "fever"),
        ("cough", "cough"),
        ("fever", "cough"),
        ("(baseline)", "(baseline)"),
    ]
    assert_close(pairs.contribution, [20, 20, 20, 20])


@pytest.mark.parametrize("name", ["forest regressor", "forest of words"])
def test_equals_shap(added, name):
    (forest, rows), model = added(name), zoo.fitted(name).model
    rows, background = rows.dropna()[:50], rows.dropna()[50:130]
    # With a background, shap rounds cuts and values to float32, so rows that sit on a cut are kept off it.
    rows, background = rows + 0.001, background + 0.001
    theirs = np.atleast_3d(shap.TreeExplainer(model, background).shap_values(rows)).swapaxes(1, 2)
    assert_close(cube(forest.explain(rows, method="shap", background=background))[..., :-1], theirs, 1e-5)
    explainer = shap.TreeExplainer(model)
    theirs = np.atleast_3d(explainer.shap_values(rows)).swapaxes(1, 2)
    assert_close(cube(forest.explain(rows, method="shap"))[..., :-1], theirs)
    theirs = np.moveaxis(explainer.shap_interaction_values(rows).reshape(50, 4, 4, -1), 3, 1)
    assert_close(matrix(forest.shap_interactions(rows)), theirs)


def test_equals_xgboost(added):
    (forest, rows), booster = added("xgboost categories"), zoo.fitted("xgboost categories").model.get_booster()
    given = xgboost.DMatrix(rows, enable_categorical=True)
    assert_close(cube(forest.explain(rows, method="shap")), booster.predict(given, pred_contribs=True), 1e-5)
    theirs = booster.predict(given, pred_interactions=True)[..., :-1, :-1]
    assert_close(matrix(forest.shap_interactions(rows)), theirs, 1e-5)


@pytest.mark.parametrize("name", ["lightgbm", "lightgbm zero as missing"])
def test_equals_lightgbm(added, name):
    forest, rows = added(name)
    assert_close(
        cube(forest.explain(rows, method="shap"))[:, 0], zoo.fitted(name).model.predict(rows, pred_contrib=True)
    )


def test_a_chain_of_depth_100(db):
    rows = pd.DataFrame(np.vstack([np.eye(100), np.zeros((100, 100))])).add_prefix("x")
    model = DecisionTreeRegressor(random_state=0).fit(rows, np.repeat([1.0, 0.0], 100))
    assert model.get_depth() == 100
    forest, scores = db.add(model, name="chain"), model.predict(rows)
    assert_close(cube(forest.explain(rows, method="shap")).sum(axis=(1, 2)), scores)
    assert_close(forest.shap_interactions(rows[95:105]).groupby("row_key").contribution.sum(), scores[95:105])
    # The tree is "any of them", so a row's ones share the credit against zeros, and the blame the other way round.
    ones = pd.DataFrame(np.tri(100), columns=rows.columns)
    found = cube(forest.explain(ones, method="shap", background=rows[100:]))[:, 0, :-1]
    assert_close(found, ones.div(ones.sum(axis=1), axis=0))
    found = cube(forest.explain(rows[-1:], method="shap", background=ones))[0, 0, :-1]
    assert_close(found, -ones.div(ones.sum(axis=1), axis=0).mean())


def test_trees_with_no_split(db):
    rows = zoo.complete(zoo.trips(30)[0])
    forest = db.add(RandomForestRegressor(3).fit(rows, np.full(30, 7.0)), name="flat")
    for background in (None, rows):
        assert_close(cube(forest.explain(rows, method="shap", background=background)), [[[0, 0, 0, 0, 7]]] * 30)
    assert_close(forest.shap_interactions(rows).contribution, [7] * 30)


def test_all_of_a_large_background_counts(added):
    forest, rows = added("forest regressor")
    background = zoo.numeric(zoo.trips(9_000, seed=1)[0])
    whole = cube(forest.explain(rows[:9], method="shap", background=background))
    parts = [cube(forest.explain(rows[:9], method="shap", background=background[start::3])) for start in range(3)]
    assert_close(whole, np.mean(parts, axis=0))
    assert_close(whole[..., -1], zoo.fitted("forest regressor").model.predict(background).mean())


@pytest.mark.parametrize("against", [False, True])
def test_a_row_does_not_depend_on_its_company(added, against):
    forest, rows = added("xgboost")
    options = {"method": "shap", "background": rows[:50] if against else None}
    many = zoo.numeric(zoo.trips(17_000, seed=2)[0])
    assert_close(cube(forest.explain(many, **options))[::997], cube(forest.explain(many[::997], **options)), 1e-12)


def test_no_rows(added):
    forest, rows = added("forest of words")
    for background in (None, rows):
        result = forest.explain(rows[:0], method="shap", background=background, scale="prediction")
        assert (list(result), len(result)) == (list(forest.explain(rows[:1])), 0)
    assert forest.shap_interactions(rows[:0]).empty


def test_averages_are_those_of_the_rows(added):
    forest, rows = added("xgboost categories")
    options = {"method": "shap", "background": rows[:40], "scale": "prediction"}
    terms = forest.explain(rows, keep="stops", **options).query("feature != '(baseline)'")
    groups = terms.groupby(["stops", "output", "feature"], observed=True).contribution
    expected = groups.agg(mean="mean", mean_abs=lambda each: each.abs().mean(), n_rows="size").reset_index()
    zoo.assert_same_rows(forest.average_contributions(rows, by="stops", **options), expected)


def test_pairs_that_do_not_interact_are_left_out(db):
    rows = pd.DataFrame(np.indices((3, 3, 3)).reshape(3, -1).T, columns=["a", "b", "c"])
    forest = db.add(DecisionTreeRegressor().fit(rows, 0.1 * rows.a * rows.b + 0.7 * rows.c), name="sum")
    pairs = forest.shap_interactions(rows).query("feature.astype('str') != other_feature.astype('str')")
    assert set(zip(pairs.feature, pairs.other_feature, strict=True)) == {("a", "b")}


def test_min_abs_keeps_the_large_terms_and_the_baseline(added):
    forest, rows = added("pipeline")
    rows = rows[:60].assign(trip=[f"trip {number}" for number in range(60)])
    terms = forest.shap_interactions(rows, "trip", keep="gate")
    assert terms.gate.tolist() == rows.set_index("trip").gate[terms.row_key].tolist()
    for floor in (0.02, 5):
        large = terms[(terms.contribution.abs() > floor) | (terms.feature == "(baseline)")]
        zoo.assert_same_rows(forest.shap_interactions(rows, "trip", keep="gate", min_abs=floor), large)


@pytest.mark.parametrize("method", ["path", "shap"])
@pytest.mark.parametrize("name", ["lightgbm", "lightgbm three", "hist poisson", "lightgbm sqrt", "forest"])
def test_rescaled_contributions_add_up_to_the_prediction(added, name, method):
    forest, rows = added(name)
    found = cube(forest.explain(rows, method=method, scale="prediction"))
    assert_close(found.sum(axis=-1), zoo.native_predictions(zoo.fitted(name).model, rows))
    if found.shape[1] > 1:
        assert_close(found[..., :-1].sum(axis=1), 0)
    else:
        assert (found * cube(forest.explain(rows, method=method)) >= 0)[..., :-1].all()


def test_rescaling_where_contributions_cancel(db):
    rows = pd.DataFrame({"a": [0, 0, 1, 1] * 8, "b": [0, 1, 0, 1] * 8})
    target = [0, 0, 0, 1] * 4 + [0, 1, 1, 1] * 4
    forest = db.add(zoo.lgbm(n_estimators=2, num_leaves=4, min_data_in_bin=1).fit(rows, target), name="even")
    options = {"method": "shap", "background": rows[2:3]}
    scores = cube(forest.explain(rows[1:2], **options))[0, 0]
    assert abs(scores[0]) > 0.1
    assert_close(scores[0], -scores[1])
    chance = special.expit(scores[2])
    expected = [*scores[:2] * chance * (1 - chance), chance]
    assert_close(cube(forest.explain(rows[1:2], scale="prediction", **options))[0, 0], expected)


def test_runs_tell_results_apart(db):
    model, rows, _ = zoo.fitted("lightgbm")
    forest = db.add(model, name="late")
    for table, options in {
        "a": {},
        "b": {"method": "shap"},
        "c": {"method": "shap", "background": rows[:7]},
        "d": {"method": "shap", "scale": "prediction"},
    }.items():
        forest.explain(rows[:20], into=table, **options)
        zoo.assert_same_rows(db.sql(f"from {table}"), forest.explain(rows[:20], **options))
    forest.shap_interactions(rows[:20], into="e")
    zoo.assert_same_rows(db.sql("from e"), forest.shap_interactions(rows[:20]))
    assert db.connection.sql("select kind, method, scale, n_rows from fql.runs order by table_name").fetchall() == [
        ("explain", "path", "log_odds", 20),
        ("explain", "shap", "log_odds", 20),
        ("explain", "interventional_shap", "log_odds", 20),
        ("explain", "shap", "rescaled_probability", 20),
        ("shap_interactions", "shap", "log_odds", 20),
    ]


def test_wide_results_make_a_shap_explanation(added):
    forest, rows = added("forest regressor")
    wide = forest.explain(rows.dropna(), method="shap", wide=True)
    ours = shap.Explanation(wide[rows.columns].to_numpy(), wide["(baseline)"].to_numpy(), rows.dropna())
    theirs = shap.TreeExplainer(zoo.fitted("forest regressor").model)(rows.dropna())
    assert_close(ours.values, theirs.values)
    assert_close(ours.base_values, theirs.base_values)


def test_bad_options_are_named(added):
    forest, rows = added("forest")
    for options, message in [
        ({"method": "lime"}, "'path', 'shap'"),
        ({"scale": "probability"}, "'score', 'prediction'"),
        ({"background": rows}, 'method="shap"'),
        ({"method": "shap", "background": rows[:0]}, "background has no rows"),
        ({"method": "shap", "background": rows.drop(columns="load")}, "In the background: .*'load'"),
        ({"method": "shap", "background": 100}, "In the background: Cannot read rows"),
    ]:
        with pytest.raises(ForestQLError, match=message):
            forest.explain(rows, **options)
    for floor in (-1, np.nan, "small"):
        with pytest.raises(ForestQLError, match="min_abs"):
            forest.shap_interactions(rows, min_abs=floor)
    with pytest.raises(ForestQLError, match="'contribution'"):
        forest.shap_interactions(rows.assign(contribution=1), keep="contribution")
