"""A model's trees, laid out as the SQL templates read them."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa

from forestql.kernels.encoding import FIRST_LABEL, SIGN
from forestql.kernels.tree_passes import path_steps
from forestql.model.compiled import CompiledModel

# The four ways in which a split on a number can route a missing value and a placeholder.
NUMBER_ROUTES = np.array([0, 0, 1, 0, 0, 1, 1, 1], np.uint8)
MAX_MASK_LEAVES = 64
FEATURES_PER_LEVEL = 5  # One step down a tree costs about as much as this many features' masks.
MASK_BYTES_PER_NODE, FREE_MASK_BYTES = 80, 1_200_000  # So that masks add less than half to a store.
WIDE_CELLS_PER_STEP = 12  # Adding up a step of a path costs about as much as this many columns.
MAX_WIDE_CELLS = 2_000_000  # More would slow down the explanation of a single row.


class Nodes(NamedTuple):
    """Every node, in the order of the compiled model."""

    tree: np.ndarray
    node_id: np.ndarray
    is_leaf: np.ndarray
    left: np.ndarray
    parent: np.ndarray  # -1 for a root.
    feature: np.ndarray  # The number of features for a leaf.


class Paths(NamedTuple):
    """As kernels.tree_passes.path_steps gives them."""

    leaves: np.ndarray
    steps: np.ndarray
    totals: np.ndarray


def walk_tables(model: CompiledModel, root_ids: np.ndarray) -> dict[str, pa.Table]:
    """By the names that the templates use. Masks and wide contributions exist only for the models that they suit."""
    nodes = nodes_of(model, root_ids)
    paths = Paths(*path_steps(nodes.parent, nodes.feature, nodes.is_leaf, model.trees.change))
    tables = {"trees": pa.table(_splits(model, nodes) | _leaves(model, nodes, paths, root_ids))}
    if (masks := _masks(model, nodes, root_ids)) is not None:
        tables["masks"] = masks
    if masks is not None or _suits_wide_contributions(model, nodes, paths):
        tables["wide_contributions"] = _wide_contributions(model, nodes, paths)
    return tables


def nodes_of(model: CompiledModel, root_ids: np.ndarray) -> Nodes:
    trees = model.trees
    left, feature = trees.steps["left"].astype(np.int64), trees.steps["feature"].astype(np.int64)
    tree, is_leaf = np.arange(len(root_ids)).repeat(np.diff(trees.starts)), feature == len(model.columns)
    parent, splits = np.full(len(left), -1), np.flatnonzero(~is_leaf)
    parent[left[splits]] = parent[left[splits] + 1] = splits
    return Nodes(tree, (root_ids[tree] + trees.node).astype(np.int32), is_leaf, left, parent, feature)


def boundaries_of(model: CompiledModel) -> np.ndarray:
    """As doubles again. Nothing exceeds that of a leaf or of a split on a category."""
    encoded = model.trees.steps["bound"]
    numbers = np.where(encoded & SIGN, encoded ^ SIGN, ~encoded).view(np.float64)
    return np.where(np.isnan(numbers), np.inf, numbers)


def right_codes(model: CompiledModel, node: int) -> np.ndarray:
    """For each code of a split's feature, whether it goes right."""
    count = FIRST_LABEL + max(0, model.coding.n_labels[model.trees.steps["feature"][node]])
    words = model.routes.words[model.routes.offsets[node] :][: count // 64 + 1]
    return np.unpackbits(words.view(np.uint8), count=count, bitorder="little")


def list_per_tree(values: np.ndarray, tree: np.ndarray, n_trees: int) -> pa.Array:
    """A list for each tree, given the tree of each value, or of each row of values."""
    width = values.shape[1] if values.ndim > 1 else 1
    starts = width * np.searchsorted(tree, np.arange(n_trees + 1))
    return pa.LargeListArray.from_arrays(starts, pa.array(values.ravel()))


def _numbered(tree: np.ndarray) -> np.ndarray:
    """Each entry's place within its tree, from 1, as SQL's lists count."""
    return (np.arange(len(tree)) - np.searchsorted(tree, tree) + 1).astype(np.int32)


def _splits(model: CompiledModel, nodes: Nodes) -> dict[str, pa.Array]:
    """What leads a row to a leaf. A split is named by its place among its tree's, and a leaf by the negative of its."""
    offsets, splits, n_trees = model.routes.offsets, np.flatnonzero(~nodes.is_leaf), len(model.trees.depths)
    pointer = np.empty(len(offsets), np.int32)
    pointer[splits], pointer[nodes.is_leaf] = _numbered(nodes.tree[splits]), -_numbered(nodes.tree[nodes.is_leaf])

    def per_tree(values: np.ndarray) -> pa.Array:
        return list_per_tree(values[splits], nodes.tree[splits], n_trees)

    route, bits = (2 * offsets).astype(np.int32), [[NUMBER_ROUTES] for _ in range(n_trees)]
    sizes, known = np.full(n_trees, len(NUMBER_ROUTES)), dict[tuple[int, int], int]()
    for node in np.flatnonzero(np.append(model.coding.n_labels, -1)[nodes.feature] >= 0).tolist():
        tree = nodes.tree[node]
        if (tree, offsets[node]) not in known:
            known[tree, offsets[node]] = sizes[tree]
            bits[tree].append(right_codes(model, node))
            sizes[tree] += len(bits[tree][-1])
        route[node] = known[tree, offsets[node]]
    columns = {
        # As many for every tree: DuckDB 1.x's list_reduce mixes up rows whose lists differ in length.
        "levels": pa.array([[0] * model.trees.depths.max()] * n_trees, pa.list_(pa.int32())),
        "root": pa.array(pointer[model.trees.starts[:-1]]),
        "children": per_tree(pointer[np.column_stack([nodes.left, nodes.left + ~nodes.is_leaf])]),
        "feature": per_tree((nodes.feature + 1).astype(np.int16)),
        "boundary": per_tree(boundaries_of(model)),
        "route": per_tree(route),
        "goes_right": pa.array([np.packbits(np.concatenate(own)).tobytes() for own in bits], pa.large_binary()),
    }
    if scaled := tuple(position for position, column in enumerate(model.columns) if column.scaler):
        twin = model.given_floats(scaled)
        float_route = np.where(np.isin(nodes.feature, scaled), 2 * twin.routes.offsets, route).astype(np.int32)
        columns |= {"float_boundary": per_tree(boundaries_of(twin)), "float_route": per_tree(float_route)}
    return columns


def _leaves(model: CompiledModel, nodes: Nodes, paths: Paths, root_ids: np.ndarray) -> dict[str, pa.Array]:
    """What follows from reaching a leaf. A step is a node, with what the splits on its parent's feature have done on
    the way down to it. A leaf's path lists the last step on each feature.
    """
    trees, n_trees, leaves = model.trees, len(root_ids), np.flatnonzero(nodes.is_leaf)
    path_leaves, steps, totals = paths
    path_trees, leaf_trees = nodes.tree[path_leaves], nodes.tree[leaves]
    path_ends = np.searchsorted(path_leaves, leaves, side="right") - np.searchsorted(path_trees, leaf_trees)
    path_starts = [np.append(1, ends + 1) for ends in np.split(path_ends, np.flatnonzero(np.diff(leaf_trees)) + 1)]
    step_type = np.int16 if np.diff(trees.starts).max() < 2**15 else np.int32
    return {
        "tree": pa.array(np.arange(n_trees, dtype=np.int32)),
        "root_id": pa.array(root_ids),
        "first_output": pa.array(trees.first_output.astype(np.int32)),
        "leaf_node": list_per_tree(trees.node[leaves], leaf_trees, n_trees),
        "leaf_value": list_per_tree(model.unweighted[leaves], leaf_trees, n_trees),
        "path_start": pa.array(path_starts, pa.list_(pa.int32())),
        "path": list_per_tree(_numbered(nodes.tree).astype(step_type)[steps], path_trees, n_trees),
        "step_feature": list_per_tree(nodes.feature[nodes.parent].astype(np.int16), nodes.tree, n_trees),
        "step_contribution": list_per_tree(totals, nodes.tree, n_trees),
    }


def _suits_wide_contributions(model: CompiledModel, nodes: Nodes, paths: Paths) -> bool:
    n_cells = nodes.is_leaf.sum() * len(model.columns)
    return n_cells <= WIDE_CELLS_PER_STEP * len(paths.steps) and n_cells * paths.totals.shape[1] <= MAX_WIDE_CELLS


def _wide_contributions(model: CompiledModel, nodes: Nodes, paths: Paths) -> pa.Table:
    """One row per leaf and output of its tree, with one column per feature."""
    leaves, width = np.flatnonzero(nodes.is_leaf), paths.totals.shape[1]
    cells = np.zeros((len(model.columns), width, len(leaves)))
    features = nodes.feature[nodes.parent[paths.steps]]
    cells[features, :, np.searchsorted(leaves, paths.leaves)] = paths.totals[paths.steps]
    outputs = np.add.outer(np.arange(width), model.trees.first_output[nodes.tree[leaves]])
    table = pa.table(
        {
            "node_id": np.tile(nodes.node_id[leaves], width),
            "output": outputs.astype(np.int32).ravel(),
            **{f"column_{position}": own.ravel() for position, own in enumerate(cells)},
        }
    )
    # Neighbouring leaves share most of their paths, so in this order the columns compress well.
    return table.sort_by([("output", "ascending"), ("node_id", "ascending")])


def _masks(model: CompiledModel, nodes: Nodes, root_ids: np.ndarray) -> pa.Table | None:
    """One row. A feature's bins are its codes, and then the intervals between its cuts."""
    n_leaves, n_features = np.bincount(nodes.tree[nodes.is_leaf]), len(model.columns)
    is_narrow = n_features <= FEATURES_PER_LEVEL * model.trees.depths.mean()
    if n_leaves.max() > MAX_MASK_LEAVES or not is_narrow or any(column.scaler for column in model.columns):
        return None
    boundary, n_labels = boundaries_of(model), model.coding.n_labels
    cuts = [np.unique(boundary[(nodes.feature == position) & (count < 0)]) for position, count in enumerate(n_labels)]
    n_bins = [FIRST_LABEL + (len(own) + 1 if count < 0 else count) for own, count in zip(cuts, n_labels, strict=True)]
    if sum(n_bins) * len(root_ids) * n_leaves.max() / 8 > max(FREE_MASK_BYTES, MASK_BYTES_PER_NODE * len(boundary)):
        return None

    first_leaves, below = n_leaves.cumsum() - n_leaves, np.zeros(len(boundary), np.uint64)
    leaves = np.flatnonzero(nodes.is_leaf)
    below[leaves] = np.uint64(1) << (np.arange(len(leaves)) - first_leaves[nodes.tree[leaves]]).astype(np.uint64)
    splits = np.flatnonzero(~nodes.is_leaf)[::-1].tolist()  # Children before their parents.
    for split in splits:
        below[split] = below[nodes.left[split]] | below[nodes.left[split] + 1]
    masks = [np.tile(below[model.trees.starts[:-1]], (count, 1)) for count in n_bins]
    for split in splits:
        position, left = nodes.feature[split], nodes.left[split]
        goes_right = right_codes(model, split)
        if n_labels[position] < 0:
            goes_right = np.concatenate([goes_right, [False], cuts[position] >= boundary[split]])
        masks[position][:, nodes.tree[split]] &= ~np.where(goes_right, below[left], below[left + 1])
    return pa.table(
        {
            "cuts": pa.array([cuts], pa.list_(pa.list_(pa.float64()))),
            "first_leaves": [(first_leaves + 1).astype(np.int32)],
            "root_ids": [root_ids.astype(np.int32)],
            "node_ids": [nodes.node_id[leaves]],
            **{f"masks_{position}": [list(own)] for position, own in enumerate(masks, start=1)},
        }
    )
