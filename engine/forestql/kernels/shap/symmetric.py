"""SHAP values for symmetric trees, in which all the splits at a level are the same.

A row's leaf then tells which way it goes at every split, so all the rows in a leaf get the same values from that tree.
They are computed for one row in each leaf, and copied to the others.
"""

from typing import NamedTuple

import numpy as np

from forestql.kernels.compiler import index, kernel
from forestql.kernels.shap.path_dependent import Batch, Quadrature, add_shap
from forestql.kernels.shap.split_order import SplitOrder
from forestql.kernels.walk import Routes, Trees, descend

MIN_DEPTH = 4  # Shallower trees are as quick to explain row by row.


class Symmetric(NamedTuple):
    order: SplitOrder  # With each split's position on the path as its feature.
    features: np.ndarray  # Trees by positions.


def as_symmetric(order: SplitOrder, trees: Trees, routes: Routes, n_outputs: int) -> Symmetric | None:
    """The trees as `add_symmetric_shap` takes them, if all are symmetric and feed every output."""
    splits, sizes = order.splits, np.diff(order.starts)
    is_full = sizes + 1 == 2.0**trees.depths
    if trees.depths.max() < MIN_DEPTH or trees.value.shape[1] != n_outputs or not is_full.all():
        return None
    tree = np.repeat(np.arange(len(sizes)), sizes)
    if not _are_levels_alike(splits, trees.starts[tree], trees.steps, routes):
        return None
    features = np.zeros((len(sizes), order.max_path_features.max()), np.uint64)
    features[tree, splits["position"]] = splits["feature"]
    by_position = splits.copy()
    by_position["feature"] = splits["position"]
    return Symmetric(order._replace(splits=by_position), features)


def _are_levels_alike(splits: np.ndarray, roots: np.ndarray, steps: np.ndarray, routes: Routes) -> bool:
    """Whether the splits at each level of full trees are the same.

    A split on a category lists only the labels that can reach it. So its codes are compared with those of its twin:
    the first split of the level whose path turns the same way at each earlier split on that feature.
    """
    # Counted breadth first from 1, a node's number is 1 followed by a bit for each turn on its path.
    number, first = splits["node"] - roots + 1, 1 << (splits["level"].astype(np.int64) - 1)
    twin = first.copy()
    for bit in range(splits["level"].max() - 1):
        ancestor = steps[roots + np.maximum(number >> (bit + 1), 1) - 1]
        twin |= np.where(ancestor["feature"] == splits["feature"], number & (1 << bit), 0)
    leftmost = steps[roots + first - 1]
    is_alike = (splits["feature"] == leftmost["feature"]) & (splits["bound"] == leftmost["bound"])
    return bool((is_alike & (routes.offsets[splits["node"]] == routes.offsets[roots + twin - 1])).all())


@kernel
def add_symmetric_shap(
    symmetric: Symmetric,
    rule: Quadrature,
    trees: Trees,
    routes: Routes,
    walk_routes: Routes | None,
    encoded: np.ndarray,
    batch: Batch,
    sums: np.ndarray,
) -> None:
    """Add SHAP values to `sums`, which is outputs by features by rows. `walk_routes` is None if no value is a code."""
    order, n_rows, n_positions = symmetric.order, len(encoded), symmetric.features.shape[1]
    reached, example_of_row = np.empty(n_rows, np.uint32), np.empty(n_rows, np.uint32)
    example_of_node = np.empty(2**order.n_levels, np.int64)
    examples = np.empty((n_rows, n_positions), np.uint64)
    values = np.empty((min(n_rows, len(example_of_node)), len(sums), n_positions))
    for tree, features in enumerate(symmetric.features):
        descend(trees, walk_routes, encoded, tree, reached)
        example_of_node[:] = -1
        root, n_examples = trees.starts[tree], 0
        for row in range(index(n_rows)):
            node = index(reached[row] - root)
            if example_of_node[node] < 0:
                example_of_node[node] = n_examples
                for position in range(n_positions):
                    examples[n_examples, position] = encoded[row, features[position]]
                n_examples += 1
            example_of_row[row] = example_of_node[node]
        add_shap(_one_tree(order, tree), rule, routes, True, examples[:n_examples], batch, None, values[:n_examples])
        for output in range(index(len(sums))):
            for position in range(index(order.max_path_features[tree])):
                own = sums[output, features[position]]
                for row in range(index(n_rows)):
                    own[row] += values[example_of_row[row], output, position]


@kernel
def _one_tree(order: SplitOrder, tree: int) -> SplitOrder:
    return SplitOrder(
        order.splits,
        order.values,
        order.starts[tree : tree + 2],
        order.max_path_features[tree : tree + 1],
        order.first_output[tree : tree + 1],
        order.steps,
        order.n_levels,
    )
