"""A small fitted model of every kind that forestql imports. Tests also take the rows and comparisons from here."""

from functools import cache
from typing import Any, NamedTuple

import lightgbm
import numpy as np
import pandas as pd
import xgboost
from sklearn import ensemble, feature_selection, preprocessing, tree
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import TransformedTargetRegressor, make_column_transformer
from sklearn.frozen import FrozenEstimator
from sklearn.impute import SimpleImputer
from sklearn.model_selection import GridSearchCV, TunedThresholdClassifierCV
from sklearn.multioutput import MultiOutputClassifier, MultiOutputRegressor
from sklearn.pipeline import make_pipeline

import forestql
import zoo_catboost
import zoo_steps
from comparisons import assert_same_rows, grid, native_predictions, on_boundaries, tolerance  # noqa: F401
from zoo_rows import LABELS, NUMBERS, complete, numeric, raw, trips, with_categories

HAS_NATIVE_CATEGORIES = "categorical_features" in ensemble.RandomForestClassifier().get_params()


def columns(numbers, labels, **options):
    return make_column_transformer((numbers, NUMBERS), (labels, LABELS), **options)


def one_hot(**options):
    return preprocessing.OneHotEncoder(**{"handle_unknown": "ignore"} | options)


def imputed(*steps, **options):
    return make_pipeline(SimpleImputer(**options), *steps)


def forest(kind=ensemble.RandomForestClassifier, **options):
    return kind(**{"n_estimators": 9, "min_samples_leaf": 3, "random_state": 0} | options)


def xgb(kind=xgboost.XGBClassifier, **options):
    return kind(**{"n_estimators": 9, "max_depth": 4, "n_jobs": 1} | options)


def lgbm(kind=lightgbm.LGBMClassifier, **options):
    small = {"min_child_samples": 5, "min_data_per_group": 5, "cat_smooth": 1, "max_cat_to_onehot": 2}
    return kind(**{"n_estimators": 9, "num_leaves": 10, "n_jobs": 1, "verbose": -1} | small | options)


def hist(kind=ensemble.HistGradientBoostingClassifier, **options):
    return kind(**{"max_iter": 9, "min_samples_leaf": 5} | options)


REGRESSOR = ensemble.RandomForestRegressor
ORDINAL = {"handle_unknown": "use_encoded_value", "unknown_value": -1}

# A name -> how to make the model, the columns that it takes, and its target.
RECIPES = {
    "tree": (lambda: tree.DecisionTreeClassifier(random_state=0), numeric, "two"),
    "extra tree": (lambda: tree.ExtraTreeRegressor(random_state=0), numeric, "number"),
    "forest": (forest, numeric, "two"),
    "forest of words": (lambda: forest(class_weight="balanced"), numeric, "words"),
    "forest regressor": (lambda: forest(REGRESSOR), numeric, "number"),
    "forest of two targets": (lambda: forest(ensemble.ExtraTreesRegressor), numeric, "pair"),
    "forest of two class targets": (lambda: forest(ensemble.ExtraTreesClassifier), numeric, "classes"),
    "boosting": (lambda: forest(ensemble.GradientBoostingClassifier, subsample=0.7), complete, "words"),
    "boosting exponential": (
        lambda: forest(ensemble.GradientBoostingClassifier, loss="exponential"),
        complete,
        "two",
    ),
    "boosting huber": (lambda: forest(ensemble.GradientBoostingRegressor, loss="huber"), complete, "number"),
    "hist": (hist, with_categories, "two"),
    "hist three": (lambda: hist(early_stopping=True, random_state=0), with_categories, "words"),
    "hist poisson": (
        lambda: hist(ensemble.HistGradientBoostingRegressor, loss="poisson"),
        numeric,
        "positive",
    ),
    "xgboost": (xgb, numeric, "two"),
    "xgboost categories": (lambda: xgb(enable_categorical=True), with_categories, "three"),
    "xgboost regressor": (lambda: xgb(xgboost.XGBRegressor, missing=0), numeric, "number"),
    "xgboost pruned": (
        lambda: xgb(xgboost.XGBRegressor, tree_method="exact", gamma=8, max_depth=6),
        numeric,
        "number",
    ),
    "xgboost gamma": (lambda: xgb(xgboost.XGBRegressor, objective="reg:gamma"), numeric, "positive"),
    "xgboost two targets": (lambda: xgb(xgboost.XGBRegressor), numeric, "pair"),
    "xgboost dart": (lambda: xgb(booster="dart", rate_drop=0.4), numeric, "two"),
    "xgboost forest": (lambda: xgb(xgboost.XGBRFClassifier), numeric, "three"),
    "lightgbm": (lgbm, with_categories, "two"),
    "lightgbm three": (lgbm, numeric, "words"),
    "lightgbm one against all": (lambda: lgbm(objective="multiclassova", sigmoid=0.7), numeric, "three"),
    "lightgbm zero as missing": (
        lambda: lgbm(lightgbm.LGBMRegressor, zero_as_missing=True),
        numeric,
        "number",
    ),
    "lightgbm tweedie": (lambda: lgbm(lightgbm.LGBMRegressor, objective="tweedie"), complete, "positive"),
    "lightgbm sqrt": (lambda: lgbm(lightgbm.LGBMRegressor, reg_sqrt=True), numeric, "positive"),
    "lightgbm forest": (lambda: lgbm(boosting_type="rf", subsample=0.7, subsample_freq=1), numeric, "three"),
    "pipeline": (
        lambda: make_pipeline(
            columns(imputed(preprocessing.StandardScaler(), add_indicator=True), one_hot()), forest()
        ),
        raw,
        "two",
    ),
    "pipeline strict": (
        lambda: make_pipeline(
            columns(
                imputed(preprocessing.RobustScaler()),
                imputed(one_hot(handle_unknown="error", drop="first"), strategy="most_frequent"),
            ),
            forest(ensemble.GradientBoostingRegressor),
        ),
        raw,
        "number",
    ),
    "pipeline ordinal": (
        lambda: make_pipeline(
            columns(preprocessing.QuantileTransformer(n_quantiles=50), preprocessing.OrdinalEncoder(**ORDINAL)),
            preprocessing.MinMaxScaler(),
            forest(REGRESSOR),
        ),
        raw,
        "number",
    ),
    "pipeline target": (
        lambda: make_pipeline(columns(preprocessing.PowerTransformer(), preprocessing.TargetEncoder()), lgbm()),
        raw,
        "words",
    ),
    "pipeline selector": (
        lambda: make_pipeline(
            columns(imputed(), one_hot(handle_unknown="infrequent_if_exist", min_frequency=20), sparse_threshold=1),
            preprocessing.MaxAbsScaler(),
            feature_selection.SelectKBest(k=7),
            forest(),
        ),
        raw,
        "three",
    ),
    "pipeline sparse xgboost": (
        lambda: make_pipeline(columns(imputed(add_indicator=True), one_hot(), sparse_threshold=1), xgb()),
        raw,
        "two",
    ),
    "pipeline sparse lightgbm": (
        lambda: make_pipeline(columns("passthrough", one_hot(), sparse_threshold=1), lgbm()),
        raw,
        "two",
    ),
    "pipeline native categories": (
        lambda: make_pipeline(
            columns(preprocessing.StandardScaler(), preprocessing.OrdinalEncoder(**ORDINAL)),
            hist(categorical_features=[4, 5]),
        ),
        raw,
        "two",
    ),
    "pipeline of frames": (
        lambda: make_pipeline(
            columns(preprocessing.StandardScaler(), "passthrough").set_output(transform="pandas"),
            xgb(enable_categorical=True),
        ),
        with_categories,
        "two",
    ),
    "pipeline with drop and marker": (
        lambda: make_pipeline(
            make_column_transformer(
                (imputed(missing_values=0, add_indicator=True), ["refund"]),
                (preprocessing.PowerTransformer("box-cox"), ["distance"]),
                ("drop", ["carrier"]),
                remainder="passthrough",
            ),
            forest(),
        ),
        raw,
        "two",
    ),
    "search": (
        lambda: GridSearchCV(
            make_pipeline(columns("passthrough", one_hot(sparse_output=False)), forest()),
            {"randomforestclassifier__max_depth": [3, 5]},
            cv=2,
        ),
        raw,
        "two",
    ),
}


def encoded(model):
    """Each fold of a calibrator gets other scales, and some get fewer labels."""
    labels = one_hot(sparse_output=False, handle_unknown="infrequent_if_exist", min_frequency=4)
    return make_pipeline(columns(imputed(preprocessing.StandardScaler()), labels), model)


def calibrated(model, method, **options):
    return CalibratedClassifierCV(model, method=method, **{"cv": 2} | options)


def transformed(model, there, back):
    return TransformedTargetRegressor(model, func=there, inverse_func=back)


def lopsided(truth, guess):
    """A custom objective, for which guessing too low is worse."""
    weight = np.where(guess < truth, 3.0, 1.0)
    return weight * (guess - truth), weight


# The same, for models that are made of other models.
WRAPPED = {
    "sigmoid of one booster": (lambda: calibrated(hist(), "sigmoid", ensemble=False), numeric, "two"),
    "sigmoid of forests": (lambda: calibrated(forest(), "sigmoid"), numeric, "words"),
    "isotonic of a frozen forest": (
        lambda: calibrated(FrozenEstimator(fitted("pipeline").model), "isotonic"),
        raw,
        "two",
    ),
    "isotonic of pipelines": (lambda: calibrated(encoded(lgbm(n_estimators=4)), "isotonic"), raw, "words"),
    "temperature of xgboost": (lambda: calibrated(xgb(n_estimators=4), "temperature"), numeric, "three"),
    "tuned threshold": (
        lambda: encoded(TunedThresholdClassifierCV(calibrated(xgb(), "sigmoid"), scoring="f1", cv=2)),
        raw,
        "two",
    ),
    "log1p target": (lambda: transformed(forest(REGRESSOR), np.log1p, np.expm1), numeric, "positive"),
    "scaled targets": (
        lambda: TransformedTargetRegressor(
            MultiOutputRegressor(lgbm(lightgbm.LGBMRegressor)), transformer=preprocessing.StandardScaler()
        ),
        numeric,
        "pair",
    ),
    "isolation forest": (
        lambda: ensemble.IsolationForest(n_estimators=9, max_features=3, random_state=0),
        numeric,
        "two",
    ),
    "bagging": (
        lambda: ensemble.BaggingClassifier(
            tree.DecisionTreeClassifier(max_depth=4), max_features=3, bootstrap_features=True, random_state=0
        ),
        numeric,
        "words",
    ),
    "adaboost": (lambda: ensemble.AdaBoostClassifier(n_estimators=9, random_state=0), complete, "words"),
    "voting": (
        lambda: ensemble.VotingClassifier(
            [("forest", encoded(forest(n_estimators=3))), ("booster", lgbm(n_estimators=3))],
            voting="soft",
            weights=[2, 1],
        ),
        with_categories,
        "words",
    ),
    "one classifier per target": (lambda: MultiOutputClassifier(lgbm(n_estimators=4)), numeric, "classes"),
}
RECIPES |= WRAPPED | zoo_catboost.RECIPES
RECIPES["lightgbm custom"] = (lambda: lgbm(lightgbm.LGBMRegressor, objective=lopsided), numeric, "number")
RECIPES |= zoo_steps.RECIPES
if HAS_NATIVE_CATEGORIES:
    RECIPES["forest categories"] = (lambda: forest(categorical_features=LABELS), raw, "two")
    RECIPES["extra trees categories"] = (
        lambda: forest(ensemble.ExtraTreesRegressor, categorical_features=LABELS),
        raw,
        "number",
    )

# One of each way that models differ after import, for tests of what comes after it.
VARIED = [
    "forest",
    "forest of words",
    "forest of two targets",
    "hist poisson",
    "xgboost categories",
    "lightgbm zero as missing",
    "pipeline",
    "pipeline sparse xgboost",
]


class Fitted(NamedTuple):
    model: Any
    rows: pd.DataFrame
    target: Any


@cache
def fitted(name):
    make, choose, target = RECIPES[name]
    rows, targets = trips()
    return Fitted(make().fit(choose(rows), targets[target]), choose(rows), targets[target])


@cache
def store():
    return forestql.connect()


@cache
def added(name):
    """The fitted model's Forest, in a store that tests share."""
    return store().add(fitted(name).model, name, rows=needed_rows(name))


def needed_rows(name):
    """The rows that a model cannot be added without, if any."""
    return fitted(name).rows if name in zoo_catboost.RECIPES else None
