"""Explanations of models with several members or a link of several steps, against the models themselves."""

import numpy as np
import pytest
from sklearn import inspection

import zoo
from forestql import ForestQLError

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


def by_output(result, n_rows, n_outputs):
    """Rows by outputs by features, with the baseline last."""
    return result.contribution.to_numpy().reshape(n_rows, n_outputs, -1)


def in_sql(call, name, rows):
    zoo.store().connection.register("given", rows.reset_index(names="id"))
    return zoo.store().sql(f"from fql.{call}", [name])


@pytest.mark.parametrize("options", [{}, {"method": "shap"}, {"method": "shap", "background": slice(40, 60)}])
def test_a_votes_contributions_are_the_weighted_mean_of_its_models(options):
    model, rows, _ = zoo.fitted("voting")
    options = options | ({"background": rows[options["background"]]} if "background" in options else {})
    db = zoo.store()
    parts = [
        db[f"voter {at}"] if f"voter {at}" in db else db.add(each, f"voter {at}")
        for at, each in enumerate(model.estimators_)
    ]
    expected = [by_output(part.explain(rows[:15], scale="prediction", **options), 15, 3) for part in parts]
    found = zoo.added("voting").explain(rows[:15], **options)
    np.testing.assert_allclose(by_output(found, 15, 3), np.average(expected, 0, model.weights), atol=1e-12)
    assert set(found.scale) == {"rescaled_probability"}


def test_a_calibrator_keeps_the_score_and_stretches_each_rows_contributions_alike():
    model, rows, _ = zoo.fitted("isotonic of a frozen forest")
    forest, inner = (
        zoo.added("isotonic of a frozen forest"),
        by_output(zoo.added("pipeline").explain(rows), len(rows), 1),
    )
    np.testing.assert_allclose(by_output(forest.explain(rows), len(rows), 1), inner, atol=1e-12)
    [baseline] = model.calibrated_classifiers_[0].calibrators[0].predict(inner[0, :, -1])
    stretch = (model.predict_proba(rows)[:, 1] - baseline) / inner[:, 0, :-1].sum(axis=1)
    found = by_output(forest.explain(rows, scale="prediction"), len(rows), 1)[:, 0]
    np.testing.assert_allclose(found[:, :-1], inner[:, 0, :-1] * stretch[:, np.newaxis], atol=1e-9)
    np.testing.assert_allclose(found[:, -1], baseline)


def test_a_feature_gives_some_classes_what_it_takes_from_the_others():
    rows = zoo.fitted("isotonic of pipelines").rows[:50]
    totals = by_output(zoo.added("isotonic of pipelines").explain(rows), 50, 3).sum(axis=1)
    np.testing.assert_allclose(totals, np.tile([0] * 6 + [1], (50, 1)), atol=1e-12)


@pytest.mark.parametrize("name", ["isotonic of pipelines", "log1p target", "one classifier per target"])
def test_partial_dependence_is_the_mean_of_the_models_own_predictions(name):
    model, rows, _ = zoo.fitted(name)
    found = zoo.added(name).partial_dependence(rows[:40], "stops")
    expected = [zoo.native_predictions(model, rows[:40].assign(stops=value)).mean(axis=0) for value in range(6)]
    np.testing.assert_allclose(found.prediction, np.ravel(expected, "F"), atol=1e-9)
    zoo.assert_same_rows(in_sql("partial_dependence(?, 'given', 'stops')", name, rows[:40]), found)


@pytest.mark.parametrize(("name", "metric"), [("tuned threshold", "accuracy"), ("log1p target", "r2")])
def test_permutation_importance_is_scikit_learns(name, metric):
    model, rows, target = zoo.fitted(name)
    found = zoo.added(name).permutation_importance(rows, target, repeats=1).set_index("feature").importance
    expected = inspection.permutation_importance(model, rows, target, scoring=metric, n_repeats=1, random_state=0)
    np.testing.assert_allclose(found[rows.columns], expected.importances_mean, atol=1e-9)


def test_shap_interactions_add_up_to_the_prediction():
    model, rows, _ = zoo.fitted("sigmoid of forests")
    found = zoo.added("sigmoid of forests").shap_interactions(rows[:10])
    totals = found.groupby(["row_key", "output"], observed=True).contribution.sum()
    np.testing.assert_allclose(totals, model.predict_proba(rows[:10]).ravel(), atol=1e-9)


def test_calibrating_an_additive_model_adds_no_interaction(one_db):
    _, rows, target = zoo.fitted("forest")
    forest = one_db.add(zoo.calibrated(zoo.lgbm(num_leaves=2), "sigmoid").fit(rows, target))
    assert forest.interaction_strength(rows, pairs=["load", "distance"], sample=30).strength.tolist() == [0]
    rows = zoo.fitted("voting").rows
    assert (zoo.added("voting").interaction_strength(rows, pairs=["load", "carrier"], sample=30).strength > 0).all()


def test_kept_columns_and_filters_pass_through_the_steps():
    rows = zoo.fitted("isotonic of pipelines").rows[:30].assign(half=[0, 1] * 15)
    found = in_sql("explain(?, 'given', 'id', keep := ['half']) where half = 1", "isotonic of pipelines", rows)
    zoo.assert_same_rows(found, zoo.added("isotonic of pipelines").explain(rows[1::2], keep="half"))


@pytest.mark.parametrize(
    "damage",
    [
        "delete from fql.link_steps where step = 0 and member = 1",
        "update fql.link_steps set next_member = 7",
        "update fql.link_steps set function = 'other'",
        "update fql.trees set member = 2 where tree = 0",
    ],
)
def test_damaged_steps_are_refused(one_db, damage):
    model, rows, _ = zoo.fitted("sigmoid of forests")
    forest = one_db.add(model)
    one_db.sql(damage)
    one_db._models._compiled.clear()
    with pytest.raises(ForestQLError, match="damaged"):
        forest.predict(rows)
