"""DecisionTree, ExtraTree, RandomForest and ExtraTrees: the score is the mean of the trees."""

from typing import Any

import numpy as np
import sklearn
from sklearn.base import is_classifier

from forestql.importers.hints import Hints
from forestql.importers.joining import join_trees
from forestql.importers.library_inputs import as_fitted
from forestql.importers.sklearn_trees import read_features, read_tree, without_missing_labels
from forestql.model.ensemble import Ensemble, Output, class_outputs, target_names


def load(estimator: Any, given: Any, _: Hints) -> Ensemble:
    classifies = is_classifier(estimator)
    outputs, targets, classes = _outputs(estimator)
    features = read_features(estimator)
    trees = [member.tree_ for member in getattr(estimator, "estimators_", [estimator])]
    nodes = join_trees([read_tree(tree, tree.value[:, targets, classes], features) for tree in trees])
    features, nodes = without_missing_labels(features, nodes)
    names = getattr(estimator, "feature_names_in_", None)
    gains = np.bincount(nodes.tree, np.where(nodes.left >= 0, nodes.gain, 0))

    def predict(rows: Any) -> np.ndarray:
        if not classifies:
            return given.predict(rows)
        shares = given.predict_proba(rows)
        shares = shares if isinstance(shares, list) else [shares]
        return np.column_stack([shares[target][:, label] for target, label in zip(targets, classes, strict=True)])

    return Ensemble(
        library="scikit-learn",
        library_version=sklearn.__version__,
        estimator=type(estimator).__name__,
        scale="probability" if classifies else "target",
        link="identity",
        features=features,
        n_inputs=len(features),
        named=names is not None,
        outputs=outputs,
        nodes=nodes,
        native=lambda frame: as_fitted(frame, features, names),
        predict=predict,
        tree_weight=1 / len(trees),
        # feature_importances_ gives every tree an equal say, however much it gained.
        gain_weights=np.divide(1, gains, out=np.zeros(len(trees)), where=gains > 0),
    )


def _outputs(estimator: Any) -> tuple[list[Output], list[int], list[int]]:
    """The outputs, and for each its target and class in `tree_.value`."""
    names = target_names(estimator.n_outputs_)
    if not is_classifier(estimator):
        return [Output(name) for name in names], list(range(len(names))), [0] * len(names)
    outputs: list[Output] = []
    targets: list[int] = []
    classes: list[int] = []
    for target, labels in enumerate(estimator.classes_ if len(names) > 1 else [estimator.classes_]):
        own = class_outputs(labels, names[target])
        outputs += own
        targets += [target] * len(own)
        classes += range(len(labels) - len(own), len(labels))
    return outputs, targets, classes
