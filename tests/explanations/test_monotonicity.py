"""Monotonicity, against the library's own predictions at every combination of values."""

import json
from itertools import product

import lightgbm
import numpy as np
import pandas as pd
import pytest
import xgboost
from sklearn import ensemble
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.tree import DecisionTreeRegressor

import zoo
import zoo_derived
from forestql import ForestQLError

RANDOM = np.random.default_rng(0)
LEVELS = {"a": [0.0, 1, 2, 3, 4], "b": [-2.0, -1, 0, 1, 2], "c": [0.0, 1, 2], "d": [0.0, 1], "e": [7.0]}
ROWS = pd.DataFrame({name: RANDOM.choice(values, 600) for name, values in LEVELS.items()})
SIGNAL = ROWS.a * (1 + ROWS.d) - ROWS.b * ROWS.c + 3 * (ROWS.c == 1) + RANDOM.normal(0, 2, len(ROWS))
ROWS = ROWS.mask((RANDOM.random(ROWS.shape) < 0.1) & [True, True, True, False, False])
EVERY_ROW = pd.DataFrame(product(*([*values, np.nan] for values in LEVELS.values())), columns=list(LEVELS))
SIGNS = [1, -1, 0, 0, 0]
TWO, THREE = SIGNAL.gt(SIGNAL.median()), pd.qcut(SIGNAL, 3, labels=False)


def constrained(kind=lightgbm.LGBMRegressor, **options):
    return zoo.lgbm(kind, **{"monotone_constraints": SIGNS, "num_leaves": 24} | options)


# A name -> the model, its target, and the verdicts for a and b that must be proved, if any.
UP_DOWN, OPPOSITE = ["increasing", "decreasing"], {"monotone_constraints": [-1, 1, 0, 0, 0]}
SMALL = {
    "basic": (constrained(), SIGNAL, UP_DOWN),
    "intermediate": (constrained(monotone_constraints_method="intermediate"), SIGNAL, UP_DOWN),
    "advanced": (make_pipeline(SimpleImputer(), constrained(monotone_constraints_method="advanced")), SIGNAL, UP_DOWN),
    # With missing values, this method can break its own constraints.
    "advanced and missing": (constrained(monotone_constraints_method="advanced"), SIGNAL, None),
    "xgboost": (zoo.xgb(monotone_constraints=tuple(SIGNS)), TWO, UP_DOWN),
    "hist": (zoo.hist(monotonic_cst=SIGNS, categorical_features=["c"]), TWO, UP_DOWN),
    "forest": (zoo.forest(monotonic_cst=SIGNS), TWO, UP_DOWN),
    "calibrated": (zoo.calibrated(constrained(lightgbm.LGBMClassifier), "isotonic"), TWO, UP_DOWN),
    "falling link": (zoo.transformed(constrained(**OPPOSITE), np.negative, np.negative), SIGNAL, UP_DOWN),
    "square root": (zoo.transformed(constrained(), np.sqrt, np.square), SIGNAL + 30, UP_DOWN),
    "falling step": (make_pipeline(FunctionTransformer(np.negative), constrained(**OPPOSITE)), SIGNAL, UP_DOWN),
    "softmax": (constrained(lightgbm.LGBMClassifier), THREE, None),
    "normalized": (zoo.calibrated(constrained(lightgbm.LGBMClassifier), "sigmoid"), THREE, None),
    "zero as missing": (constrained(zero_as_missing=True), SIGNAL, None),
    "free": (zoo.forest(max_depth=3, n_estimators=3), THREE, None),
}


def swings(model, rows, feature, values):
    """The largest rise and the largest fall, each as rows by outputs."""
    trials = pd.concat([rows.assign(**{feature: value}) for value in values])
    curves = zoo.native_predictions(model, trials).reshape(len(values), len(rows), -1)
    return (curves - np.minimum.accumulate(curves)).max(axis=0), (np.maximum.accumulate(curves) - curves).max(axis=0)


def assert_library_confirms(model, found, like):
    outputs = list(dict.fromkeys(found.output))
    own = found[found.verdict == "neither"]
    assert found.rise.notna().equals(found.verdict == "neither")
    for move, sign in [("rise", 1), ("fall", -1)] if len(own) else []:
        before, after = (
            pd.DataFrame(map(json.loads, own[f"{move}_{end}"])).fillna(np.nan).astype(like.dtypes)
            for end in ("before", "after")
        )
        changed = (before != after) & (before.notna() | after.notna())
        assert changed.stack()[lambda differs: differs].index.get_level_values(1).tolist() == own.feature.tolist()
        assert (own[f"{move}_from"] < own[f"{move}_to"]).all()
        change = zoo.native_predictions(model, after) - zoo.native_predictions(model, before)
        change = sign * change[np.arange(len(own)), own.output.map(outputs.index)]
        assert (change > 0).all()
        np.testing.assert_allclose(own[move], change, atol=2 * zoo.tolerance(model))


def in_sql(db, *arguments):
    return db.sql(f"from fql.monotonicity({', '.join('?' * len(arguments))})", list(arguments))


def assert_same(found, expected):
    zoo.assert_same_rows(*(each.astype({"n_rows": float}) for each in (found, expected)))


@pytest.mark.parametrize("name", SMALL)
def test_verdicts_equal_brute_force(one_db, name):
    model, target, proved = SMALL[name]
    found = one_db.add(model.fit(ROWS, target), rows=ROWS).monotonicity()
    for feature, own in found.groupby("feature"):
        rises, falls = (each.max(axis=0) > 1e-7 for each in swings(model, EVERY_ROW, feature, LEVELS[feature]))
        truth = np.array(["unused", "increasing", "decreasing", "neither"])[rises + 2 * falls]
        assert ((own.verdict == truth) | ((own.verdict == "unknown") & (truth != "neither"))).all(), feature
    if proved:
        assert found.verdict[:2].tolist() == proved
    assert found.verdict.iloc[-1] == "unused"
    assert_library_confirms(model, found, ROWS)


@pytest.mark.parametrize("name", ["xgboost categories", "pipeline sparse xgboost", "isotonic of pipelines"])
def test_reversals_in_rows_equal_brute_force(name):
    model, everyone, _ = zoo.fitted(name)
    rows, forest, db = everyone[:15], zoo.added(name), zoo.store()
    found = forest.monotonicity(rows=rows)
    assert (found.verdict == "neither").sum() >= 2
    assert_library_confirms(model, found, rows)
    for feature in "stops", "load":
        edges = forest.splits(feature).boundary.drop_duplicates()[np.isfinite]
        values = np.arange(13) if feature == "stops" else np.sort([*edges, edges.max() + 1, -1e-9, 0, 1e-9])
        rises, falls = swings(model, rows, feature, values)
        own = found[found.feature == feature]
        assert own.trend.fillna("up").tolist() == np.where(falls.sum(axis=0) > rises.sum(axis=0), "down", "up").tolist()
        reversals = np.where(own.trend == "up", falls, rises)
        np.testing.assert_allclose(own.largest_reversal, reversals.max(axis=0), atol=zoo.tolerance(model))
        np.testing.assert_allclose(own.share_reversed, (reversals > 1e-6).mean(axis=0))
    db.connection.register("few_trips", rows)
    assert_same(found, in_sql(db, name, None, "few_trips"))


def test_sql_makes_up_the_same_rows():
    found = zoo.added("lightgbm").monotonicity(["load", "stops"])
    assert found.verdict.tolist() == ["neither"] * 2
    assert found[["trend", "n_rows", "share_reversed", "largest_reversal"]].isna().all(axis=None)
    assert_library_confirms(zoo.fitted("lightgbm").model, found, zoo.fitted("lightgbm").rows)
    assert_same(found, in_sql(zoo.store(), "lightgbm", ["load", "stops"]))


def test_a_reversal_that_only_a_missing_value_reaches(one_db):
    rows = pd.DataFrame({"x": [0.0, 1] * 3, "z": np.repeat([0, 1, np.nan], 2)})
    model = DecisionTreeRegressor(random_state=0).fit(rows, [0, 10, 1, 12, 5, 4])
    found = one_db.add(model).monotonicity("x", rows[:4]).iloc[0]
    assert (found.verdict, found.trend, found.n_rows, found.share_reversed) == ("neither", "up", 4, 0)
    assert json.loads(found.fall_after) == {"x": 1, "z": None}


def test_a_placeholder_other_than_zero_is_a_missing_value(one_db):
    model = zoo.xgb(xgboost.XGBRegressor, monotone_constraints=tuple(SIGNS), missing=-999).fit(
        ROWS.fillna(-999), SIGNAL
    )
    found = one_db.add(model).monotonicity(["a", "b"], ROWS.iloc[[0, 0, 1, 2, 3, 4, 5]].fillna(-999))
    assert found.verdict.tolist() == UP_DOWN
    assert found[["n_rows", "share_reversed", "largest_reversal"]].to_numpy().tolist() == [[7, 0, 0]] * 2


def test_an_input_of_a_derived_feature_is_never_proved(one_db):
    rows, target = zoo_derived.loans()
    rows = rows[["debt", "income"]]
    booster = zoo.hist(ensemble.HistGradientBoostingRegressor, monotonic_cst={"debt": -1, "load": 1})
    model = make_pipeline(FunctionTransformer(zoo_derived.with_load), booster).fit(
        rows, target - rows.debt.fillna(0) / 3e4
    )
    forest = one_db.add(model, rows=rows, derived={"load": "debt / income"})
    assert forest.monotonicity().verdict.tolist() == ["unknown", "unknown", "increasing"]
    found = forest.monotonicity(rows=rows[:9])
    assert found.verdict.tolist() == ["neither", "unknown", "increasing"]
    assert_library_confirms(model, found, rows)
    one_db.connection.register("given", rows[:9])
    assert_same(found, in_sql(one_db, "model", None, "given"))


@pytest.mark.parametrize(("feature", "message"), [("lod", "no feature 'lod'"), ("gate", "'gate' is a category")])
def test_bad_features_are_refused(feature, message):
    with pytest.raises(ForestQLError, match=message):
        zoo.added("lightgbm").monotonicity(feature)
    with pytest.raises(ForestQLError, match=message):
        in_sql(zoo.store(), "lightgbm", feature)
