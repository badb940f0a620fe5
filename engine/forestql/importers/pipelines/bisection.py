"""Finding the last floating-point number on one side of a change."""

from collections.abc import Callable

import numpy as np

PROBES_PER_CALL = 4_096
FLOAT32_NOISE = 2.0**-23  # How far, in proportion, rounding may have moved a cut from where a person would put it.
Precision = type[np.floating]


def to_ranks(numbers: np.ndarray, precision: Precision = np.float64) -> np.ndarray:
    """Integers in the numbers' order, one apart for neighbours."""
    bits = np.abs(numbers).astype(precision).view(f"i{precision().itemsize}").astype(np.int64)
    return np.where(numbers < 0, -bits, bits)


def from_ranks(ranks: np.ndarray, precision: Precision = np.float64) -> np.ndarray:
    numbers = np.abs(ranks).astype(f"i{precision().itemsize}").view(precision)
    return np.where(ranks < 0, -numbers, numbers)


def ranks_between(low: np.ndarray, high: np.ndarray, count: int) -> np.ndarray:
    """A row of evenly spaced ranks inside each bracket."""
    span = (high - low).view(np.uint64)[:, None]
    offsets = np.maximum(span // (count + 1), 1) * np.arange(1, count + 1, dtype=np.uint64)
    return low[:, None] + np.minimum(offsets, span - 1).view(np.int64)


def bisect(low: np.ndarray, high: np.ndarray, is_past: Callable[[np.ndarray, np.ndarray], np.ndarray]) -> np.ndarray:
    """The last rank before the change in each bracket. `is_past` takes their indices, and a row of ranks for each."""
    low, high = low.copy(), high.copy()
    while len(pending := np.flatnonzero(low + 1 < high)):
        # A call costs as much as thousands of values, so few brackets are cut at many points.
        inner = ranks_between(low[pending], high[pending], 1 + PROBES_PER_CALL // len(pending))
        first_past = np.column_stack([is_past(pending, inner), np.ones(len(pending), bool)]).argmax(axis=1)
        points, rows = np.column_stack([low[pending], inner, high[pending]]), np.arange(len(pending))
        low[pending], high[pending] = points[rows, first_past], points[rows, first_past + 1]
    return low
