"""A sensible, seeded random forest from a table as it is."""

import warnings
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from sklearn.compose import make_column_transformer
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

from forestql.errors import ForestQLError, listed
from forestql.importers import import_model
from forestql.importers.options import with_target_names
from forestql.model.form import Ensemble
from forestql.rows.names import folded, locate
from forestql.rows.source import Source
from forestql.rows.untyped import Notation, without_gap_words
from forestql.rows.values import as_numbers, spellings

TASKS = ["classification", "regression"]
MOST_CLASSES = 10  # A target of whole numbers with more values than this is taken for an amount.
MOST_LABELS = 50  # Rarer labels share one column, so that a column of ids cannot exhaust memory.
FEWEST_ROWS = 10
AMOUNT = r"^[^\pL\d]{0,3}\d[\d.,\pZ]*([eE][+-]?\d+)?[^\pL\d]{0,3}$"  # Such as 12, $1,200, (5) or 40%.


class Fit(NamedTuple):
    ensemble: Ensemble
    summary: dict[str, Any]  # More columns for the row that `Database.fit` returns.


def fit_forest(
    source: Source, target: str, drop: Sequence[str], task: str | None, *, trees: int, seed: int, threads: int
) -> Fit:
    names = [name.strip(" ") for name in source.names or map(str, range(source.width))]
    (target_place,) = locate([target], names, "target column")
    # A column with no name is a DataFrame's index, or lies past a trailing delimiter.
    places = sorted({place for place, name in enumerate(names) if name} - {target_place, *locate(drop, names)})
    if not places or trees < 1:
        raise ForestQLError("A forest needs at least one tree, and one column besides the target.")
    locate([names[place] for place in places], names)
    *columns, outcome = pa.concat_tables(source.read([*places, target_place])).columns
    y = _series(target, outcome, source.notation)
    if y.dtype == object and source.notation:
        y = y.mask(y.isin(["NA", "N/A", "#N/A", "NULL", "?"]))
    known = y.notna().to_numpy()
    if known.sum() < FEWEST_ROWS:
        raise ForestQLError(f"Only {known.sum()} rows have a {target!r}, and a forest needs at least {FEWEST_ROWS}.")
    x = pd.DataFrame(
        {names[place]: _series(names[place], own, source.notation) for place, own in zip(places, columns, strict=True)}
    )
    x, y = x[known], y[known]
    if endless := [name for name, own in [*x.items(), (target, y)] if own.dtype != object and np.isinf(own).any()]:
        raise ForestQLError(f"A forest cannot be fitted on infinity, which is in {listed(endless)}. Make it a gap.")
    classifies = _classifies(target, y, task)
    if classifies and pa.types.is_boolean(outcome.type):
        y = y.astype(bool)
    elif classifies and y.dtype != object:
        y = y.astype(int) if (y % 1 == 0).all() else y.astype(str)
    settings = {"min_samples_leaf": 5, "oob_score": True, "random_state": seed, "n_jobs": threads}
    forest = (
        RandomForestClassifier(trees, **settings)
        if classifies
        else RandomForestRegressor(trees, max_features=1 / 3, **settings)
    )
    try:
        with warnings.catch_warnings(action="ignore"):  # Of rows with no out-of-bag score, given very few trees.
            pipeline = make_pipeline(_encoder(x), forest).fit(x, y)
    except ValueError as error:
        raise ForestQLError(f"scikit-learn could not fit these rows: {error}") from error
    summary = {"n_rows": len(y), "metric": "accuracy" if classifies else "r2", "oob_score": forest.oob_score_}
    return Fit(with_target_names(import_model(pipeline), names[target_place]), summary)


def _series(name: str, column: pa.ChunkedArray, notation: Notation | None) -> pd.Series:
    """Doubles for a column of numbers, and otherwise its text, with NaN for a gap in either."""
    kind = column.type
    if notation and _holds_numbers(name, column, notation):
        return pd.Series(notation.numbers(name, column).to_numpy())
    if pa.types.is_floating(kind) or pa.types.is_integer(kind) or pa.types.is_decimal(kind) or kind == pa.bool_():
        return pd.Series(as_numbers(name, column))
    texts = spellings(column)["text"]
    if notation:
        texts = notation.merged(name, texts, MOST_LABELS)
    labels = pd.Series(texts.to_numpy(), dtype=object)
    return labels.where(labels.notna(), np.nan)


def _holds_numbers(name: str, texts: pa.ChunkedArray, notation: Notation) -> bool:
    """Codes such as 007 are labels, as are yes and no. Numbers with a stray word or a unit are refused."""
    distinct = pa.chunked_array([pc.unique(without_gap_words(pc.utf8_trim_whitespace(texts))).drop_null()])
    _, words = notation.attempt(distinct)
    amounts = pc.sum(pc.match_substring_regex(distinct, AMOUNT)).as_py() or 0
    if len(words) and amounts > max(MOST_CLASSES, 0.9 * len(distinct)):
        raise ForestQLError(
            f"Column {name!r} holds numbers, but also {listed(words.to_pylist(), 3)}. Write plain numbers there, or "
            "leave it out with --drop."
        )
    return not len(words) and not pc.any(pc.match_substring_regex(distinct, r"(?i)^(0\d|true|false|yes|no)")).as_py()


def _classifies(name: str, y: pd.Series, task: str | None) -> bool:
    if task not in (None, *TASKS):
        raise ForestQLError(f"There is no task {task!r}. The tasks are: {listed(TASKS)}.")
    if y.dtype == object and task == "regression":
        raise ForestQLError(f"Regression needs numbers, but {name!r} has {listed(y.unique(), 3)}.")
    if y.nunique() < 2:
        raise ForestQLError(f"{name!r} has the same value in every row, so there is nothing to learn.")
    looks_like_classes = y.dtype == object or (y.nunique() <= MOST_CLASSES and (y % 1 == 0).all())
    classifies = bool(looks_like_classes) if task is None else task == "classification"
    if classifies and y.nunique() > max(MOST_CLASSES, min(len(y) // 2, 1000)):
        raise ForestQLError(f"{name!r} has {y.nunique():,} values in {len(y):,} rows, which is too many for classes.")
    return classifies


def _encoder(x: pd.DataFrame) -> Any:
    """Numbers pass with their gaps. Where NA is a label, a gap joins it, since most readers make one the other."""
    names = sorted(x, key=folded)  # So that neither the order nor the case of a file's columns changes the forest.
    texts = [name for name in names if x[name].dtype == object]
    with_na = [name for name in texts if (x[name] == "NA").any()]
    one_hot = OneHotEncoder(
        handle_unknown="infrequent_if_exist",
        max_categories=MOST_LABELS,
        sparse_output=False,
        dtype=np.float32,
    )
    return make_column_transformer(
        (make_pipeline(SimpleImputer(strategy="constant", fill_value="NA"), one_hot), with_na),
        (one_hot, [name for name in texts if name not in with_na]),
        ("passthrough", [name for name in names if name not in texts]),
    )
