"""Scoring rows again with a raw column changed, for columns that derived features are computed from.

The kernels change one feature and hold the others still, which is wrong for these. varied.template.sql is the
same in SQL.
"""

from collections.abc import Mapping

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from forestql.model.compiled import CompiledModel
from forestql.rows.binding import Chunk
from forestql.rows.derived import with_derived
from forestql.rows.values import Values

CASES_AT_ONCE = 32_768


def changed_sums(model: CompiledModel, chunk: Chunk, rows: np.ndarray, changes: Mapping[int, Values]) -> np.ndarray:
    """Rows by sums of trees, when the features at these positions take other values, one for each row."""
    raw = [changes.get(position) or chunk.features[position].take(rows) for position in _raw(model)]
    features = with_derived(model.columns, raw)
    return model.sums(np.stack([changes.get(position, values).numbers for position, values in enumerate(features)]))


def sums_at_points(model: CompiledModel, chunk: Chunk, rows: slice, points: Mapping[int, Values]) -> np.ndarray:
    """Rows by sums by points, without the intercepts. Each point gives each of these features a value."""
    indexes, n_points = np.arange(len(chunk))[rows], len(next(iter(points.values())).numbers)
    sums = np.empty((len(indexes) * n_points, model.n_sums))
    for start in range(0, len(sums), CASES_AT_ONCE):
        row, point = np.divmod(np.arange(start, min(start + CASES_AT_ONCE, len(sums))), n_points)
        changes = {position: values.take(point) for position, values in points.items()}
        sums[start : start + len(row)] = changed_sums(model, chunk, indexes[row], changes)
    return (sums - model.intercepts).reshape(len(indexes), n_points, model.n_sums).swapaxes(1, 2)


def changed_rows(model: CompiledModel, chunk: Chunk, row: int, positions: np.ndarray, new: Values) -> Chunk:
    """Copies of one row with several changes each. `positions` is copies by changes, and `new` is the same, flat."""
    features = [chunk.features[position].take(np.full(len(positions), row)) for position in _raw(model)]
    for position in np.unique(positions):
        is_changed = (positions == position).any(axis=1)
        given = new.take(np.arange(len(positions)) * positions.shape[1] + (positions == position).argmax(axis=1))
        numbers, texts = features[position]
        if texts is not None and given.texts is not None and model.columns[position].is_input:
            texts = pc.if_else(is_changed, given.texts.cast(pa.string()), texts.cast(pa.string())).dictionary_encode()
        features[position] = Values(np.where(is_changed, given.numbers, numbers), texts)
    return Chunk(pa.nulls(len(positions)), with_derived(model.columns, features), {})


def _raw(model: CompiledModel) -> range:
    return range(len(model.raw_names))
