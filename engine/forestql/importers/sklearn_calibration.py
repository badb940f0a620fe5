"""CalibratedClassifierCV: the mean of one or more models, each followed by its calibrators."""

from dataclasses import replace
from typing import Any

import numpy as np
from sklearn import calibration

from forestql.errors import ForestQLError
from forestql.importers.composing import followed_by, mean_of
from forestql.importers.hints import Hints
from forestql.importers.registry import import_estimator, require_fitted
from forestql.importers.sklearn_members import as_predicted_by, on_decision_function, with_classes
from forestql.importers.sklearn_trees import column_names
from forestql.model.ensemble import Ensemble
from forestql.model.links import NOISE, Term

# From 1.10, probabilities are clipped and turned into logits before sigmoid or temperature calibration.
CLIPS_PROBABILITIES = hasattr(calibration, "_ensure_logits")
# What the calibrators take, in order of preference. The order, too, changed in 1.10.
METHODS = getattr(calibration, "_CLASSIFIER_RESPONSE_METHODS", ["decision_function", "predict_proba"])
PADDING = 1e-12  # What earlier versions add to a probability before temperature scaling takes its logarithm.
FOLDED_SCALES = {"logistic": "log_odds", "softmax": "raw"}
UNCALIBRATED_SCALES = {"probability": "uncalibrated_probability", "log_odds": "uncalibrated_log_odds"}


def load(wrapper: Any, given: Any, hints: Hints) -> Ensemble:
    require_fitted(wrapper)
    members = [_calibrated(pair, given, hints) for pair in wrapper.calibrated_classifiers_]
    return replace(as_predicted_by(mean_of(members, None, column_names(given)), wrapper, given), predicts_float32=False)


def _calibrated(pair: Any, given: Any, hints: Hints) -> Ensemble:
    member = with_classes(import_estimator(pair.estimator, given, hints), pair.estimator, pair.classes)
    takes_scores = next(name for name in METHODS if hasattr(pair.estimator, name)) == "decision_function"
    if takes_scores:
        member = on_decision_function(member)
    n_outputs = len(member.outputs)
    to_logits = [] if takes_scores else _to_logits(pair.method, member)
    normalize = [[Term("normalize")] * n_outputs] if n_outputs > 1 else []
    match pair.method:
        case "sigmoid":
            steps = [[Term("logistic", -float(each.a_), -float(each.b_)) for each in pair.calibrators], *normalize]
        case "isotonic":
            steps = [[_curve(each) for each in pair.calibrators], *normalize]
        case "temperature":
            beta = float(pair.calibrators[0].beta_)
            # A binary score is taken as the logits -score and score.
            binary = Term("logistic", 2 * beta if takes_scores else beta)
            steps = [[Term("softmax", beta)] * n_outputs if n_outputs > 1 else [binary]]
        case _:
            raise ForestQLError(f"forestql does not know the calibration method {pair.method!r}.")
    calibrated = followed_by(member, *to_logits, *steps)
    scale = FOLDED_SCALES.get(calibrated.link) or UNCALIBRATED_SCALES.get(member.scale, member.scale)
    return replace(calibrated, scale=scale)


def _to_logits(method: str, member: Ensemble) -> list[list[Term]]:
    """The step, if any, that the member's probabilities take on their way to its calibrators."""
    if method == "isotonic" or (method == "sigmoid" and not CLIPS_PROBABILITIES):
        return []
    n_outputs = len(member.outputs)
    function = "log" if method == "temperature" and n_outputs > 1 else "logit"
    precision = np.finfo(np.float32 if member.predicts_float32 else np.float64)
    term = Term(function, epsilon=float(precision.eps) if CLIPS_PROBABILITIES else PADDING)
    if not member.is_boosted:  # A forest's 0 and 1 must be clipped in whatever order its trees were added up.
        term = term._replace(factor=1 + 2 * NOISE, shift=-NOISE)
    elif not CLIPS_PROBABILITIES:
        term = term._replace(shift=PADDING)
    return [[term] * n_outputs]


def _curve(isotonic: Any) -> Term:
    xs, ys = isotonic.X_thresholds_.tolist(), isotonic.y_thresholds_.tolist()
    if len(xs) == 1:  # The model gave every row the same score.
        xs, ys = [xs[0], xs[0] + 1], ys * 2
    return Term("curve", knots=(tuple(xs), tuple(ys)))
