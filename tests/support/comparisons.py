"""Holding results to the libraries' own predictions, and to each other."""

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, is_classifier, is_outlier_detector


def native_predictions(model, rows):
    """The library's own predictions, rows by outputs."""
    if is_outlier_detector(model):
        return model.score_samples(rows).reshape(len(rows), -1)
    if not is_classifier(model):
        return model.predict(rows).reshape(len(rows), -1)
    shares = model.predict_proba(rows)
    return np.hstack(
        [each[:, 1:] if each.shape[1] == 2 else each for each in (shares if isinstance(shares, list) else [shares])]
    )


def tolerance(model):
    """XGBoost sums in float32."""
    description = model.__repr__(N_CHAR_MAX=100_000) if isinstance(model, BaseEstimator) else repr(model)
    return 1e-5 if "XGB" in description else 1e-9


def grid(result, column, n_rows):
    """A long result's column as an array with one row per input row."""
    return result[column].to_numpy(float).reshape(n_rows, -1)


def assert_same_rows(found, expected):
    """The same columns and rows, in any order and whatever holds the text."""

    def plain(frame):
        texts = [name for name in frame if not pd.api.types.is_numeric_dtype(frame[name]) or name == "value_text"]
        frame = frame.assign(**{name: frame[name].astype(object).fillna("<null>").astype(str) for name in texts})
        order = [name for name in frame if name in texts or name == "row_key" or frame[name].dtype.kind == "i"]
        return frame.sort_values([*order, *frame.columns.intersection(["value"])]).reset_index(drop=True)

    pd.testing.assert_frame_equal(plain(found), plain(expected), check_dtype=False, rtol=1e-9, atol=1e-9)


def on_boundaries(forest, rows):
    """The rows, followed by some that are on and beside every boundary."""
    cuts = forest.splits().query("split_kind == 'number'")[["feature", "boundary"]].drop_duplicates()
    rows = rows.astype(dict.fromkeys(forest.features().query("kind == 'number'").feature, float))
    parts = [rows]
    for feature, own in cuts.sort_values(["feature", "boundary"]).groupby("feature"):
        edges = np.concatenate([np.nextafter(own.boundary, -np.inf), own.boundary, np.nextafter(own.boundary, np.inf)])
        parts.append(rows.sample(2 * len(edges), replace=True, random_state=0).assign(**{feature: np.tile(edges, 2)}))
    return pd.concat(parts, ignore_index=True)
