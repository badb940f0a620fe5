"""Exact work on floating-point cuts."""

import numpy as np

FLOAT32_MAX = float(np.finfo(np.float32).max)


def float32_boundary(threshold: np.ndarray, *, strict: bool = False) -> np.ndarray:
    """The largest double x with float32(x) <= threshold, or < threshold if `strict`."""
    with np.errstate(over="ignore", invalid="ignore"):
        last = threshold.astype(np.float32)
        too_high = last >= threshold if strict else last > threshold
        last = np.where(too_high, np.nextafter(last, np.float32(-np.inf)), last)
        # Doubles round to `last` up to halfway to the next float32; the halfway point itself rounds to even.
        halfway = (last.astype(np.float64) + np.nextafter(last, np.float32(np.inf))) / 2
        return np.where(halfway.astype(np.float32) == last, halfway, np.nextafter(halfway, -np.inf))


def shortest_between(low: np.ndarray, high: np.ndarray) -> np.ndarray:
    """The number with the fewest significant digits from low to high: 950.5, not 950.49999."""
    with np.errstate(all="ignore"):
        middle = low / 2 + high / 2
        best = np.where((low <= 0) & (high >= 0), 0.0, middle)
        pending = np.flatnonzero(np.isfinite(best) & (best != 0))
        magnitude = np.floor(np.log10(np.abs(middle)))
        for digits in range(15):
            decimals = digits - magnitude[pending]
            # Powers of ten are exact doubles; their reciprocals are not.
            up, down = 10.0 ** np.maximum(decimals, 0), 10.0 ** np.maximum(-decimals, 0)
            rounded = np.round(middle[pending] * up / down) * down / up
            fits = (low[pending] <= rounded) & (rounded <= high[pending])
            best[pending[fits]] = rounded[fits]
            pending = pending[~fits]
    return best
