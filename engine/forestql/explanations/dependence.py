"""Partial dependence: set a column, predict, average. fql.partial_dependence is the same in SQL."""

from collections.abc import Callable, Collection, Sequence
from functools import partial
from math import prod
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa

from forestql.checks import limits
from forestql.errors import ForestQLError
from forestql.execution.groups import Groups
from forestql.execution.job import BLOCK_ROWS, Job
from forestql.execution.result_columns import Coded, Repeated, ResultColumns, cycling, require_distinct, to_arrow
from forestql.execution.row_samples import HeldRows, all_rows, positions_of, require_count, sampled
from forestql.explanations import dependence_grid
from forestql.explanations.dependence_grid import Axis
from forestql.kernels.grid_scores import add_curves, add_surfaces
from forestql.model.compiled import CompiledModel
from forestql.names import Names, names_of
from forestql.rows.binding import Chunk
from forestql.rows.values import date_texts

SHARED_ROWS = 2_048  # Rows that a thread takes at once, when they add to the same scores.
BLOCK_SCORES = 2_000_000  # Scores that a thread holds at once, when each row has its own.
MAX_LINES = 100_000_000
OWN_COLUMNS = ["output", "feature", "value", "value_text", "score", "prediction", "n_rows"]


class Sweep(NamedTuple):
    """A way to score rows at every point of a grid."""

    n_points: int
    # From values, each row's slot and the number of slots: sums of tree values, as slots by outputs by points.
    sums: Callable[[np.ndarray, np.ndarray, int], np.ndarray]


def partial_dependence(
    job: Job, rows: Any, features: Names, grid: Any, points: int, exact: bool, by: Names, ice: int, key: str | None
) -> pd.DataFrame:
    positions = positions_of(job, features)
    dependence_grid.require_points(points)
    require_distinct(names_of(by), OWN_COLUMNS + ["low", "high"] * bool(exact) + ["row_key"] * bool(ice), "by")
    if not isinstance(ice, bool):
        require_count("ice", ice)
    if exact and grid is not None:
        raise ForestQLError("exact takes its points from the model's own boundaries, so it does not go with a grid.")
    found = dependence_grid.given_axes(job, grid, positions)
    chunk = all_rows(job, rows, key=key, extras=names_of(by), keyed=bool(ice))
    rest = [position for position in positions if position not in found]
    found |= (
        dependence_grid.exact_axes(job, chunk, rest)
        if exact
        else dependence_grid.default_axes(job, chunk, rest, points)
    )
    axes = [found[position] for position in positions]
    sweep, lines = curves(job.model, axes), _described(job.model, axes)
    if exact:
        steps = [np.full((len(axis.numbers), 2), np.nan) if axis.steps is None else axis.steps for axis in axes]
        lines["low"], lines["high"] = np.concatenate(steps).T
    if not ice:
        return _averaged(job, chunk, sweep, lines)
    job.rows = HeldRows(job.rows, chunk if ice is True else sampled(chunk, ice, seed=0))
    job.progress.total = job.rows.n_read
    return job.per_row(lambda part: _each_row(job, part, sweep, lines), len(job.model.outputs) * sweep.n_points)


def dependence_surface(
    job: Job, rows: Any, feature: str, other_feature: str, grid: Any, points: int, by: Names
) -> pd.DataFrame:
    positions = pair_of(job, (feature, other_feature))
    dependence_grid.require_points(points)
    require_distinct(names_of(by), [*OWN_COLUMNS, "other_feature", "other_value", "other_value_text"], "by")
    found = dependence_grid.given_axes(job, grid, positions)
    chunk = all_rows(job, rows, extras=names_of(by))
    found |= dependence_grid.default_axes(
        job, chunk, [position for position in positions if position not in found], points
    )
    one, other = (found[position] for position in positions)
    shape = len(one.numbers), len(other.numbers)
    limits.enforce("grid points", prod(shape))
    lines: dict[str, np.ndarray | Coded] = {}
    for prefix, axis, places in zip(("", "other_"), (one, other), np.indices(shape).reshape(2, -1), strict=True):
        lines |= {prefix + name: _taken(column, places) for name, column in _described(job.model, [axis]).items()}
    return _averaged(job, chunk, surface(job.model, one, other), lines)


def pair_of(job: Job, pair: Any) -> list[int]:
    is_pair = isinstance(pair, Collection) and not isinstance(pair, str) and len(pair) == 2
    if not is_pair or len(positions := positions_of(job, pair)) != 2:
        raise ForestQLError(f"A pair must be two different features, not {pair!r}.")
    return positions


def curves(model: CompiledModel, axes: Sequence[Axis]) -> Sweep:
    """One feature at a time, the axes' points end to end."""
    reach, places = dependence_grid.laid_out(model, axes)
    order = np.concatenate(places)

    def sums(values: np.ndarray, slots: np.ndarray, n_slots: int) -> np.ndarray:
        differences = np.zeros((n_slots, len(model.outputs), len(order) + 1))
        add_curves(*model.walkable(values), reach, slots.astype(np.uint32), differences)
        return differences.cumsum(axis=2, out=differences).take(order, axis=2)

    return Sweep(len(order), sums)


def surface(model: CompiledModel, one: Axis, other: Axis) -> Sweep:
    """Two features at once: for each of one's points, all of the other's."""
    first, second = sorted([one, other], key=lambda axis: axis.position)
    reach, (down, across) = dependence_grid.laid_out(model, [first, second])
    order = np.add.outer(down * (len(across) + 1), across - len(down))
    order = (order if first is one else order.T).ravel()

    def sums(values: np.ndarray, slots: np.ndarray, n_slots: int) -> np.ndarray:
        differences = np.zeros((n_slots, len(model.outputs), len(down) + 1, len(across) + 1))
        cells, pair = model.walkable(values)[2], (first.position, second.position)
        add_surfaces(model.trees, model.routes, cells, reach, pair, slots.astype(np.uint32), differences)
        differences.cumsum(axis=2, out=differences).cumsum(axis=3, out=differences)
        return differences.reshape(n_slots, len(model.outputs), -1).take(order, axis=2)

    return Sweep(len(order), sums)


def _row_scores(model: CompiledModel, sweep: Sweep, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Scores and predictions, as rows by outputs by points."""
    scores = sweep.sums(values, np.arange(values.shape[1]), values.shape[1])
    scores += model.outputs["intercept"].to_numpy()[:, np.newaxis]
    return scores, model.link(scores.swapaxes(1, 2)).swapaxes(1, 2)


def _block_rows(model: CompiledModel, sweep: Sweep) -> int:
    return max(1, min(BLOCK_ROWS, BLOCK_SCORES // max(1, len(model.outputs) * sweep.n_points)))


def _averaged(job: Job, chunk: Chunk, sweep: Sweep, points: dict[str, np.ndarray | Coded]) -> pd.DataFrame:
    model, segments = job.model, Groups()
    segment = segments.number(chunk)
    counts, per_segment = np.bincount(segment), len(model.outputs) * sweep.n_points
    if len(counts) * per_segment > MAX_LINES:
        raise ForestQLError(
            f"{len(counts):,} segments of {per_segment:,} lines each is past forestql's limit of {MAX_LINES:,} lines. "
            "Ask for fewer features or points, or group by a column with fewer values."
        )
    is_additive = model.info["link"] == "identity"  # Else the mean prediction needs each row's own score.

    def block_totals(start: int, block: slice) -> tuple[np.ndarray, np.ndarray]:
        rows = slice(start + block.start, start + block.stop)
        present, slots = np.unique(segment[rows], return_inverse=True)
        if is_additive:
            return present, sweep.sums(chunk.values(rows), slots, len(present))
        each = _row_scores(model, sweep, chunk.values(rows))
        return present, np.array([[part[slots == slot].sum(axis=0) for slot in range(len(present))] for part in each])

    totals = np.zeros((2, len(counts), len(model.outputs), sweep.n_points))
    size = SHARED_ROWS if is_additive else _block_rows(model, sweep)
    wave = 4 * job.threads * size  # The blocks whose totals wait to be added up.
    for start in range(0, len(chunk), wave):
        for present, sums in job.in_blocks(min(wave, len(chunk) - start), partial(block_totals, start), size):
            totals[:, present] += sums
    means = totals / counts[:, np.newaxis, np.newaxis]
    if is_additive:
        means += model.outputs["intercept"].to_numpy()[:, np.newaxis]
    lines: ResultColumns = {
        "segment": np.arange(len(counts)).repeat(per_segment),
        **_cycled(model, points, sweep.n_points, len(counts)),
        "score": means[0].ravel(),
        "prediction": means[1].ravel(),
        "n_rows": counts.repeat(per_segment),
    }
    return job.summary(segments.named(plain_table(lines)))


def plain_table(lines: ResultColumns) -> pa.Table:
    """With text as text, as SQL would give it."""
    table = to_arrow(lines)
    coded = [name for name, column in lines.items() if isinstance(column, Coded)]
    return table.cast(pa.schema(each.with_type(pa.string()) if each.name in coded else each for each in table.schema))


def _each_row(job: Job, chunk: Chunk, sweep: Sweep, points: dict[str, np.ndarray | Coded]) -> ResultColumns:
    model = job.model
    scores, predictions = np.empty((2, len(chunk), len(model.outputs), sweep.n_points))

    def fill(rows: slice) -> None:
        scores[rows], predictions[rows] = _row_scores(model, sweep, chunk.values(rows))

    job.in_blocks(len(chunk), fill, _block_rows(model, sweep))
    per_row = len(model.outputs) * sweep.n_points
    return {
        **{name: Repeated(column, per_row) for name, column in chunk.extras.items()},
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


def _taken(column: np.ndarray | Coded, places: np.ndarray) -> np.ndarray | Coded:
    return Coded(column.codes[places], column.names) if isinstance(column, Coded) else column[places]


def _cycled(model: CompiledModel, points: dict[str, np.ndarray | Coded], n_points: int, times: int) -> ResultColumns:
    """Every point for every output, `times` over."""
    places = np.tile(np.arange(n_points, dtype=np.int32), times * len(model.outputs))
    return {
        "output": cycling(model.output_names, n_points, times),
        **{name: _taken(column, places) for name, column in points.items()},
    }
