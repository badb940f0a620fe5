"""What happens to a row's score when a group of its features takes another row's values."""

import numpy as np

from forestql.kernels.compiler import index, kernel
from forestql.kernels.walk import Routes, Trees, next_node

BATCH_ROWS = 64  # Their detours advance together, so that none waits on a branch or a cache miss.
NODE, ROW, GROUP = range(3)  # A detour.


@kernel
def add_shuffled_changes(
    trees: Trees, routes: Routes | None, cells: np.ndarray, group_of: np.ndarray, out: np.ndarray
) -> None:
    """Add the changes of score to `out`, which is rows by outputs by groups.

    Row r has the cells[2 * r] and borrows from cells[2 * r + 1]. `group_of` gives each cell's group, or the number
    of groups if it has none. A tree is walked again only from where a borrowed value first turns the other way.
    """
    steps, value, n_groups = trees.steps, trees.value, index(out.shape[2])
    room = BATCH_ROWS * trees.depths.max() + 1
    detours, ended = np.empty((room, 4), np.uint32), np.empty((room, 4), np.uint32)
    own_leaves = np.empty(BATCH_ROWS, np.uint32)
    has_turned = np.zeros((BATCH_ROWS, out.shape[2] + 1), np.uint8)
    has_turned[:, n_groups] = 1
    for tree in range(len(trees.depths)):
        first = index(trees.first_output[tree])
        for start in range(0, len(out), BATCH_ROWS):
            batch = cells[2 * start : 2 * (start + BATCH_ROWS)]
            count, n_ended = index(0), index(0)
            own_leaves[:] = trees.starts[tree]
            for _ in range(trees.depths[tree]):
                moved = index(0)
                for row in range(index(len(batch) // 2)):
                    node = index(own_leaves[row])
                    feature = steps[node].feature
                    child = next_node(steps, routes, node, batch[row + row, feature])
                    other = next_node(steps, routes, node, batch[row + row + index(1), feature])
                    group = group_of[feature]
                    turns = index(other != child) & index(has_turned[row, group] == 0)
                    has_turned[row, group] |= turns
                    own_leaves[row] = child
                    detours[count, NODE], detours[count, ROW], detours[count, GROUP] = other, row, group
                    count += turns
                    moved |= child ^ node
                if not moved:
                    break

            while count:
                kept = index(0)
                for detour in range(count):
                    node, row, group = index(detours[detour, NODE]), index(detours[detour, ROW]), detours[detour, GROUP]
                    feature = steps[node].feature
                    cell = batch[row + row + index(group_of[feature] == group), feature]
                    child = next_node(steps, routes, node, cell)
                    detours[kept, NODE], detours[kept, ROW], detours[kept, GROUP] = child, row, group
                    ended[n_ended, NODE], ended[n_ended, ROW], ended[n_ended, GROUP] = child, row, group
                    kept += index(child != node)
                    n_ended += index(child == node)
                count = kept

            for output in range(index(value.shape[1])):
                for detour in range(n_ended):
                    row, group = index(ended[detour, ROW]), ended[detour, GROUP]
                    has_turned[row, group] = 0
                    change = value[ended[detour, NODE], output] - value[own_leaves[row], output]
                    out[index(start) + row, first + output, group] += change
