"""Pipelines and searches. Preprocessing is folded into the splits, so nothing is transformed at query time."""

from dataclasses import replace
from typing import Any

from sklearn.pipeline import Pipeline

from forestql.errors import ForestQLError
from forestql.importers import import_model
from forestql.importers.pipelines.folding import fold
from forestql.model.form import Ensemble


def load(model: Any) -> Ensemble:
    steps, final = _unwrapped(model)
    ensemble = import_model(final)
    return replace(fold(ensemble, steps), named=hasattr(steps[0], "feature_names_in_")) if steps else ensemble


def _unwrapped(model: Any) -> tuple[list[Any], Any]:
    """The steps that act at prediction time, and the estimator after them."""
    if isinstance(model, Pipeline):
        steps, final = _unwrapped(model.steps[-1][1])
        # Samplers, in imbalanced-learn's Pipeline, act only while fitting.
        own = [step for _, step in model.steps[:-1] if step not in (None, "passthrough")]
        return [step for step in own if not hasattr(step, "fit_resample")] + steps, final
    if hasattr(model, "cv_results_"):
        if not hasattr(model, "best_estimator_"):
            raise ForestQLError(f"This {type(model).__name__} kept no model. Fit it with refit=True.")
        return _unwrapped(model.best_estimator_)
    return [], model
