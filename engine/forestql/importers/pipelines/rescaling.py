"""Carrying a cut back through a rising transformation, exactly.

Undoing a scaler by formula is off in the last digits, which misroutes rows that lie on a cut. So the boundary is
found by bisection over doubles, through the fitted transformer's own code.
"""

import copy
import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import sklearn
from scipy import sparse

FARTHEST = 1e150  # Nothing is probed beyond this, so that no transformer overflows on the way in.
NEAR = 1 << 10  # Doubles on each side of inverse_transform's answer, where the boundary nearly always lies.
PROBES_A_CALL = 4_096


@dataclass(frozen=True, eq=False)
class Rescaling:
    """What a fitted step does to one of its columns."""

    step: Any
    place: int
    is_sparse: bool  # Scalers multiply a sparse matrix where they divide a dense one, which rounds otherwise.

    @property
    def needs_positive(self) -> bool:
        return getattr(self.step, "method", None) == "box-cox"

    def undo(self, boundaries: np.ndarray) -> np.ndarray:
        """For each boundary, the largest double whose transform is at most it; -inf if none, inf if all."""
        ends = np.array([1 / FARTHEST if self.needs_positive else -FARTHEST, FARTHEST])
        lowest, highest = self._call("transform", ends)
        result = np.where(boundaries >= highest, np.inf, -np.inf)
        inside = (lowest <= boundaries) & (boundaries < highest)
        if not inside.any():
            return result
        wanted, (first, last) = boundaries[inside], _ranks(ends)
        guess = _ranks(np.nan_to_num(self._call("inverse_transform", wanted)).clip(*ends))
        low, high = (guess - NEAR).clip(first), (guess + NEAR).clip(max=last)
        low[self._call("transform", _doubles(low)) > wanted] = first
        high[self._call("transform", _doubles(high)) <= wanted] = last
        while len(open_ := np.flatnonzero(low + 1 < high)):
            low[open_], high[open_] = self._narrowed(low[open_], high[open_], wanted[open_])
        result[inside] = _doubles(low)
        return result

    def _narrowed(self, low: np.ndarray, high: np.ndarray, wanted: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """One round. A call costs as much as thousands of values, so few brackets are each cut in many places."""
        cuts = np.arange(1, 2 + PROBES_A_CALL // len(low), dtype=np.uint64)
        span = (high - low).view(np.uint64)[:, None]
        inner = low[:, None] + np.minimum(np.maximum(span // (len(cuts) + 1), 1) * cuts, span - 1).view(np.int64)
        goes_right = self._call("transform", _doubles(inner)).reshape(inner.shape) > wanted[:, None]
        first_right = np.column_stack([goes_right, np.ones(len(low), bool)]).argmax(axis=1)
        points, rows = np.column_stack([low, inner, high]), np.arange(len(low))
        return points[rows, first_right], points[rows, first_right + 1]

    @cached_property
    def _alone(self) -> Any:
        return _one_column(self.step, self.place)

    def _call(self, method: str, numbers: np.ndarray) -> np.ndarray:
        quiet = sklearn.config_context(assume_finite=True, transform_output="default")
        with quiet, np.errstate(all="ignore"), warnings.catch_warnings(action="ignore"):
            column = numbers.reshape(-1, 1).copy()
            if self.is_sparse and hasattr(self.step, "scale_"):
                return getattr(self._alone, method)(sparse.csc_array(column)).toarray().ravel()
            return np.array(getattr(self._alone, method)(column), float).ravel()


def undo_all(rescalings: Sequence[Rescaling], boundaries: np.ndarray) -> np.ndarray:
    """The boundaries in the user's own units."""
    distinct, inverse = np.unique(boundaries, return_inverse=True)
    for rescaling in reversed(rescalings):
        distinct = np.where(np.isinf(distinct), distinct, rescaling.undo(distinct))
    return distinct[inverse]


def preimage(rescalings: Sequence[Rescaling], low: float, high: float) -> tuple[float, float] | None:
    """The user's numbers that come out from low to high, if there are any."""
    below, last = undo_all(rescalings, np.array([np.nextafter(low, -np.inf), high]))
    return (float(np.nextafter(below, np.inf)), float(last)) if below < last else None


def _one_column(step: Any, place: int) -> Any:
    """The step as if it had been fitted on this column alone, so that probing it costs one column's work."""
    alone = copy.copy(step)
    for name, fitted in vars(step).items():
        if name in {"feature_names_in_", "_sklearn_output_config"}:
            delattr(alone, name)
        elif name == "_scaler":  # Inside a PowerTransformer.
            alone._scaler = _one_column(fitted, place)
        elif isinstance(fitted, np.ndarray) and fitted.ndim and name != "references_":
            setattr(alone, name, fitted[..., place : place + 1])
    alone.n_features_in_ = 1
    return alone


def _ranks(doubles: np.ndarray) -> np.ndarray:
    """Integers in the doubles' order, one apart for neighbours."""
    bits = doubles.view(np.int64)
    return np.where(bits < 0, np.iinfo(np.int64).min - bits, bits)


def _doubles(ranks: np.ndarray) -> np.ndarray:
    return np.copysign(np.abs(ranks).view(np.float64), ranks)
