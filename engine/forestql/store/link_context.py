"""What link_steps.template.sql reads."""

from typing import Any

import numpy as np
import pyarrow as pa

from forestql.model.compiled import CompiledModel
from forestql.model.links import JOINT, KINKED, Stage, slope


def link_context(model: CompiledModel) -> list[dict[str, Any]]:
    """For each step, lists by position. `before` and `result_before` are its input and result at the baseline."""
    steps, values, n_knots = [], model.sum_baselines, 0
    for stage in model.steps.stages:
        before = stage.inputs(values)
        results, sizes = stage.results(before), np.array([len(term.knots[0]) for term in stage.terms])
        steps.append(
            {
                "function": [term.function for term in stage.terms],
                "epsilon": [term.epsilon for term in stage.terms],
                "factor": stage.factors.tolist(),
                "shift": stage.shifts.tolist(),
                "weight": stage.weights.tolist(),
                "group": stage.groups.tolist(),
                "next_position": stage.next_positions.tolist(),
                "is_scaled": stage.is_scaled,
                "is_weighted": stage.is_weighted,
                "is_joint": any(term.function in JOINT for term in stage.terms),
                "pools": stage.pools,
                "before": before.tolist(),
                "result_before": results.tolist(),
                "tangent": [
                    float(slope(term, x, x)) if term.function in KINKED else 0.0
                    for term, x in zip(stage.terms, before, strict=True)
                ],
                "total_before": _totals(stage, before),
                "first_knot": (n_knots + sizes.cumsum() - sizes + 1).tolist(),
                "last_knot": (n_knots + sizes.cumsum()).tolist(),
                "search_steps": [2**power for power in reversed(range(int(sizes.max()).bit_length()))],
            }
        )
        values, n_knots = stage.passed_on(results), n_knots + sizes.sum()
    return steps


def knot_tables(model: CompiledModel) -> dict[str, pa.Table]:
    """One row, with the knots of all curves end to end, if there are any."""
    curves = [term.knots for step in model.steps.steps for term in step.terms if term.function == "curve"]
    if not curves:
        return {}
    xs, ys = np.hstack(curves)
    return {"knots": pa.table({"knot_xs": [xs], "knot_ys": [ys]})}


def _totals(stage: Stage, inputs: np.ndarray) -> list[float]:
    """What a joint function divides by. For softmax, it is given as its logarithm."""
    return [
        float((np.logaddexp if term.function == "softmax" else np.add).reduce(inputs[stage.groups == group]))
        for term, group in zip(stage.terms, stage.groups, strict=True)
    ]
