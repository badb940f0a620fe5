"""DecisionTree, ExtraTree, RandomForest and ExtraTrees: the score is the mean of the trees."""

from typing import Any

from sklearn.base import is_classifier

from forestql.importers.hints import Hints
from forestql.importers.joining import join_trees
from forestql.importers.sklearn_members import predictions_of
from forestql.importers.sklearn_trees import (
    gain_weights,
    read_features,
    read_tree,
    shared_fields,
    without_missing_labels,
)
from forestql.model.ensemble import Ensemble, Output, class_outputs, target_names


def load(estimator: Any, given: Any, _: Hints) -> Ensemble:
    classifies = is_classifier(estimator)
    outputs, targets, classes = _outputs(estimator)
    features = read_features(estimator)
    trees = [member.tree_ for member in getattr(estimator, "estimators_", [estimator])]
    nodes = join_trees([read_tree(tree, tree.value[:, targets, classes], features) for tree in trees])
    features, nodes = without_missing_labels(features, nodes)
    return Ensemble(
        **shared_fields(estimator, features),
        scale="probability" if classifies else "target",
        link="identity",
        outputs=outputs,
        nodes=nodes,
        predict=predictions_of(given, classifies),
        tree_weight=1 / len(trees),
        gain_weights=gain_weights(nodes, 1),  # As in feature_importances_, every tree has an equal say.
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
