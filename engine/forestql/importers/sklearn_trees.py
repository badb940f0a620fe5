"""What scikit-learn's tree models share: the `tree_` structure and the way they take columns."""

from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils import get_tags

from forestql.errors import ForestQLError
from forestql.model.doubles import float32_boundary
from forestql.model.form import Feature, input_names
from forestql.model.shape import require

NUMERIC, BITSET, HASHED = 0, 1, 2  # split_kind, from scikit-learn 1.10.


def read_features(estimator: Any) -> list[Feature]:
    """Native categories pass through an OrdinalEncoder that turns unseen labels into gaps."""
    names = input_names(getattr(estimator, "feature_names_in_", None), estimator.n_features_in_)
    labels = {}
    if (mask := getattr(estimator, "is_categorical_", None)) is not None:
        encoder = estimator._preprocessor.transformers_[0][1]
        for position, known in zip(np.flatnonzero(mask).tolist(), encoder.categories_, strict=True):
            labels[position] = tuple(label for label in known.tolist() if not pd.isna(label))
    allows_missing = get_tags(estimator).input_tags.allow_nan
    return [Feature(name, position, labels.get(position), allows_missing) for position, name in enumerate(names)]


def read_tree(tree: Any, value: np.ndarray, features: list[Feature]) -> dict[str, Any]:
    """A `tree_`, for join_trees."""
    left, right, cover = tree.children_left, tree.children_right, tree.weighted_n_node_samples
    require(max(left.max(), right.max()) < len(left), "a split leads to a node that does not exist")
    total_impurity = cover * tree.impurity
    return {
        "left": left,
        "right": right,
        "feature": tree.feature,
        "threshold": tree.threshold,
        # Inputs are rounded to float32 and then compared with a double.
        "boundary": np.where(tree.threshold == np.inf, np.inf, float32_boundary(tree.threshold)),
        "missing_right": tree.missing_go_to_left == 0,
        "cover": cover,
        "n_rows": tree.n_node_samples,
        "impurity": tree.impurity,
        "gain": total_impurity - total_impurity[left.clip(0)] - total_impurity[right.clip(0)],
        "value": value,
        "right_labels": _right_labels(tree, features),
    }


def in_bitset(words: np.ndarray, count: int) -> np.ndarray:
    """Which of the codes from 0 to count are in a set of 32-bit words."""
    return np.unpackbits(words.astype("<u4").view(np.uint8), count=count, bitorder="little").astype(bool)


def _right_labels(tree: Any, features: list[Feature]) -> dict[int, np.ndarray]:
    if not hasattr(tree, "split_kind"):
        return {}
    sets, bitsets = {}, tree.__getstate__()["nodes"]["left_cat_bitset"]
    rows = np.flatnonzero((tree.children_left >= 0) & (tree.split_kind != NUMERIC))
    for row, kind, feature in zip(rows.tolist(), tree.split_kind[rows], tree.feature[rows], strict=True):
        require(0 <= feature < len(features), "a split names a feature that the model lacks")
        count = len(features[feature].labels or ())
        if kind == BITSET:
            sets[row] = ~in_bitset(bitsets[row], count)
        elif kind == HASHED:
            sets[row] = _mixed(bitsets[row][0] ^ np.arange(count, dtype=np.uint32)) & 1 == 0
        else:
            raise ForestQLError(f"This scikit-learn has a kind of split, {kind}, that forestql does not know.")
    return sets


def _mixed(bits: np.ndarray) -> np.ndarray:
    """The lowbias32 hash, by which extra trees deal labels to the two sides."""
    for shift, factor in ((16, 0x7FEB352D), (15, 0x846CA68B), (16, 1)):
        bits = (bits ^ (bits >> shift)) * np.uint32(factor)
    return bits
