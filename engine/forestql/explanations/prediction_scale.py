"""Contributions to a score, stretched so that they add up to the prediction. They are then not Shapley values."""

import numpy as np
from scipy import special

from forestql.checks.argument_values import (
    require_choice,
)
from forestql.model.compiled import CompiledModel

SCALES = ["score", "prediction"]
MIN_WIDTH = 1e-5  # Over a shorter stretch of scores, rounding would swamp the link's slope.


def scale_name(model: CompiledModel, scale: str) -> str:
    """What fql.runs calls the scale. It is the model's own where scores are predictions already."""
    require_choice("scale", scale, SCALES)
    if scale == "score" or model.info["link"] == "identity":
        return model.info["scale"]
    return "rescaled_target" if model.info["task"] == "regression" else "rescaled_probability"


def rescale(model: CompiledModel, contributions: np.ndarray) -> None:
    """In place, on rows by outputs by features, with the baseline last."""
    moves, baselines, scores = contributions[..., :-1], contributions[..., -1], contributions.sum(axis=-1)
    if model.info["link"] == "softmax":
        # A probability moves by its logarithmic mean times the move of its log, which is the move of its score
        # minus a mean of all classes' moves. Each feature then gives some classes what it takes from the others.
        before, after = special.log_softmax(baselines, axis=-1), special.log_softmax(scores, axis=-1)
        slopes = np.exp(np.maximum(before, after)) * special.exprel(-np.abs(after - before))
        moves -= np.einsum("ro,rof->rf", slopes / slopes.sum(axis=-1, keepdims=True), moves)[:, np.newaxis]
    else:
        middle, width = (scores + baselines) / 2, np.maximum(np.abs(scores - baselines), MIN_WIDTH)
        slopes = (model.link(middle + width / 2) - model.link(middle - width / 2)) / width
    moves *= slopes[..., np.newaxis]
    baselines[:] = model.link(baselines)
