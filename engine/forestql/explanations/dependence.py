"""Partial dependence: set a column, predict, average. fql.partial_dependence is the same in SQL."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from math import prod
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from forestql.checks import limits
from forestql.checks.argument_values import require_count, require_points
from forestql.errors import ForestQLError
from forestql.execution.context import Context
from forestql.execution.feature_names import pair_of, positions_of
from forestql.execution.groups import GROUP_COLUMN, Groups
from forestql.execution.job import BLOCK_ROWS, Job, bind
from forestql.execution.result_columns import (
    Coded,
    Repeated,
    ResultColumns,
    copied_columns,
    cycling,
    kept_columns,
    to_arrow,
)
from forestql.execution.results import PerRow, Summary
from forestql.execution.row_samples import all_rows, sampled, split, subset
from forestql.explanations import dependence_grid
from forestql.explanations.dependence_grid import Axis
from forestql.explanations.sweeps import BLOCK_SCORES, Sweep, curves, surface
from forestql.kernels.grid_scores import add_to_groups
from forestql.model.compiled import CompiledModel
from forestql.names import Names
from forestql.rows.binding import Chunk
from forestql.rows.values import date_texts

SHARED_ROWS = 2_048  # Rows that a thread takes at once, when they add to the same scores.
MAX_MIXED_GROUPS = 32  # With more, the rows are sorted, since a block keeps totals for each group that it has.


def partial_dependence(
    context: Context,
    rows: Any,
    *,
    features: Names = None,
    grid: Any = None,
    points: int = 50,
    exact: bool = False,
    by: Names = None,
    ice: bool | int = False,
    key: str | None = None,
) -> PerRow | Summary:
    positions = positions_of(context, features)
    require_points(points)
    absent_columns = [] if exact else ["low", "high"]
    if not ice:
        absent_columns.append("row_key")
    group_columns = copied_columns("by", by, "partial_dependence", without=absent_columns)
    if not isinstance(ice, bool):
        require_count("ice", ice)
    if exact and grid is not None:
        raise ForestQLError("exact takes its points from the model's own boundaries, so it does not go with a grid.")
    found = dependence_grid.given_axes(context, grid, positions)
    job = bind(context, rows, key=key, extras=group_columns, keyed=bool(ice))
    chunk = all_rows(job)
    rest = [position for position in positions if position not in found]
    if exact:
        found |= dependence_grid.exact_axes(job, chunk, rest)
    else:
        found |= dependence_grid.default_axes(job, chunk, rest, points)
    axes = [found[position] for position in positions]
    sweep, columns = curves(job.model, axes), _described(job.model, axes)
    if exact:
        steps = [np.full((len(axis.numbers), 2), np.nan) if axis.steps is None else axis.steps for axis in axes]
        columns["low"], columns["high"] = np.concatenate(steps).T
    if not ice:
        return _averaged(job, chunk, sweep, columns)
    chosen = chunk if ice is True else sampled(chunk, ice, seed=0)
    context.progress.total = len(chosen)
    result = job.per_row(partial(_each_row, job, sweep, columns), len(job.model.outputs) * sweep.n_points)
    return replace(result, read=partial(split, chosen))


def dependence_surface(
    context: Context, rows: Any, *, feature: str, other_feature: str, grid: Any = None, points: int, by: Names = None
) -> Summary:
    positions = pair_of(context, (feature, other_feature))
    require_points(points)
    group_columns = copied_columns("by", by, "dependence_surface")
    found = dependence_grid.given_axes(context, grid, positions)
    job = bind(context, rows, extras=group_columns, keyed=False)
    chunk = all_rows(job)
    rest = [position for position in positions if position not in found]
    found |= dependence_grid.default_axes(job, chunk, rest, points)
    one, other = (found[position] for position in positions)
    shape = len(one.numbers), len(other.numbers)
    limits.enforce("grid points", prod(shape))
    columns: dict[str, np.ndarray | Coded] = {}
    for prefix, axis, indexes in zip(("", "other_"), (one, other), np.indices(shape).reshape(2, -1), strict=True):
        columns |= {prefix + name: _taken(column, indexes) for name, column in _described(job.model, [axis]).items()}
    return _averaged(job, chunk, surface(job.model, one, other), columns)


def _row_scores(model: CompiledModel, sweep: Sweep, chunk: Chunk, rows: slice) -> tuple[np.ndarray, np.ndarray]:
    """Scores and predictions, as rows by outputs by points."""
    n_rows = rows.stop - rows.start
    sums = sweep.sums(chunk, rows, np.arange(n_rows), n_rows)
    sums += model.intercepts[:, np.newaxis]
    scores = model.scores_from(sums.swapaxes(1, 2))
    return scores.swapaxes(1, 2), model.link(scores).swapaxes(1, 2)


def _block_rows(model: CompiledModel, sweep: Sweep) -> int:
    """A large model needs more rows, to be worth bringing into cache."""
    n_scores = max(BLOCK_SCORES, min(8 * len(model.trees.steps), 20 * BLOCK_SCORES))
    return max(1, min(BLOCK_ROWS, n_scores // max(1, model.n_sums * sweep.n_points)))


def _averaged(job: Job, chunk: Chunk, sweep: Sweep, points: dict[str, np.ndarray | Coded]) -> Summary:
    model, groups = job.model, Groups()
    group = groups.number(chunk)
    counts, per_group = np.bincount(group), len(model.outputs) * sweep.n_points
    if len(counts) * per_group > limits.MAX_DEPENDENCE_ROWS:
        raise ForestQLError(
            f"{len(counts):,} groups of {per_group:,} rows each is past forestql's limit of "
            f"{limits.MAX_DEPENDENCE_ROWS:,} rows. "
            "Ask for fewer features or points, or group by a column with fewer values."
        )
    if len(counts) > MAX_MIXED_GROUPS:
        order = np.argsort(group, kind="stable")
        chunk, group = subset(chunk, order), group[order]
    is_additive = model.info["link"] == "identity"  # Else the mean prediction needs each row's own score.

    def block_totals(start: int, block: slice) -> tuple[np.ndarray, np.ndarray]:
        rows = slice(start + block.start, start + block.stop)
        present, group_of = np.unique(group[rows], return_inverse=True)
        if is_additive:
            return present, sweep.sums(chunk, rows, group_of, len(present))
        sums, size = np.zeros((2, len(present), len(model.outputs), sweep.n_points)), _block_rows(model, sweep)
        for first in range(0, len(group_of), size):
            groups = group_of[first : first + size]
            each = _row_scores(model, sweep, chunk, slice(rows.start + first, rows.start + first + len(groups)))
            for curves_by_row, totals in zip(each, sums, strict=True):
                add_to_groups(np.ascontiguousarray(curves_by_row), groups, totals)
        return present, sums

    totals = np.zeros((2, len(counts), len(model.outputs), sweep.n_points))
    wave = 4 * job.threads * SHARED_ROWS  # The blocks whose totals wait to be added up.
    for start in range(0, len(chunk), wave):
        for present, sums in job.in_blocks(min(wave, len(chunk) - start), partial(block_totals, start), SHARED_ROWS):
            totals[:, present] += sums
    means = totals / counts[:, np.newaxis, np.newaxis]
    if is_additive:
        means += model.intercepts[:, np.newaxis]
    columns: ResultColumns = {
        GROUP_COLUMN: np.arange(len(counts)).repeat(per_group),
        **_cycled(model, points, sweep.n_points, len(counts)),
        "score": means[0].ravel(),
        "prediction": means[1].ravel(),
        "n_rows": counts.repeat(per_group),
    }
    return Summary(job.provenance(), groups.named(_plain_table(columns)))


def _plain_table(columns: ResultColumns) -> pa.Table:
    """With text as text, as SQL would give it."""
    table = to_arrow(columns)
    coded = [name for name, column in columns.items() if isinstance(column, Coded)]
    return table.cast(pa.schema(each.with_type(pa.string()) if each.name in coded else each for each in table.schema))


def _each_row(job: Job, sweep: Sweep, points: dict[str, np.ndarray | Coded], chunk: Chunk) -> ResultColumns:
    model = job.model
    scores, predictions = np.empty((2, len(chunk), len(model.outputs), sweep.n_points))

    def fill(rows: slice) -> None:
        scores[rows], predictions[rows] = _row_scores(model, sweep, chunk, rows)

    job.in_blocks(len(chunk), fill, _block_rows(model, sweep))
    per_row = len(model.outputs) * sweep.n_points
    return {
        **kept_columns(chunk.extras, per_row),
        "row_key": Repeated(chunk.keys, per_row),
        **_cycled(model, points, sweep.n_points, len(chunk)),
        "score": scores.ravel(),
        "prediction": predictions.ravel(),
    }


def _described(model: CompiledModel, axes: Sequence[Axis]) -> dict[str, np.ndarray | Coded]:
    """The columns that say what each point is."""
    codes, texts = pd.factorize(np.array([text for axis in axes for text in _texts(model, axis)], object))
    owner = np.repeat(np.arange(len(axes), dtype=np.int16), [len(axis.numbers) for axis in axes])
    return {
        "feature": Coded(owner, [model.columns[axis.position].name for axis in axes]),
        "value": np.concatenate([axis.values for axis in axes]),
        "value_text": Coded(codes.astype(np.int32), list(texts)),
    }


def _texts(model: CompiledModel, axis: Axis) -> Sequence[str | None]:
    """Each point's label, or its date if the feature counts time."""
    dates = date_texts(model.columns[axis.position], axis.numbers)
    return axis.value_texts if dates is None else dates.to_pylist()


def _taken(column: np.ndarray | Coded, indexes: np.ndarray) -> np.ndarray | Coded:
    return Coded(column.codes[indexes], column.names) if isinstance(column, Coded) else column[indexes]


def _cycled(model: CompiledModel, points: dict[str, np.ndarray | Coded], n_points: int, times: int) -> ResultColumns:
    """Every point for every output, `times` over."""
    indexes = np.tile(np.arange(n_points, dtype=np.int32), times * len(model.outputs))
    return {
        "output": cycling(model.output_names, n_points, times),
        **{name: _taken(column, indexes) for name, column in points.items()},
    }
