"""Values turned back into what a library's own `predict` takes."""

from typing import Any

import numpy as np
import pandas as pd

from forestql.model.form import Feature, has_numeric_labels


def input_frame(features: list[Feature], n_inputs: int, values: np.ndarray, *, floats: bool = False) -> pd.DataFrame:
    """One column an input, from values that are features by rows. Inputs that the model drops hold 1.

    With `floats`, numbers are float32, and so are labels that it can hold.
    """
    precision = np.float32 if floats else np.float64
    columns: dict[int, Any] = dict.fromkeys(range(n_inputs), np.ones(values.shape[1], precision))
    for feature, own in zip(features, values, strict=True):
        labels = feature.labels
        columns[feature.input_position] = own.astype(precision) if labels is None else _labelled(labels, own, precision)
    return pd.DataFrame(columns)


def as_fitted(frame: pd.DataFrame, estimator: Any) -> pd.DataFrame | np.ndarray:
    """With the estimator's own column names, or as an array if it was fitted on one."""
    names = getattr(estimator, "feature_names_in_", None)
    return frame.to_numpy() if names is None else frame.set_axis(list(names), axis=1)


def _labelled(labels: tuple[Any, ...], codes: np.ndarray, precision: type) -> pd.Series:
    numeric = has_numeric_labels(labels)
    unseen = max(labels) + 1.0 if numeric else "?" + max(map(str, labels), key=len, default="")
    exact_as_floats = numeric and all(abs(label) < 2**53 for label in labels)
    choices = np.array([*labels, unseen, np.nan], float if exact_as_floats else object)
    if exact_as_floats and np.array_equal(choices.astype(precision), choices, equal_nan=True):
        choices = choices.astype(precision)
    return pd.Series(choices[np.nan_to_num(codes, nan=-1).astype(int)], dtype=choices.dtype)
