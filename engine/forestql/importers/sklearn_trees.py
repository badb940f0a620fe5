"""What scikit-learn's tree models share: the `tree_` structure and the way they take columns."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import sklearn
from sklearn.utils import get_tags
from sklearn.utils._missing import is_scalar_nan

from forestql.errors import ForestQLError
from forestql.importers.library_inputs import as_fitted, can_be_unseen
from forestql.model.doubles import float32_boundary
from forestql.model.ensemble import Feature, Nodes, input_names
from forestql.model.shape import require

NUMERIC, BITSET, HASHED = 0, 1, 2  # split_kind, from scikit-learn 1.10.


def column_names(estimator: Any) -> Any:
    return getattr(estimator, "feature_names_in_", None)


def shared_fields(estimator: Any, features: list[Feature]) -> dict[str, Any]:
    """The fields of an Ensemble that all of scikit-learn's estimators fill in alike."""
    names = column_names(estimator)
    return {
        "library": "scikit-learn",
        "library_version": sklearn.__version__,
        "estimator": type(estimator).__name__,
        "features": features,
        "n_inputs": len(features),
        "named": names is not None,
        "native": lambda frame: as_fitted(frame, features, names),
    }


def gain_weights(nodes: Nodes, shares: np.ndarray | float) -> np.ndarray:
    """The weights that give each tree its share of the importance, however much it gained."""
    gains = np.bincount(nodes.tree, np.where(nodes.left >= 0, nodes.gain, 0))
    return np.divide(shares, gains, out=np.zeros(len(gains)), where=gains > 0)


def read_features(estimator: Any) -> list[Feature]:
    """The estimator's features, with the labels of its native categories.

    These pass through an OrdinalEncoder, which turns unseen labels into NaN. It gives None a code, so None is among
    the labels until `without_missing_labels` takes it out.
    """
    names = input_names(column_names(estimator), estimator.n_features_in_)
    allows_missing = get_tags(estimator).input_tags.allow_nan
    features = [Feature(name, position, allows_missing=allows_missing) for position, name in enumerate(names)]
    if (mask := getattr(estimator, "is_categorical_", None)) is not None:
        encoder = estimator._preprocessor.transformers_[0][1]
        for position, known in zip(np.flatnonzero(mask).tolist(), encoder.categories_, strict=True):
            labels = encoder_labels(known)
            if sum(map(pd.isna, labels)) > 1:
                raise two_missing_values(names[position])
            features[position] = replace(
                features[position],
                labels=tuple(label for label in labels if not is_scalar_nan(label)),
                dtype=encoder_dtype(known),
                missing_is_none=None in labels,
            )
    return features


def without_missing_labels(features: list[Feature], nodes: Nodes) -> tuple[list[Feature], Nodes]:
    """Take None and NaT out of the labels. Missing values go their way, and only unseen labels go the way of NaN."""
    is_missing = [np.array([pd.isna(label) for label in feature.labels or ()], bool) for feature in features]
    missing_right, right_labels = nodes.missing_right.copy(), dict(nodes.right_labels)
    for row, goes_right in nodes.right_labels.items():
        if (own := is_missing[nodes.feature[row]]).any():
            missing_right[row], right_labels[row] = goes_right[own][0], goes_right[~own]

    def cleaned(feature: Feature) -> Feature:
        if feature.labels is None:
            return feature
        labels = tuple(label for label in feature.labels if not pd.isna(label))
        return replace(feature, labels=labels, allows_unseen=can_be_unseen(labels))

    nodes = replace(nodes, missing_right=missing_right, special_right=nodes.missing_right, right_labels=right_labels)
    return [cleaned(feature) for feature in features], nodes


def encoder_labels(categories: np.ndarray) -> list[Any]:
    """One of an encoder's `categories_`, as the user had them. NumPy's own `tolist` turns some times into integers."""
    values = pd.Index(categories) if categories.dtype.kind in "Mm" else categories
    return [label.item() if isinstance(label, np.number | np.bool_) else label for label in values.tolist()]


def encoder_dtype(categories: np.ndarray) -> Any:
    """The dtype that an encoder needs, if any. One that was fitted on Python objects fails on a column of numbers."""
    return object if categories.dtype.kind == "O" else None


def two_missing_values(name: str) -> ForestQLError:
    return ForestQLError(
        f"The model tells None from NaN in {name!r}, but a table has one kind of missing value. Make them one kind "
        "and fit it again."
    )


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
            sets[row] = (_hashed(bitsets[row][0] ^ np.arange(count, dtype=np.uint32)) & 1) == 0
        else:
            raise ForestQLError(f"This scikit-learn has a kind of split, {kind}, that forestql does not know.")
    return sets


def _hashed(bits: np.ndarray) -> np.ndarray:
    """The lowbias32 hash, by which extra trees assign labels to the two sides."""
    for shift, factor in ((16, 0x7FEB352D), (15, 0x846CA68B), (16, 1)):
        bits = (bits ^ (bits >> shift)) * np.uint32(factor)
    return bits
