"""The truth that goes with some rows: given as the names of their columns, or as values of its own."""

from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from forestql.errors import ForestQLError, listed
from forestql.model.compiled import CompiledModel
from forestql.names import folded
from forestql.rows.frames import as_column


def target_columns(model: CompiledModel, target: Any, rows: Any = None) -> tuple[list[str], pa.Table | None]:
    """The names, or else the values. A list of text holds classes if it is longer than the model's targets."""
    names = [target] if isinstance(target, str) else target
    is_short = isinstance(names, list | tuple) and 0 < len(names) <= len(model.outputs["target"].unique())
    if is_short and all(isinstance(name, str) for name in names):
        if taken := [name for name in names if folded(name) in map(folded, model.feature_names)]:
            raise ForestQLError(f"The target {listed(taken)} is one of the model's features. Name what it predicts.")
        return list(names), None
    _require_same_index(target, rows)
    target = target.to_pandas() if hasattr(target, "to_pandas") else target
    if np.ndim(target) not in (1, 2):
        raise ForestQLError(f"target must be a column's name, or an array with a value for each row, not {target!r}.")
    columns = {name if isinstance(name, str) else f"y{name}": each for name, each in pd.DataFrame(target).items()}
    return [], pa.table({name: as_column(values) for name, values in columns.items()})


def require_length(given: pa.Table, n_rows: int) -> None:
    if len(given) != n_rows:
        raise ForestQLError(f"target has {len(given):,} values, but there are {n_rows:,} rows.")


def _require_same_index(target: Any, rows: Any) -> None:
    """Values go with rows by position, which is not what a pandas user means if the indexes differ."""
    are_indexed = isinstance(rows, pd.DataFrame) and isinstance(target, pd.Series | pd.DataFrame)
    if are_indexed and len(target) == len(rows) and not target.index.equals(rows.index):
        raise ForestQLError(
            "The target's index differs from the rows' index. Pass target.loc[rows.index] to match them by index, "
            "or target.to_numpy() to match them by position."
        )
