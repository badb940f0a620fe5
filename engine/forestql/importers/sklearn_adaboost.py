"""AdaBoostClassifier: each tree casts a weighted vote for one class."""

from typing import Any

import numpy as np
import sklearn
from sklearn.tree import DecisionTreeClassifier

from forestql.errors import ForestQLError
from forestql.importers.hints import Hints
from forestql.importers.joining import join_trees
from forestql.importers.library_inputs import as_fitted
from forestql.importers.sklearn_members import column_names, predictions_of
from forestql.importers.sklearn_trees import read_features, read_tree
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
    features, names = read_features(estimator), column_names(estimator)
    shares = estimator.estimator_weights_[: len(estimator.estimators_)] / estimator.estimator_weights_.sum()
    trees = [
        read_tree(member.tree_, share * _votes(member.tree_, n_classes), features)
        for member, share in zip(estimator.estimators_, shares, strict=True)
    ]
    nodes = join_trees(trees)
    gains = np.bincount(nodes.tree, np.where(nodes.left >= 0, nodes.gain, 0))
    return Ensemble(
        library="scikit-learn",
        library_version=sklearn.__version__,
        estimator=type(estimator).__name__,
        scale="log_odds" if n_classes == 2 else "raw",
        link="logistic" if n_classes == 2 else "softmax",
        features=features,
        n_inputs=len(features),
        named=names is not None,
        outputs=class_outputs(estimator.classes_),
        nodes=nodes,
        native=lambda frame: as_fitted(frame, features, names),
        predict=predictions_of(given, classifies=True),
        is_boosted=True,
        # feature_importances_ gives each tree the say that its vote has.
        gain_weights=np.divide(shares, gains, out=np.zeros(len(trees)), where=gains > 0),
        margin_factor=1 / (n_classes - 1),
    )


def _votes(tree: Any, n_classes: int) -> np.ndarray:
    """Nodes by outputs: what a vote of weight 1 adds to the score."""
    is_chosen = tree.value[:, 0].argmax(axis=1)[:, np.newaxis] == np.arange(n_classes)
    votes = np.where(is_chosen, 1, -1 / (n_classes - 1)) / (n_classes - 1)
    return votes[:, 1:] - votes[:, :1] if n_classes == 2 else votes
