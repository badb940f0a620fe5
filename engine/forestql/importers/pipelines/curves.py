"""What probed steps make of a number: its outputs at many points, with every jump found to the last digit."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from forestql.importers.pipelines.bisection import from_ranks, ranks_between, to_ranks
from forestql.importers.pipelines.candidates import ODD_NUMBERS
from forestql.importers.pipelines.columns import Traced
from forestql.importers.pipelines.trials import Trials, same
from forestql.model.doubles import FLOAT32_MAX
from forestql.model.ensemble import Feature

MAX_JUMPS = 256
POINTS_PER_JUMP = 31
HUGE = 1e300
NOISE = 1e-9  # A smaller move against an output's direction, in proportion, is rounding.


class NotMonotone(Exception):
    """Has the estimator's column, and the name of the user's."""


class Output(NamedTuple):
    """One of the estimator's columns."""

    number: int  # Among the outputs of the trials.
    column: Traced
    feature: Feature


@dataclass
class Curve:
    """One of the user's columns. Between its jumps, each output is monotone."""

    name: str
    outputs: list[Output]
    zero_is_missing: bool
    points: np.ndarray = field(default_factory=lambda: np.empty(0))
    accepted: np.ndarray = field(default_factory=lambda: np.empty(0, bool))
    values: np.ndarray = field(init=False)  # Points by outputs.

    def __post_init__(self) -> None:
        self.values = np.empty((0, len(self.outputs)))

    def add(self, points: np.ndarray, accepted: np.ndarray, outputs: np.ndarray) -> None:
        values = outputs[: len(points), [output.number for output in self.outputs]]
        takes_missing = np.array([output.feature.allows_missing for output in self.outputs])
        accepted = accepted & (takes_missing | ~np.isnan(values)).all(axis=1)
        self.points, order = np.unique(np.append(self.points, points), return_index=True)
        self.accepted = np.append(self.accepted, accepted)[order]
        self.values = np.concatenate([self.values, np.where(accepted[:, None], values, np.nan)])[order]

    def is_steps(self, own: int) -> bool:
        """Whether an output takes few values, as bins do."""
        values = self.values[:, own]
        return int(np.count_nonzero(~same(values[:-1], values[1:]))) <= MAX_JUMPS

    def jumps(self, own: int) -> np.ndarray:
        """Whether an output may jump between each point and the next.

        Where a smooth function turns, it goes the other way between ever more points, and so is refused.
        """
        values, (_, column, feature) = self.values[:, own], self.outputs[own]
        jumps = self.accepted[:-1] != self.accepted[1:]
        if self.is_steps(own) or feature.labels is not None:
            jumps |= ~same(values[:-1], values[1:])
        else:
            low, high = feature.placeholder or (np.nan, np.nan)
            for state in (np.isnan(values), values < low, values > high, (values > 0) & self.zero_is_missing):
                jumps |= state[:-1] != state[1:]
            finite = values.clip(-HUGE, HUGE)
            noise = NOISE * (np.minimum(np.abs(finite[:-1]), np.abs(finite[1:])) + 1e-3)
            rises, falls = np.diff(finite) > noise, np.diff(finite) < -noise
            jumps |= min(falls, rises, key=np.count_nonzero)
        if np.count_nonzero(jumps) > MAX_JUMPS:
            raise NotMonotone(column, self.name)
        return jumps

    def pieces(self, own: int) -> np.ndarray:
        """The first and last point of each stretch between an output's jumps, but for those that the steps refuse."""
        last = np.flatnonzero(self.jumps(own))
        ends = np.column_stack([np.append(0, last + 1), np.append(last, len(self.points) - 1)])
        return ends[self.accepted[ends[:, 0]]]

    def next_points(self) -> np.ndarray:
        """Points inside each jump that has not yet been found exactly."""
        ranks = to_ranks(self.points)
        jumps = np.any([self.jumps(own) for own in range(len(self.outputs))], axis=0) & (ranks[:-1] + 1 < ranks[1:])
        return np.unique(from_ranks(ranks_between(ranks[:-1][jumps], ranks[1:][jumps], POINTS_PER_JUMP)))

    def read_as_missing(self, missing: np.ndarray) -> list[tuple[float, float]]:
        """The ranges at which a smooth output jumps to what it is for a missing value, such as below a log's domain."""
        found = set()
        for own, output in enumerate(self.outputs):
            if not self.is_steps(own):
                is_missing = same(self.values[:, own], missing[output.number]) | np.isnan(self.values[:, own])
                jumps = np.concatenate([[False], self.jumps(own), [False]])
                stretches = _stretches(is_missing & self.accepted)
                found |= {self._range(first, stop) for first, stop in stretches if jumps[first] or jumps[stop]}
        return sorted(found)

    def undefined(self) -> tuple[tuple[float, float], ...]:
        """The ranges that the steps refuse, or make into numbers that some estimators do."""
        kinds = (~self.accepted, (np.abs(self.values) > FLOAT32_MAX).any(axis=1))
        return tuple(self._range(first, stop) for kind in kinds for first, stop in _stretches(kind))

    def ordinary_point(self, preferred: float) -> float:
        """A number that every estimator takes, near the preferred one."""
        points = self.points[self.accepted & ~(np.abs(self.values) > FLOAT32_MAX).any(axis=1)]
        points = points[np.isin(points, ODD_NUMBERS)]
        return float(points[np.abs(points - preferred).argmin()]) if len(points) else preferred

    def _range(self, first: int, stop: int) -> tuple[float, float]:
        """The numbers from one point up to another. What holds at the farthest points is taken to hold beyond."""
        return float(self.points[first] if first else -np.inf), float(
            self.points[stop - 1] if stop < len(self.points) else np.inf
        )


def _stretches(mask: np.ndarray) -> np.ndarray:
    """The first index of each stretch of True, and one past its last."""
    return np.flatnonzero(np.diff(mask, prepend=0, append=0)).reshape(-1, 2)


def draw(trials: Trials, curves: dict[int, Curve], points: dict[int, np.ndarray]) -> None:
    """Fill in the curves from these first points on. They share each run, as no output has two sources."""
    while points:
        accepted, outputs = trials.attempt(points)
        for position, own in points.items():
            curves[position].add(own, accepted[position], outputs)
        points = {position: own for position in points if len(own := curves[position].next_points())}
