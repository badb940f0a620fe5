"""The values at which features are held. As in rows, they are numbers or labels' codes, and NaN if missing."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from forestql.checks import limits
from forestql.errors import ForestQLError, listed
from forestql.execution.context import Context
from forestql.execution.feature_names import positions_of
from forestql.execution.job import Job
from forestql.kernels.encoding import FIRST_LABEL, MISSING, Coding, encode_values
from forestql.kernels.grid_reach import Reach, reach_of
from forestql.model.compiled import CompiledModel
from forestql.model.doubles import shortest_between
from forestql.rows.binding import Chunk
from forestql.rows.frames import as_column
from forestql.rows.values import Values, read_values


class Axis(NamedTuple):
    """One feature's points, in the order that they are shown."""

    position: int
    numbers: np.ndarray
    texts: Sequence[str | None] | None = None  # For a category.
    steps: np.ndarray | None = None  # For an exact curve, each point's low and high.

    @property
    def values(self) -> np.ndarray:
        return self.numbers if self.texts is None else np.full(len(self.numbers), np.nan)

    @property
    def value_texts(self) -> Sequence[str | None]:
        return [None] * len(self.numbers) if self.texts is None else self.texts

    def as_rows(self) -> Values:
        texts = None if self.texts is None else pa.array(self.texts, pa.string()).dictionary_encode()
        return Values(np.asarray(self.numbers, float), texts)


def given_axes(context: Context, grid: Any, positions: list[int]) -> dict[int, Axis]:
    """The user's own points: for each of some features, or just the values if there is one feature."""
    if grid is None:
        return {}
    if not isinstance(grid, Mapping):
        if len(positions) > 1 or not np.iterable(grid):
            raise ForestQLError("grid must map features to their values, as in grid={'distance': [100, 500]}.")
        grid = {context.model.feature_names[positions[0]]: grid}
    axes = {}
    for name, values in grid.items():
        (position,) = positions_of(context, str(name))
        if position not in positions:
            asked = listed(context.model.feature_names[each] for each in positions)
            raise ForestQLError(f"grid has values for {name!r}, which is not among the features asked for: {asked}.")
        if isinstance(values, str) or not hasattr(values, "__len__") or not len(values) or np.ndim(values) != 1:
            raise ForestQLError(f"The grid for {name!r} must be a list of at least one value, not {values!r}.")
        limits.enforce("grid points", len(values))
        numbers, texts = read_values(context.model.columns[position], as_column(values))
        axes[position] = Axis(position, numbers, None if texts is None else texts.to_pylist())
    return axes


def default_axes(job: Job, chunk: Chunk, positions: list[int], points: int) -> dict[int, Axis]:
    if not positions:
        return {}
    tallies = pa.concat_tables(_tally(job.model, position, chunk.features[position].numbers) for position in positions)
    with job.session.exposing(fql_tallies=tallies):
        found = job.session.arrow(
            "select position, coalesce(value, nullif(code, $3) - $4) as number "
            "from fql_private.grid($1, 'fql_tallies', $2::bigint) order by position, number nulls last",
            *(job.name, int(points), MISSING, FIRST_LABEL),
        )
    owner, numbers = found["position"].to_numpy(), found["number"].to_numpy()
    return {position: _axis(job.model, position, numbers[owner == position]) for position in positions}


def exact_axes(job: Job, chunk: Chunk, positions: list[int]) -> dict[int, Axis]:
    """A point in each step that the model's boundaries make, and every label."""
    found = job.session.arrow(
        "from fql_private.boundaries(?::varchar, ?::integer[]) where list_contains(?::integer[], position)",
        *(job.name, list(job.model.floats), positions),
    )
    owner, boundaries = found["position"].to_numpy(), found["boundary"].to_numpy()
    axes = {}
    for position in positions:
        labels, coding = job.model.columns[position].labels, job.model.coding
        if labels is None and job.model.columns[position].is_input:
            raise ForestQLError(
                f"{job.model.feature_names[position]!r} has no exact steps, since each row's derived features cross "
                "their boundaries at other values of it. Leave out exact=, or ask for other features."
            )
        missing = np.array([np.nan] if np.isnan(chunk.features[position].numbers).any() else [])
        if labels is not None:
            axes[position] = _axis(job.model, position, np.append(np.arange(len(labels)), missing))
            continue
        # A placeholder is read as missing, so it makes a step of its own, unless it is infinity.
        around = [np.nextafter(coding.placeholder_low[position], -np.inf), coding.placeholder_high[position]]
        cuts = np.unique(np.append(boundaries[owner == position], around if np.isfinite(around).all() else []))
        cuts = cuts[np.abs(cuts) < np.finfo(float).max]
        limits.enforce("grid points", len(cuts) + 1)
        steps = np.column_stack([np.r_[-np.inf, cuts, missing], np.r_[cuts, np.inf, missing]])
        axes[position] = Axis(position, np.append(_inside(cuts), missing), steps=steps)
    return axes


def lay_out(model: CompiledModel, axes: Sequence[Axis]) -> tuple[Reach, list[np.ndarray]]:
    """The axes as the kernels want them, sorted by feature and encoded value, and where each axis's points went."""
    counts = np.zeros(len(model.columns) + 1, np.int64)
    counts[[axis.position + 1 for axis in axes]] = [len(axis.numbers) for axis in axes]
    starts = counts.cumsum()
    points, indexes = np.empty(starts[-1], np.uint64), []
    for axis in axes:
        coding = Coding(*(part[axis.position : axis.position + 1] for part in model.coding))
        encoded = encode_values(np.array([axis.numbers], float), coding)[0][:, 0]
        indexes.append(starts[axis.position] + encoded.argsort().argsort())
        points[indexes[-1]] = encoded
    return reach_of(model.trees, model.routes, points, starts), indexes


def _tally(model: CompiledModel, position: int, numbers: np.ndarray) -> pa.Table:
    distinct, counts = np.unique(numbers + 0.0, return_counts=True)
    is_missing, is_label = np.isnan(distinct), model.columns[position].labels is not None
    codes = np.where(is_missing, MISSING, FIRST_LABEL + distinct if is_label else 0).astype(np.int32)
    return pa.table(
        {
            "position": np.full(len(distinct), position, np.int32),
            "value": pa.array(distinct, mask=is_missing | is_label),
            "code": pa.array(codes, mask=~(is_missing | is_label)),
            "n_rows": counts,
        }
    )


def _axis(model: CompiledModel, position: int, numbers: np.ndarray) -> Axis:
    labels = model.columns[position].labels
    if labels is None:
        return Axis(position, numbers)
    return Axis(position, numbers, labels.take(pa.array(numbers, from_pandas=True).cast(pa.int32())).to_pylist())


def _inside(cuts: np.ndarray) -> np.ndarray:
    """A short number in each step: up to the first cut, between each two, and past the last."""
    if not len(cuts):
        return np.zeros(1)
    margin = max((cuts[-1] - cuts[0]) / len(cuts) or 1.0, 4 * np.spacing(np.abs(cuts).max()))
    low, high = np.nextafter(np.r_[cuts[0] - margin, cuts], np.inf), np.r_[cuts, cuts[-1] + margin]
    return np.clip(shortest_between(low, high), low, high)
