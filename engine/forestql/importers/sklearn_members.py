"""What scikit-learn's wrappers share: the models inside them, their classes and their own predictions."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.base import is_classifier

from forestql.errors import ForestQLError
from forestql.importers.composing import wrapped_in
from forestql.importers.quiet import printing_to_stderr
from forestql.model.ensemble import Ensemble, class_outputs, with_intercepts


def with_classes(member: Ensemble, estimator: Any, classes: Sequence[Any] | np.ndarray) -> Ensemble:
    """The member, with the wrapper's classes. Wrappers fit their models on codes, and ignore their thresholds."""
    outputs = class_outputs(classes)
    if len(estimator.classes_) != len(classes) or len(member.outputs) != len(outputs):
        raise ForestQLError(
            f"A {member.estimator} inside this model does not have one output for each of its classes, or one for "
            "two classes. Fit it so that every model inside sees every class, such as with stratified folds."
        )
    return replace(member, outputs=with_intercepts(outputs, np.array([each.intercept for each in member.outputs])))


def as_predicted_by(ensemble: Ensemble, wrapper: Any, given: Any) -> Ensemble:
    """The wrapper's model, to be checked against the object that the user gave."""
    return replace(wrapped_in(ensemble, wrapper), predict=predictions_of(given, is_classifier(wrapper)))


def predictions_of(given: Any, classifies: bool) -> Callable[[Any], np.ndarray]:
    @printing_to_stderr()
    def predict(rows: Any) -> np.ndarray:
        if not classifies:
            return given.predict(rows)
        found = given.predict_proba(rows)
        by_target = found if isinstance(found, list) else [found]
        return np.hstack([shares[:, 1:] if shares.shape[1] == 2 else shares for shares in by_target])

    return predict


def require_decision_function(member: Ensemble) -> None:
    if member.composite_steps:
        raise ForestQLError(
            f"The decision_function of a {member.estimator} is a mean of scores, which is not what its probabilities "
            "come from, so forestql cannot follow a wrapper that uses it. Put the wrapper inside the ensemble instead."
        )


def on_decision_function(member: Ensemble) -> Ensemble:
    """The model that predicts what the estimator's decision_function gives."""
    require_decision_function(member)
    intercepts = np.array([output.intercept for output in member.outputs]) / member.margin_factor
    return replace(
        member,
        link="identity",
        outputs=with_intercepts(member.outputs, intercepts),
        nodes=replace(member.nodes, value=member.nodes.value / member.margin_factor),
        scale=member.scale if member.margin_factor == 1 else "raw",
        margin_factor=1.0,
    )
