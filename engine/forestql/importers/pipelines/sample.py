"""The user's sample of real rows, and the columns that a Pipeline takes."""

import warnings
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd
from sklearn.pipeline import FeatureUnion, Pipeline

from forestql.importers.hints import Hints
from forestql.names import folded
from forestql.rows.any_rows import open_source
from forestql.rows.source import Expected


def read_sample(hints: Hints, names: Sequence[str] = ()) -> pd.DataFrame | None:
    """The rows given to `add`, if any. An array's columns are numbered. In a file, `names` tell the header."""
    if isinstance(hints.rows, pd.DataFrame):
        return hints.rows
    if hints.rows is None or hints.session is None:
        return None
    source = open_source(hints.rows, hints.session, Expected(names))
    frame = source.whole(range(source.width), [None] * source.width).to_pandas(date_as_object=False)
    return frame.set_axis(source.names or range(source.width), axis=1)


def columns_of(rows: pd.DataFrame, names: Sequence[str] | None, n_inputs: int) -> dict[int, pd.Series]:
    """The sample's columns, by their positions among the Pipeline's inputs. It need not have those that are dropped."""
    present = {folded(str(name)): column for name, column in rows.items()}
    found = {position: present[key] for position, key in enumerate(map(folded, names or ())) if key in present}
    return found or (dict(enumerate(column for _, column in rows.items())) if rows.shape[1] == n_inputs else {})


def pipeline_inputs(steps: Sequence[Any], estimator: Any, hints: Hints) -> tuple[list[str] | None, int]:
    """The names of the Pipeline's inputs, if they have any, and their number."""
    leaves = [*_leaves(steps), estimator]
    first = next(step for step in leaves if step is estimator or hasattr(step, "n_features_in_"))
    names = _text_names(getattr(first, "feature_names_in_", ()))
    # A user's own step may record nothing. Then a later step's inputs are right only if the steps take them.
    if first is not leaves[0] and (rows := read_sample(hints)) is not None and not _take(steps, rows, names):
        return _text_names(rows.columns), rows.shape[1]
    return names, first.n_features_in_


def _take(steps: Sequence[Any], rows: Any, names: list[str] | None) -> bool:
    with suppress(Exception), warnings.catch_warnings(action="ignore"):  # A user's own step may raise anything.
        rows = rows[names].copy()
        for step in steps:
            rows = step.transform(rows)
        return True
    return False


def _text_names(names: Sequence[Any] | np.ndarray) -> list[str] | None:
    return [str(name) for name in names] if len(names) and all(isinstance(name, str) for name in names) else None


def _leaves(steps: Sequence[Any]) -> Iterator[Any]:
    """The steps, with those inside containers. The first saw the user's own columns."""
    for step in steps:
        if isinstance(step, Pipeline | FeatureUnion):
            members = step.steps if isinstance(step, Pipeline) else step.transformer_list
            yield from _leaves([member for _, member in members])
        elif hasattr(step, "transform"):
            yield step
