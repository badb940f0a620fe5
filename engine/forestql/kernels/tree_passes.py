"""Passes over the trees themselves, with no rows."""

import numpy as np

from forestql.kernels.compiler import kernel


@kernel
def breadth_first(roots: np.ndarray, left: np.ndarray, right: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Rows in breadth-first order, tree by tree, with each row's parent and depth.

    It trusts nothing: the order stops short of all rows unless they form proper trees.
    """
    size = len(left)
    order = np.empty(size, np.int64)
    parent = np.full(size, -1, np.int64)
    depth = np.zeros(size, np.int32)
    done = queued = 0
    for tree, root in enumerate(roots):
        end = roots[tree + 1] if tree + 1 < len(roots) else size
        order[queued] = root
        queued += 1
        while done < queued:
            row = order[done]
            done += 1
            if left[row] == -1 and right[row] == -1:
                continue
            for child in (left[row], right[row]):
                if not root < child < end or parent[child] >= 0:
                    return order[:0], parent, depth
                parent[child], depth[child], order[queued] = row, depth[row] + 1, child
                queued += 1
    return order[:queued], parent, depth


@kernel
def fill_inner_values(
    order: np.ndarray, left: np.ndarray, right: np.ndarray, cover: np.ndarray, value: np.ndarray
) -> None:
    """Make each inner node's value the cover-weighted mean of its leaves. Boosters store something else."""
    for row in order[::-1]:
        if left[row] >= 0:
            total = cover[left[row]] + cover[right[row]]
            share = cover[right[row]] / total if total > 0 else 0.5
            for output in range(value.shape[1]):
                low = value[left[row], output]
                value[row, output] = low + share * (value[right[row], output] - low)


@kernel
def leaf_paths(
    leaves: np.ndarray,
    parent: np.ndarray,
    right: np.ndarray,
    feature: np.ndarray,
    boundary: np.ndarray,
    missing_right: np.ndarray,
    special_right: np.ndarray,
    n_features: int,
    max_conditions: int,
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """Each leaf's condition on each feature of its path. There are no more than `max_conditions` in all.

    A condition has the leaf, the child taken at the last split on the feature, low, high, and whether a missing value
    and a special value meet it.
    """
    leaf_of, last_child = np.empty(max_conditions, np.int32), np.empty(max_conditions, np.int32)
    low, high = np.empty(max_conditions), np.empty(max_conditions)
    missing, special = np.empty(max_conditions, np.bool_), np.empty(max_conditions, np.bool_)
    condition_of = np.full(n_features, -1)
    count = 0
    for leaf in leaves:
        first, child = count, leaf
        while parent[child] >= 0:
            split = parent[child]
            if condition_of[feature[split]] < first:
                condition_of[feature[split]] = count
                leaf_of[count], last_child[count], low[count], high[count] = leaf, child, -np.inf, np.inf
                missing[count] = special[count] = True
                count += 1
            condition, went_right = condition_of[feature[split]], right[split] == child
            if went_right:
                low[condition] = max(low[condition], boundary[split])
            else:
                high[condition] = min(high[condition], boundary[split])
            missing[condition] &= missing_right[split] == went_right
            special[condition] &= special_right[split] == went_right
            child = split
    return leaf_of[:count], last_child[:count], low[:count], high[:count], missing[:count], special[:count]


@kernel
def last_turns(splits: np.ndarray, parent: np.ndarray, feature: np.ndarray) -> np.ndarray:
    """For each split, the child taken at the nearest split above it on the same feature, or -1."""
    turns = np.full(len(splits), -1)
    for entry, split in enumerate(splits):
        child = split
        while parent[child] >= 0 and feature[parent[child]] != feature[split]:
            child = parent[child]
        if parent[child] >= 0:
            turns[entry] = child
    return turns


@kernel
def path_steps(
    parent: np.ndarray, feature: np.ndarray, is_leaf: np.ndarray, change: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each leaf with the last child of a split on each feature above it, and each child's change summed with those of
    the earlier splits on its split's feature. Parents must come before their children.
    """
    totals, n_features_above = change.copy(), np.zeros(len(parent), np.int64)
    for child, split in enumerate(parent):
        if split < 0:
            continue
        earlier = split
        while parent[earlier] >= 0 and feature[parent[earlier]] != feature[split]:
            earlier = parent[earlier]
        n_features_above[child] = n_features_above[split] + (parent[earlier] < 0)
        if parent[earlier] >= 0:
            for output in range(change.shape[1]):
                totals[child, output] += totals[earlier, output]

    leaves, steps = np.empty((2, n_features_above[is_leaf].sum()), np.int32)
    last_leaf, count = np.full(feature.max() + 1, -1), 0
    for leaf in np.flatnonzero(is_leaf):
        step = leaf
        while parent[step] >= 0:
            if last_leaf[feature[parent[step]]] != leaf:
                last_leaf[feature[parent[step]]] = leaf
                leaves[count], steps[count] = leaf, step
                count += 1
            step = parent[step]
    return leaves, steps, totals
