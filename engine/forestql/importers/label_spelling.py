"""How a library's labels are written in a store."""

from datetime import date, timedelta
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from forestql.duck.scalar_macros import evaluate, spellings
from forestql.rows.frames import as_column


def has_numeric_labels(labels: tuple[Any, ...]) -> bool:
    return bool(labels) and all(isinstance(label, Real | np.bool_) for label in labels)


def label_texts(labels: tuple[Any, ...]) -> list[str]:
    """Python's spelling where matching allows for it, and otherwise the one that rows with that label are read in."""
    if any(isinstance(label, str | Real | np.bool_ | date | timedelta) for label in labels) or not labels:
        return [_label_text(label) for label in labels]
    return spellings(as_column(labels))["text"].to_pylist()


def label_type(labels: tuple[Any, ...]) -> str:
    """The kind of value that these labels are, as value_type in fql.features."""
    if has_numeric_labels(labels):
        return "number"
    texts = pa.array([label_texts(labels)], pa.list_(pa.string()))
    return evaluate("fql_private.label_type(labels)", labels=texts)[0][0].as_py()


def _label_text(label: Any) -> str:
    """A label's text. 3.0 is written 3: a missing value in the column is often all that made it a float."""
    if isinstance(label, float | np.floating) and float(label).is_integer() and abs(float(label)) < 2**53:
        return str(int(label))
    return str(pd.Timedelta(label) if isinstance(label, timedelta) else label)
