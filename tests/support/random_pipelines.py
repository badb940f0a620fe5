"""Frames and fitted models drawn from a seed: column types, steps, estimators and wrappers in any combination."""

from collections.abc import Callable
from typing import Any, NamedTuple

import category_encoders
import lightgbm
import numpy as np
import pandas as pd
import xgboost
from sklearn import ensemble, feature_selection, tree
from sklearn import preprocessing as steps
from sklearn.base import clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import TransformedTargetRegressor, make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.model_selection import FixedThresholdClassifier, GridSearchCV
from sklearn.multioutput import MultiOutputRegressor
from sklearn.pipeline import make_pipeline, make_union

import zoo
import zoo_catboost
from zoo_steps import function

N_ROWS = 160
NAMES = ["amount", "Größe", "two words", "it's", "select", "value", "feature", "a.b", "x0", "100%"]
DAYS = pd.date_range("2024-01-30", periods=4)


def among(*labels, dtype=None):
    return lambda random, n: pd.Series(labels, dtype=dtype).take(random.integers(len(labels), size=n))


NUMBERS = {
    "double": lambda random, n: random.normal(0, 3, n),
    "positive": lambda random, n: random.gamma(2, 400, n).round(1) + 1,
    "narrow": lambda random, n: random.normal(1000, 0.01, n),
    "tiny": lambda random, n: random.normal(0, 1e-6, n),
    "mostly zero": lambda random, n: random.integers(-9, 40, n) * (random.random(n) < 0.3) / 4,
    "float32": lambda random, n: random.gamma(2, 2, n).astype("float32"),
    "int8": lambda random, n: random.integers(0, 100, n, "int8"),
    "int32": lambda random, n: random.integers(-3, 4, n, "int32"),
    "beyond float32": lambda random, n: 2**24 + random.integers(0, 40, n),
    "nullable integer": lambda random, n: pd.array(random.integers(1, 30, n), "Int64"),
    "nullable double": lambda random, n: pd.array(random.normal(5, 1, n), "Float64"),
    "flag": lambda random, n: random.random(n) < 0.4,
}
LABELS = {
    "text": among("EV", "ev", "O'Hare", "", "NULL", "日本", "a "),
    "objects": among("red", "green", "blue", dtype=object),
    "digits": among("007", "7", "1.0", "1", "true"),
    "category": among("low", "mid", "high", dtype="category"),
    "codes": among(3, 10, 25, 0),
    "fractions": among(0.1, 0.5, 2.0),
    "booleans": among(True, False),
    "days": among(*DAYS),
}
UNSEEN = {"codes": 4, "fractions": 0.25, "booleans": True, "days": DAYS[0].replace(year=2020)}
ODD_NUMBERS = [np.nan, 0, -0.5, -1, -999, 1e9, -1e9, np.inf, -np.inf]


def filled(rows):
    return pd.DataFrame(rows).fillna(-3)


def finite(rows):
    return pd.DataFrame(rows).replace([np.inf, -np.inf], np.nan)


def inverse(rows):
    return 1 / (rows + 1)


def negated(rows):
    return 10 - rows * 2.0


NUMBER_STEPS = [
    SimpleImputer(),
    SimpleImputer(strategy="median", add_indicator=True),
    SimpleImputer(strategy="constant", fill_value=-999),
    SimpleImputer(missing_values=0),
    steps.StandardScaler(),
    steps.MinMaxScaler(clip=True),
    steps.MaxAbsScaler(),
    steps.RobustScaler(),
    steps.PowerTransformer(),
    steps.PowerTransformer("box-cox"),
    steps.QuantileTransformer(n_quantiles=12),
    steps.QuantileTransformer(n_quantiles=12, output_distribution="normal"),
    steps.KBinsDiscretizer(4, encode="ordinal", strategy="uniform"),
    steps.KBinsDiscretizer(3, encode="onehot-dense", strategy="uniform"),
    steps.Binarizer(threshold=0.5),
    make_union(steps.StandardScaler(), SimpleImputer()),
    *map(function, [np.log1p, np.sqrt, np.floor, np.tanh, filled, finite, inverse, negated]),
    function(np.clip, a_min=-1, a_max=900),
]
FILL_LABELS = SimpleImputer(strategy="most_frequent")
ENCODERS = [
    steps.OneHotEncoder(handle_unknown="ignore"),
    steps.OneHotEncoder(sparse_output=False, drop="first"),
    steps.OneHotEncoder(sparse_output=False, handle_unknown="infrequent_if_exist", max_categories=3),
    steps.OrdinalEncoder(),
    steps.OrdinalEncoder(**zoo.ORDINAL, encoded_missing_value=-2),
    steps.OrdinalEncoder(handle_unknown="use_encoded_value", unknown_value=np.nan),
    steps.TargetEncoder(),
    category_encoders.CountEncoder(),
    category_encoders.BinaryEncoder(),
]
FEW = {"n_estimators": 3, "random_state": 0}
# A classifier and a regressor of each kind, and their settings. A full tree has too many leaves for the leaf masks.
ESTIMATORS = [
    (tree.DecisionTreeClassifier, tree.DecisionTreeRegressor, {"random_state": 0}),
    (ensemble.RandomForestClassifier, ensemble.RandomForestRegressor, FEW | {"max_depth": 5}),
    (ensemble.ExtraTreesClassifier, ensemble.ExtraTreesRegressor, FEW | {"max_leaf_nodes": 70}),
    (ensemble.GradientBoostingClassifier, ensemble.GradientBoostingRegressor, FEW),
    (ensemble.HistGradientBoostingClassifier, ensemble.HistGradientBoostingRegressor, {"max_iter": 3}),
    (xgboost.XGBClassifier, xgboost.XGBRegressor, zoo.xgb().get_params() | FEW | {"enable_categorical": True}),
    (xgboost.XGBClassifier, xgboost.XGBRegressor, FEW | {"n_jobs": 1, "max_depth": 3, "missing": 0}),
    (lightgbm.LGBMClassifier, lightgbm.LGBMRegressor, zoo.lgbm().get_params() | FEW),
    (lightgbm.LGBMClassifier, lightgbm.LGBMRegressor, zoo.lgbm().get_params() | FEW | {"zero_as_missing": True}),
    (type(zoo_catboost.cat()), zoo_catboost.REGRESSOR, zoo_catboost.cat(iterations=3).get_params()),
]
CLASSIFIER_WRAPPERS = [
    lambda model: CalibratedClassifierCV(model, cv=2),
    lambda model: CalibratedClassifierCV(model, cv=2, method="isotonic", ensemble=False),
    lambda model: FixedThresholdClassifier(model, threshold=0.3),
    lambda model: ensemble.VotingClassifier([("a", model), ("b", model)], voting="soft", weights=[1, 3]),
    lambda model: ensemble.BaggingClassifier(model, 2, random_state=0),
    lambda model: GridSearchCV(model, {}, cv=2),
]
REGRESSOR_WRAPPERS = [
    lambda model: TransformedTargetRegressor(model, func=np.log1p, inverse_func=np.expm1),
    lambda model: TransformedTargetRegressor(model, transformer=steps.StandardScaler()),
    lambda model: ensemble.BaggingRegressor(model, 2, max_features=0.7, random_state=0),
    MultiOutputRegressor,
]


class Case(NamedTuple):
    model: Any
    rows: pd.DataFrame  # Those that it was fitted on.
    kinds: dict[str, str]  # For each column, its key in NUMBERS or LABELS.


def fitted_case(seed):
    """Draw until the libraries themselves can fit the combination."""
    random = np.random.default_rng(seed)
    while True:
        rows, kinds = _frame(random)
        model, target = _model_and_target(random, rows, kinds)
        try:
            zoo.native_predictions(model.fit(rows, target), rows)
        except Exception:  # Each library has classes of its own.
            continue
        return Case(model, rows, kinds)


def odd_rows(case):
    """Small frames, each with a value in one column that training may never have had."""
    for name, kind in case.kinds.items():
        for value in ODD_NUMBERS if kind in NUMBERS else [np.nan, UNSEEN.get(kind, "new")]:
            rows = case.rows[:3].copy()
            column = pd.Series([value, value, case.rows[name].dropna().iloc[0]])
            if kind in {"category", "float32", "nullable double", "text", "digits", "objects"}:
                column = column.astype(rows[name].dtype.name)
            is_flag = kind in {"flag", "booleans"} and rows[name].dtype == bool
            column = column.astype(float) if kind in NUMBERS and column.dtype == object else column
            yield rows.assign(**{name: column.astype(float) if is_flag and pd.isna(value) else column})


def beside_cuts(case, forest):
    """Rows on and beside some of the boundaries, in the precision that each column has."""
    cuts = forest.splits().query("split_kind == 'number' and abs(boundary) < 1e30")[["feature", "boundary"]]
    cuts["feature"] = cuts.feature.astype(str).str.replace("_", " ")  # LightGBM stores a space as an underscore.
    for name, own in cuts.drop_duplicates().sort_values(["feature", "boundary"]).groupby("feature"):
        edges = own.boundary.to_numpy("float32" if case.kinds[name] == "float32" else float)[:: len(own) // 12 + 1]
        values = np.concatenate([np.nextafter(edges, -np.inf), edges, np.nextafter(edges, np.inf)] * 2)
        yield case.rows[: len(values)].assign(**{name: values})


def _pick(random, choices):
    return choices[random.integers(len(choices))]


def _frame(random):
    every: dict[str, Callable] = NUMBERS | LABELS
    names = random.permutation(NAMES)[: random.integers(2, 6)].tolist()
    kinds = {name: _pick(random, list(every)) for name in names}
    rows = pd.DataFrame({name: pd.Series(every[kind](random, N_ROWS)).array for name, kind in kinds.items()})
    for name in names:
        if kinds[name] == "objects":
            rows[name] = rows[name].astype(object)
        if random.random() < 0.3 and rows[name].dtype != bool:
            rows[name] = rows[name].mask(random.random(N_ROWS) < 0.15)
    return rows, kinds


def _model_and_target(random, rows, kinds):
    # Every column matters, and so does its being missing.
    ranks = (pd.factorize(rows[name], sort=True)[0] for name in rows)
    signal = sum(np.where(own < 0, 1.5, np.sin(5 * own / own.max())) for own in ranks) + random.normal(0, 0.2, N_ROWS)
    n_classes = _pick(random, [0, 0, 2, 2, 3])
    classifier, regressor, settings = _pick(random, ESTIMATORS)
    if not n_classes:
        settings = {name: value for name, value in settings.items() if name != "objective"}
    model = (classifier if n_classes else regressor)(**settings)
    wrappers = [_pick(random, CLASSIFIER_WRAPPERS if n_classes else REGRESSOR_WRAPPERS) for _ in range(2)]
    inner, outer = (each if random.random() < 0.2 else None for each in wrappers)
    model = inner(model) if inner else model
    if random.random() < 0.85:
        model = make_pipeline(*_steps(random, kinds), model)
    model = outer(model) if outer else model
    if n_classes:
        return model, pd.qcut(signal, n_classes, labels=False)
    return model, np.column_stack([signal + 9, signal**2]) if MultiOutputRegressor in (inner, outer) else signal + 9


def _steps(random, kinds):
    numbers = [name for name, kind in kinds.items() if kind in NUMBERS]
    cut = random.integers(len(numbers) + 1)
    parts = []
    for group in filter(None, (numbers[:cut], numbers[cut:])):
        chain = [clone(_pick(random, NUMBER_STEPS)) for _ in range(random.integers(3))]
        parts.append((make_pipeline(*chain) if chain else "passthrough", group))
    for name in (name for name in kinds if name not in numbers):
        chain = [FILL_LABELS] * (random.random() < 0.25) + [_pick(random, ENCODERS)]
        parts.append((make_pipeline(*map(clone, chain)) if random.random() < 0.9 else "passthrough", [name]))
    found = [make_column_transformer(*parts, sparse_threshold=_pick(random, [0, 0, 1]))]
    if random.random() < 0.3:
        found[0].set_output(transform="pandas")
    if random.random() < 0.2:
        found.append(clone(_pick(random, [*NUMBER_STEPS[:8], feature_selection.VarianceThreshold()])))
    return found
