"""From a fitted model to the one model form. Each library's quirks stay in its importer."""

from numbers import Real
from typing import Any

from forestql.errors import ForestQLError
from forestql.importers.derived_inputs import with_derived_inputs
from forestql.importers.hints import NO_HINTS, Hints
from forestql.importers.registry import import_estimator, require_fitted, with_missing
from forestql.model.ensemble import Ensemble


def import_model(model: Any, hints: Hints = NO_HINTS) -> Ensemble:
    """Import an estimator, with any Pipelines and wrappers around it."""
    if (missing := hints.missing) is not None:
        if not isinstance(missing, Real) or isinstance(missing, bool):
            raise ForestQLError(f"missing= must be a number, such as -999, not {missing!r}.")
        require_fitted(model)
        model = with_missing(model, float(missing))
    ensemble = import_estimator(model, model, hints)
    return with_derived_inputs(ensemble, hints.derived) if hints.derived else ensemble
