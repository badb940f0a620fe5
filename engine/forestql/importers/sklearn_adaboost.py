"""AdaBoostClassifier: each tree casts a weighted vote for one class."""

from typing import Any

import numpy as np
from sklearn.tree import DecisionTreeClassifier

from forestql.errors import ForestQLError
from forestql.importers.hints import Hints
from forestql.importers.joining import join_trees
from forestql.importers.sklearn_members import predictions_of
from forestql.importers.sklearn_trees import gain_weights, read_features, read_tree, shared_fields
from forestql.model.ensemble import Ensemble, class_outputs


def load(estimator: Any, given: Any, _: Hints) -> Ensemble:
    n_classes = len(estimator.classes_)
    if not isinstance(first := estimator.estimators_[0], DecisionTreeClassifier):
        raise ForestQLError(
            f"This AdaBoostClassifier adds up the votes of {type(first).__name__} models, and such a vote is not a "
            "sum of leaf values. Fit it with a DecisionTreeClassifier, the default."
        )
    if getattr(first, "is_categorical_", None) is not None:
        raise ForestQLError("forestql does not import AdaBoost with categorical_features. Use an encoder before it.")
    if n_classes == 1:
        raise ForestQLError("This AdaBoostClassifier has seen only one class, so it has nothing to explain.")
    features = read_features(estimator)
    shares = estimator.estimator_weights_[: len(estimator.estimators_)] / estimator.estimator_weights_.sum()
    trees = [
        read_tree(member.tree_, share * _votes(member.tree_, n_classes), features)
        for member, share in zip(estimator.estimators_, shares, strict=True)
    ]
    nodes = join_trees(trees)
    return Ensemble(
        **shared_fields(estimator, features),
        scale="log_odds" if n_classes == 2 else "raw",
        link="logistic" if n_classes == 2 else "softmax",
        outputs=class_outputs(estimator.classes_),
        nodes=nodes,
        predict=predictions_of(given, classifies=True),
        is_boosted=True,
        # feature_importances_ gives each tree the say that its vote has.
        gain_weights=gain_weights(nodes, shares),
        margin_factor=1 / (n_classes - 1),
    )


def _votes(tree: Any, n_classes: int) -> np.ndarray:
    """Nodes by outputs: what a vote of weight 1 adds to the score."""
    is_chosen = tree.value[:, 0].argmax(axis=1)[:, np.newaxis] == np.arange(n_classes)
    votes = np.where(is_chosen, 1, -1 / (n_classes - 1)) / (n_classes - 1)
    return votes[:, 1:] - votes[:, :1] if n_classes == 2 else votes
