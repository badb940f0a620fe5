"""Models inside other models: their predictions, their decisions, and what is refused."""

import re

import lightgbm
import numpy as np
import pytest
import xgboost
from sklearn import ensemble, linear_model, preprocessing
from sklearn.compose import TransformedTargetRegressor
from sklearn.frozen import FrozenEstimator
from sklearn.model_selection import FixedThresholdClassifier
from sklearn.pipeline import make_pipeline

import zoo
from forestql import ForestQLError
from forestql.importers import import_model

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

ROWS, TARGETS = zoo.trips()
COMPLETE = zoo.complete(ROWS)
NEW = zoo.trips(60, seed=1)[0]


def regressor():
    return zoo.lgbm(lightgbm.LGBMRegressor, n_estimators=3)


def vote(*models, **options):
    return ensemble.VotingClassifier([(str(at), model) for at, model in enumerate(models)], **options)


def predictions(forest, rows):
    return zoo.grid(forest.predict(rows), "prediction", len(rows))


def assert_follows(forest, model, rows):
    """Its predictions are the model's, and its contributions add up to them."""
    expected, margin = zoo.native_predictions(model, rows), zoo.tolerance(model)
    np.testing.assert_allclose(predictions(forest, rows), expected, rtol=margin, atol=margin)
    contributions = forest.explain(rows, scale="prediction").contribution.to_numpy()
    totals = contributions.reshape(*expected.shape, -1).sum(axis=2)
    np.testing.assert_allclose(totals, predictions(forest, rows), rtol=1e-9, atol=1e-9)


@pytest.mark.parametrize("method", ["sigmoid", "isotonic", "temperature"])
@pytest.mark.parametrize(
    ("model", "target"),
    [
        (zoo.forest(n_estimators=3, min_samples_leaf=1), "two"),  # Its probabilities are often 0 or 1.
        (zoo.lgbm(n_estimators=3, sigmoid=0.7), "two"),
        (ensemble.AdaBoostClassifier(n_estimators=4, random_state=0), "words"),
    ],
)
def test_each_calibration_of_each_kind_of_score(one_db, method, model, target):
    model = zoo.calibrated(model, method, ensemble=False).fit(COMPLETE, TARGETS[target])
    assert_follows(one_db.add(model), model, zoo.complete(NEW))


@pytest.mark.parametrize(
    ("transformer", "link", "scale"),
    [
        (preprocessing.FunctionTransformer(np.log, np.exp), "exp", "log"),
        (preprocessing.FunctionTransformer(np.log10, lambda y: 10**y), "exp", "log"),
        (preprocessing.FunctionTransformer(lambda y: np.log(y + 1), lambda y: np.exp(y) - 1), "composite", "log1p"),
        (preprocessing.FunctionTransformer(np.sqrt, np.square), "composite", "sqrt"),
        (preprocessing.MinMaxScaler(), "identity", "target"),
        (preprocessing.PowerTransformer(), "composite", "transformed_target"),
    ],
)
def test_a_targets_transform_is_found_by_running_it(one_db, transformer, link, scale):
    model = TransformedTargetRegressor(regressor(), transformer=transformer).fit(COMPLETE, TARGETS["positive"])
    forest = one_db.add(model)
    assert_follows(forest, model, zoo.complete(NEW))
    assert one_db.sql("select link, scale from fql.models").values.tolist() == [[link, scale]]


@pytest.mark.parametrize(
    ("model", "choose", "target", "n_members"),
    [
        (vote(zoo.forest(), zoo.forest(n_estimators=2), voting="soft", weights=[1, 3]), zoo.numeric, "words", 1),
        (
            ensemble.VotingRegressor(
                [("forest", zoo.forest(zoo.REGRESSOR)), ("booster", zoo.xgb(xgboost.XGBRegressor, missing=0))]
            ),
            zoo.numeric,
            "number",
            1,
        ),
        (
            zoo.encoded(
                zoo.calibrated(vote(zoo.forest(), zoo.calibrated(zoo.hist(), "sigmoid"), voting="soft"), "isotonic")
            ),
            zoo.raw,
            "two",
            6,
        ),
        (zoo.encoded(ensemble.BaggingClassifier(zoo.hist(max_iter=3), 2, max_features=0.6)), zoo.raw, "two", 2),
        (zoo.xgb(objective=zoo.lopsided), zoo.numeric, "two", 1),
    ],
)
def test_wrappers_nest_and_only_links_keep_members_apart(one_db, model, choose, target, n_members):
    model.fit(choose(ROWS), TARGETS[target])
    assert_follows(one_db.add(model), model, choose(NEW))
    assert one_db.models().n_members.tolist() == [n_members]


def test_a_label_that_only_one_member_knows_is_unseen_to_the_others(one_db):
    rows = ROWS.assign(carrier=ROWS.carrier.mask(ROWS.index < 12, "early"))
    target = TARGETS["two"].mask(ROWS.index < 12, 1)
    pipeline = make_pipeline(zoo.columns("passthrough", zoo.one_hot(sparse_output=False)), zoo.forest())
    model = zoo.calibrated(pipeline, "sigmoid").fit(rows, target)
    known = [set(pair.estimator[0].transformers_[1][1].categories_[0]) for pair in model.calibrated_classifiers_]
    assert ["early" in labels for labels in known] == [False, True]
    assert_follows(one_db.add(model), model, rows[:30].assign(carrier=["early", "new", "AA"] * 10))


@pytest.mark.parametrize("name", ["tuned threshold", "isotonic of a frozen forest"])
def test_the_other_class_has_the_rest_of_the_probability(one_db, name):
    model, rows, _ = zoo.fitted(name)
    usual, other, rows = zoo.added(name), one_db.add(model, positive=0), rows[:20]
    np.testing.assert_allclose(predictions(other, rows), 1 - predictions(usual, rows), atol=1e-12)
    found, expected = (
        each.explain(rows, scale="prediction").query("feature != '(baseline)'") for each in (other, usual)
    )
    np.testing.assert_allclose(found.contribution, -expected.contribution, atol=1e-9)
    changes = ["row_key", "feature", "new_value", "decision", "new_decision"]
    zoo.assert_same_rows(other.flips(rows)[changes], usual.flips(rows)[changes])


@pytest.mark.parametrize(
    ("estimator", "options"),
    [
        (zoo.forest(n_estimators=4, min_samples_leaf=1), {"threshold": 0.25}),
        (zoo.forest(n_estimators=4, min_samples_leaf=1), {"threshold": 0.25, "pos_label": 0}),
        (zoo.forest(n_estimators=4, min_samples_leaf=1), {}),  # A tie, which the forest gives to the first class.
        (zoo.lgbm(sigmoid=0.5), {"threshold": 0.8, "pos_label": 0, "response_method": "decision_function"}),
    ],
)
def test_a_threshold_decides_as_its_wrapper_does(db, estimator, options):
    inner = estimator.fit(COMPLETE, TARGETS["two"])
    model, rows = FixedThresholdClassifier(FrozenEstimator(inner), **options), zoo.complete(NEW).reset_index(names="id")
    decided, truth = model.predict(zoo.complete(NEW)), inner.predict(zoo.complete(NEW))
    assert (decided != truth).any()
    forest = db.add(model, "wrapped")
    changed = db.add(inner, "inner").compare_decisions("wrapped", rows, "id")
    assert changed.row_key.tolist() == np.flatnonzero(decided != truth).tolist()
    db.connection.register("given", rows)
    zoo.assert_same_rows(db.sql("from fql.compare_decisions('inner', 'wrapped', 'given', 'id')"), changed)
    assert forest.permutation_importance(rows, truth, repeats=1).baseline[0] == (decided == truth).mean()


def test_an_isolation_forest_scores_the_mean_path_length():
    model, rows, _ = zoo.fitted("isolation forest")
    forest, size = zoo.added("isolation forest"), model.max_samples_
    usual_length = 2 * (np.log(size - 1) + np.euler_gamma) - 2 * (size - 1) / size
    np.testing.assert_allclose(forest.predict(rows).score, -np.log2(-model.score_samples(rows)) * usual_length)
    odd = rows[:1].assign(distance=700, stops=3, load=0, refund=500)
    assert forest.explain(odd).set_index("feature").contribution.idxmin() == "refund"
    assert set(forest.flips(rows[:30]).decision) == {"inlier", "outlier"}


def test_importance_is_adaboosts_own():
    stats = zoo.added("adaboost").split_stats().set_index("feature").importance
    np.testing.assert_allclose(stats[zoo.NUMBERS], zoo.fitted("adaboost").model.feature_importances_, atol=1e-12)


def test_a_custom_objective_is_explained_on_its_raw_score(one_db):
    model = zoo.lgbm(objective=zoo.lopsided).fit(COMPLETE, TARGETS["two"])
    found = one_db.add(model).predict(COMPLETE)
    np.testing.assert_allclose(found.prediction, model.predict(COMPLETE, raw_score=True))
    assert set(found.scale) == {"raw"}


@pytest.mark.parametrize(
    ("wrapper", "target", "reason"),
    [
        (ensemble.StackingClassifier([("forest", zoo.forest())], cv=2), "words", "another model"),
        (
            vote(linear_model.LogisticRegression(), zoo.forest(), voting="soft"),
            "words",
            "includes a LogisticRegression",
        ),
        (ensemble.AdaBoostRegressor(n_estimators=2), "number", "weighted median"),
        (
            TransformedTargetRegressor(regressor(), transformer=preprocessing.QuantileTransformer(n_quantiles=9)),
            "number",
            "transformed units",
        ),
    ],
)
def test_a_refusals_advice_gives_the_inner_models_numbers(one_db, wrapper, target, reason):
    pipeline = zoo.encoded(wrapper).fit(ROWS, TARGETS[target])
    with pytest.raises(ForestQLError, match=reason) as refusal:
        one_db.add(pipeline)
    advice = re.search(r"add (make_pipeline\(.*\)), where wrapper", str(refusal.value))[1]
    fallback = eval(advice, {"make_pipeline": make_pipeline, "pipeline": pipeline, "wrapper": wrapper})
    forest = one_db.add(fallback)
    assert set(forest.split_stats().feature) == set(ROWS)
    expected = zoo.native_predictions(fallback[-1], pipeline[:-1].transform(NEW))
    np.testing.assert_allclose(predictions(forest, NEW), expected, atol=1e-9)


def test_hard_voting_is_refused_until_it_is_made_soft(one_db):
    model = vote(zoo.forest(), zoo.hist()).fit(COMPLETE, TARGETS["two"])
    with pytest.raises(ForestQLError, match=r"set_params\(voting='soft'\)"):
        one_db.add(model)
    assert_follows(one_db.add(model.set_params(voting="soft")), model, COMPLETE[:20])


@pytest.mark.parametrize(
    ("models", "message"),
    [
        ([zoo.hist(categorical_features=["stops"]), zoo.forest()], "'stops' as a number, and another as labels"),
        (
            [make_pipeline(preprocessing.FunctionTransformer(np.sqrt), zoo.hist()), zoo.forest()],
            "different values of '(load|refund)' as missing",
        ),
        ([zoo.xgb(missing=0), zoo.xgb(missing=1)], "different values of 'distance' as missing"),
    ],
)
def test_members_that_read_a_column_differently_are_refused(models, message):
    with pytest.raises(ForestQLError, match=message):
        import_model(vote(*models, voting="soft").fit(COMPLETE, TARGETS["two"]))
