"""Finding, by trial, which unusual kinds of input a stored model reads as its library does. It refuses the others."""

from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
from scipy import sparse

from forestql.errors import ForestQLError
from forestql.importers.comparison import Comparison, raw_features
from forestql.importers.library_inputs import PartialFeature
from forestql.importers.refused_numbers import Range, refused_ranges
from forestql.model.columns import is_within, raw_columns
from forestql.model.ensemble import Feature
from forestql.rows.frames import from_sparse
from forestql.rows.source import Expected

SPARSE_PROBES = 100
TINY = 1e-30  # LightGBM reads smaller numbers as zero, but only in dense rows.


class Findings(NamedTuple):
    """How the library reads unusual kinds of input, as the store must record it."""

    follows_float32: bool
    arrow_precision: str | None  # As in fql.models.
    takes_none: bool
    follows_sparse: bool
    follows_short_integers: bool
    follows_booleans: bool
    refused_numbers: dict[str, list[Range]]  # By feature.


def try_unusual_inputs(both: Comparison, probes: np.ndarray, *, is_own: bool) -> Findings:
    is_scaled, is_probed = any(column.scaler for column in both.model.columns), both.ensemble.has_probed_steps
    follows_float32 = not is_scaled or _follows_float32(both, probes)
    return Findings(
        follows_float32,
        arrow_precision=_arrow_precision(both, probes) if is_scaled and follows_float32 else None,
        takes_none=is_own or _takes_none(both, probes),
        follows_sparse=_follows_sparse(both, probes),
        follows_short_integers=not is_probed or _follows_short_integers(both, probes),
        follows_booleans=not is_probed or _follows_booleans(both, probes),
        refused_numbers=_refused_numbers(both, probes),
    )


def _refused_numbers(both: Comparison, probes: np.ndarray) -> dict[str, list[Range]]:
    """Those of a derived feature were found when its Pipeline was folded."""

    def predict(position: int, number: float) -> None:
        frame = both.frame(probes[:, -1:])
        frame[position] = number
        both.ensemble.predict(both.ensemble.native(frame))

    found = {
        each.name: sorted(each.refused)
        if each.expression
        else refused_ranges(each, partial(predict, each.input_position))
        for each in both.ensemble.features
        if isinstance(each, PartialFeature)
    }
    return {name: ranges for name, ranges in found.items() if ranges}


def _follows_float32(both: Comparison, probes: np.ndarray) -> bool:
    """Whether the model agrees with its library when the numbers are float32, all of them or only some scalers'."""
    floats = both.frame(probes, floats=True)
    frames = [floats]
    scalers = sorted({feature.scaler for feature in both.ensemble.features if feature.scaler})
    if len(scalers) > 1:  # A later step may join the columns of several in one array.
        for half in (set(scalers[::2]), set(scalers[1::2])):
            doubles = [each.input_position for each in raw_features(both.ensemble) if each.scaler in half]
            frames.append(floats.astype(dict.fromkeys(doubles, float)))
    with suppress(ForestQLError):  # A step may overflow in float32.
        return not any(map(both.disagreement, frames))
    return False


def _follows_short_integers(both: Comparison, probes: np.ndarray) -> bool:
    """Whether the Pipeline's steps compute with short integers as with doubles. NumPy's functions do not."""
    frame, random = both.frame(probes), np.random.default_rng(0)
    positions = [feature.input_position for feature in _scaled(both)]
    whole = frame[positions].fillna(1).round().to_numpy() + random.integers(2, size=(len(frame), len(positions)))
    for kind in (np.int8, np.int16):
        frame[positions] = whole.clip(np.iinfo(kind).min, np.iinfo(kind).max).astype(kind)
        with suppress(ForestQLError):  # The Pipeline refuses some of these numbers.
            if both.disagreement(frame):
                return False
    return True


def _follows_booleans(both: Comparison, probes: np.ndarray) -> bool:
    """The same for booleans, whose logarithm NumPy takes in float16."""
    frame = both.frame(probes)
    for feature in _scaled(both):
        if not is_within(np.array([0.0, 1.0]), feature.undefined if isinstance(feature, PartialFeature) else ()).any():
            frame[feature.input_position] = np.random.default_rng(feature.input_position).random(len(frame)) < 0.5
    with suppress(ForestQLError):  # The Pipeline takes no booleans.
        return not both.disagreement(frame)
    return True


def _scaled(both: Comparison) -> list[Feature]:
    return [feature for feature in raw_features(both.ensemble) if feature.scaler and not feature.is_input]


def _arrow_precision(both: Comparison, probes: np.ndarray) -> str | None:
    """The precision in which the Pipeline scales an Arrow table of float32. Some imputers keep it; scalers do not."""
    frame = both.frame(probes, floats=True)
    rows = both.source(frame)
    as_floats, as_doubles = both.predicted(rows), both.predicted(replace(rows, types=["double"] * rows.width))
    with suppress(ForestQLError, pa.ArrowException):  # The Pipeline takes only pandas, or has labels that Arrow lacks.
        table = pa.table(pd.DataFrame(both.ensemble.native(frame)))
        for precision, found in (("double", as_doubles), ("float32", as_floats)):
            if not both.disagreement(table, found):
                return precision
    return None


def _takes_none(both: Comparison, probes: np.ndarray) -> bool:
    """Whether the library reads None among labels as it reads NaN. scikit-learn's imputers and encoders do not."""
    columns = raw_columns(both.model.columns)
    if not (positions := [each.input_position for each in columns if each.text_labels and each.allows_missing]):
        return True
    frame = both.frame(probes)
    as_nan = both.predicted(both.source(frame))
    for position in positions:
        if pd.api.types.is_string_dtype(frame[position].dtype):
            frame[position] = frame[position].astype(object).where(frame[position].notna(), None)
    with suppress(ForestQLError):  # The library raises an error for None.
        return not both.disagreement(frame, as_nan)
    return False


def _follows_sparse(both: Comparison, probes: np.ndarray) -> bool:
    """Whether the model agrees with its library on a sparse matrix, if the library takes one."""
    if any(column.labels is not None for column in both.model.columns):
        return True
    if both.ensemble.sample is not None:
        return False
    dense = both.frame(probes[:, :SPARSE_PROBES]).to_numpy(float)
    is_stored = (np.random.default_rng(0).random(dense.shape) < 0.7) & (np.abs(dense) > TINY)
    matrix = sparse.csr_matrix(np.where(is_stored, dense, 0))
    with suppress(ForestQLError):  # The library takes no sparse matrix.
        return not both.disagreement(matrix, both.predicted(from_sparse(matrix, Expected.of(both.model.columns))))
    return True
