"""CatBoost's trees as nodes. The splits come first, so its leaf k is node k + the number of splits.

CatBoost records no gains. A split's gain here is its part in CatBoost's own importance, PredictionValuesChange.
"""

from typing import Any, NamedTuple

import numpy as np

from forestql.errors import ForestQLError
from forestql.importers.catboost_models.json_form import Stored
from forestql.importers.catboost_models.splits import Split
from forestql.importers.joining import join_trees
from forestql.model.doubles import FLOAT32_MAX, float32_boundary, shortest_between
from forestql.model.ensemble import LEAF, Nodes
from forestql.model.shape import require


class Tree(NamedTuple):
    """`value` has a row for each leaf, `cover` an entry for each node, and the rest one for each split."""

    left: np.ndarray
    right: np.ndarray
    split_index: np.ndarray
    gain: np.ndarray
    cover: np.ndarray
    value: np.ndarray


def read_nodes(stored: Stored, splits: list[Split]) -> Nodes:
    if "oblivious_trees" in stored:
        trees = [_symmetric(tree) for tree in stored["oblivious_trees"] or ()]
    else:
        trees = [_nested(tree) for tree in stored["trees"]]
    table = _split_table([*splits, Split(0)])  # The last stands in at leaves.
    nodes = join_trees([_for_joining(tree, splits, table) for tree in trees])
    # Where only missing values go left, change sides, so that an is-missing split has one form.
    swap = np.flatnonzero(nodes.boundary == -np.inf)
    nodes.left[swap], nodes.right[swap] = nodes.right[swap], nodes.left[swap]
    nodes.boundary[swap], nodes.missing_right[swap], nodes.special_side[swap] = np.inf, True, True
    return nodes


def _split_table(splits: list[Split]) -> dict[str, np.ndarray]:
    """The fields of Nodes that depend only on the split."""
    border = np.array([split.border for split in splits])
    boundary = float32_boundary(border)
    return {
        "feature": np.array([split.feature for split in splits]),
        "threshold": shortest_between(np.nextafter(float32_boundary(border, strict=True), np.inf), boundary),
        "boundary": np.where(np.abs(border) < FLOAT32_MAX, boundary, np.copysign(np.inf, border)),
        "missing_right": np.array([split.missing_right for split in splits]),
        "special_right": np.array(
            [split.missing_right if split.right_labels is None else split.right_labels[-1] for split in splits]
        ),
    }


def _for_joining(tree: Tree, splits: list[Split], table: dict[str, np.ndarray]) -> dict[str, Any]:
    require(((tree.split_index >= 0) & (tree.split_index < len(splits))).all(), "a split does not exist")
    at_leaves = np.full(len(tree.value), LEAF)
    indices = np.append(tree.split_index, at_leaves)
    labels = (splits[index].right_labels for index in tree.split_index.tolist())
    return {
        **{name: values[indices] for name, values in table.items()},
        "left": np.append(tree.left, at_leaves),
        "right": np.append(tree.right, at_leaves),
        "cover": tree.cover,
        "gain": np.append(tree.gain, np.zeros(len(at_leaves))),
        "value": np.vstack([np.zeros((len(tree.left), tree.value.shape[1])), tree.value]),
        "right_labels": {row: each[:-1] for row, each in enumerate(labels) if each is not None},
    }


def _symmetric(tree: Stored) -> Tree:
    """A tree with one split for each level. The last one listed is at the root, as in CatBoost's SHAP."""
    if "leaf_weights" not in tree:
        raise ForestQLError("This CatBoost model has no leaf weights, which explanations need. Fit it again.")
    levels = np.array([split["split_index"] for split in reversed(tree["splits"] or ())], np.int64)
    weight = np.array(tree["leaf_weights"], float)
    value = np.array(tree["leaf_values"], float).reshape(len(weight), -1)
    widths, left = 2 ** np.arange(len(levels)), 2 * np.arange(len(weight) - 1) + 1
    gains, covers = [np.empty(0)], []
    for width in widths.tolist():
        # Each leaf on a split's left is compared with the one on its right that all the other splits treat alike.
        weights, values = weight.reshape(width, 2, -1), value.reshape(width, 2, -1, value.shape[1])
        gains.append(_change(weights[:, 0], values[:, 0], weights[:, 1], values[:, 1]).sum(axis=1))
        covers.append(weights.sum(axis=(1, 2)))
    return Tree(left, left + 1, levels.repeat(widths), np.concatenate(gains), np.concatenate([*covers, weight]), value)


def _nested(root: Stored) -> Tree:
    """A tree of any shape. CatBoost numbers its leaves depth first, taking a leaf before a sibling that is a split."""
    splits: list[Stored] = []
    leaves: list[Stored] = []
    waiting = [root]
    while waiting:
        node = waiting.pop()
        if "split" in node:
            splits.append(node)
            waiting += sorted([node["right"], node["left"]], key=lambda child: "split" not in child)
        else:
            leaves.append(node)
    number = {id(node): index for index, node in enumerate(splits + leaves)}
    left, right = (np.array([number[id(node[side])] for node in splits], np.int64) for side in ("left", "right"))
    value = np.array([leaf["value"] for leaf in leaves], float).reshape(len(leaves), -1)
    cover = np.array([0.0] * len(splits) + [leaf["weight"] for leaf in leaves])
    total = np.vstack([np.zeros((len(splits), value.shape[1])), value]) * cover[:, None]
    for row in reversed(range(len(splits))):
        cover[row], total[row] = cover[left[row]] + cover[right[row]], total[left[row]] + total[right[row]]
    mean = total / np.where(cover > 0, cover, 1)[:, None]
    split_index = np.array([node["split"]["split_index"] for node in splits], np.int64)
    return Tree(left, right, split_index, _change(cover[left], mean[left], cover[right], mean[right]), cover, value)


def _change(left_weight: np.ndarray, left: np.ndarray, right_weight: np.ndarray, right: np.ndarray) -> np.ndarray:
    """The weighted sum of squares of two values about their mean, added up over the outputs."""
    total = left_weight + right_weight
    return left_weight * right_weight / np.where(total > 0, total, 1) * ((left - right) ** 2).sum(axis=-1)
