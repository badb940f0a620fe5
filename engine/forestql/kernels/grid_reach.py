"""Which points of a grid can reach each node. That depends on the tree alone, so walks need not carry it."""

from typing import Any, NamedTuple

import numpy as np

from forestql.kernels.compiler import index, inlined, kernel
from forestql.kernels.encoding import CODES
from forestql.kernels.walk import Routes, Trees, next_node


class Reach(NamedTuple):
    """For each node, the points of its parent's feature that get to it, as runs. A root has all points."""

    first_run: np.ndarray  # One more entry than there are nodes.
    runs: np.ndarray  # Each run's first point, and the point after its last.
    parent: np.ndarray
    last_turn: np.ndarray  # The deepest node that points reach by leaving the path to this one, or 0 if none.


@inlined
def is_reached(first_run: np.ndarray, node: int) -> int:
    return index(first_run[node + index(1)] != first_run[node])


@inlined
def _end_of_turn(steps: np.ndarray, routes: Routes, node: int, points: np.ndarray, low: Any, high: Any) -> Any:
    """The first point after `low` that turns the other way at a node, or `high`."""
    child = next_node(steps, routes, node, points[low])
    while points[low] < CODES:
        low += 1
        if low == high or next_node(steps, routes, node, points[low]) != child:
            return low
    if child != steps[node].left:
        return high
    while high - low > 1:
        middle = (low + high) >> 1
        is_left = points[middle] <= steps[node].bound
        low, high = middle if is_left else low, high if is_left else middle
    return high


@kernel
def fill_reach(trees: Trees, routes: Routes, points: np.ndarray, starts: np.ndarray, reach: Reach) -> bool:
    """Fill `reach`, or return False if its array of runs is too short.

    Feature f has the encoded values points[starts[f]:starts[f + 1]], in rising order.
    """
    steps = trees.steps
    first_run, runs, parent, last_turn = reach
    used = 0
    for tree in range(len(trees.depths)):
        root = index(trees.starts[tree])
        if used == len(runs):
            return False
        runs[used, 0], runs[used, 1] = 0, len(points)
        first_run[root], first_run[root + index(1)] = used, used + 1
        last_turn[root] = 0
        used += 1
        for node in range(root, index(trees.starts[tree + 1])):
            left, feature = index(steps[node].left), steps[node].feature
            if left == node:
                continue
            start, stop = starts[feature], starts[feature + 1]
            above = node if start < stop else root  # The child of the last split on the same feature.
            while above != root and steps[parent[above]].feature != feature:
                above = index(parent[above])
            for child in range(left, left + index(2)):
                parent[child] = node
                for run in range(first_run[above], first_run[above + index(1)]):
                    low, high = max(start, np.int64(runs[run, 0])), min(stop, np.int64(runs[run, 1]))
                    while low < high:
                        end = _end_of_turn(steps, routes, node, points, low, high)
                        if next_node(steps, routes, node, points[low]) == child:
                            if used == len(runs):
                                return False
                            runs[used, 0], runs[used, 1] = low, end
                            used += 1
                        low = end
                first_run[child + index(1)] = used
            right = left + index(1)
            last_turn[left] = right if is_reached(first_run, right) else last_turn[node]
            last_turn[right] = left if is_reached(first_run, left) else last_turn[node]
    return True


def reach_of(trees: Trees, routes: Routes, points: np.ndarray, starts: np.ndarray) -> Reach:
    first_run, parent, last_turn = np.empty((3, len(trees.steps) + 1), np.uint32)
    capacity = 2 * len(trees.steps)  # This is enough unless labels break the runs up.
    while True:
        reach = Reach(first_run, np.empty((capacity, 2), np.uint32), parent, last_turn)
        if fill_reach(trees, routes, points, starts, reach):
            return reach
        capacity *= 4
