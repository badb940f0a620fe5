"""A CatBoost model's distinct splits, which its trees refer to by index, as splits on the user's columns."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from forestql.errors import ForestQLError, listed
from forestql.importers.catboost_models import json_form
from forestql.importers.catboost_models.categories import Categories
from forestql.importers.catboost_models.json_form import Stored
from forestql.importers.library_inputs import FLOAT32_OVERFLOW
from forestql.model.doubles import FLOAT32_MAX, float32_boundary
from forestql.model.ensemble import Feature


class Split(NamedTuple):
    feature: int
    border: float = 0.0  # A number goes right if, as a float32, it is above this.
    missing_right: bool = False
    right_labels: np.ndarray | None = None  # For each label, and then for an unseen one.


def features_and_splits(stored: Stored, categories: Categories) -> tuple[list[Feature], list[Split]]:
    """CatBoost numbers its splits in this order: on numbers, on one-hot labels, and on statistics of labels."""
    info, names = stored["features_info"], categories.names
    _require_single_columns(info, names)
    categories.require_labels()
    features, splits = [Feature(name, position) for position, name in enumerate(names)], []
    for column in info.get("float_features", ()):
        position, missing_right = column["flat_feature_index"], column["nan_value_treatment"] == "AsTrue"
        borders = np.array(column["borders"] or (), np.float32).tolist()
        splits += [Split(position, border, missing_right) for border in borders]
        features[position] = replace(features[position], placeholder=_placeholder(borders))

    columns, pool_rows = info.get("categorical_features", ()), {}
    for column in columns:
        position = column["flat_feature_index"]
        features[position], hashes, pool_rows[position] = categories.feature(column, stored)
        splits += [Split(position, right_labels=np.append(hashes == each, False)) for each in column.get("values", ())]

    statistics = [each for each in info.get("ctrs", ()) for _ in each["borders"]]
    goes_right = _outcomes(stored, categories, range(len(splits), len(splits) + len(statistics)))
    for statistic, outcomes in zip(statistics, goes_right, strict=True):
        position = columns[statistic["elements"][0]["cat_feature_index"]]["flat_feature_index"]
        splits.append(Split(position, right_labels=outcomes[pool_rows[position]]))
    return features, splits


def _placeholder(borders: list[float]) -> tuple[float, float] | None:
    """CatBoost sets missing values apart by a border at the end of float32's range, which infinity is beyond too."""
    if -FLOAT32_MAX in borders:
        return -np.inf, float(float32_boundary(np.array(-FLOAT32_MAX)))
    if FLOAT32_MAX in borders:
        return FLOAT32_OVERFLOW, np.inf
    return None


def _require_single_columns(info: Stored, names: list[str]) -> None:
    for statistic in info.get("ctrs", ()):
        if len(statistic["elements"]) > 1:
            combined = dict.fromkeys(names[_position(element, info)] for element in statistic["elements"])
            raise ForestQLError(
                f"This CatBoost model splits on combinations of columns, such as {listed(combined)}, and a split in "
                "forestql reads one column. Fit it with max_ctr_complexity=1, which turns combinations off."
            )


def _position(element: Stored, info: Stored) -> int:
    if "cat_feature_index" in element:
        return info["categorical_features"][element["cat_feature_index"]]["flat_feature_index"]
    return info["float_features"][element["float_feature_index"]]["flat_feature_index"]


def _outcomes(stored: Stored, categories: Categories, indices: range) -> np.ndarray:
    """Whether each row of the pool goes right at each of these splits, as CatBoost itself finds.

    A leaf's number in a symmetric tree has a bit for each split. The model itself is asked if it has such trees, since
    its JSON form loses the statistics of all targets but one.
    """
    if not indices:
        return np.empty((0, 0), bool)
    model, trees = categories.model, stored.get("oblivious_trees")
    if trees is None:
        if json_form.has_lost_statistics(stored):
            raise ForestQLError(
                "CatBoost does not give out its statistics of labels for several targets, unless its trees are "
                "symmetric. Fit it with grow_policy='SymmetricTree', or with a one_hot_max_size above the number of "
                "labels."
            )
        trees = [{"splits": [{"split_index": index}], "leaf_values": [0, 1]} for index in indices]
        parts = {name: stored[name] for name in ("features_info", "ctr_data")}
        model = json_form.restore(parts | {"model_info": {}, "oblivious_trees": trees})
    leaves = model.calc_leaf_indexes(categories.pool)
    outcomes = np.zeros((len(indices), len(leaves)), bool)
    for tree, reached in zip(trees, leaves.T, strict=True):
        for bit, split in enumerate(tree["splits"] or ()):
            if split["split_index"] in indices:
                outcomes[split["split_index"] - indices.start] = reached >> bit & 1
    return outcomes
