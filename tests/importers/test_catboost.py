"""CatBoost's models, held to its own predictions, leaves, SHAP values and importances."""

from functools import cache

import catboost
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from sklearn.pipeline import Pipeline
from sklearn.tree import DecisionTreeRegressor

import coalitions
import zoo
import zoo_catboost
from forestql import ForestQLError
from forestql.explanations import shap_values
from zoo_catboost import LABELS, NUMBERS, REGRESSOR, cat

RAW, TARGETS = zoo.trips()
ROWS = zoo_catboost.labelled(RAW)
every_recipe = pytest.mark.parametrize("name", zoo_catboost.RECIPES)
plain_recipes = pytest.mark.parametrize("name", list(zoo_catboost.RECIPES)[:6])


@cache
def case(name):
    """The model, its Forest, and rows that are real, have unseen labels, or lie on and beside every boundary."""
    make, choose, target = zoo_catboost.RECIPES[name]
    rows, stored = choose(RAW), f"own {name}"
    model = make().fit(rows, TARGETS[target])
    forest = zoo.store().add(model, stored, rows=rows)
    parts = [rows[:100], choose(zoo.trips(40, seed=1)[0].assign(carrier="new")), choose(RAW[:40].assign(gate=7))]
    cuts = forest.splits().query("split_kind == 'number'").groupby("feature").boundary.unique()
    for feature, own in cuts.items():
        edges = np.concatenate([np.nextafter(own, -np.inf), own, np.nextafter(own, np.inf)])
        parts.append(rows.sample(len(edges), replace=True, random_state=0).assign(**{feature: edges}))
    if not isinstance(model, Pipeline):
        parts += [rows[:20].assign(load=extreme) for extreme in (np.inf, -np.inf, 3.4028235e38, -3.4028235e38, -1e39)]
    return model, forest, pd.concat(parts, ignore_index=True)


def pool(model, rows):
    return catboost.Pool(rows, cat_features=model.get_cat_feature_indices())


def predicted(forest, rows):
    return zoo.grid(forest.predict(rows), "prediction", len(rows))


def in_sql(call, name, rows):
    zoo.store().connection.register("given", rows.assign(id=range(len(rows))))
    return zoo.store().sql(f"from fql.{call}", [f"own {name}"])


def assert_same_shap(forest, model, rows):
    expected = model.get_feature_importance(pool(model, rows), type="ShapValues")
    np.testing.assert_allclose(forest.explain(rows, method="shap").contribution, expected.ravel(), atol=1e-9)


@every_recipe
def test_predictions_equal_catboosts_in_python_and_sql(name):
    model, forest, rows = case(name)
    np.testing.assert_allclose(predicted(forest, rows), zoo.native_predictions(model, rows), rtol=1e-9)
    zoo.assert_same_rows(in_sql("predict(?, 'given', 'id')", name, rows), forest.predict(rows))


@every_recipe
def test_leaves_equal_catboosts(name):
    model, forest, rows = case(name)
    found = zoo.grid(forest.leaves(rows), "leaf", len(rows))
    if isinstance(model, Pipeline):
        model, rows = model[-1], model[:-1].transform(rows)
    n_splits = model.get_tree_leaf_counts() - 1
    np.testing.assert_array_equal(found, model.calc_leaf_indexes(pool(model, rows)) + n_splits)


@plain_recipes
def test_shap_is_exact(name, tmp_path):
    model, forest, rows = case(name)
    if "grow_policy" in model.get_params():
        # Where a split has just one leaf, CatBoost's own values do not add up, until it reads the trees from JSON.
        model.save_model(tmp_path / "model.json", format="json")
        model = catboost.CatBoost().load_model(tmp_path / "model.json", "json")
    assert_same_shap(forest, model, rows)


@pytest.mark.parametrize("name", ["catboost", "catboost statistics"])
def test_shap_is_the_same_in_sql(name):
    _, forest, rows = case(name)
    rows = rows[::8].reset_index(drop=True)
    found = in_sql("explain(?, 'given', 'id', method := 'shap')", name, rows)
    zoo.assert_same_rows(found, forest.explain(rows, method="shap"))


def test_only_symmetric_trees_share_shap_values_within_a_leaf(db):
    def is_symmetric(forest):
        return shap_values._symmetric_form_of(forest._models.compiled(forest.name)) is not None

    found = {name for name in zoo_catboost.RECIPES if not is_symmetric(case(name)[1])}
    assert found == {"catboost depthwise", "catboost lossguide"}
    full = DecisionTreeRegressor(max_depth=4).fit(np.arange(64)[:, None], np.arange(64))
    assert full.get_n_leaves() == 16
    assert not is_symmetric(db.add(full))


def test_shap_of_rows_in_leaves_that_no_training_row_reached(db):
    rows = ROWS[NUMBERS]
    model = cat(REGRESSOR, depth=6).fit(rows[:30], TARGETS["number"][:30])
    assert (model.get_leaf_weights()[:64][model.calc_leaf_indexes(rows)[:, 0]] == 0).any()
    assert_same_shap(db.add(model), model, rows)


@plain_recipes
def test_importances_equal_catboosts(name):
    model, forest, rows = case(name)
    found = forest.split_stats().set_index("feature").importance[rows.columns]
    np.testing.assert_allclose(100 * found, model.get_feature_importance(type="PredictionValuesChange"), atol=1e-6)


def test_shap_is_exact_where_leaves_with_no_weight_have_values(db):
    """CatBoost adds the rows being explained to the weights of such a model, so its own values depend on the batch."""
    rows = ROWS[NUMBERS]
    model = cat(REGRESSOR, monotone_constraints={"distance": 1}).fit(rows[:30], TARGETS["number"][:30])
    assert model.get_leaf_values()[model.get_leaf_weights() == 0].any()
    forest = db.add(model)
    expected = coalitions.shapley_values(coalitions.worth_by_cover(forest, rows), len(NUMBERS))
    np.testing.assert_allclose(forest.explain(rows, method="shap").contribution, expected.ravel(), atol=1e-9)


def test_a_split_on_missing_values_is_shown_as_one():
    for name in ("catboost", "catboost one hot"):
        splits = case(name)[1].splits().query("feature == 'load'")
        assert "missing" in set(splits.split_kind)
        assert splits.threshold.abs().max() < 5
    forest = case("catboost")[1]
    assert forest.flips(ROWS[:50], features="load").new_value.abs().max() < 5
    assert forest.partial_dependence(ROWS[:20], "load", exact=True).value.abs().max() < 5


@pytest.mark.parametrize(
    ("make", "target", "scale"),
    [
        (lambda: cat(REGRESSOR, loss_function="Tweedie:variance_power=1.5"), TARGETS["positive"], "log"),
        (lambda: cat(REGRESSOR, loss_function="MultiQuantile:alpha=0.1,0.9"), TARGETS["number"], "target"),
        (lambda: cat(loss_function="MultiClassOneVsAll"), TARGETS["three"], "log_odds"),
        (lambda: cat(loss_function="CrossEntropy"), 0.8 * TARGETS["two"], "log_odds"),
        (lambda: cat(class_names=["yes", "no"]), TARGETS["two"].map({0: "no", 1: "yes"}), "log_odds"),
    ],
)
def test_losses_have_their_links(db, make, target, scale):
    model = make().fit(ROWS[NUMBERS], target)
    forest = db.add(model)
    np.testing.assert_allclose(predicted(forest, ROWS), zoo.native_predictions(model, ROWS[NUMBERS]), rtol=1e-9)
    assert db.models().scale.item() == scale


def test_a_class_with_no_rows_has_no_output(db):
    rows = ROWS[NUMBERS]
    sparse = cat(class_names=["mid", "never", "low", "high"]).fit(rows, TARGETS["words"])
    found = db.add(sparse).predict(rows).pivot(index="row_key", columns="output", values="prediction")
    np.testing.assert_allclose(found[["mid", "low", "high"]], sparse.predict_proba(rows)[:, [0, 2, 3]], rtol=1e-9)


def test_early_stopping_scale_and_bias(db):
    rows, target = ROWS[NUMBERS].fillna(0).to_numpy(), TARGETS["number"].to_numpy()
    model = cat(REGRESSOR, iterations=60, learning_rate=0.9, nan_mode="Forbidden", early_stopping_rounds=3)
    model.fit(rows[:200], target[:200], eval_set=(rows[200:], target[200:])).set_scale_and_bias(0.5, 7.0)
    forest, rows = db.add(model), ROWS[NUMBERS].to_numpy()
    assert db.models().n_trees.item() == model.best_iteration_ + 1 < 60
    np.testing.assert_allclose(forest.predict(rows).prediction, model.predict(rows), rtol=1e-9)


def test_a_sum_of_models_and_a_models_own_cutoff(db):
    model, _, rows = case("catboost")
    summed = catboost.sum_models([model, model], [0.5, 0.25])
    np.testing.assert_allclose(db.add(summed, "sum").predict(rows).score, summed.predict(rows), rtol=1e-9)
    model = model.copy()
    model.set_probability_threshold(0.3)
    found = db.add(model).predict(rows).prediction
    cutoff = db.sql("select cutoff from fql.outputs where model = 'model'").cutoff.item()
    np.testing.assert_array_equal(found > cutoff, model.predict(rows))


def test_labels_of_every_type_in_an_array_with_names_given(db):
    rows = ROWS.assign(carrier=ROWS.carrier.replace({"AA": "Malmö", "UA": "", "WN": "007"}), stops=ROWS.stops > 2)
    model = cat(REGRESSOR, cat_features=[1, 4, 5]).fit(rows.to_numpy(), TARGETS["number"])
    db.connection.register("shuffled", rows.iloc[:, ::-1])
    forest = db.add(model, rows="shuffled", feature_names=rows.columns)
    np.testing.assert_allclose(forest.predict(rows).prediction, model.predict(rows.to_numpy()), rtol=1e-9)


def test_only_labels_that_the_model_lacks_are_unseen(db):
    model, _, rows = case("catboost statistics")
    stream = pa.Table.from_pandas(pd.concat([ROWS, rows[100:110]])).to_reader()
    found = db.add(model, rows=stream).explain(rows[90:110]).query("feature == 'carrier'")
    assert found.is_unseen.tolist() == (found.value_text == "new").tolist()
    with pytest.raises(ForestQLError, match="'carrier' has a missing value"):
        db["model"].predict(RAW)


@pytest.mark.parametrize("name", ["catboost statistics", "catboost one hot"])
def test_a_model_is_refused_unless_the_rows_have_every_label_that_it_knows(db, name):
    model = case(name)[0]
    with pytest.raises(ForestQLError, match=r"only hashes of the labels of 'carrier', 'gate'.*rows="):
        db.add(model)
    with pytest.raises(ForestQLError, match=r"rows lack 1 of the \d labels.*'carrier'"):
        db.add(model, rows=ROWS[ROWS.carrier != "EV"])


def test_files_whatever_their_ending(db, tmp_path, monkeypatch, capfd):
    model, _, rows = case("catboost statistics")
    monkeypatch.chdir(tmp_path)
    model.save_model("binary")
    model.save_model("text", format="json", pool=pool(model, ROWS))
    ROWS.to_csv("rows.csv")
    for forest in (db.add("binary", "binary", rows="rows.csv"), db.add("text", "text")):
        np.testing.assert_allclose(predicted(forest, rows), model.predict_proba(rows), rtol=1e-9)
        assert forest.predict(rows[:1]).output.tolist() == model.classes_.tolist()
    assert sorted(path.name for path in tmp_path.iterdir()) == ["binary", "rows.csv", "text"]
    assert capfd.readouterr() == ("", "")


def test_statistics_for_several_targets_are_followed_unless_a_json_file_lost_them(db, tmp_path):
    path, target = str(tmp_path / "model.json"), np.column_stack([TARGETS["two"], ROWS.carrier == "AA"])
    model = cat(cat_features=LABELS, loss_function="MultiLogloss").fit(ROWS, target)
    np.testing.assert_allclose(predicted(db.add(model, "own", rows=ROWS), ROWS), model.predict_proba(ROWS), rtol=1e-9)
    model.save_model(path, format="json")
    assert not np.allclose(
        catboost.CatBoost().load_model(path, "json").predict(ROWS), model.predict(ROWS, "RawFormulaVal")
    )
    with pytest.raises(ForestQLError, match=r"\.cbm"):
        db.add(path, rows=ROWS)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"cat_features": LABELS, "max_ctr_complexity": 2, "iterations": 30}, "combinations.*max_ctr_complexity=1"),
        (
            {
                "text_features": ["carrier"],
                "dictionaries": [{"dictionary_id": "Word", "occurrence_lower_bound": "1"}],
                "feature_calcers": ["BoW"],
            },
            "text features 'carrier'",
        ),
        ({"cat_features": LABELS, "loss_function": "MultiRMSE", "grow_policy": "Depthwise"}, "SymmetricTree"),
        ({"cat_features": LABELS, "loss_function": "RMSEWithUncertainty"}, "RMSEWithUncertainty"),
    ],
)
def test_what_cannot_be_followed_is_refused_by_name(db, options, message):
    model = cat(REGRESSOR, **options).fit(ROWS, TARGETS["pair" if "grow_policy" in options else "number"])
    with pytest.raises(ForestQLError, match=message):
        db.add(model, rows=ROWS)
