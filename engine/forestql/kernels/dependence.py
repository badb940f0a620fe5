"""Scores as features run over a grid, without predicting once for each point.

Results are difference arrays: a run of points gets a value added at its start and taken off after its end.
Each row adds to its own slot, or shares one with the rows that it is averaged with.
"""

import numpy as np

from forestql.kernels.compiler import index, kernel
from forestql.kernels.reach import Reach, is_reached
from forestql.kernels.walk import Routes, Trees, next_node

BATCH_ROWS = 16  # Their detours advance together, so that none waits on a branch or a cache miss.
NODE, ROW, FEATURE, ANCHOR = range(4)  # A detour. Its anchor is the child of its last split on its feature.


@kernel
def add_curves(
    trees: Trees, routes: Routes | None, cells: np.ndarray, reach: Reach, slots: np.ndarray, out: np.ndarray
) -> None:
    """Add each row's score with one feature set to a point. `out` is slots by outputs by points, and a spare.

    Only points that leave the row's own path change a tree's value. So a detour starts beside each step of that
    path, and goes both ways at further splits on the same feature.
    """
    steps, value, first_run, runs = trees.steps, trees.value, reach.first_run, reach.runs
    room = BATCH_ROWS * (np.diff(trees.starts).max() // 2 + 1)  # No two of a row's detours end at one leaf.
    lists = np.empty((3, room, 4), np.uint32)
    own_leaves = np.empty(len(cells), np.uint32)
    for tree in range(len(trees.depths)):
        first = index(trees.first_output[tree])
        for start in range(0, len(cells), BATCH_ROWS):
            rows = range(index(start), index(min(start + BATCH_ROWS, len(cells))))
            now, count, n_ended = 0, index(0), index(0)
            for row in rows:
                own_leaves[row] = trees.starts[tree]
            for _ in range(trees.depths[tree]):
                moved = index(0)
                for row in rows:
                    node = index(own_leaves[row])
                    feature = steps[node].feature
                    child = next_node(steps, routes, node, cells[row, feature])
                    other = index(steps[node].left) + index(child == steps[node].left and child != node)
                    own_leaves[row] = child
                    lists[0, count, NODE], lists[0, count, ANCHOR] = other, other
                    lists[0, count, ROW], lists[0, count, FEATURE] = row, feature
                    count += is_reached(first_run, other) & index(child != node)
                    moved |= child ^ node
                if not moved:
                    break

            while count:
                here, there, kept = index(now), index(1 - now), index(0)
                for detour in range(count):
                    node, row = index(lists[here, detour, NODE]), index(lists[here, detour, ROW])
                    feature, anchor = lists[here, detour, FEATURE], lists[here, detour, ANCHOR]
                    if steps[node].feature == feature:
                        for side in range(2):
                            child = index(steps[node].left) + index(side)
                            lists[there, kept, NODE], lists[there, kept, ANCHOR] = child, child
                            lists[there, kept, ROW], lists[there, kept, FEATURE] = row, feature
                            kept += is_reached(first_run, child)
                        continue
                    child = next_node(steps, routes, node, cells[row, steps[node].feature])
                    lists[there, kept, NODE], lists[there, kept, ANCHOR] = child, anchor
                    lists[there, kept, ROW], lists[there, kept, FEATURE] = row, feature
                    lists[2, n_ended, NODE], lists[2, n_ended, ROW], lists[2, n_ended, ANCHOR] = child, row, anchor
                    kept += index(child != node)
                    n_ended += index(child == node)
                now, count = 1 - now, kept

            for output in range(index(value.shape[1])):
                for row in rows:
                    out[slots[row], first + output, 0] += value[own_leaves[row], output]
                for detour in range(n_ended):
                    row, anchor = index(lists[2, detour, ROW]), index(lists[2, detour, ANCHOR])
                    change = value[lists[2, detour, NODE], output] - value[own_leaves[row], output]
                    run = index(first_run[anchor])
                    while run < first_run[anchor + index(1)]:
                        out[slots[row], first + output, runs[run, 0]] += change
                        out[slots[row], first + output, runs[run, 1]] -= change
                        run += index(1)


@kernel
def add_surfaces(
    trees: Trees,
    routes: Routes,
    cells: np.ndarray,
    reach: Reach,
    pair: tuple[int, int],
    slots: np.ndarray,
    out: np.ndarray,
) -> None:
    """Add each row's score with two features set. The grid has only their points, the first one's first.

    `out` is slots by outputs by the first's points by the second's, each with a spare.
    """
    steps, value, first_run, runs = trees.steps, trees.value, reach.first_run, reach.runs
    n_first = out.shape[2] - 1
    waiting = np.empty((trees.depths.max() + 2, 3), np.uint64)  # A node, and an anchor for each feature.
    for tree in range(len(trees.depths)):
        root, first = index(trees.starts[tree]), index(trees.first_output[tree])
        for row in range(index(len(cells))):
            waiting[0, 0], waiting[0, 1], waiting[0, 2] = root, root, root
            count, slot = 1, slots[row]
            while count:
                count -= 1
                node, one, other = waiting[count, 0], waiting[count, 1], waiting[count, 2]
                feature = steps[node].feature
                while steps[node].left != node and feature != pair[0] and feature != pair[1]:
                    node = next_node(steps, routes, node, cells[row, feature])
                    feature = steps[node].feature
                if steps[node].left != node:
                    for side in range(2):
                        child = index(steps[node].left) + index(side)
                        waiting[count, 0] = child
                        waiting[count, 1] = child if feature == pair[0] else one
                        waiting[count, 2] = child if feature == pair[1] else other
                        count += np.int64(is_reached(first_run, child))
                    continue
                for run in range(first_run[one], first_run[one + index(1)]):
                    top, bottom = runs[run, 0], min(np.int64(runs[run, 1]), n_first)
                    for across in range(first_run[other], first_run[other + index(1)]):
                        low, high = max(np.int64(runs[across, 0]) - n_first, 0), np.int64(runs[across, 1]) - n_first
                        for output in range(index(value.shape[1])):
                            out[slot, first + output, top, low] += value[node, output]
                            out[slot, first + output, top, high] -= value[node, output]
                            out[slot, first + output, bottom, low] -= value[node, output]
                            out[slot, first + output, bottom, high] += value[node, output]
