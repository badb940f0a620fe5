"""Rows that share leaves. `leaves` is trees by rows, each leaf as an index into the model's `trees`."""

import numpy as np

from forestql.kernels.compiler import index, kernel


@kernel
def sort_by_leaf(leaves: np.ndarray, root: int, end: int, spans: np.ndarray, members: np.ndarray) -> None:
    """Group rows by leaf in the tree from `root` to `end`: leaf l gets members[spans[l, 0]:spans[l, 1]]."""
    for leaf in leaves:
        spans[leaf, 1] += 1
    used = 0
    for node in range(root, end):
        size = spans[node, 1]
        spans[node, 0], spans[node, 1] = used, used
        used += size
    for row, leaf in enumerate(leaves):
        members[spans[leaf, 1]] = row
        spans[leaf, 1] += 1


@kernel
def find_nearest(
    leaves: np.ndarray, spans: np.ndarray, members: np.ndarray, priority: np.ndarray, own: np.ndarray, out: np.ndarray
) -> None:
    """Fill `out`, rows by k, with a heap of each row's best matches. Row r does not match the member own[r].

    A match is its count of shared leaves, shifted left by 32, plus the member's priority. None is 0.
    """
    shared = np.zeros(members.shape[1], np.uint32)
    met = np.empty(members.shape[1] + 1, np.uint32)
    k = out.shape[1]
    for row in range(len(out)):
        n_met = index(0)
        for tree in range(len(leaves)):
            leaf = leaves[tree, row]
            for entry in range(index(spans[leaf, 0]), index(spans[leaf, 1])):
                member = members[tree, entry]
                met[n_met] = member
                n_met += index(shared[member] == 0)
                shared[member] += 1
        for entry in range(n_met):
            member = met[entry]
            match = (np.int64(shared[member]) << 32) + priority[member]
            shared[member] = 0
            if match > out[row, 0] and member != own[row]:
                at = 0  # The worst match is at the top. The new one replaces it, and sinks.
                while 2 * at + 1 < k:
                    child = 2 * at + 1
                    if child + 1 < k and out[row, child + 1] < out[row, child]:
                        child += 1
                    if out[row, child] >= match:
                        break
                    out[row, at] = out[row, child]
                    at = child
                out[row, at] = match


@kernel
def sum_leaf_neighbours(leaves: np.ndarray, starts: np.ndarray, vectors: np.ndarray) -> np.ndarray:
    """For each row, the mean vector of the other rows in its leaf, summed over trees. `starts` bounds the trees."""
    n_rows, width = vectors.shape
    out = np.zeros((n_rows, width))
    for tree in range(len(leaves)):
        root, n_nodes = starts[tree], starts[tree + 1] - starts[tree]
        sums, sizes = np.zeros((n_nodes, width)), np.zeros(n_nodes)
        for row in range(index(n_rows)):
            leaf = index(leaves[tree, row] - root)
            sizes[leaf] += 1
            for column in range(index(width)):
                sums[leaf, column] += vectors[row, column]
        for row in range(index(n_rows)):
            leaf = index(leaves[tree, row] - root)
            if sizes[leaf] > 1:
                weight = 1 / (sizes[leaf] - 1)
                for column in range(index(width)):
                    out[row, column] += weight * (sums[leaf, column] - vectors[row, column])
    return out
