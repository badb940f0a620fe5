"""The largest rise and fall along each row's curves. fql_private.swings is the same in SQL."""

import numpy as np

from forestql.kernels.compiler import kernel

DIRECTIONS = (1, -1)
SWING = np.dtype([("size", float), ("start", np.int32), ("end", np.int32)])


@kernel
def find_swings(predictions: np.ndarray, order: np.ndarray, starts: np.ndarray, swings: np.ndarray) -> None:
    """Fill `swings`, which is rows by features by outputs by directions, and starts as zeros.

    `predictions` is rows by outputs by points. Feature f has the points order[starts[f]:starts[f + 1]], rising.
    """
    for row in range(len(predictions)):
        for output in range(predictions.shape[1]):
            curve = predictions[row, output]
            for feature in range(len(starts) - 1):
                points = order[starts[feature] : starts[feature + 1]]
                unit = 1e-15  # Counting in whole units makes predictions that differ only by rounding equal.
                for point in points:
                    unit = max(unit, 1e-9 * abs(curve[point]))
                for side, direction in enumerate(DIRECTIONS):
                    swing, foot, lowest, highest = swings[row, feature, output, side], 0, np.inf, 1000.0
                    for point in points:
                        level = direction * np.rint(curve[point] / unit)
                        if level <= lowest:
                            foot, lowest = point, level
                        elif level - lowest > highest:
                            highest = level - lowest
                            swing["size"], swing["start"], swing["end"] = abs(curve[point] - curve[foot]), foot, point
