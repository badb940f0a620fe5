"""Scores as features run over a grid, without predicting once for each point.

Results are difference arrays: a run of points gets a value added at its start and taken off after its end.
Each row adds to the sums of its group, which holds that row alone or all the rows that it is averaged with.
"""

import numpy as np

from forestql.kernels.compiler import index, kernel
from forestql.kernels.detours import STRIDE, detour_of, parts_of
from forestql.kernels.grid_reach import Reach, is_reached
from forestql.kernels.walk import Routes, Trees, descend, next_node

BATCH_ROWS = 32


@kernel
def add_curves(
    trees: Trees, routes: Routes | None, encoded: np.ndarray, reach: Reach, group_of: np.ndarray, out: np.ndarray
) -> None:
    """Add each row's score with one feature set to a point. `out` is groups by outputs by points, plus one.

    Only points that leave the row's own path change a tree's value. So a detour starts beside each step of that
    path, and goes both ways at further splits on the same feature.
    """
    steps, value, first_run, runs = trees.steps, trees.value, reach.first_run, reach.runs
    parent, last_turn = reach.parent, reach.last_turn
    capacity = index(BATCH_ROWS * (np.max(trees.starts[1:] - trees.starts[:-1]) // 2 + 2))  # At most one for each leaf.
    # Three lists: the detours that have ended, and two that take turns to hold those under way.
    detours = np.empty(index(3) * capacity, np.uint64)
    anchors = np.empty(index(3) * capacity, np.uint32)  # The child of a detour's last split on its feature.
    own_leaves = np.empty(len(encoded), np.uint32)
    for tree in range(len(trees.depths)):
        descend(trees, routes, encoded, tree, own_leaves)
        first = index(trees.first_output[tree])
        for start in range(0, len(encoded), BATCH_ROWS):
            batch, own = encoded[start : start + BATCH_ROWS], own_leaves[start : start + BATCH_ROWS]
            here, there = capacity, capacity + capacity
            stop, n_ended = here, index(0)
            for row in range(index(len(batch))):
                turn = last_turn[own[row]]
                while turn:
                    detours[stop], anchors[stop] = detour_of(turn, row, steps[parent[turn]].feature), turn
                    stop += index(1)
                    turn = last_turn[parent[turn]]

            while stop > here:
                for _ in range(STRIDE):
                    for entry in range(here, stop):
                        detour = detours[entry]
                        node, row, feature = parts_of(detour)
                        child = next_node(steps, routes, node, batch[row, steps[node].feature])
                        detours[entry] = detour + (child - node) * index(steps[node].feature != feature)
                kept = there
                for entry in range(here, stop):
                    detour, anchor = detours[entry], anchors[entry]
                    node, _, feature = parts_of(detour)
                    left = index(steps[node].left)
                    if steps[node].feature == feature:
                        for child in (left, left + index(1)):
                            detours[kept], anchors[kept] = detour - node + child, child
                            kept += is_reached(first_run, child)
                        continue
                    detours[kept], anchors[kept] = detour, anchor
                    detours[n_ended], anchors[n_ended] = detour, anchor
                    kept += index(left != node)
                    n_ended += index(left == node)
                here, there, stop = there, here, kept

            for output in range(index(value.shape[1])):
                for row in range(index(len(batch))):
                    out[group_of[index(start) + row], first + output, 0] += value[own[row], output]
                for entry in range(n_ended):
                    node, row, _ = parts_of(detours[entry])
                    change, group = value[node, output] - value[own[row], output], group_of[index(start) + row]
                    run, end = first_run[anchors[entry]], first_run[anchors[entry] + index(1)]
                    for each in range(index(run), index(end)):
                        out[group, first + output, runs[each, 0]] += change
                        out[group, first + output, runs[each, 1]] -= change


@kernel
def running_sums(differences: np.ndarray, order: np.ndarray) -> np.ndarray:
    """The curves that some rows of differences stand for, at the points in `order`. This overwrites the differences."""
    curves = np.empty((len(differences), len(order)))
    for row in range(index(len(differences))):
        total = 0.0
        for point in range(index(differences.shape[1])):
            total += differences[row, point]
            differences[row, point] = total
        for point in range(index(len(order))):
            curves[row, point] = differences[row, index(order[point])]
    return curves


@kernel
def add_to_groups(curves: np.ndarray, group_of: np.ndarray, out: np.ndarray) -> None:
    """Add curves, which are rows by outputs by points, to those of their groups."""
    for row in range(index(len(curves))):
        group = group_of[row]
        for output in range(index(curves.shape[1])):
            for point in range(index(curves.shape[2])):
                out[group, output, point] += curves[row, output, point]


@kernel
def add_surfaces(
    trees: Trees,
    routes: Routes,
    encoded: np.ndarray,
    reach: Reach,
    pair: tuple[int, int],
    group_of: np.ndarray,
    out: np.ndarray,
) -> None:
    """Add each row's score with two features set. The grid has only their points, the first one's first.

    `out` is groups by outputs by the first feature's points by the second's, each plus one.
    """
    steps, value, first_run, runs = trees.steps, trees.value, reach.first_run, reach.runs
    n_first = out.shape[2] - 1
    waiting = np.empty((trees.depths.max() + 2, 3), np.uint64)  # A node, and an anchor for each feature.
    for tree in range(len(trees.depths)):
        root, first = index(trees.starts[tree]), index(trees.first_output[tree])
        for row in range(index(len(encoded))):
            waiting[0, 0], waiting[0, 1], waiting[0, 2] = root, root, root
            count, group = 1, group_of[row]
            while count:
                count -= 1
                node, one, other = waiting[count, 0], waiting[count, 1], waiting[count, 2]
                feature = steps[node].feature
                while steps[node].left != node and feature != pair[0] and feature != pair[1]:
                    node = next_node(steps, routes, node, encoded[row, feature])
                    feature = steps[node].feature
                if steps[node].left != node:
                    for side in range(2):
                        child = index(steps[node].left) + index(side)
                        waiting[count, 0] = child
                        waiting[count, 1] = child if feature == pair[0] else one
                        waiting[count, 2] = child if feature == pair[1] else other
                        count += 1 if is_reached(first_run, child) else 0
                    continue
                for run in range(first_run[one], first_run[one + index(1)]):
                    top, bottom = runs[run, 0], min(np.int64(runs[run, 1]), n_first)
                    for across in range(first_run[other], first_run[other + index(1)]):
                        low, high = max(np.int64(runs[across, 0]) - n_first, 0), np.int64(runs[across, 1]) - n_first
                        for output in range(index(value.shape[1])):
                            out[group, first + output, top, low] += value[node, output]
                            out[group, first + output, top, high] -= value[node, output]
                            out[group, first + output, bottom, low] -= value[node, output]
                            out[group, first + output, bottom, high] += value[node, output]
