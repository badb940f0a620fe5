"""From a fitted model to the one model form. Each library's quirks stay in its importer."""

from numbers import Real
from typing import Any

from forestql.errors import ForestQLError
from forestql.importers.hints import NO_HINTS, Hints
from forestql.importers.registry import ancestors, import_estimator, require_fitted, with_missing
from forestql.model.ensemble import Ensemble

WRAPPERS = {("sklearn", "Pipeline"), ("sklearn", "BaseSearchCV")}


def import_model(model: Any, hints: Hints = NO_HINTS) -> Ensemble:
    """Import an estimator, a Pipeline or a search."""
    if (missing := hints.missing) is not None:
        if not isinstance(missing, Real) or isinstance(missing, bool):
            raise ForestQLError(f"missing= must be a number, such as -999, not {missing!r}.")
        require_fitted(model)
    if WRAPPERS.intersection(ancestors(model)):
        from forestql.importers.pipelines import import_pipeline  # It loads much of scikit-learn.

        return import_pipeline(model, hints)
    if missing is not None:
        model = with_missing(model, float(missing))
    return import_estimator(model, model, hints)
