"""Carrying a cut back through a rising transformation, exactly.

Undoing a scaler by formula is off in the last digits, which misroutes rows that lie on a cut. So the boundary is
found by bisection, through the fitted transformer's own code. That code computes in float32 when it is given
float32, and so cuts elsewhere.
"""

import copy
import warnings
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import sklearn
from scipy import sparse

# Nothing is probed beyond this, so that no transformer overflows on the way in.
FARTHEST = {np.float64: 1e150, np.float32: 1e18}
NEAR = 1 << 10  # Numbers on each side of inverse_transform's answer, where the boundary nearly always lies.
PROBES_PER_CALL = 4_096


@dataclass(frozen=True, eq=False)
class ScaledColumn:
    """What a fitted step does to one of its columns."""

    step: Any
    index: int
    is_sparse: bool  # Scalers multiply a sparse matrix where they divide a dense one, which rounds otherwise.
    is_double: bool  # Whether an encoder's doubles come in beside it, which makes the step compute in float64.
    precision: type[np.floating] = np.float64

    @property
    def needs_positive(self) -> bool:
        return getattr(self.step, "method", None) == "box-cox"

    def given_floats(self) -> Self:
        return self if self.is_double else replace(self, precision=np.float32)

    def undo(self, boundaries: np.ndarray) -> np.ndarray:
        """For each boundary, the largest number whose transform is at most it; -inf if none, inf if all."""
        farthest = FARTHEST[self.precision]
        ends = np.array([1 / farthest if self.needs_positive else -farthest, farthest])
        lowest, highest = self._call("transform", ends)
        result = np.where(boundaries >= highest, np.inf, -np.inf)
        inside = (lowest <= boundaries) & (boundaries < highest)
        if not inside.any():
            return result
        wanted, (first, last) = boundaries[inside], self._ranks(ends)
        guess = self._ranks(np.nan_to_num(self._call("inverse_transform", wanted)).clip(*ends))
        low, high = (guess - NEAR).clip(first), (guess + NEAR).clip(max=last)
        low[self._call("transform", self._numbers(low)) > wanted] = first
        high[self._call("transform", self._numbers(high)) <= wanted] = last
        while len(pending := np.flatnonzero(low + 1 < high)):
            low[pending], high[pending] = self._narrowed(low[pending], high[pending], wanted[pending])
        result[inside] = self._numbers(low)
        return result

    def _narrowed(self, low: np.ndarray, high: np.ndarray, wanted: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Narrow each bracket. A call costs as much as thousands of values, so few brackets are cut at many points."""
        cuts = np.arange(1, 2 + PROBES_PER_CALL // len(low), dtype=np.uint64)
        span = (high - low).view(np.uint64)[:, None]
        inner = low[:, None] + np.minimum(np.maximum(span // (len(cuts) + 1), 1) * cuts, span - 1).view(np.int64)
        goes_right = self._call("transform", self._numbers(inner)).reshape(inner.shape) > wanted[:, None]
        first_right = np.column_stack([goes_right, np.ones(len(low), bool)]).argmax(axis=1)
        points, rows = np.column_stack([low, inner, high]), np.arange(len(low))
        return points[rows, first_right], points[rows, first_right + 1]

    def _ranks(self, numbers: np.ndarray) -> np.ndarray:
        """Integers in the numbers' order, one apart for neighbours."""
        bits = np.abs(numbers).astype(self.precision).view(f"i{self.precision().itemsize}").astype(np.int64)
        return np.where(numbers < 0, -bits, bits)

    def _numbers(self, ranks: np.ndarray) -> np.ndarray:
        return np.copysign(np.abs(ranks).astype(f"i{self.precision().itemsize}").view(self.precision), ranks)

    @cached_property
    def _alone(self) -> Any:
        return _one_column(self.step, self.index)

    def _call(self, method: str, numbers: np.ndarray) -> np.ndarray:
        quiet = sklearn.config_context(assume_finite=True, transform_output="default")
        with quiet, np.errstate(all="ignore"), warnings.catch_warnings(action="ignore"):
            column = numbers.reshape(-1, 1).astype(self.precision)
            if self.is_sparse and hasattr(self.step, "scale_"):
                return getattr(self._alone, method)(sparse.csc_array(column)).toarray().ravel()
            return np.array(getattr(self._alone, method)(column), float).ravel()


def undo_all(scalers: Sequence[ScaledColumn], boundaries: np.ndarray) -> np.ndarray:
    """The boundaries in the user's own units."""
    distinct, inverse = np.unique(boundaries, return_inverse=True)
    for scaler in reversed(scalers):
        distinct = np.where(np.isinf(distinct), distinct, scaler.undo(distinct))
    return distinct[inverse]


def preimage(scalers: Sequence[ScaledColumn], low: float, high: float) -> tuple[float, float] | None:
    """The user's numbers that come out from low to high, if there are any."""
    below, last = undo_all(scalers, np.array([np.nextafter(low, -np.inf), high]))
    return (float(np.nextafter(below, np.inf)), float(last)) if below < last else None


def _one_column(step: Any, index: int) -> Any:
    """The step as if it had been fitted on this column alone, so that probing it costs one column's work."""
    alone = copy.copy(step)
    for name, fitted in vars(step).items():
        if name in {"feature_names_in_", "_sklearn_output_config"}:
            delattr(alone, name)
        elif name == "_scaler":  # Inside a PowerTransformer.
            alone._scaler = _one_column(fitted, index)
        elif isinstance(fitted, np.ndarray) and fitted.ndim and name != "references_":
            setattr(alone, name, fitted[..., index : index + 1])
    alone.n_features_in_ = 1
    return alone
