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

from forestql.importers.pipelines.bisection import bisect, from_ranks, to_ranks

# Nothing is probed beyond this, so that no transformer overflows on the way in.
FARTHEST = {np.float64: 1e150, np.float32: 1e18}
NEAR = 1 << 10  # Numbers on each side of inverse_transform's answer, where the boundary nearly always lies.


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

        def goes_right(pending: np.ndarray, ranks: np.ndarray) -> np.ndarray:
            return self._call("transform", self._numbers(ranks)).reshape(ranks.shape) > wanted[pending, None]

        result[inside] = self._numbers(bisect(low, high, goes_right))
        return result

    def _ranks(self, numbers: np.ndarray) -> np.ndarray:
        return to_ranks(numbers, self.precision)

    def _numbers(self, ranks: np.ndarray) -> np.ndarray:
        return from_ranks(ranks, self.precision)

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
    first = below if below == -np.inf else np.nextafter(below, np.inf)
    return (float(first), float(last)) if below < last else None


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
