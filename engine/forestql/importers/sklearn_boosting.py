"""GradientBoosting and HistGradientBoosting."""

from typing import Any

import numpy as np
from sklearn.base import is_classifier
from sklearn.dummy import DummyClassifier, DummyRegressor

from forestql.errors import ForestQLError
from forestql.importers.hints import Hints
from forestql.importers.joining import join_trees
from forestql.importers.sklearn_members import predictions_of
from forestql.importers.sklearn_trees import in_bitset, read_features, read_tree, shared_fields, without_missing_labels
from forestql.model.ensemble import LEAF, Ensemble, Feature, Output, class_outputs, with_intercepts

# scikit-learn's link -> ours, the scale, and the factor that puts its raw predictions on that scale.
LINKS = {
    "IdentityLink": ("identity", "target", 1),
    "LogLink": ("exp", "log", 1),
    "LogitLink": ("logistic", "log_odds", 1),
    "HalfLogitLink": ("logistic", "log_odds", 2),
    "MultinomialLogit": ("softmax", "raw", 1),
}


def load(estimator: Any, given: Any, _: Hints) -> Ensemble:
    link_name = type(estimator._loss.link).__name__
    if link_name not in LINKS:
        raise ForestQLError(f"forestql does not know the link {link_name} of this model's loss.")
    link, scale, factor = LINKS[link_name]
    features = read_features(estimator)
    is_binned = hasattr(estimator, "_predictors")
    read_trees = _binned_trees if is_binned else _exact_trees
    trees, intercepts = read_trees(estimator, features)
    features, nodes = without_missing_labels(features, join_trees(trees))
    nodes.value *= factor
    outputs = class_outputs(estimator.classes_) if is_classifier(estimator) else [Output("target")]
    return Ensemble(
        **shared_fields(estimator, features),
        scale=scale,
        link=link,
        outputs=with_intercepts(outputs, factor * intercepts.ravel()),
        nodes=nodes,
        predict=predictions_of(given, is_classifier(estimator)),
        is_boosted=True,
        margin_factor=factor,
        tree_outputs=np.arange(len(trees)) % len(outputs),
        # GradientBoosting's feature_importances_ measures gains per unit of each tree's own sample.
        gain_weights=None if is_binned else 1 / nodes.cover[nodes.roots],
    )


def _exact_trees(estimator: Any, features: list[Feature]) -> tuple[list[dict[str, Any]], np.ndarray]:
    start = estimator.init_
    is_constant = isinstance(start, DummyRegressor | str) or (
        isinstance(start, DummyClassifier) and start.strategy != "stratified"
    )
    if not is_constant:
        raise ForestQLError(
            f"This model starts from a {type(start).__name__}, so its trees alone do not give its predictions. "
            "Fit it with the default init."
        )
    trees = [member.tree_ for member in estimator.estimators_.ravel()]
    intercepts = estimator._raw_predict_init(np.zeros((1, len(features)), np.float32))
    return [read_tree(tree, tree.value[:, 0] * estimator.learning_rate, features) for tree in trees], intercepts


def _binned_trees(estimator: Any, features: list[Feature]) -> tuple[list[dict[str, Any]], np.ndarray]:
    # Inside, the categories have been moved in front of the numbers.
    positions = np.argsort([feature.labels is None for feature in features], kind="stable")

    def read(predictor: Any) -> dict[str, Any]:
        nodes, bitsets = predictor.nodes, predictor.raw_left_cat_bitsets
        is_leaf, feature = nodes["is_leaf"] == 1, positions[nodes["feature_idx"]]
        return {
            "left": np.where(is_leaf, LEAF, nodes["left"].astype(np.int64)),
            "right": np.where(is_leaf, LEAF, nodes["right"].astype(np.int64)),
            "feature": feature,
            "threshold": nodes["num_threshold"],
            "boundary": nodes["num_threshold"],
            "missing_right": nodes["missing_go_to_left"] == 0,
            "cover": nodes["count"],
            "n_rows": nodes["count"],
            "gain": nodes["gain"],
            "value": nodes["value"],
            "right_labels": {
                row: ~in_bitset(bitsets[nodes["bitset_idx"][row]], len(features[feature[row]].labels or ()))
                for row in np.flatnonzero((nodes["is_categorical"] == 1) & ~is_leaf)
            },
        }

    return [read(predictor) for stage in estimator._predictors for predictor in stage], estimator._baseline_prediction
