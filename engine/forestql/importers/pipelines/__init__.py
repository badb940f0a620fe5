"""Pipelines and searches. Preprocessing is folded into the splits, so nothing is transformed at query time."""

import copy
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from sklearn.model_selection._search import BaseSearchCV
from sklearn.pipeline import Pipeline

from forestql.errors import ForestQLError
from forestql.importers.hints import Hints
from forestql.importers.pipelines.folding import fold
from forestql.importers.registry import import_estimator, require_fitted, with_missing
from forestql.model.ensemble import Ensemble


def import_pipeline(model: Any, hints: Hints) -> Ensemble:
    """Import a Pipeline or a search as one model of the user's own columns."""
    require_fitted(model)
    if (missing := hints.missing) is not None:
        model = _with_final(model, lambda final: with_missing(final, float(missing)))
    steps, final = _unwrapped(model)
    ensemble = import_estimator(final, model, replace(hints, steps=steps))
    return fold(ensemble, steps, final, hints) if steps else ensemble


def _with_final(model: Any, change: Callable[[Any], Any]) -> Any:
    """A copy of a Pipeline or a search, with its final estimator changed. The user's own is left as it was."""
    if isinstance(model, Pipeline):
        model, (name, final) = copy.copy(model), model.steps[-1]
        model.steps = [*model.steps[:-1], (name, _with_final(final, change))]
        return model
    if isinstance(model, BaseSearchCV):
        model = copy.copy(model)
        model.best_estimator_ = _with_final(_best(model), change)
        return model
    return change(model)


def _unwrapped(model: Any) -> tuple[list[Any], Any]:
    """The steps that act at prediction time, and the estimator after them."""
    if isinstance(model, Pipeline):
        steps, final = _unwrapped(model.steps[-1][1])
        # Samplers, in imbalanced-learn's Pipeline, act only while fitting.
        own = [step for _, step in model.steps[:-1] if step not in (None, "passthrough")]
        return [step for step in own if not hasattr(step, "fit_resample")] + steps, final
    return _unwrapped(_best(model)) if isinstance(model, BaseSearchCV) else ([], model)


def _best(search: Any) -> Any:
    if not hasattr(search, "best_estimator_"):
        raise ForestQLError(f"This {type(search).__name__} kept no model. Fit it with refit=True.")
    return search.best_estimator_
