"""Where, along one of the user's numbers, each split on a probed column changes sides."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import compress
from typing import NamedTuple

import numpy as np

from forestql.importers.pipelines.bisection import FLOAT32_NOISE, Precision, bisect, from_ranks, to_ranks
from forestql.importers.pipelines.curves import Curve, Output
from forestql.importers.pipelines.trials import Trials
from forestql.model.doubles import float32_boundary, shortest_between
from forestql.model.ensemble import Feature, Nodes

FLOAT_REACH = 16 ** np.arange(7)  # How many float32 numbers from a double's boundary its own is looked for, in turn.


class Crossings(NamedTuple):
    """One split. Numbers up to the first boundary go one way, those up to the second the other way, and so on."""

    starts_right: bool
    boundary: np.ndarray
    float_boundary: np.ndarray  # For float32 columns.
    threshold: np.ndarray

    def without(self, low: float, high: float) -> "Crossings | None":
        """The crossings if the numbers from low to high have a side of their own. None if they do not share one."""
        if ((low <= self.boundary) & (self.boundary < high)).any():
            return None
        beside = (self.boundary == np.nextafter(low, -np.inf)) | (self.boundary == high)
        if not (np.isinf(low) or np.isinf(high) or beside.sum() == 2):
            return self
        starts_right = self.starts_right ^ bool(np.isinf(low) and beside.any())
        return Crossings(starts_right, self.boundary[~beside], self.float_boundary[~beside], self.threshold[~beside])


class _Brackets(NamedTuple):
    """Ranges of the user's numbers, in each of which one split changes sides."""

    row: np.ndarray
    position: np.ndarray
    output: np.ndarray
    low: np.ndarray
    high: np.ndarray
    ends_right: np.ndarray
    noise: np.ndarray  # How far rounding may have moved the crossing from where a person would put it.
    ends_domain: np.ndarray  # Whether the steps refuse the numbers just past it.


@dataclass(frozen=True)
class CrossingSearch:
    nodes: Nodes  # The estimator's.
    features: Sequence[Feature]  # The estimator's.
    indices: np.ndarray  # The estimator's columns that the trials return.
    trials: Trials
    float_trials: Trials

    def find(self, curves: dict[int, Curve]) -> dict[int, dict[int, Crossings]]:
        """By the position of the user's column, the crossings of each split. Splits that are alike share them."""
        parts, splits = [], []
        for position, curve in curves.items():
            for own, output in enumerate(curve.outputs):
                if len(rows := self._splits_on(output)):
                    alike = self._first_alike(rows)
                    starts_right, brackets = self._brackets(position, curve, own, np.unique(alike))
                    parts.append(brackets)
                    splits.append((position, rows, alike, starts_right))
        found: dict[int, dict[int, Crossings]] = {position: {} for position in curves}
        if not parts:
            return found
        brackets = _Brackets(*map(np.concatenate, zip(*parts, strict=True)))
        brackets = _Brackets(*(each[np.lexsort([brackets.low, brackets.row])] for each in brackets))
        boundary = from_ranks(bisect(to_ranks(brackets.low), to_ranks(brackets.high), self._test(brackets, np.float64)))
        reach = brackets.noise + 4 * np.spacing(np.abs(boundary))
        columns = (
            boundary,
            self._float_boundaries(brackets, boundary),
            shortest_between(boundary - reach, boundary + reach),
        )
        for position, rows, alike, starts_right in splits:
            firsts = np.unique(alike)
            starts, stops = (np.searchsorted(brackets.row, firsts, side) for side in ("left", "right"))
            shared = {
                first: Crossings(bool(side), *(each[start:stop] for each in columns))
                for first, side, start, stop in zip(firsts.tolist(), starts_right, starts, stops, strict=True)
            }
            found[position] |= {row: shared[first] for row, first in zip(rows.tolist(), alike.tolist(), strict=True)}
        return found

    def unfollowed(self, curves: dict[int, Curve]) -> dict[int, tuple[tuple[float, float], ...]]:
        """By position, the numbers past a curve's end, if some split sends infinity another way than it does that end.

        That is so if a step replaces infinity with NaN, for example.
        """
        accepted, at_infinity = self.trials.attempt(dict.fromkeys(curves, np.array([-np.inf, np.inf])))
        found = {}
        for position, curve in curves.items():
            differs = np.zeros(2, bool)
            for own, output in enumerate(curve.outputs):
                rows = self._splits_on(output)
                values = np.append(curve.values[[0, -1], own], at_infinity[:, output.number])
                sides = self._goes_right(rows, np.tile(values, (len(rows), 1)))
                differs |= (sides[:, :2] != sides[:, 2:]).any(axis=0)
            low, high = np.nextafter(curve.points[[0, -1]], [-np.inf, np.inf]).tolist()
            found[position] = tuple(compress([(-np.inf, low), (high, np.inf)], differs & accepted[position]))
        return found

    def _splits_on(self, output: Output) -> np.ndarray:
        return np.flatnonzero((self.nodes.feature == self.indices[output.number]) & (self.nodes.left >= 0))

    def _first_alike(self, rows: np.ndarray) -> np.ndarray:
        """For each split on one column, the first that sends every value the same way."""
        if int(rows[0]) in self.nodes.right_labels:
            return rows
        kinds = np.column_stack(
            [each[rows] for each in (self.nodes.boundary, self.nodes.missing_right, self.nodes.special_side)]
        )
        _, first, which = np.unique(kinds, axis=0, return_index=True, return_inverse=True)
        return rows[first][which.ravel()]

    def _brackets(self, position: int, curve: Curve, own: int, rows: np.ndarray) -> tuple[np.ndarray, _Brackets]:
        """Whether these splits send the lowest numbers right, and the brackets in which they change sides."""
        ends, values = curve.pieces(own).ravel(), curve.values[:, own]
        sides = self._goes_right(rows, np.tile(values[ends], (len(rows), 1)))
        split, end = np.nonzero(sides[:, :-1] != sides[:, 1:])
        low = curve.points[ends[end]]
        high, noise = np.nextafter(low, np.inf), np.zeros(len(low))  # As they are at a jump.
        for start in np.unique(end[end % 2 == 0]):  # Inside a piece.
            inside, first, last = end == start, ends[start], ends[start + 1]
            cuts, piece = self.nodes.boundary[rows[split[inside]]], values[first : last + 1]
            is_rising = piece[-1] > piece[0]
            if is_rising:
                after = first + np.searchsorted(np.maximum.accumulate(piece), cuts, "right")
            else:
                after = first + np.searchsorted(-np.minimum.accumulate(piece), -cuts, "left")
            low[inside], high[inside] = curve.points[after - 1], curve.points[after]
            share = np.minimum(np.abs(cuts * FLOAT32_NOISE / (values[after] - values[after - 1])), 1e-3)
            noise[inside] = (high - low)[inside] * share
        return sides[:, 0], _Brackets(
            row=rows[split],
            position=np.full(len(low), position),
            output=np.full(len(low), curve.outputs[own].number),
            low=low,
            high=high,
            ends_right=sides[split, end + 1],
            noise=noise,
            ends_domain=(end % 2 == 1) & ~curve.accepted[ends[end] + 1],
        )

    def _float_boundaries(self, brackets: _Brackets, boundary: np.ndarray) -> np.ndarray:
        """The boundaries for float32 columns, in which the steps may round otherwise."""
        is_past, centre = self._test(brackets, np.float32), to_ranks(boundary, np.float32)
        low, high, pending = centre.copy(), centre.copy(), np.flatnonzero(~brackets.ends_domain)
        for reach in FLOAT_REACH:
            if len(pending):
                ends = centre[pending, None] + [-reach, reach]
                found = (is_past(pending, ends) == [False, True]).all(axis=1)
                low[pending[found]], high[pending[found]] = ends[found].T
                pending = pending[~found]
        last = from_ranks(bisect(low, high, is_past), np.float32).astype(float)
        return np.where(low < high, float32_boundary(last), boundary)

    def _test(self, brackets: _Brackets, precision: Precision) -> Callable[[np.ndarray, np.ndarray], np.ndarray]:
        """A test of which ranks are past the crossings in some of the brackets."""
        trials = self.trials if precision is np.float64 else self.float_trials

        def is_past(chosen: np.ndarray, ranks: np.ndarray) -> np.ndarray:
            numbers, positions = from_ranks(ranks, precision), brackets.position[chosen]
            groups = {position: np.flatnonzero(positions == position) for position in np.unique(positions).tolist()}
            _, outputs = trials.attempt({position: numbers[group].ravel() for position, group in groups.items()})
            values = np.empty(numbers.shape)
            for group in groups.values():
                rows = np.arange(len(group) * numbers.shape[1]).reshape(len(group), -1)
                values[group] = outputs[rows, brackets.output[chosen[group], None]]
            return self._goes_right(brackets.row[chosen], values) == brackets.ends_right[chosen, None]

        return is_past

    def _goes_right(self, rows: np.ndarray, values: np.ndarray) -> np.ndarray:
        """Whether each split sends each value in its row of `values` right. A label is given as its code."""
        nodes, special = self.nodes, self.nodes.special_side
        placeholders = np.array([feature.placeholder or (np.nan, np.nan) for feature in self.features])
        low, high = placeholders[nodes.feature[rows]].T[:, :, None]
        turns = np.where((low <= values) & (values <= high), special[rows, None], values > nodes.boundary[rows, None])
        for index in np.flatnonzero(np.isin(rows, list(nodes.right_labels))):
            codes = np.nan_to_num(values[index]).astype(int)
            turns[index] = np.append(nodes.right_labels[rows[index]], special[rows[index]])[codes]
        return np.where(np.isnan(values), nodes.missing_right[rows, None], turns)
