"""XGBoost's Booster and its scikit-learn wrappers, read from the model's JSON form."""

import copy
import json
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import xgboost
from scipy import special

from forestql.errors import ForestQLError
from forestql.importers.hints import Hints
from forestql.importers.joining import join_trees
from forestql.importers.library_inputs import as_fitted
from forestql.importers.quiet import printing_to_stderr
from forestql.model.doubles import float32_boundary, shortest_between
from forestql.model.ensemble import (
    LEAF,
    Ensemble,
    Feature,
    Output,
    class_outputs,
    input_names,
    target_names,
    with_intercepts,
)
from forestql.model.shape import checked_shape, require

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
    **dict.fromkeys(["multi:softprob", "multi:softmax"], ("softmax", "raw")),
    "binary:logitraw": ("identity", "log_odds"),
}
# base_score is stored as a prediction under these links, and as a score under the others.
UNLINK: dict[str, Callable[[np.ndarray], np.ndarray]] = {"exp": np.log, "logistic": special.logit}
WHOLE_LABELS_SINCE = (3, 4)  # Earlier versions cut labels at a count of characters where bytes are meant.


def with_missing(model: Any, missing: float) -> Any:
    """A copy that reads this number as a missing value. Neither a Booster nor a file records it."""
    own = getattr(model, "missing", None)
    if not pd.isna(own) and np.float32(own) != np.float32(missing):
        raise ForestQLError(
            f"This {type(model).__name__} has missing={own}, and cannot also have missing={missing}. Leave it out."
        )
    model = copy.copy(model)
    model.missing = missing
    return model


def load(model: Any, given: Any, _: Hints) -> Ensemble:
    wrapper = None if isinstance(model, xgboost.Booster) else model
    booster = model if wrapper is None else wrapper.get_booster()
    learner = json.loads(booster.save_raw("json"))["learner"]
    objective = learner["objective"]["name"]
    if objective not in OBJECTIVES:
        raise ForestQLError(
            f"forestql does not know the XGBoost objective {objective!r}, "
            "so it cannot tell how scores become predictions."
        )
    link, scale = OBJECTIVES[objective]
    # A custom objective only fits the trees. XGBoost still predicts with the link of the one that it records.
    if link == "identity" and callable(getattr(wrapper, "objective", None)):
        scale = "raw"
    # A wrapper predicts with the best round of early stopping; a Booster uses them all.
    rounds = getattr(wrapper, "best_iteration", booster.num_boosted_rounds() - 1) + 1
    trees, tree_outputs, weights = _stored_trees(learner["gradient_booster"], rounds)
    missing = np.nan if pd.isna(getattr(model, "missing", None)) else model.missing
    categories = _categories(booster)
    features = _features(booster, categories, trees, missing)
    outputs = _outputs(learner, objective, wrapper)
    nodes = join_trees([_read_tree(*pair, features, missing) for pair in zip(trees, weights, strict=True)])
    if objective in {"reg:quantileerror", "reg:expectileerror"}:
        checked_shape(nodes.roots, nodes.left, nodes.right, nodes.feature, len(features))  # XGBoost walks them next.
        _require_separate_outputs(booster, objective, len(outputs))
    base = np.array(json.loads(learner["learner_model_param"]["base_score"]), np.float32).astype(float)
    names = [feature.name for feature in features] if booster.feature_names or categories else None

    @printing_to_stderr()
    def predict(rows: Any) -> np.ndarray:
        if hasattr(wrapper, "predict_proba"):
            return given.predict_proba(rows)[:, -len(outputs) :]
        if wrapper is None:
            types = None if categories else booster.feature_types
            rows = xgboost.DMatrix(rows, missing=missing, enable_categorical=True, feature_types=types)
        if objective == "multi:softmax":  # It predicts classes.
            return special.softmax(given.predict(rows, output_margin=True), axis=1)
        return given.predict(rows)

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
        nodes=nodes,
        native=lambda frame: as_fitted(frame, features, names),
        predict=predict,
        is_boosted=True,
        predicts_float32=True,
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


def _require_separate_outputs(booster: xgboost.Booster, objective: str, count: int) -> None:
    """Refuse a model that sorts each row's quantiles or expectiles, which shows on scores that are out of order."""
    falling = -1e30 * np.arange(count)[None]
    row = xgboost.DMatrix(np.full((1, booster.num_features()), np.nan), base_margin=falling)
    predict = partial(booster.predict, row, validate_features=False, iteration_range=(0, 1))
    if not np.array_equal(predict(output_margin=True), predict()):
        raise ForestQLError(
            f"With several alphas for {objective}, XGBoost {xgboost.__version__} adjusts each row's predictions to "
            "keep them in order, so they are not the sums of their trees. Fit one model for each alpha."
        )


def require_whole_labels(booster: xgboost.Booster, version: tuple[int, ...]) -> None:
    """Refuse labels that this version of XGBoost garbles."""
    if version >= WHOLE_LABELS_SINCE:
        return
    for name, labels in _recorded_labels(booster):
        if isinstance(labels, pa.StringArray) and not b"".join(labels.view(pa.binary()).to_pylist()).isascii():
            raise _garbled(name)


def _garbled(name: str) -> ForestQLError:
    return ForestQLError(
        f"The labels of {name!r} are not all ASCII, and XGBoost before 3.4 garbles such labels when it records them. "
        "Fit and add the model with XGBoost 3.4 or later, or put an encoder before it in a Pipeline."
    )


def _recorded_labels(booster: xgboost.Booster) -> list[tuple[str, pa.Array | None]]:
    """Each column's name and labels. Empty if the model was fitted on codes, or before XGBoost 3.1."""
    if "c" not in (booster.feature_types or ()):
        return []
    recorded = booster.get_categories(export_to_arrow=True)
    return [] if recorded.empty() else recorded.to_arrow()


def _categories(booster: xgboost.Booster) -> dict[int, pd.CategoricalDtype]:
    """The labels that the model remembers, by column."""
    require_whole_labels(booster, tuple(map(int, xgboost.__version__.split(".")[:2])))
    categories = {}
    for position, (name, labels) in enumerate(_recorded_labels(booster)):
        if labels is not None:
            try:
                labels.validate(full=True)
            except pa.ArrowInvalid:  # Fitted by an earlier version.
                raise _garbled(name) from None
            categories[position] = pd.CategoricalDtype(labels.to_pandas())
    return categories


def _features(
    booster: xgboost.Booster, categories: dict[int, pd.CategoricalDtype], trees: list[dict[str, Any]], missing: float
) -> list[Feature]:
    placeholder = None
    if not np.isnan(missing):
        rounded = np.array([missing], np.float32).astype(float)
        below, high = float32_boundary(rounded, strict=True), float32_boundary(rounded)
        placeholder = float(np.nextafter(below[0], np.inf)), float(high[0])
    # Old files have no feature types, and then only the splits say which columns are categories.
    coded = {position for position, kind in enumerate(booster.feature_types or ()) if kind == "c"}
    coded |= {tree["split_indices"][node] for tree in trees for node in _category_sets(tree)}
    largest_code = max((code for tree in trees for code in tree["categories"]), default=0)
    codes: list[float] = list(range(largest_code + 1))
    if placeholder and missing not in codes:
        codes = sorted([*codes, int(missing) if float(missing).is_integer() else missing])

    def feature(position: int, name: str) -> Feature:
        if dtype := categories.get(position):
            return Feature(name, position, tuple(dtype.categories.tolist()), allows_unseen=False, dtype=dtype)
        if position in coded:
            return Feature(name, position, tuple(codes), value_type="code")
        return Feature(name, position, placeholder=placeholder)

    return [feature(*pair) for pair in enumerate(input_names(booster.feature_names, booster.num_features()))]


def _category_sets(tree: dict[str, Any]) -> dict[int, list[int]]:
    """For each split on a category, the codes that go right."""
    parts = zip(*(tree[f"categories_{part}"] for part in ("nodes", "segments", "sizes")), strict=True)
    return {
        node: tree["categories"][start : start + size]
        for node, start, size in parts
        if tree["left_children"][node] != LEAF
    }


def _outputs(learner: dict[str, Any], objective: str, wrapper: Any) -> list[Output]:
    sizes = learner["learner_model_param"]
    if objective.startswith("multi:"):
        return [Output("target", label) for label in range(int(sizes["num_class"]))]
    targets = target_names(int(sizes["num_target"]))
    if objective == "binary:logistic" or (objective == "reg:logistic" and hasattr(wrapper, "predict_proba")):
        return [output for target in targets for output in class_outputs([0, 1], target)]
    return [Output(target) for target in targets]


def _read_tree(tree: dict[str, Any], weight: float, features: list[Feature], missing: float) -> dict[str, Any]:
    left, right = np.array(tree["left_children"]), np.array(tree["right_children"])
    require(max(left.max(), right.max()) < len(left), "a split leads to a node that does not exist")
    # Pruning leaves dead nodes in the arrays. Its survivors keep their numbers, as in pred_leaf.
    kept = np.union1d([0], np.concatenate([left[left != LEAF], right[left != LEAF]]))
    row_of = np.searchsorted(kept, np.arange(len(left)))
    is_leaf = left[kept] == LEAF
    condition, gain, cover = (
        np.array(tree[name], np.float32)[kept] for name in ("split_conditions", "loss_changes", "sum_hessian")
    )
    on_category = ~is_leaf & (np.array(tree["split_type"])[kept] != 0)
    condition[on_category] = 0  # Old files have NaN there.
    # Both sides are float32 and the test is strict, so the condition itself is the first value to go right.
    boundary = float32_boundary(condition.astype(float), strict=True)
    missing_right = np.array(tree["default_left"])[kept] == 0
    right_labels = {}
    for node, right_codes in _category_sets(tree).items():
        feature, row = features[tree["split_indices"][node]], row_of[node]
        codes = np.array(feature.labels) if feature.value_type == "code" else np.arange(len(feature.labels or ()))
        right_labels[row] = np.where(codes == missing, missing_right[row], np.isin(codes, right_codes))
    return {
        "node": kept,
        "left": np.where(is_leaf, LEAF, row_of[left[kept]]),
        "right": np.where(is_leaf, LEAF, row_of[right[kept]]),
        "feature": np.array(tree["split_indices"])[kept],
        "threshold": shortest_between(np.nextafter(boundary, np.inf), float32_boundary(condition.astype(float))),
        "boundary": boundary,
        "missing_right": missing_right,
        "special_right": missing_right & ~on_category,  # An unseen code goes left.
        "cover": cover,
        "gain": gain,
        "value": condition.astype(float) * weight,
        "right_labels": right_labels,
    }
