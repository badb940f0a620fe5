"""A sensible, seeded random forest from a table as it is."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from sklearn.compose import make_column_transformer
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor
from sklearn.impute import SimpleImputer
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import OneHotEncoder

from forestql.errors import ForestQLError, listed
from forestql.rows import files
from forestql.rows.names import locate
from forestql.rows.sources import Source
from forestql.rows.values import as_numbers, spellings

TASKS = ["classification", "regression"]
MOST_CLASSES = 10  # A target of whole numbers with more values than this is taken for an amount.
MOST_LABELS = 50  # Rarer labels share one column, so that a column of ids cannot exhaust memory.
FEWEST_ROWS = 10


class Fit(NamedTuple):
    pipeline: Pipeline
    target: str
    n_rows: int
    metric: str
    score: float


def fit_forest(
    source: Source, target: str, drop: Sequence[str], task: str | None, *, trees: int, seed: int, threads: int
) -> Fit:
    names = [name.strip(" ") for name in source.names or map(str, range(source.width))]
    (target_place,) = locate([target], names, "target column")
    places = sorted(set(range(len(names))) - {target_place, *locate(drop, names)})
    if not places or trees < 1:
        raise ForestQLError("A forest needs at least one tree, and one column besides the target.")
    locate([names[place] for place in places], names)
    *columns, outcome = pa.concat_tables(source.read([*places, target_place])).columns
    y = _series(target, outcome, source.untyped)
    if y.dtype == object and source.untyped:
        y = y.mask(y.isin(["", "NA"]))
    known = y.notna().to_numpy()
    if known.sum() < FEWEST_ROWS:
        raise ForestQLError(f"Only {known.sum()} rows have a {target!r}, and a forest needs at least {FEWEST_ROWS}.")
    x = pd.DataFrame(
        {names[place]: _series(names[place], own, source.untyped) for place, own in zip(places, columns, strict=True)}
    )
    x, y = x[known], y[known]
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
        pipeline = make_pipeline(_encoder(x), forest).fit(x, y)
    except ValueError as error:
        raise ForestQLError(f"scikit-learn could not fit these rows: {error}") from error
    return Fit(pipeline, names[target_place], len(y), "accuracy" if classifies else "r2", forest.oob_score_)


def _series(name: str, column: pa.ChunkedArray, untyped: bool) -> pd.Series:
    """Doubles for a column of numbers, and otherwise its text, with NaN for a gap in either."""
    kind = column.type
    if any(
        test(kind) for test in (pa.types.is_integer, pa.types.is_floating, pa.types.is_decimal, pa.types.is_boolean)
    ):
        return pd.Series(as_numbers(name, column))
    if untyped and _reads_as_numbers(name, filled := files.without_gap_words(column)):
        return pd.Series(as_numbers(name, filled))
    texts = pd.Series(spellings(column)["text"].to_numpy(), dtype=object)
    return texts.where(texts.notna(), np.nan)


def _reads_as_numbers(name: str, texts: pa.ChunkedArray) -> bool:
    """Codes such as 007 are labels. A stray word among many numbers is more likely a slip than a label."""
    distinct = spellings(pc.unique(texts).drop_null())
    words = distinct["text"].filter(distinct["number"].is_null()).to_pylist()
    if words and len(distinct) > 20 * len(words):
        raise ForestQLError(
            f"Column {name!r} holds numbers, but also {listed(words)}. Correct it, or drop it (--drop)."
        )
    return not words and not pc.any(pc.match_substring_regex(distinct["text"], r"^\s*0\d")).as_py()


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
    texts = [name for name in x if x[name].dtype == object]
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
        remainder="passthrough",
    )
