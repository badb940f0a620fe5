"""BaggingClassifier and BaggingRegressor: the mean of tree models that each see some of the columns."""

from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.base import is_classifier

from forestql.importers.composing import mean_of
from forestql.importers.hints import NO_HINTS, Hints
from forestql.importers.merging import merged
from forestql.importers.registry import import_estimator
from forestql.importers.sklearn_members import as_predicted_by, with_classes
from forestql.importers.sklearn_trees import column_names
from forestql.model.ensemble import Ensemble, Feature, input_names


def load(bagging: Any, given: Any, _: Hints) -> Ensemble:
    names = input_names(column_names(bagging), bagging.n_features_in_)
    members = []
    for estimator, columns in zip(bagging.estimators_, bagging.estimators_features_, strict=True):
        member = _on_columns(import_estimator(estimator, estimator, NO_HINTS), columns, names)
        members.append(with_classes(member, estimator, bagging.classes_) if is_classifier(bagging) else member)
    # A single member still has to be put on the user's columns.
    members = members if len(members) > 1 else [merged(members, column_names(bagging))]
    mean = mean_of(members, None, column_names(bagging))
    return replace(as_predicted_by(mean, bagging, given), predicts_float32=False)


def _on_columns(member: Ensemble, columns: np.ndarray, names: list[str]) -> Ensemble:
    """The member as a model of all the columns. It may have drawn some of them twice, and others not at all."""
    positions = [int(columns[feature.input_position]) for feature in member.features]
    features = [
        replace(feature, name=names[position], input_position=position)
        for feature, position in zip(member.features, positions, strict=True)
    ]
    features += [Feature(names[position], position) for position in sorted(set(range(len(names))) - set(positions))]
    return replace(member, features=features, n_inputs=len(names))
