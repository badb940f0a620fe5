"""Soft voting and VotingRegressor: a weighted mean of the predictions of any tree models."""

from dataclasses import replace
from typing import Any

from sklearn.base import is_classifier

from forestql.errors import ForestQLError
from forestql.importers.composing import mean_of
from forestql.importers.hints import Hints
from forestql.importers.refusals import one_member_alone
from forestql.importers.registry import UnknownModelError, import_estimator, require_fitted
from forestql.importers.sklearn_members import as_predicted_by, with_classes
from forestql.importers.sklearn_trees import column_names
from forestql.model.ensemble import Ensemble


def load(wrapper: Any, given: Any, hints: Hints) -> Ensemble:
    require_fitted(wrapper)
    if getattr(wrapper, "voting", "soft") == "hard":
        raise ForestQLError(
            "With voting='hard', a VotingClassifier counts votes and has no probability for contributions to add up "
            "to. Call set_params(voting='soft') on it and add it again, with no need to fit it again. That explains "
            "the mean of its models' probabilities, whose most probable class is not always the majority's."
        )
    try:
        members = [import_estimator(estimator, given, hints) for estimator in wrapper.estimators_]
    except UnknownModelError as error:
        raise ForestQLError(
            f"This {type(wrapper).__name__} includes a {error.kind}, which is not a tree model that forestql knows, so "
            f"trees alone do not give its predictions. {one_member_alone(wrapper, given, hints)}"
        ) from None
    if is_classifier(wrapper):
        members = [with_classes(*pair, wrapper.classes_) for pair in zip(members, wrapper.estimators_, strict=True)]
    mean = mean_of(members, wrapper._weights_not_none, column_names(given))
    mean = replace(mean, predicts_float32=mean.predicts_float32 and wrapper.weights is None)
    return as_predicted_by(mean, wrapper, given)
