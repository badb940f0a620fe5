"""MultiOutputRegressor and MultiOutputClassifier: one model for each target."""

from dataclasses import replace
from typing import Any

from forestql.importers.composing import side_by_side
from forestql.importers.hints import Hints
from forestql.importers.registry import import_estimator, require_fitted
from forestql.importers.sklearn_members import as_predicted_by
from forestql.importers.sklearn_trees import column_names
from forestql.model.ensemble import Ensemble, target_names


def load(wrapper: Any, given: Any, hints: Hints) -> Ensemble:
    require_fitted(wrapper)
    parts = []
    for estimator, target in zip(wrapper.estimators_, target_names(len(wrapper.estimators_)), strict=True):
        part = import_estimator(estimator, given, hints)
        parts.append(replace(part, outputs=[replace(output, target=target) for output in part.outputs]))
    return as_predicted_by(side_by_side(parts, column_names(given)), wrapper, given)
