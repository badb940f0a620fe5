"""Performance, held to scikit-learn's metrics of the library's own predictions."""

import shutil

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from sklearn import metrics
from sklearn.base import is_classifier
from sklearn.calibration import calibration_curve
from sklearn.ensemble import GradientBoostingClassifier, RandomForestClassifier

import forestql
import zoo
from forestql import ForestQLError

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
TEAMS = np.array(["a", "A", None, "b"])[np.arange(400) % 4]


def case(name):
    """With a third of the outcomes shuffled, so that the model is far from perfect."""
    model, rows, target = zoo.fitted(name)
    target = np.array(target)
    target[::3] = np.random.default_rng(0).permutation(target[::3])
    return model, zoo.added(name), rows, target


def of_one_class(is_member, share, is_selected):
    observed, predicted = calibration_curve(is_member, share, n_bins=10, strategy="quantile")
    bins = np.searchsorted(np.percentile(share, np.linspace(0, 1, 11) * 100)[1:-1], share)
    return {
        "auc": metrics.roc_auc_score(is_member, share),
        "average_precision": metrics.average_precision_score(is_member, share),
        "calibration_error": np.average(abs(observed - predicted), weights=np.unique(bins, return_counts=True)[1]),
        "precision": metrics.precision_score(is_member, is_selected),
        "recall": metrics.recall_score(is_member, is_selected),
        "f1": metrics.f1_score(is_member, is_selected),
        "false_positive_rate": is_selected[~is_member].mean(),
        "selection_rate": is_selected.mean(),
        "mean_prediction": share.mean(),
        "target_mean": is_member.mean(),
        "bias": share.mean() - is_member.mean(),
    }


def by_scikit_learn(model, rows, target):
    """By output and metric."""
    decided = np.ravel(model.predict(rows))
    if not is_classifier(model):
        found = {
            "r2": metrics.r2_score(target, decided),
            "mae": metrics.mean_absolute_error(target, decided),
            "mse": metrics.mean_squared_error(target, decided),
            "rmse": metrics.root_mean_squared_error(target, decided),
            "mean_prediction": decided.mean(),
            "target_mean": target.mean(),
            "bias": (decided - target).mean(),
        }
        return {("target", metric): value for metric, value in found.items()}
    shares, classes = model.predict_proba(rows).astype(float), model.classes_
    found = {str(each): of_one_class(target == each, shares[:, at], decided == each) for at, each in enumerate(classes)}
    whole = {
        "log_loss": metrics.log_loss(target, shares),
        "brier": metrics.brier_score_loss(target, shares),
        "accuracy": metrics.accuracy_score(target, decided),
        "balanced_accuracy": metrics.balanced_accuracy_score(target, decided),
    }
    if len(classes) == 2:
        found = {str(classes[1]): found[str(classes[1])] | whole}
    else:
        found["(all)"] = whole | pd.DataFrame(found).iloc[:6].mean(axis=1).to_dict()
    return {(output, metric): value for output, own in found.items() for metric, value in own.items()}


def values(result):
    result = result[result.metric != "selection_ratio"]
    return dict(zip(zip(result.output, result.metric, strict=True), result.value, strict=True))


def in_sql(rows, arguments, db=None):
    (db := db or zoo.store()).connection.register("reviewed", rows)
    return db.sql(f"from fql.performance({arguments})")


def assert_same(found, expected):
    zoo.assert_same_rows(found.astype(expected.dtypes), expected)


@pytest.mark.parametrize(
    "name",
    ["tree", "forest of words", "hist three", "hist poisson", "pipeline", "tuned threshold", "log1p target"],
)
def test_every_metric_in_every_segment_equals_scikit_learns(name):
    model, forest, rows, target = case(name)
    given = rows.assign(truth=target, team=TEAMS)
    found = forest.performance(given, "truth", by="team")
    for team in ["a", "A", None, "b"]:
        own, chosen = found[found.segment.isna() if team is None else found.segment == team], np.equal(TEAMS, team)
        own = own if is_classifier(model) else own.assign(output="target")
        expected = by_scikit_learn(model, rows[chosen], target[chosen])
        assert values(own) == pytest.approx(expected, abs=1e-7 if name == "tuned threshold" else 1e-9)  # In float32.
        assert set(own.n_rows) == {100}


@pytest.mark.parametrize("name", ["hist three", "hist poisson"])
def test_sql_gives_the_same(name):
    _, forest, rows, target = case(name)
    given = rows.assign(truth=target, team=TEAMS)
    found = in_sql(given, f"'{name}', 'reviewed', 'truth', segment := 'team'")
    assert_same(found, forest.performance(given, "truth", by="team"))


def test_in_sql_the_order_of_adding_up_trees_breaks_no_tie():
    model, _, rows, target = case("forest")
    found = in_sql(rows.assign(truth=target), "'forest', 'reviewed', 'truth', metric := 'average_precision'")
    expected = metrics.average_precision_score(target, model.predict_proba(rows)[:, 1].round(12))
    assert found.value.item() == pytest.approx(expected, abs=1e-12)


def test_in_sql_probabilities_just_below_one_stay_apart(one_db):
    rows = pd.DataFrame({"x": np.arange(40.0)})
    model = GradientBoostingClassifier(n_estimators=1, learning_rate=1).fit(rows, rows.x % 20 > 9)
    leaves = model.estimators_[0, 0].tree_.value
    leaves[:, 0, 0] = np.linspace(29, 33, len(leaves))
    one_db.add(model)
    one_db.connection.register("given", rows.assign(truth=rows.x % 20 > 9))
    found = one_db.sql("from fql.performance('model', 'given', 'truth', metric := ['auc', 'log_loss']) order by metric")
    truth, shares = rows.x % 20 > 9, model.predict_proba(rows)[:, 1]
    expected = [metrics.roc_auc_score(truth, shares), metrics.log_loss(truth, shares)]
    assert found.value.tolist() == pytest.approx(expected, rel=1e-3)


@pytest.mark.parametrize("name", ["forest of two targets", "forest of two class targets"])
def test_several_targets_match_by_order_or_by_name(name):
    model, forest, rows, target = case(name)
    metric, measure = ("accuracy", metrics.accuracy_score) if is_classifier(model) else ("r2", metrics.r2_score)
    found = forest.performance(rows, target, metric=metric)
    assert list(found.value) == pytest.approx(list(map(measure, target.T, model.predict(rows).T)))
    first, second = zoo.store().sql("select distinct target from fql.outputs where model = ? order by 1", [name]).target
    given = rows.assign(**{first: target[:, 0], second: target[:, 1]})
    assert_same(in_sql(given, f"'{name}', 'reviewed', ['{second}', '{first}'], metric := '{metric}'"), found)


def test_a_cutoff_and_the_selection_ratio():
    model, forest, rows, target = case("forest")
    found = forest.performance(rows, target, by="stops", cutoff=0.3, metric=["selection_ratio", "recall", "roc_auc"])
    assert found.groupby("metric").cutoff.max().fillna(0).to_dict() == {"auc": 0, "recall": 0.3, "selection_ratio": 0.3}
    found = found.pivot(index="segment", columns="metric", values="value")
    selected = pd.Series(model.predict_proba(rows)[:, 1] > 0.3)
    rates = selected.groupby(rows.stops).mean()
    np.testing.assert_allclose(found.selection_ratio, rates / rates.max())
    np.testing.assert_allclose(found.recall, selected[target == 1].groupby(rows.stops).mean())


@pytest.mark.parametrize("name", ["forest", "tree", "hist"])
def test_the_calibration_curve(name):
    model, forest, rows, target = case(name)
    found = forest.performance(rows, target, metric="calibration_curve")
    expected = calibration_curve(target, model.predict_proba(rows)[:, 1], n_bins=10, strategy="quantile")
    np.testing.assert_allclose([found.value, found.bin_prediction], expected)
    assert found.n_rows.sum() == len(rows)


def test_unknown_outcomes_are_counted_and_one_class_has_no_auc():
    model, forest, rows, target = case("lightgbm")
    month = np.where(np.arange(400) >= 300, "2024-03-01", np.where(target == 1, "2024-01-01", "2024-02-01"))
    known = np.where((np.arange(400) >= 300) | (np.arange(400) < 20), np.nan, target)
    given = rows.assign(truth=known, month=pd.to_datetime(month))
    overall = forest.performance(given, "truth").set_index("metric")
    shares = model.predict_proba(rows)[:, 1]
    assert overall.value["auc"] == pytest.approx(metrics.roc_auc_score(target[20:300], shares[20:300]))
    assert overall.value["selection_rate"] == model.predict(rows).mean()
    assert (overall.n_rows["auc"], overall.n_rows["selection_rate"], set(overall.n_unknown)) == (280, 400, {120})
    found = forest.performance(given, "truth", by="month")
    assert_same(in_sql(given, "'lightgbm', 'reviewed', 'truth', segment := 'month'"), found)
    found = found.pivot(index="segment", columns="metric", values="value")
    assert found[["auc", "average_precision"]].isna().all(axis=None)
    assert list(found.log_loss.notna()) == [True, True, False]
    assert list(found.loc["2024-03-01"].dropna().index) == ["selection_rate", "selection_ratio"]


def test_bands_keep_their_order_and_several_columns_are_kept():
    _, forest, rows, target = case("forest")
    given = rows.assign(truth=target, team=TEAMS, band=pd.cut(rows.distance, [0, 500, 1000, 9000]), odd=rows.stops % 2)
    assert list(forest.performance(given, "truth", "band", metric="auc").segment) == list(given.band.cat.categories)
    found = forest.performance(given, "truth", ["team", "odd"], metric="target_mean")
    np.testing.assert_allclose(found.value, given.groupby(["team", "odd"], dropna=False).truth.mean())
    assert list(found.segment[-2:]) == ["missing, 0", "missing, 1"]
    arguments = "'forest', 'reviewed', 'truth', segment := ['team', 'odd'], metric := 'target_mean'"
    assert_same(in_sql(given.drop(columns="band"), arguments), found)


def test_models_side_by_side_even_on_a_stream():
    _, forest, rows, target = case("lightgbm")
    given, other = rows.assign(truth=target), zoo.added("tree")
    expected = pd.concat([forest.performance(given, "truth"), other.performance(given, "truth")])
    assert_same(forest.performance(pa.table(given).to_reader(), "truth", others=[other]), expected)
    assert_same(in_sql(given, "['lightgbm', 'tree'], 'reviewed', 'truth'"), expected)


@pytest.fixture(scope="module")
def history(empty_store, tmp_path_factory):
    """January was scored by a model that has since been replaced, and February by its successor."""
    rows, targets = zoo.trips()
    rows, truth = zoo.numeric(rows).assign(id=range(400)), np.where(targets["two"], "no", "yes")
    models = [RandomForestClassifier(4, random_state=seed).fit(zoo.numeric(rows)[:99], truth[:99]) for seed in (0, 1)]
    with forestql.connect(shutil.copy(empty_store, tmp_path_factory.mktemp("history"))) as db:
        for model, month in zip(models, ["Jan 2024", "Feb 2024"], strict=True):
            forest = db.add(model, "m", positive="no", replace=True)
            forest.predict(rows.assign(month=month), "id", period="month", into="scores", append=True)
        db.connection.from_df(pd.DataFrame({"id": range(350), "truth": truth[:350]})).create("outcomes")
        db.sql("create view known as from scores left join outcomes on row_key = id")
        yield db, models, zoo.numeric(rows)[:350], truth[:350]


def test_a_stored_history_of_a_replaced_model(history):
    db, models, rows, truth = history
    found = db.sql("from fql.performance('m', 'known', 'truth', segment := 'period', stored := true)")
    assert set(zip(found.segment, found.version, found.n_unknown, strict=True)) == {
        ("Jan 2024", 1, 50),
        ("Feb 2024", 2, 50),
    }
    for version, model in enumerate(models, start=1):
        own, shares = values(found[found.version == version]), model.predict_proba(rows)[:, 0]
        assert (shares == 0.5).any()
        assert own["no", "auc"] == pytest.approx(metrics.roc_auc_score(truth == "no", shares))
        assert own["no", "accuracy"] == pytest.approx(model.score(rows, truth))
    assert list(db["m"].performance("known", "truth", by="period", metric="auc").segment) == ["Jan 2024", "Feb 2024"]
    assert_same(db["m"].performance(db.sql("from known"), "truth", by="period"), found)


@pytest.mark.parametrize("name", ["tuned threshold", "forest of two class targets"])
def test_a_removed_model_is_measured_as_before_and_at_its_own_cutoff(history, name):
    (model, rows, target), db = zoo.fitted(name), history[0]
    truths = pd.DataFrame(target).set_axis(names := ["a", "b"][: np.ndim(target)], axis=1)
    db.add(model, "gone", target_names=names).predict(rows.join(truths), keep=names, into="left", replace=True)
    query = f"from fql.performance('gone', '\"left\"', {names}, stored := true)"
    expected = db.sql(query)
    assert (expected.cutoff.dropna() != 0.5).any() == (name == "tuned threshold")
    db.remove("gone")
    assert_same(db.sql(query), expected)


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("from known, range(2)", "more than once"),
        ("select * replace (truth || '!' as truth) from known where period like 'Jan%'", "not one of the classes"),
        ("select * replace ('other' as model) from known", "no predictions of model 'm'"),
        ("select * replace ('0' as model_id) from known", "never had"),
        ("select * replace (null as prediction) from known", "has no prediction"),
    ],
)
def test_a_faulty_history_is_refused(history, rows, message):
    db = history[0]
    with pytest.raises(ForestQLError, match=message):
        db.sql(f"with faulty as ({rows}) select count(*) from fql.performance('m', 'faulty', 'truth', stored := true)")
    with pytest.raises(ForestQLError, match=message):
        db["m"].performance(db.sql(rows), "truth")


@pytest.mark.parametrize(
    ("name", "truth", "options", "message"),
    [
        ("forest", 2, {}, "has '2', which is not one of the classes"),
        ("forest", 1, {"metric": "r2"}, "no metric 'r2' for a binary classifier"),
        ("forest", 1, {"metric": "f1_macro"}, "no metric 'f1_macro'"),
        ("forest", 1, {"cutoff": 1.5}, "between 0 and 1"),
        ("hist poisson", "high", {}, "must hold numbers"),
        ("hist poisson", np.inf, {}, "must hold numbers"),
        ("hist poisson", 1, {"cutoff": 0.5}, "a cutoff is for classifiers"),
        ("forest of two targets", 1, {}, "predicts 2"),
        ("isolation forest", 1, {}, "finds outliers"),
    ],
)
def test_bad_input_is_named(name, truth, options, message):
    given, forest = zoo.fitted(name).rows[:5].assign(truth=truth), zoo.added(name)
    with pytest.raises(ForestQLError, match=message):
        forest.performance(given, "truth", **options)
    with pytest.raises(ForestQLError, match=message):
        in_sql(given, f"'{name}', 'reviewed', 'truth'" + "".join(f", {key} := {options[key]!r}" for key in options))


def test_a_classifier_without_probabilities_is_refused():
    _, _, rows, target = case("forest")
    forest = zoo.store().add(zoo.xgb(objective="binary:logitraw", n_estimators=2).fit(rows, target), "raw scores")
    with pytest.raises(ForestQLError, match="predicts log-odds"):
        forest.performance(rows, target)


def test_an_absent_column_is_named():
    with pytest.raises(ForestQLError, match="The rows have no column 'nope'"):
        in_sql(case("forest")[2], "'forest', 'reviewed', 'stops', segment := 'nope'")
