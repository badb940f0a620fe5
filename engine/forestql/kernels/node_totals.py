"""Sums over the rows that reach each node."""

import numpy as np

from forestql.kernels.compiler import index, kernel
from forestql.kernels.encoding import NEVER
from forestql.kernels.walk import Routes, Trees, descend

CACHED_ROWS = 512  # So few go down the trees together that their values stay in the processor's cache.


def upper_levels(
    trees: Trees, routes: Routes, chosen: np.ndarray, depth: int, spare_column: int
) -> tuple[Trees, Routes]:
    """The trees with the `chosen` numbers, which must rise, cut off after `depth` splits. They can only be walked."""
    levels = [trees.starts[chosen]]
    for _ in range(depth):
        left = trees.steps["left"][levels[-1]].astype(np.int64)
        left = left[left != levels[-1]]
        levels.append(np.concatenate([left, left + 1]))
    kept = np.sort(np.concatenate(levels))
    steps, last = trees.steps[kept], np.searchsorted(kept, levels[-1])
    steps["left"] = np.searchsorted(kept, steps["left"])
    steps["left"][last], steps["bound"][last], steps["feature"][last] = last, NEVER, spare_column
    offsets = routes.offsets[kept]
    offsets[last] = 0
    upper = trees._replace(
        steps=steps,
        starts=np.append(np.searchsorted(kept, levels[0]), len(kept)),
        depths=np.minimum(trees.depths[chosen], depth),
        node=trees.node[kept],
    )
    return upper, routes._replace(offsets=offsets)


@kernel
def add_node_totals(
    trees: Trees, routes: Routes | None, encoded: np.ndarray, part: np.ndarray, amounts: np.ndarray, totals: np.ndarray
) -> None:
    """Add each row's amounts to the leaves that it reaches. `totals` is nodes by parts of the rows by sums."""
    reached = np.empty(CACHED_ROWS, np.uint32)
    for start in range(0, len(encoded), CACHED_ROWS):
        few, own_part, own_amounts = encoded[start : start + CACHED_ROWS], part[start:], amounts[start:]
        for tree in range(len(trees.depths)):
            descend(trees, routes, few, tree, reached)
            for row in range(index(len(few))):
                node, half = reached[row], own_part[row]
                for each in range(index(amounts.shape[1])):
                    totals[node, half, each] += own_amounts[row, each]
