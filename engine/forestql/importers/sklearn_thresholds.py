"""TunedThresholdClassifierCV and FixedThresholdClassifier. They change a model's decisions, not its predictions."""

from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.model_selection import FixedThresholdClassifier
from sklearn.utils.validation import _check_response_method

from forestql.errors import ForestQLError
from forestql.importers.composing import wrapped_in
from forestql.importers.hints import Hints
from forestql.importers.registry import import_estimator, require_fitted
from forestql.importers.sklearn_members import require_decision_function
from forestql.model.ensemble import Ensemble


def load(wrapper: Any, given: Any, hints: Hints) -> Ensemble:
    if isinstance(wrapper, FixedThresholdClassifier):  # It need not be fitted, if its estimator is.
        threshold, positive = wrapper.threshold, wrapper.pos_label
    else:
        require_fitted(wrapper)
        threshold, positive = wrapper.best_threshold_, wrapper._curve_scorer._get_pos_label()
    estimator = getattr(wrapper, "estimator_", wrapper.estimator)
    ensemble = import_estimator(estimator, given, hints)
    if len(ensemble.outputs) > 1:
        raise ForestQLError(f"A {type(wrapper).__name__} decides between two classes, but its model has more outputs.")
    # The positive class wins at the threshold. If that is the first class, the last must be strictly above it.
    is_last = bool(positive is None or positive == estimator.classes_[-1])
    if _check_response_method(estimator, wrapper._get_response_method()).__name__ == "predict_proba":
        cutoff = 0.5 if threshold == "auto" else float(threshold)
        cutoff = cutoff if is_last else 1 - cutoff
    else:
        require_decision_function(ensemble)
        score = 0.0 if threshold == "auto" else float(threshold) * ensemble.margin_factor
        cutoff = float(ensemble.link_function(np.array([score if is_last else -score]))[0])
    output = replace(ensemble.outputs[0], cutoff=cutoff, cutoff_is_inclusive=is_last)
    return replace(wrapped_in(ensemble, wrapper), outputs=[output])
