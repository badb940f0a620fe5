"""A sensible, seeded random forest from a table as it is."""

import warnings
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
from sklearn.base import clone
from sklearn.compose import make_column_transformer
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor
from sklearn.impute import SimpleImputer
from sklearn.metrics import r2_score
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import OneHotEncoder

from forestql.checks import limits
from forestql.checks.argument_values import require_choice, require_count, require_seed
from forestql.errors import ForestQLError, listed
from forestql.fitting.suspect_columns import gives_target_away, is_identifier
from forestql.fitting.training_columns import TIME_UNIT, read_feature, read_plain, series_of, texts_of
from forestql.importers import import_model
from forestql.importers.user_options import with_target_names
from forestql.model.ensemble import Ensemble
from forestql.names import folded, locate, require_unique
from forestql.rows.files.text_values import Notation
from forestql.rows.source import Source

TASKS = ["classification", "regression"]
MAX_CLASSES = 10  # A target of whole numbers with more values than this is taken for an amount.
MAX_LABELS = 50  # Rarer labels share one column, so that a column of many cannot exhaust memory.
MIN_ROWS = 10
MIN_LEAF_ROWS = 5
LEAK_CANDIDATES = 5  # A column that gives the target away is among the most important.
MISSING_TARGETS = ["", "NA", "N/A", "#N/A", "NULL", "?"]  # Fewer than for a feature, since None may well be a class.


class Fit(NamedTuple):
    ensemble: Ensemble
    summary: dict[str, Any]  # More columns for the row that `Database.fit` returns.


class TrainingSet(NamedTuple):
    x: pd.DataFrame
    y: pd.Series
    times: set[str]  # The columns of x that count time.
    identifiers: list[str]  # The columns that were left out.


def fit_forest(
    source: Source, target: str, drop: Sequence[str], task: str | None, *, trees: int, seed: int, threads: int
) -> Fit:
    _check_options(task, trees, seed)
    x, y, times, identifiers = _read(source, target, drop)
    classifies = _classifies(target, y, task)
    settings = {"min_samples_leaf": MIN_LEAF_ROWS, "oob_score": True, "random_state": seed, "n_jobs": threads}
    if classifies:
        forest = RandomForestClassifier(trees, **settings)
    else:
        forest = RandomForestRegressor(trees, max_features=1 / 3, **settings)
    outcome = _as_classes(y) if classifies else y.astype(float)
    ensemble = with_target_names(import_model(_fitted(forest, x, outcome)), str(y.name))
    features = [
        replace(each, value_type="timestamp", time_unit=TIME_UNIT) if each.name in times else each
        for each in ensemble.features
    ]
    leaks = [name for name in _most_important(ensemble) if gives_target_away(x[name], outcome, classifies=classifies)]
    summary = {
        "n_rows": len(y),
        "metric": "accuracy" if classifies else "r2",
        "oob_score": _out_of_bag_accuracy(forest, outcome) if classifies else _out_of_bag_r2(forest, outcome),
        "ids_left_out": ", ".join(identifiers),
        "gives_target_away": ", ".join(leaks),
    }
    return Fit(replace(ensemble, features=features), summary)


def _check_options(task: str | None, trees: int, seed: int) -> None:
    if task is not None:
        require_choice("task", task, TASKS)
    require_count("trees", trees)
    limits.enforce("nodes", trees)
    require_seed(seed)


def _read(source: Source, target: str, drop: Sequence[str]) -> TrainingSet:
    """The rows that have a target, and the columns that are worth learning from."""
    names = [name.strip(" ") for name in source.names or map(str, range(source.width))]
    (target_index,) = locate([target], names, "target column")
    # A column with no name is a DataFrame's index, or lies past a trailing delimiter.
    indices = sorted({index for index, name in enumerate(names) if name} - {target_index, *locate(drop, names)})
    if not indices:
        raise ForestQLError("A forest needs at least one column besides the target.")
    limits.enforce("features", len(indices))
    names, target, notation = [names[index] for index in indices], names[target_index], source.notation
    require_unique(names)
    *arrays, outcome = pa.concat_tables(source.read([*indices, target_index])).columns

    y = _read_target(target, outcome, notation)
    if (known := y.notna()).sum() < MIN_ROWS:
        raise ForestQLError(f"Only {known.sum()} rows have a {target!r}, and a forest needs at least {MIN_ROWS}.")
    columns = {name: read_feature(name, array, notation) for name, array in zip(names, arrays, strict=True)}
    times = {name for name in names if columns[name].is_time}
    identifiers = [name for name in names if name not in times and is_identifier(name, columns[name].values)]
    if identifiers == names:
        if len(names) > 1 or columns[names[0]].values.dtype == object:
            raise ForestQLError(f"There is nothing to learn from: {listed(names)} would only identify the rows.")
        identifiers = []  # A lone column of numbers must be meant as a feature.
    kept = [name for name in names if name not in identifiers]
    x = pd.DataFrame({name: _used(name, columns[name].values, known, notation) for name in kept})
    return TrainingSet(x, _used(target, y, known, notation).rename(target), times, identifiers)


def _read_target(name: str, array: pa.ChunkedArray, notation: Notation | None) -> pd.Series:
    y = read_plain(name, array, notation)
    if y.dtype == object and notation:
        return y.mask(y.str.strip().isin(MISSING_TARGETS))
    return y.astype("boolean") if pa.types.is_boolean(array.type) else y


def _used(name: str, values: pd.Series, known: pd.Series, notation: Notation | None) -> pd.Series:
    """A column's values in the rows whose target is known, checked for what a forest cannot take."""
    used = values[known].reset_index(drop=True)
    if used.dtype != object:
        if np.isinf(used.astype(float)).any():
            raise ForestQLError(
                f"A forest cannot be fitted on infinity, which is in {name!r}. Make it a missing value."
            )
        return used
    limits.enforce("labels in a column", used.nunique())
    if notation is None:
        return used
    return series_of(notation.training_labels(name, texts_of(values), pa.array(known), MAX_LABELS))


def _as_classes(y: pd.Series) -> pd.Series:
    if y.dtype == object:
        return y
    if y.dtype == "boolean":
        return y.astype(bool)
    return y.astype(int) if (y % 1 == 0).all() else y.astype(str)


def _fitted(forest: Any, x: pd.DataFrame, y: pd.Series) -> Pipeline:
    try:
        with warnings.catch_warnings(action="ignore"):  # Of rows that are in every tree's sample, given few trees.
            if forest.n_estimators * 2 * len(y) / MIN_LEAF_ROWS > limits.LIMITS["nodes"]:
                one_tree = clone(forest).set_params(n_estimators=1, oob_score=False)
                make_pipeline(_encoder(x), one_tree).fit(x, y)
                limits.enforce("nodes", forest.n_estimators * one_tree.estimators_[0].tree_.node_count)
            return make_pipeline(_encoder(x), forest).fit(x, y)
    except ValueError as error:
        raise ForestQLError(f"scikit-learn could not fit these rows: {error}") from error


def _out_of_bag_accuracy(forest: RandomForestClassifier, y: pd.Series) -> float:
    """The score on the rows that some tree did not see. scikit-learn's own score gives the others the first class."""
    votes = forest.oob_decision_function_
    is_right = (forest.classes_[votes.argmax(axis=1)] == y)[votes.sum(axis=1) > 0]
    return float(is_right.mean())


def _out_of_bag_r2(forest: RandomForestRegressor, y: pd.Series) -> float:
    """The score on the rows that some tree did not see. scikit-learn's own score gives the others a prediction of 0."""
    unscored = np.flatnonzero(forest.oob_prediction_ == 0)
    if len(unscored):  # Drawing the samples again is slow.
        for sample in forest.estimators_samples_:
            unscored = unscored[np.isin(unscored, sample)]
    if len(y) - len(unscored) < 2:
        return np.nan
    return float(r2_score(np.delete(y, unscored), np.delete(forest.oob_prediction_, unscored)))


def _most_important(ensemble: Ensemble) -> list[str]:
    nodes = ensemble.nodes
    is_split = nodes.left >= 0
    gains = np.bincount(nodes.feature[is_split], nodes.gain[is_split], len(ensemble.features))
    return [ensemble.features[index].name for index in np.argsort(-gains, kind="stable")[:LEAK_CANDIDATES]]


def _classifies(name: str, y: pd.Series, task: str | None) -> bool:
    if y.dtype == object and task == "regression":
        raise ForestQLError(f"Regression needs numbers, but {name!r} has {listed(y.unique(), 3)}.")
    if y.nunique() < 2:
        raise ForestQLError(f"{name!r} has the same value in every row, so there is nothing to learn.")
    looks_like_classes = y.dtype == object or (y.nunique() <= MAX_CLASSES and (y.astype(float) % 1 == 0).all())
    classifies = bool(looks_like_classes) if task is None else task == "classification"
    if classifies and y.nunique() > max(MAX_CLASSES, min(len(y) // 2, 1000)):
        raise ForestQLError(f"{name!r} has {y.nunique():,} values in {len(y):,} rows, which is too many for classes.")
    return classifies


def _encoder(x: pd.DataFrame) -> Any:
    """One-hot encode text. Where NA is a label, missing values join it, since most readers make one the other."""
    names = sorted(x, key=folded)  # So that neither the order nor the case of a file's columns changes the forest.
    texts = [name for name in names if x[name].dtype == object]
    with_na = [name for name in texts if (x[name] == "NA").any()]
    one_hot = OneHotEncoder(
        handle_unknown="infrequent_if_exist",
        max_categories=MAX_LABELS,
        sparse_output=False,
        dtype=np.float32,
    )
    return make_column_transformer(
        (make_pipeline(SimpleImputer(strategy="constant", fill_value="NA"), one_hot), with_na),
        (one_hot, [name for name in texts if name not in with_na]),
        ("passthrough", [name for name in names if name not in texts]),
    )
