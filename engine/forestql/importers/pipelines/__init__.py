"""Pipelines, searches and frozen models. Preprocessing is folded into the splits, so no query has to run it."""

import copy
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import Pipeline

from forestql.errors import ForestQLError
from forestql.importers.hints import Hints
from forestql.importers.registry import import_estimator, require_fitted
from forestql.model.ensemble import Ensemble


def load(model: Any, given: Any, hints: Hints) -> Ensemble:
    """Import what is inside a Pipeline, a search or a FrozenEstimator, behind any steps that lead to it."""
    if isinstance(model, Pipeline):
        require_fitted(model)
        return import_estimator(model.steps[-1][1], given, replace(hints, steps=[*hints.steps, *_acting(model)]))
    return import_estimator(getattr(model, _holder(model)), given, hints)


def with_final(model: Any, change: Callable[[Any], Any]) -> Any:
    """A copy of the model, with the estimator inside it changed. The user's own is left as it was."""
    model = copy.copy(model)
    if isinstance(model, Pipeline):
        name, final = model.steps[-1]
        model.steps = [*model.steps[:-1], (name, change(final))]
    else:
        setattr(model, _holder(model), change(getattr(model, _holder(model))))
    return model


def _acting(pipeline: Pipeline) -> list[Any]:
    """The steps that act at prediction time. Samplers, in imbalanced-learn's Pipeline, act only while fitting."""
    steps = [step.estimator if isinstance(step, FrozenEstimator) else step for _, step in pipeline.steps[:-1]]
    return [step for step in steps if step not in (None, "passthrough") and not hasattr(step, "fit_resample")]


def _holder(model: Any) -> str:
    """The attribute in which a search or a FrozenEstimator keeps its fitted model."""
    if isinstance(model, FrozenEstimator):
        return "estimator"
    require_fitted(model)
    if not hasattr(model, "best_estimator_"):
        raise ForestQLError(f"This {type(model).__name__} kept no model. Fit it with refit=True.")
    return "best_estimator_"
