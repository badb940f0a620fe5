"""Rows down trees: leaves, scores and path contributions. fql_private.walk is the same in SQL."""

from typing import NamedTuple

import numpy as np

from forestql.kernels.compiler import index, inlined, kernel, registers
from forestql.kernels.encoding import CODES

STEP = np.dtype([("bound", np.uint64), ("left", np.uint32), ("feature", np.uint32)])
LANES = 8  # Walks that advance together, so that their cache misses overlap.
CACHE_LINE = 64


class Trees(NamedTuple):
    """All nodes, each tree breadth first, so that a right child follows its left sibling.

    A leaf's `left` is itself, its bound is never exceeded and its feature is the spare cell, so it loops.
    """

    steps: np.ndarray  # STEP records.
    starts: np.ndarray  # Each tree's root, and then the number of nodes.
    depths: np.ndarray
    first_output: np.ndarray  # A tree feeds value.shape[1] outputs, from this one on.
    value: np.ndarray  # Nodes by outputs, with the tree's weight multiplied in.
    change: np.ndarray  # value less the parent's value.
    cover: np.ndarray
    node: np.ndarray  # The number in fql.nodes.


class Routes(NamedTuple):
    """Where codes go. Kernels take None when no cell is a code, and compile without the look-up."""

    offsets: np.ndarray  # For each node, its first word.
    words: np.ndarray  # One bit a code, set if it goes right.


@inlined
def next_node(steps: np.ndarray, routes: Routes | None, node: int, cell: int) -> int:
    """The child that a cell leads to, with no branch."""
    step = steps[node]
    goes_right = index(cell > step.bound)
    if routes is not None:
        is_code = index(cell < CODES)
        word = routes.words[index(routes.offsets[node]) + (cell >> index(6)) * is_code]
        goes_right |= (word >> (cell & index(63))) & is_code
    return index(step.left) + goes_right


@kernel
def descend(trees: Trees, routes: Routes | None, cells: np.ndarray, tree: int, reached: np.ndarray) -> int:
    """Fill `reached` with the leaf of each row in one tree, as a place in `trees`."""
    steps, root, n_rows = trees.steps, index(trees.starts[tree]), len(cells)
    # Reading the tree in order first is far quicker than meeting it by cache misses. The sum is returned only
    # so that the compiler keeps the reads.
    touched = 0
    if 16 * n_rows > trees.starts[tree + 1] - root:
        for place in range(root, index(trees.starts[tree + 1]), index(CACHE_LINE // 16)):
            touched += steps[place].left
    at = registers(LANES)
    for start in range(0, n_rows - LANES + 1, LANES):
        rows = cells[start : start + LANES]
        for lane in range(LANES):
            at[lane] = root
        for _ in range(trees.depths[tree]):
            moved = index(0)
            for lane in range(LANES):
                node = at[lane]
                at[lane] = next_node(steps, routes, node, rows[lane, steps[node].feature])
                moved |= at[lane] ^ node
            if not moved:
                break
        for lane in range(LANES):
            reached[index(start + lane)] = at[lane]
    for row in range(n_rows - n_rows % LANES, n_rows):
        node = root
        while steps[node].left != node:
            node = next_node(steps, routes, node, cells[row, steps[node].feature])
        reached[row] = node
    return touched


@kernel
def find_leaves(trees: Trees, routes: Routes | None, cells: np.ndarray) -> np.ndarray:
    """Trees by rows: each leaf as a place in `trees`."""
    leaves = np.empty((len(trees.depths), len(cells)), np.uint32)
    for tree in range(len(leaves)):
        descend(trees, routes, cells, tree, leaves[tree])
    return leaves


@kernel
def add_scores(trees: Trees, routes: Routes | None, cells: np.ndarray, scores: np.ndarray) -> None:
    """Add the leaves' values to `scores`, which is rows by outputs."""
    reached = np.empty(len(cells), np.uint32)
    value = trees.value
    for tree in range(len(trees.depths)):
        descend(trees, routes, cells, tree, reached)
        first = index(trees.first_output[tree])
        for output in range(index(value.shape[1])):
            for row in range(index(len(cells))):
                scores[row, first + output] += value[reached[row], output]


@kernel
def add_path_contributions(trees: Trees, routes: Routes | None, cells: np.ndarray, out: np.ndarray) -> None:
    """Credit each step's change of value to the feature that it split on.

    `out` is rows by outputs by features, and one spare column that is left holding rubbish. One row goes down
    several trees at once, so that its cells and sums stay in the first-level cache.
    """
    steps, change, width = trees.steps, trees.change, index(trees.change.shape[1])
    n_trees = len(trees.depths)
    at, roots = registers(LANES), registers(LANES)
    for first in range(index(out.shape[1] // trees.change.shape[1])):
        tree = 0
        while tree < n_trees:
            depth = 0
            for lane in range(LANES):  # The next trees that feed this output. Idle lanes rest on the last leaf.
                while tree < n_trees and trees.first_output[tree] != first:
                    tree += 1
                roots[lane] = trees.starts[tree] if tree < n_trees else len(steps) - 1
                depth = max(depth, trees.depths[tree] if tree < n_trees else 0)
                tree += 1
            for row in range(index(len(cells))):
                for lane in range(LANES):
                    at[lane] = roots[lane]
                for _ in range(depth):
                    moved = index(0)
                    for lane in range(LANES):
                        node = at[lane]
                        feature = steps[node].feature
                        child = next_node(steps, routes, node, cells[row, feature])
                        at[lane] = child
                        moved |= child ^ node
                        if width == 1:
                            out[row, first, feature] += change[child, 0]
                        elif child != node:
                            for output in range(width):
                                out[row, output, feature] += change[child, output]
                    if not moved:
                        break
