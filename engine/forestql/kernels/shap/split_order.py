"""Every split of every tree, depth first, with what the SHAP kernels need to know of the path above it."""

from typing import NamedTuple

import numpy as np

from forestql.kernels.compiler import kernel
from forestql.kernels.walk import Routes, Trees

# A split's children are its first (side 0) and its second (side 1). If just one of them is a split, it is the first.
SPLIT = np.dtype(
    [
        ("bound", np.uint64),
        ("codes", np.uint64),  # Its first word of Routes.
        ("share", np.float64),  # The first child's part of the cover.
        ("passed", np.float64),  # The part of the cover that got past the splits above it on the same feature.
        ("node", np.uint32),  # Its index in Trees.
        ("feature", np.uint32),
        ("level", np.uint16),  # 1 at the root.
        ("earlier_level", np.uint16),  # The nearest split above it on the same feature, or 0.
        ("position", np.uint16),  # The feature's index among the distinct features on the path.
        ("n_positions", np.uint16),  # Distinct features on the path, with its own.
        ("earlier_side", np.uint8),  # Which way the path went at earlier_level.
        ("side", np.uint8),  # Which child of its parent it is.
        ("right_side", np.uint8),  # Which of its children is the right one.
        ("n_inner", np.uint8),  # How many of its children are splits.
        ("many_codes", np.bool_),  # Whether the feature has more codes than one word holds.
    ],
    align=True,
)


class SplitOrder(NamedTuple):
    splits: np.ndarray  # SPLIT records.
    values: np.ndarray  # Splits by sides by outputs: the children's values.
    starts: np.ndarray  # Each tree's first split, and then the number of splits.
    max_path_features: np.ndarray  # For each tree, the largest number of distinct features on a path.
    first_output: np.ndarray  # As in Trees, like `steps`.
    steps: np.ndarray
    n_levels: int  # Including level 0.


def order_splits(trees: Trees, routes: Routes, n_codes: np.ndarray) -> SplitOrder:
    """`n_codes` is how many codes each feature has."""
    starts = np.append(0, np.cumsum(np.diff(trees.starts) // 2))
    splits, max_path_features = np.zeros(starts[-1], SPLIT), np.zeros(len(trees.depths), np.int64)
    n_levels = int(trees.depths.max()) + 1
    _list_splits(trees, splits, max_path_features, np.zeros(n_levels + 1, SPLIT), np.zeros((n_levels + 1, 3), np.int64))
    splits["codes"] = routes.words[routes.offsets[splits["node"]]]
    splits["many_codes"] = n_codes[splits["feature"]] > 64
    left, right_side = trees.steps["left"][splits["node"]], splits["right_side"]
    values = trees.value[np.column_stack([left + 1 - right_side, left + right_side])]
    return SplitOrder(splits, values, starts, max_path_features, trees.first_output, trees.steps, n_levels)


@kernel
def _list_splits(
    trees: Trees, splits: np.ndarray, max_path_features: np.ndarray, path: np.ndarray, stack: np.ndarray
) -> None:
    """`path` and `stack` hold the splits above, and the node, level and side of those still to be listed."""
    steps, cover, count = trees.steps, trees.cover, 0
    for tree in range(len(trees.depths)):
        stack[0, 0], stack[0, 1], stack[0, 2] = trees.starts[tree], 1, 0
        waiting = 1 if trees.depths[tree] else 0
        while waiting:
            waiting -= 1
            node, level, side = stack[waiting, 0], stack[waiting, 1], stack[waiting, 2]
            left, split = np.int64(steps[node].left), splits[count]
            split.node, split.level, split.side = node, level, side
            split.feature, split.bound = steps[node].feature, steps[node].bound
            split.n_inner = (steps[left].left != left) + (steps[left + 1].left != left + 1)
            split.right_side = steps[left + 1].left == left + 1
            first, total = left + 1 - np.int64(split.right_side), cover[left] + cover[left + 1]
            split.share = cover[first] / total if total > 0 else 0.5
            split.position, split.n_positions, split.passed = (
                path[level - 1].n_positions,
                path[level - 1].n_positions + 1,
                1.0,
            )
            path[level].side = side
            for above in range(level - 1, 0, -1):
                earlier, way = path[above], path[above + 1].side
                if earlier.feature == split.feature:
                    split.earlier_level, split.earlier_side = above, way
                    split.position, split.n_positions = earlier.position, path[level - 1].n_positions
                    split.passed = earlier.passed * (1 - earlier.share if way else earlier.share)
                    break
            path[level] = split
            max_path_features[tree] = max(max_path_features[tree], np.int64(split.n_positions))
            count += 1
            for way in range(np.int64(split.n_inner) - 1, -1, -1):
                child = 2 * left + 1 - first if way else first
                stack[waiting, 0], stack[waiting, 1], stack[waiting, 2] = child, level + 1, way
                waiting += 1
