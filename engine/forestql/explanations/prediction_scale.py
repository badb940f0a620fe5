"""Contributions to sums of trees, stretched to add up to the prediction. They are then not Shapley values."""

import numpy as np

from forestql.checks.argument_values import require_choice
from forestql.model.compiled import CompiledModel

SCALES = ["score", "prediction"]


def scale_name(model: CompiledModel, scale: str) -> str:
    """What fql.runs calls the scale. It is the model's own where scores are predictions already."""
    require_choice("scale", scale, SCALES)
    return model.info["scale"] if scale == "score" else model.prediction_scale


def rescale(model: CompiledModel, by_sum: np.ndarray, baselines: np.ndarray, out: np.ndarray) -> None:
    """From rows by sums by terms into `out`, rows by outputs by terms, whose last term is the baseline.

    `by_sum` is overwritten. With one member, it may be `out` itself.
    """
    by_sum[..., -1] = baselines
    out[:] = model.steps.rescaled(by_sum, baselines, by_sum.sum(axis=-1))
    out[..., -1] = model.steps(baselines)
