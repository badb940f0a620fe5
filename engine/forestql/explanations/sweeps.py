"""Ways to score rows at every point of a grid."""

from collections.abc import Callable, Sequence
from itertools import groupby
from typing import NamedTuple

import numpy as np

from forestql.explanations import dependence_grid
from forestql.explanations.dependence_grid import Axis
from forestql.explanations.what_ifs import sums_at_points
from forestql.kernels.grid_scores import add_curves, add_surfaces, running_sums
from forestql.model.compiled import CompiledModel
from forestql.rows.binding import Chunk
from forestql.rows.values import Values

BLOCK_SCORES = 100_000  # Scores that a thread holds at once, when each row has its own. They stay in its cache.
ROWS_AT_ONCE = 256  # Where each row's sums at all points are held.


class Sweep(NamedTuple):
    n_points: int
    # Takes a chunk, some of its rows, each one's group and the number of groups. Gives sums of tree values, as
    # groups by sums by points.
    sums: Callable[[Chunk, slice, np.ndarray, int], np.ndarray]


def curves(model: CompiledModel, axes: Sequence[Axis]) -> Sweep:
    """One feature at a time, the axes' points end to end."""
    parts = []
    for is_input, run in groupby(axes, lambda axis: model.columns[axis.position].is_input):
        if is_input:
            parts += [_recomputing(model, {axis.position: axis.as_rows()}) for axis in run]
        else:
            parts.append(_curves(model, list(run)))
    if len(parts) == 1:
        return parts[0]
    return Sweep(sum(part.n_points for part in parts), lambda *given: np.dstack([part.sums(*given) for part in parts]))


def _curves(model: CompiledModel, axes: Sequence[Axis]) -> Sweep:
    reach, indexes = dependence_grid.lay_out(model, axes)
    order = np.concatenate(indexes)

    def sums(chunk: Chunk, rows: slice, group_of: np.ndarray, n_groups: int) -> np.ndarray:
        differences = np.zeros((n_groups, model.n_sums, len(order) + 1))
        add_curves(*model.walkable(chunk.values(rows)), reach, group_of.astype(np.uint32), differences)
        return running_sums(differences.reshape(-1, len(order) + 1), order).reshape(n_groups, model.n_sums, -1)

    return Sweep(len(order), sums)


def surface(model: CompiledModel, one: Axis, other: Axis) -> Sweep:
    """Two features at once: for each of one's points, all of the other's."""
    if model.columns[one.position].is_input or model.columns[other.position].is_input:
        down, across = np.indices((len(one.numbers), len(other.numbers))).reshape(2, -1)
        return _recomputing(
            model, {one.position: one.as_rows().take(down), other.position: other.as_rows().take(across)}
        )
    first, second = sorted([one, other], key=lambda axis: axis.position)
    reach, (down, across) = dependence_grid.lay_out(model, [first, second])
    order = np.add.outer(down * (len(across) + 1), across - len(down))
    order = (order if first is one else order.T).ravel()

    def sums(chunk: Chunk, rows: slice, group_of: np.ndarray, n_groups: int) -> np.ndarray:
        differences = np.zeros((n_groups, model.n_sums, len(down) + 1, len(across) + 1))
        encoded, pair = model.walkable(chunk.values(rows))[2], (first.position, second.position)
        add_surfaces(model.trees, model.routes, encoded, reach, pair, group_of.astype(np.uint32), differences)
        differences.cumsum(axis=2, out=differences).cumsum(axis=3, out=differences)
        return differences.reshape(n_groups, model.n_sums, -1).take(order, axis=2)

    return Sweep(len(order), sums)


def _recomputing(model: CompiledModel, points: dict[int, Values]) -> Sweep:
    """For points that change what derived features are computed from."""
    n_points = len(next(iter(points.values())).numbers)

    def sums(chunk: Chunk, rows: slice, group_of: np.ndarray, n_groups: int) -> np.ndarray:
        totals = np.zeros((n_groups, model.n_sums, n_points))
        for start in range(0, len(group_of), ROWS_AT_ONCE):
            groups = group_of[start : start + ROWS_AT_ONCE].astype(int)
            part = slice(rows.start + start, rows.start + start + len(groups))
            np.add.at(totals, groups, sums_at_points(model, chunk, part, points))
        return totals

    return Sweep(n_points, sums)
