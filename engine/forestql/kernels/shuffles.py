"""What happens to a row's score when a group of its features takes another row's values."""

import numpy as np

from forestql.kernels.compiler import index, kernel
from forestql.kernels.detours import STRIDE, detour_of, parts_of
from forestql.kernels.walk import Routes, Trees, next_node

BATCH_ROWS = 32


@kernel
def add_shuffled_changes(
    trees: Trees, routes: Routes | None, encoded: np.ndarray, group_of: np.ndarray, out: np.ndarray
) -> None:
    """Add the changes of score to `out`, which is rows by outputs by groups.

    Row r is encoded[2 * r], and borrows from encoded[2 * r + 1]. `group_of` gives each feature's group, or the number
    of groups if it has none. A tree is walked again only from where a borrowed value first turns the other way.
    """
    steps, value, n_groups = trees.steps, trees.value, index(out.shape[2])
    capacity = BATCH_ROWS * trees.depths.max() + 1
    detours, ended = np.empty(capacity, np.uint64), np.empty(capacity, np.uint64)
    own_leaves = np.empty(BATCH_ROWS, np.uint32)
    has_turned = np.zeros((BATCH_ROWS, out.shape[2] + 1), np.uint8)
    has_turned[:, n_groups] = 1
    for tree in range(len(trees.depths)):
        first = index(trees.first_output[tree])
        for start in range(0, len(out), BATCH_ROWS):
            batch = encoded[2 * start : 2 * (start + BATCH_ROWS)]
            n_rows, n_steps = index(len(batch) // 2), index(0)
            own_leaves[:] = trees.starts[tree]
            for _ in range(trees.depths[tree]):
                moved = index(0)
                for row in range(n_rows):
                    node = index(own_leaves[row])
                    feature = steps[node].feature
                    child = next_node(steps, routes, node, batch[row + row, feature])
                    other = next_node(steps, routes, node, batch[row + row + index(1), feature])
                    own_leaves[row] = child
                    detours[n_steps + row] = detour_of(other, row, group_of[feature]) * index(other != child)
                    moved |= child ^ node
                if not moved:
                    break
                n_steps += n_rows

            n_turns, count, n_ended = index(0), index(0), index(0)
            for entry in range(n_steps):
                detours[n_turns] = detour = detours[entry]
                n_turns += index(detour != 0)
            for entry in range(n_turns):  # Only a group's first turn leaves the row's own path.
                detours[count] = detour = detours[entry]
                _, row, group = parts_of(detour)
                count += index(has_turned[row, group] == 0)
                has_turned[row, group] = 1

            while count:
                for _ in range(STRIDE):
                    for entry in range(count):
                        detour = detours[entry]
                        node, row, group = parts_of(detour)
                        feature = steps[node].feature
                        encoded_value = batch[row + row + index(group_of[feature] == group), feature]
                        detours[entry] = detour - node + next_node(steps, routes, node, encoded_value)
                kept = index(0)
                for entry in range(count):
                    detours[kept] = ended[n_ended] = detour = detours[entry]
                    node = parts_of(detour)[0]
                    is_leaf = index(steps[node].left == node)
                    kept += index(1) - is_leaf
                    n_ended += is_leaf
                count = kept

            for output in range(index(value.shape[1])):
                for entry in range(n_ended):
                    node, row, group = parts_of(ended[entry])
                    has_turned[row, group] = 0
                    change = value[node, output] - value[own_leaves[row], output]
                    out[index(start) + row, first + output, group] += change
