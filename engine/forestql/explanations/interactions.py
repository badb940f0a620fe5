"""Friedman's H: how much of two features' joint effect is more than the sum of their own."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from forestql.checks import limits
from forestql.checks.argument_values import (
    require_count,
    require_seed,
)
from forestql.errors import ForestQLError
from forestql.execution.context import Context
from forestql.execution.feature_names import pair_of
from forestql.execution.job import bind
from forestql.execution.results import Summary
from forestql.execution.row_samples import all_rows, sampled
from forestql.explanations.dependence_grid import Axis
from forestql.explanations.sweeps import Sweep, curves, surface


def interaction_strength(
    context: Context, rows: Any, *, pairs: int | Sequence[Sequence[str]], sample: int, seed: int
) -> Summary:
    require_count("sample", sample, 2)
    require_seed(seed)
    chosen = _pairs(context, pairs)
    job = bind(context, rows, keyed=False)
    chunk = sampled(all_rows(job), sample, seed)
    model, n_outputs, n_rows = job.model, len(job.model.outputs), len(chunk)
    if n_rows**2 * model.n_sums > limits.MAX_SURFACE_SCORES:
        max_sample = int((limits.MAX_SURFACE_SCORES / model.n_sums) ** 0.5)
        raise ForestQLError(f"sample can be at most {max_sample:,} for this model.")
    axes, points = {}, {}
    for position in sorted({position for pair in chosen for position in pair}):
        _, first_rows, points[position] = np.unique(
            chunk.features[position].numbers, return_index=True, return_inverse=True
        )
        numbers, texts = chunk.features[position].take(first_rows)
        axes[position] = Axis(position, numbers, None if texts is None else texts.to_pylist())

    def centred(sweep: Sweep, at: np.ndarray) -> np.ndarray:
        """Outputs by rows: the dependence at each row's own values."""
        means = sweep.sums(chunk, slice(0, n_rows), np.zeros(n_rows), 1)[0][:, at] / n_rows
        if model.is_pooled:  # Each member counts by its slope at the baseline, so that no link adds an interaction.
            means = model.steps.rescaled(means[np.newaxis], model.sum_baselines, model.sum_baselines[np.newaxis])[0]
        return means - means.mean(axis=1, keepdims=True)

    def mean_squares(block: slice) -> np.ndarray:
        one, other = chosen[block.start]
        at = points[one] * len(axes[other].numbers) + points[other]
        joint = centred(surface(model, axes[one], axes[other]), at)
        return np.square([joint - alone[one] - alone[other], joint]).mean(axis=2)

    alone = {position: centred(curves(model, [axis]), points[position]) for position, axis in axes.items()}
    job.progress.total = len(chosen)
    found = np.reshape(job.in_blocks(len(chosen), mean_squares, max_rows=1), (len(chosen), 2, n_outputs))
    # What is left of an exact sum is rounding, and a ratio of two such remainders would be anything at all.
    found[found < (1e-11 * np.abs(model.trees.value).max() * model.info["n_trees"]) ** 2] = 0
    extra, joint = found.transpose(1, 2, 0).reshape(2, -1)
    output, pair = np.indices((n_outputs, len(chosen))).reshape(2, -1)
    names = pa.array(model.feature_names)
    first, second = np.array(chosen, int).reshape(-1, 2)[pair].T
    table = {
        "output": model.outputs["output"].take(output),
        "feature": names.take(first),
        "other_feature": names.take(second),
        "h_squared": np.divide(extra, joint, out=np.zeros(len(pair)), where=joint > 0),
        "strength": np.sqrt(extra),
        "n_rows": np.full(len(pair), n_rows),
    }
    return Summary(job.provenance(), pa.table(table).take(np.lexsort((-extra, output))))


def _pairs(context: Context, pairs: Any) -> list[list[int]]:
    if not hasattr(pairs, "__len__"):
        require_count("pairs", pairs)
        pairs = context.session.run(
            "select feature, other_feature from fql_private.feature_pairs(?::varchar) "
            "order by contrast desc, feature, other_feature limit ?",
            context.name,
            int(pairs),
        )
    elif len(pairs) and all(isinstance(name, str) for name in pairs):  # One pair, not a list of them.
        pairs = [pairs]
    found = [pair_of(context, pair) for pair in pairs]
    return list({frozenset(pair): pair for pair in found}.values())  # Each pair once, whichever feature comes first.
