"""Rows down trees: leaves, scores and path contributions. leaves.template.sql is the same in SQL."""

from typing import NamedTuple

import numpy as np

from forestql.kernels.compiler import index, inlined, kernel, on_stack
from forestql.kernels.encoding import CODES

STEP = np.dtype([("bound", np.uint64), ("left", np.uint32), ("feature", np.uint32)])
INTERLEAVE = 8  # Walks that advance together, so that their cache misses overlap.
CACHE_LINE = 64


class Trees(NamedTuple):
    """All nodes, each tree breadth first, so that a right child follows its left sibling.

    A leaf's `left` is itself, its bound is never exceeded and its feature is the spare column, so it loops.
    """

    steps: np.ndarray  # STEP records.
    starts: np.ndarray  # Each tree's root, and then the number of nodes.
    depths: np.ndarray
    first_output: np.ndarray  # A tree feeds value.shape[1] outputs, from this one on. Each member has its own.
    value: np.ndarray  # Nodes by outputs, with the tree's weight multiplied in.
    change: np.ndarray  # The node's value minus its parent's.
    cover: np.ndarray
    node: np.ndarray  # The number in fql.nodes.


class Routes(NamedTuple):
    """Where codes go. Kernels take None when no encoded value is a code, and compile without the look-up."""

    offsets: np.ndarray  # For each node, its first word.
    words: np.ndarray  # One bit per code, set if it goes right.


@inlined
def next_node(steps: np.ndarray, routes: Routes | None, node: int, encoded_value: int) -> int:
    """The child that an encoded value leads to, found without branching."""
    step = steps[node]
    goes_right = index(encoded_value > step.bound)
    if routes is not None:
        is_code = index(encoded_value < CODES)
        word = routes.words[index(routes.offsets[node]) + (encoded_value >> index(6)) * is_code]
        goes_right |= (word >> (encoded_value & index(63))) & is_code
    return index(step.left) + goes_right


@kernel
def descend(trees: Trees, routes: Routes | None, encoded: np.ndarray, tree: int, reached: np.ndarray) -> int:
    """Fill `reached` with the leaf of each row in one tree, as an index into `trees`."""
    steps, root, n_rows = trees.steps, index(trees.starts[tree]), len(encoded)
    # Reading the tree in order first is far quicker than meeting it by cache misses. The sum is returned only
    # so that the compiler keeps the reads.
    touched = 0
    if 16 * n_rows > trees.starts[tree + 1] - root:
        for node_ahead in range(root, index(trees.starts[tree + 1]), index(CACHE_LINE // 16)):
            touched += steps[node_ahead].left
    at = on_stack(np.uint64, INTERLEAVE)
    for start in range(0, n_rows - INTERLEAVE + 1, INTERLEAVE):
        rows = encoded[start : start + INTERLEAVE]
        for walk in range(INTERLEAVE):
            at[walk] = root
        for _ in range(trees.depths[tree]):
            moved = index(0)
            for walk in range(INTERLEAVE):
                node = at[walk]
                at[walk] = next_node(steps, routes, node, rows[walk, steps[node].feature])
                moved |= at[walk] ^ node
            if not moved:
                break
        for walk in range(INTERLEAVE):
            reached[index(start + walk)] = at[walk]
    for row in range(n_rows - n_rows % INTERLEAVE, n_rows):
        node = root
        while steps[node].left != node:
            node = next_node(steps, routes, node, encoded[row, steps[node].feature])
        reached[row] = node
    return touched


@kernel
def find_leaves(trees: Trees, routes: Routes | None, encoded: np.ndarray) -> np.ndarray:
    """Trees by rows: each leaf as an index into `trees`."""
    leaves = np.empty((len(trees.depths), len(encoded)), np.uint32)
    for tree in range(len(leaves)):
        descend(trees, routes, encoded, tree, leaves[tree])
    return leaves


@kernel
def add_scores(trees: Trees, routes: Routes | None, encoded: np.ndarray, scores: np.ndarray) -> None:
    """Add the leaves' values to `scores`, which is rows by outputs."""
    reached = np.empty(len(encoded), np.uint32)
    value = trees.value
    for tree in range(len(trees.depths)):
        descend(trees, routes, encoded, tree, reached)
        first = index(trees.first_output[tree])
        for output in range(index(value.shape[1])):
            for row in range(index(len(encoded))):
                scores[row, first + output] += value[reached[row], output]


@kernel
def add_path_contributions(trees: Trees, routes: Routes | None, encoded: np.ndarray, out: np.ndarray) -> None:
    """Credit each step's change of value to the feature that it split on.

    `out` is rows by outputs by features, and one spare column that is left holding meaningless sums. One row goes down
    several trees at once, so that its values and sums stay in the first-level cache.
    """
    steps, change, width = trees.steps, trees.change, index(trees.change.shape[1])
    n_trees = len(trees.depths)
    at, roots = on_stack(np.uint64, INTERLEAVE), on_stack(np.uint64, INTERLEAVE)
    for first in range(index(0), index(out.shape[1]), width):
        tree = 0
        while tree < n_trees:
            depth = 0
            for walk in range(INTERLEAVE):  # The next trees that feed this output. Idle walks rest on the last leaf.
                while tree < n_trees and trees.first_output[tree] != first:
                    tree += 1
                roots[walk] = trees.starts[tree] if tree < n_trees else len(steps) - 1
                depth = max(depth, trees.depths[tree] if tree < n_trees else 0)
                tree += 1
            for row in range(index(len(encoded))):
                for walk in range(INTERLEAVE):
                    at[walk] = roots[walk]
                for _ in range(depth):
                    moved = index(0)
                    for walk in range(INTERLEAVE):
                        node = at[walk]
                        feature = steps[node].feature
                        child = next_node(steps, routes, node, encoded[row, feature])
                        at[walk] = child
                        moved |= child ^ node
                        if width == 1:
                            out[row, first, feature] += change[child, 0]
                        elif child != node:
                            for output in range(width):
                                out[row, first + output, feature] += change[child, output]
                    if not moved:
                        break
