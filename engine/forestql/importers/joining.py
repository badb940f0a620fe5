"""Trees as libraries hold them, one at a time, joined into one set of nodes."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from forestql.model.ensemble import LEAF, Nodes
from forestql.model.shape import require

TYPES = {
    "left": np.int64,
    "right": np.int64,
    "feature": np.int64,
    "node": np.int64,
    "n_rows": np.int64,
    "missing_right": np.bool_,
    "special_right": np.bool_,
}


def join_trees(trees: list[dict[str, Any]]) -> Nodes:
    """Join trees that each have the fields of Nodes, with children and `right_labels` by index within the tree."""
    require(len(trees) > 0, "there are none")
    sizes = [len(tree["left"]) for tree in trees]
    starts = np.cumsum([0, *sizes[:-1]])
    offset = np.repeat(starts, sizes)
    fields: dict[str, Any] = {
        name: np.concatenate([tree[name] for tree in trees]).astype(TYPES.get(name, np.float64), copy=False)
        for name in trees[0]
        if name != "right_labels"
    }
    require(all(len(values) == len(offset) for values in fields.values()), "a tree's arrays differ in length")
    for side in ("left", "right"):
        fields[side] = np.where(fields[side] == LEAF, LEAF, fields[side] + offset)
    fields.setdefault("node", np.arange(len(offset)) - offset)
    fields["value"] = np.ascontiguousarray(fields["value"].reshape(len(offset), -1))
    right_labels = {
        int(start + row): labels
        for start, tree in zip(starts, trees, strict=True)
        for row, labels in tree.get("right_labels", {}).items()
    }
    return Nodes(tree=np.repeat(np.arange(len(trees)), sizes), right_labels=right_labels, **fields)


def join_nodes(parts: Sequence[Nodes]) -> Nodes:
    """The trees of several models, one model after another. What any of them lacks is left out."""
    starts = np.cumsum([0, *(len(part.tree) for part in parts)]).tolist()
    first_trees = np.cumsum([0, *(part.tree[-1] + 1 for part in parts)]).tolist()
    moved = [
        vars(part)
        | {side: np.where(getattr(part, side) == LEAF, LEAF, getattr(part, side) + start) for side in ("left", "right")}
        | {"tree": part.tree + first_tree, "special_right": part.special_side}
        for part, start, first_tree in zip(parts, starts, first_trees, strict=False)
    ]
    fields = {
        name: np.concatenate([part[name] for part in moved])
        for name in moved[0]
        if name != "right_labels" and all(part[name] is not None for part in moved)
    }
    right_labels = {
        start + row: labels
        for part, start in zip(parts, starts, strict=False)
        for row, labels in part.right_labels.items()
    }
    return Nodes(right_labels=right_labels, **fields)
