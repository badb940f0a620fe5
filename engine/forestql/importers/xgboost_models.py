"""XGBoost's Booster and its scikit-learn wrappers, read from the model's JSON form."""

import json
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
import xgboost
from scipy import special

from forestql.errors import ForestQLError
from forestql.importers.joining import join_trees
from forestql.model.doubles import float32_boundary, shortest_between
from forestql.model.form import (
    LEAF,
    Ensemble,
    Feature,
    Output,
    class_outputs,
    input_names,
    target_names,
    with_intercepts,
)
from forestql.model.shape import require

PLAIN = [
    "squarederror",
    "squaredlogerror",
    "pseudohubererror",
    "absoluteerror",
    "quantileerror",
    "expectileerror",
]
# An objective -> our link and scale.
OBJECTIVES = {
    **{f"reg:{loss}": ("identity", "target") for loss in PLAIN},
    **dict.fromkeys(["rank:pairwise", "rank:ndcg", "rank:map"], ("identity", "raw")),
    **dict.fromkeys(["count:poisson", "reg:gamma", "reg:tweedie", "survival:cox", "survival:aft"], ("exp", "log")),
    **dict.fromkeys(["binary:logistic", "reg:logistic"], ("logistic", "log_odds")),
    **dict.fromkeys(["multi:softprob", "multi:softmax"], ("softmax", "log_odds")),
    "binary:logitraw": ("identity", "log_odds"),
}
# base_score is stored as a prediction under these links, and as a score under the others.
UNLINK: dict[str, Callable[[np.ndarray], np.ndarray]] = {"exp": np.log, "logistic": special.logit}


def load(model: Any) -> Ensemble:
    wrapper = None if isinstance(model, xgboost.Booster) else model
    booster = model if wrapper is None else wrapper.get_booster()
    learner = json.loads(booster.save_raw("json"))["learner"]
    objective = learner["objective"]["name"]
    if objective not in OBJECTIVES or callable(getattr(wrapper, "objective", None)):
        raise ForestQLError(
            f"forestql does not know the XGBoost objective {getattr(wrapper, 'objective', objective)!r}, "
            "so it cannot tell how scores become predictions."
        )
    link, scale = OBJECTIVES[objective]
    # A wrapper predicts with the best round of early stopping; a Booster uses them all.
    rounds = getattr(wrapper, "best_iteration", booster.num_boosted_rounds() - 1) + 1
    trees, tree_outputs, weights = _stored_trees(learner["gradient_booster"], rounds)
    categories = _categories(booster)
    features = _features(booster, categories, trees, getattr(wrapper, "missing", None))
    outputs = _outputs(learner, objective, wrapper)
    base = np.array(json.loads(learner["learner_model_param"]["base_score"]), np.float32).astype(float)

    def native(frame: pd.DataFrame) -> Any:
        frame = frame.set_axis([feature.name for feature in features], axis=1)
        if categories:
            kinds = {feature.name: categories.get(feature.input_position, float) for feature in features}
            return frame.astype(kinds)
        return frame.astype(float) if booster.feature_names else frame.to_numpy(float)

    def predict(rows: Any) -> np.ndarray:
        if wrapper is not None and outputs[0].label is not None and hasattr(wrapper, "predict_proba"):
            return wrapper.predict_proba(rows)[:, -len(outputs) :]
        if wrapper is not None and link != "softmax":
            return wrapper.predict(rows)
        matrix = xgboost.DMatrix(
            rows, enable_categorical=True, feature_types=None if categories else booster.feature_types
        )
        found = booster.predict(matrix, output_margin=link == "softmax", iteration_range=(0, rounds))
        return special.softmax(found, axis=1) if link == "softmax" else found

    return Ensemble(
        library="xgboost",
        library_version=xgboost.__version__,
        estimator=type(model).__name__,
        scale=scale,
        link=link,
        features=features,
        n_inputs=len(features),
        named=booster.feature_names is not None,
        outputs=with_intercepts(outputs, np.broadcast_to(UNLINK.get(link, np.asarray)(base), len(outputs))),
        nodes=join_trees([_read_tree(*pair, features) for pair in zip(trees, weights, strict=True)]),
        native=native,
        predict=predict,
        is_boosted=True,
        tolerance=1e-5 * max(1.0, len(trees) ** 0.5 / 10),  # It sums in float32.
        tree_outputs=np.array(tree_outputs),
        absent_is_missing=True,
    )


def _stored_trees(stored: dict[str, Any], rounds: int) -> tuple[list[dict[str, Any]], list[int], list[float]]:
    """The trees of the first rounds, the output that each feeds, and its weight under dropout."""
    if stored["name"] == "gblinear":
        raise ForestQLError("This XGBoost model is linear (booster='gblinear') and has no trees to explain.")
    model = stored.get("gbtree", stored)["model"]
    count = model["iteration_indptr"][rounds]
    trees = model["trees"][:count]
    if any(int(tree["tree_param"]["size_leaf_vector"]) > 1 for tree in trees):
        raise ForestQLError(
            "forestql does not import XGBoost's multi_strategy='multi_output_tree'. Use 'one_output_per_tree'."
        )
    weights = stored.get("weight_drop") or model.get("weight_drop") or [1.0] * count
    return trees, model["tree_info"][:count], weights[:count]


def _categories(booster: xgboost.Booster) -> dict[int, pd.CategoricalDtype]:
    """The labels that the model remembers, by column."""
    if "c" not in (booster.feature_types or ()):
        return {}
    remembered = booster.get_categories(export_to_arrow=True)
    columns = [] if remembered.empty() else remembered.to_arrow()
    if not columns and booster.feature_names:
        raise ForestQLError(
            "This XGBoost model has categories but does not record their labels, so codes could be mistaken for "
            "them. Fit it on a DataFrame with category columns, in XGBoost 3.1 or later."
        )
    return {
        position: pd.CategoricalDtype(labels.to_pandas())
        for position, (_, labels) in enumerate(columns)
        if labels is not None
    }


def _features(
    booster: xgboost.Booster,
    categories: dict[int, pd.CategoricalDtype],
    trees: list[dict[str, Any]],
    missing: Any,
) -> list[Feature]:
    placeholder = None
    if not pd.isna(missing):
        rounded = np.array([missing], np.float32).astype(float)
        below, high = float32_boundary(rounded, strict=True), float32_boundary(rounded)
        placeholder = float(np.nextafter(below[0], np.inf)), float(high[0])
    highest_code = max((max(tree["categories"], default=0) for tree in trees), default=0)

    def feature(position: int, name: str) -> Feature:
        if position in categories:
            return Feature(name, position, tuple(categories[position].categories.tolist()), allows_unseen=False)
        if booster.feature_types and booster.feature_types[position] == "c":  # Fitted on the codes themselves.
            return Feature(name, position, tuple(range(highest_code + 1)))
        return Feature(name, position, placeholder=placeholder)

    return [feature(*pair) for pair in enumerate(input_names(booster.feature_names, booster.num_features()))]


def _outputs(learner: dict[str, Any], objective: str, wrapper: Any) -> list[Output]:
    sizes = learner["learner_model_param"]
    if objective.startswith("multi:"):
        return [Output("target", label) for label in range(int(sizes["num_class"]))]
    targets = target_names(int(sizes["num_target"]))
    if objective == "binary:logistic" or (objective == "reg:logistic" and hasattr(wrapper, "predict_proba")):
        return [output for target in targets for output in class_outputs([0, 1], target)]
    return [Output(target) for target in targets]


def _read_tree(tree: dict[str, Any], weight: float, features: list[Feature]) -> dict[str, Any]:
    left, right = np.array(tree["left_children"]), np.array(tree["right_children"])
    require(max(left.max(), right.max()) < len(left), "a split leads to a node that does not exist")
    # Pruning leaves dead nodes in the arrays. Its survivors keep their numbers, as in pred_leaf.
    kept = np.union1d([0], np.concatenate([left[left != LEAF], right[left != LEAF]]))
    row_of = np.searchsorted(kept, np.arange(len(left)))
    is_leaf = left[kept] == LEAF
    condition, gain, cover = (
        np.array(tree[name], np.float32)[kept] for name in ("split_conditions", "loss_changes", "sum_hessian")
    )
    # Both sides are float32 and the test is strict, so the condition itself is the first value to go right.
    boundary = float32_boundary(condition.astype(float), strict=True)
    missing_right = np.array(tree["default_left"])[kept] == 0
    right_labels = {}
    for node, start, size in zip(*(tree[f"categories_{part}"] for part in ("nodes", "segments", "sizes")), strict=True):
        if left[node] != LEAF:
            codes = np.arange(len(features[tree["split_indices"][node]].labels or ()))
            right_labels[row_of[node]] = np.isin(codes, tree["categories"][start : start + size])
    return {
        "node": kept,
        "left": np.where(is_leaf, LEAF, row_of[left[kept]]),
        "right": np.where(is_leaf, LEAF, row_of[right[kept]]),
        "feature": np.array(tree["split_indices"])[kept],
        "threshold": shortest_between(np.nextafter(boundary, np.inf), float32_boundary(condition.astype(float))),
        "boundary": boundary,
        "missing_right": missing_right,
        "special_right": missing_right & (np.array(tree["split_type"])[kept] == 0),  # An unseen code goes left.
        "cover": cover,
        "gain": gain,
        "value": condition.astype(float) * weight,
        "right_labels": right_labels,
    }
