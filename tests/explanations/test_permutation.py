"""Permutation importance, held to scikit-learn's and to a plain loop over the same shuffles."""

import numpy as np
import pandas as pd
import polars
import pyarrow as pa
import pytest
from sklearn import inspection, metrics
from sklearn.base import is_classifier
from sklearn.ensemble import RandomForestClassifier

import zoo
from forestql import ForestQLError
from forestql.explanations.permutation_importance import shuffles

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


def case(name):
    model, rows, target = zoo.fitted(name)
    return model, zoo.added(name), rows, target


def measured(model, rows, target):
    """Every metric by scikit-learn, signed so that higher is better."""
    if not is_classifier(model):
        found = model.predict(rows)
        mse, mae = metrics.mean_squared_error(target, found), metrics.mean_absolute_error(target, found)
        return {"r2": metrics.r2_score(target, found), "mse": -mse, "mae": -mae}
    shares = model.predict_proba(rows).astype(float)
    ranked = shares[:, 1] if shares.shape[1] == 2 else shares
    return {
        "accuracy": metrics.accuracy_score(target, model.predict(rows)),
        "auc": metrics.roc_auc_score(target, ranked.round(12), multi_class="ovr"),
        "log_loss": -metrics.log_loss(target, shares),
    }


def plain_loop(model, rows, target, groups, repeats, seed):
    before, records = measured(model, rows, target), []
    for repeat, order in enumerate(shuffles(len(rows), repeats, seed)):
        for name, members in groups.items():
            after = measured(model, rows.assign(**{each: rows[each].array[order] for each in members}), target)
            records += [(name, repeat, metric, before[metric] - after[metric]) for metric in before]
    return pd.DataFrame(records, columns=["feature", "repeat", "metric", "importance"])


def indexed(result):
    return result.set_index(["feature", "repeat", "metric"]).importance.sort_index()


@pytest.mark.parametrize("name", [*zoo.VARIED, "lightgbm one against all", "tree"])
def test_defaults_equal_scikit_learns(name):
    model, forest, rows, target = case(name)
    expected = inspection.permutation_importance(model, rows, target, n_repeats=2, random_state=7)
    found = forest.permutation_importance(rows, target, 2, seed=7)
    table = found.pivot(index="feature", columns="repeat", values="importance")
    np.testing.assert_allclose(table.loc[rows.columns], expected.importances, atol=1e-9)
    np.testing.assert_allclose(found.baseline, model.score(rows, target))
    assert found.groupby("feature", sort=False).importance.mean().round(12).is_monotonic_decreasing


@pytest.mark.parametrize("name", zoo.VARIED)
def test_every_metric_and_groups_equal_a_plain_loop(name):
    model, forest, rows, target = case(name)
    groups = {"trip": ["distance", "load"], "stops": ["stops"]}
    expected = plain_loop(model, rows, target, groups, 2, 0)
    found = forest.permutation_importance(
        rows, target, 2, metric=list(expected.metric.unique()), features="stops", groups={"trip": groups["trip"]}
    )
    pd.testing.assert_series_equal(indexed(found), indexed(expected), check_index_type=False, atol=zoo.tolerance(model))


SCORERS = {
    "lightgbm": "roc_auc average_precision neg_log_loss neg_brier_score precision recall f1 balanced_accuracy",
    "hist three": "roc_auc_ovr neg_brier_score precision_macro recall_macro f1_macro balanced_accuracy",
    "forest of two targets": "neg_mean_absolute_error neg_mean_squared_error neg_root_mean_squared_error",
}


@pytest.mark.parametrize("name", SCORERS)
def test_scikit_learns_names_give_its_importances(name):
    (model, forest, rows, target), scorers = case(name), SCORERS[name].split()
    expected = inspection.permutation_importance(model, rows, target, scoring=scorers, n_repeats=1, random_state=0)
    found = forest.permutation_importance(rows, target, 1, metric=scorers)
    for scorer, (_, own) in zip(scorers, found.groupby("metric", sort=False), strict=True):
        own = own.set_index("feature").importance[rows.columns]
        np.testing.assert_allclose(own, expected[scorer].importances_mean, atol=1e-9)


@pytest.mark.parametrize("name", ["lightgbm", "hist three", "hist poisson"])
def test_every_baseline_equals_performance(name):
    _, forest, rows, target = case(name)
    ranking = zoo.store().sql("select metric from fql_private.metrics where best is not null").metric
    measured = forest.performance(rows, target)
    measured = measured[measured.metric.isin(ranking)]
    wholes = measured[measured.output == "(all)"].set_index("metric").value
    expected = wholes.combine_first(measured.value.abs().groupby(measured.metric).mean())
    found = forest.permutation_importance(rows, target, 1, metric=list(expected.index), features="stops")
    np.testing.assert_allclose(found.baseline, expected, atol=1e-9)


def test_with_several_class_targets_a_row_counts_if_all_are_right():
    model, forest, rows, target = case("forest of two class targets")
    found = forest.permutation_importance(rows, target, 1, features="stops")
    shuffled = rows.assign(stops=rows.stops.array[next(shuffles(len(rows), 1, 0))])
    before, after = ((model.predict(each) == target).all(axis=1).mean() for each in (rows, shuffled))
    assert (found.baseline[0], found.importance[0]) == pytest.approx((before, before - after))


@pytest.mark.parametrize("positive", ["no", "yes"])
def test_an_even_vote_goes_where_the_library_sends_it(db, positive):
    rows, targets = zoo.trips()
    rows, target = zoo.numeric(rows), np.where(targets["two"], "yes", "no")
    model = RandomForestClassifier(10, random_state=0).fit(rows[:200], target[:200])
    assert (model.predict_proba(rows) == 0.5).any()
    expected = plain_loop(model, rows, target, {name: [name] for name in rows}, 2, 0)
    found = db.add(model, "m", positive=positive).permutation_importance(
        rows, target, 2, metric=["accuracy", "AUC", "log loss"]
    )
    pd.testing.assert_series_equal(indexed(found), indexed(expected), check_index_type=False, atol=1e-9)


def test_the_target_can_come_in_any_form(tmp_path):
    _, forest, rows, target = case("forest")
    expected = forest.permutation_importance(rows, target, 1)
    rows.assign(late=target.astype(bool)).to_csv(tmp_path / "rows.csv", index=False)
    pd.testing.assert_frame_equal(forest.permutation_importance(tmp_path / "rows.csv", "late", 1), expected)
    for form in (list, pa.array, polars.Series, pd.DataFrame, pd.Categorical, np.float32, lambda each: each.map(str)):
        pd.testing.assert_frame_equal(forest.permutation_importance(rows, form(target), 1), expected)


def test_groups_that_take_turns_give_the_same_and_can_be_stored(monkeypatch):
    _, forest, rows, target = case("forest of two targets")
    expected = forest.permutation_importance(rows, target)
    monkeypatch.setattr("forestql.explanations.permutation_importance.HELD_SCORES", 1000)
    forest.permutation_importance(rows.assign(a=target[:, 0], b=target[:, 1]), ["a", "b"], into="shuffled")
    zoo.assert_same_rows(zoo.store().sql("from shuffled"), expected)


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("forest", {"metric": "f2"}, "no metric 'f2' for a binary classifier. The metrics are: 'auc'"),
        ("forest", {"metric": "selection_rate"}, "cannot rank features"),
        ("forest", {"metric": "r2"}, "no metric 'r2' for a binary classifier"),
        ("forest", {"target": "nope"}, "no column 'nope'"),
        ("forest", {"target": "stops"}, "one of the model's features"),
        ("forest", {"target": None}, "a column's name, or an array"),
        ("forest", {"target": [0, 1]}, "has 2 values, but there are 400 rows"),
        ("forest", {"target": [0, 2] * 200}, "has '2', but the model's classes are '0', '1'"),
        ("forest", {"target": [0, None] * 200}, "has a missing value"),
        ("forest", {"target": [1] * 400, "metric": "auc"}, "only one class"),
        ("forest", {"repeats": 0}, "repeats must be"),
        ("forest", {"seed": -1}, "seed must be"),
        ("forest", {"groups": {"a": ["load"], "b": ["load"]}}, "one group only"),
        ("forest", {"groups": {"stops": ["load"]}}, "name of a feature outside it"),
        ("forest", {"groups": {"a": ["nope"]}}, "no feature 'nope'"),
        ("hist poisson", {"target": ["a", "b"] * 200}, "must hold numbers"),
        ("hist poisson", {"target": [1, np.inf] * 200}, "must be finite"),
        ("hist poisson", {"target": [1] * 400}, "never varies"),
        ("forest of two targets", {"target": range(400)}, "predicts 2"),
    ],
)
def test_bad_input_is_named(name, options, message):
    _, forest, rows, target = case(name)
    with pytest.raises(ForestQLError, match=message):
        forest.permutation_importance(rows, **{"target": target} | options)
