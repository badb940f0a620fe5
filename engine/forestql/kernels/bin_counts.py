"""How many rows lie between a feature's cuts. value_counts.sql is the same in SQL."""

import numpy as np

from forestql.kernels.compiler import index, kernel
from forestql.kernels.encoding import CODES


@kernel
def count_in_bins(encoded: np.ndarray, bounds: np.ndarray, starts: np.ndarray) -> np.ndarray:
    """Count rows by features of encoded values. `bounds` is features by cuts, filled up with NEVER.

    Each feature's counts begin at its entry of `starts`: one for each number of cuts below a value, then one per code.
    """
    counts, n_cuts = np.zeros(starts[-1], np.int64), index(bounds.shape[1])
    for row in range(index(len(encoded))):
        for feature in range(index(len(bounds))):
            value, n_below = encoded[row, feature], index(0)
            for cut in range(n_cuts):
                n_below += index(bounds[feature, cut] < value)
            counts[index(starts[feature]) + (n_cuts + index(1) + value if value < CODES else n_below)] += 1
    return counts
