"""SHAP interaction values, with a result row for each input row, output and pair of features."""

from numbers import Real
from typing import Any

import numpy as np

from forestql.errors import ForestQLError
from forestql.execution.context import Context
from forestql.execution.job import Job, bind
from forestql.execution.result_columns import (
    Coded,
    Repeated,
    ResultColumns,
    code_type,
    copied_columns,
    kept_columns,
)
from forestql.execution.results import PerRow
from forestql.explanations.prediction_scale import rescale
from forestql.explanations.shap_values import block_rows, fill_shap, split_order_of
from forestql.kernels.shap.interaction_terms import mark_pairs, pack_terms, subtract_pairs
from forestql.kernels.shap.split_order import SplitOrder
from forestql.model.ensemble import BASELINE
from forestql.names import Names
from forestql.rows.binding import Chunk

PAIR_PASSES = 4  # Roughly how much longer interactions take than SHAP values.


def shap_interactions(context: Context, rows: Any, *, key: str | None, min_abs: float, keep: Names) -> PerRow:
    if not (isinstance(min_abs, Real) and float(min_abs) >= 0):
        raise ForestQLError(f"min_abs must be a number, 0 or more, not {min_abs!r}.")
    job = bind(context, rows, key=key, extras=copied_columns("keep", keep, "shap_interactions"))
    explainer = PairExplainer(job, float(min_abs))
    return job.per_row(explainer.columns, job.model.n_sums * explainer.n_terms, method="shap")


class PairExplainer:
    """Splits scores among single features and pairs, and leaves out the terms that are too small."""

    def __init__(self, job: Job, min_abs: float) -> None:
        self._job, order = job, split_order_of(job.model)
        self._term, self._first, self._second = _terms(order, len(job.model.columns))
        self._rounding = _rounding(order, job.model.n_sums)
        # With several members, what is only rounding is removed before it is stretched.
        self._floors = np.maximum(np.zeros(len(job.model.outputs)) if job.model.is_pooled else self._rounding, min_abs)
        self.n_terms = len(self._first)

    def columns(self, chunk: Chunk) -> ResultColumns:
        outputs, features = self._job.model.output_names, [*self._job.model.feature_names, BASELINE]
        effects = self._effects(chunk)
        counts = np.empty(effects.shape[:2], np.int64)
        names, others = np.empty((2, effects.size), self._first.dtype)
        size = pack_terms(effects, self._floors, self._first, self._second, counts, names, others)
        per_row = counts.sum(axis=1)
        packed = effects.ravel()[:size]
        output_codes = np.tile(np.arange(len(outputs), dtype=code_type(len(outputs))), len(chunk))
        return {
            "row_key": Repeated(chunk.keys, per_row),
            "output": Coded(output_codes.repeat(counts.ravel()), outputs),
            "feature": Coded(names[:size], features),
            "other_feature": Coded(others[:size], features),
            "contribution": packed.copy() if 2 * size < effects.size else packed,  # A copy lets the rest be freed.
            **self._job.origin_columns(size, method="shap", scale=self._job.model.info["scale"]),
            **kept_columns(chunk.extras, per_row),
        }

    def _effects(self, chunk: Chunk) -> np.ndarray:
        """Rows by outputs by terms."""
        model = self._job.model
        effects = np.empty((len(chunk), len(model.outputs), self.n_terms))

        def fill(rows: slice) -> None:
            by_sum = np.empty((len(effects[rows]), model.n_sums, self.n_terms)) if model.is_pooled else effects[rows]
            fill_shap(model, chunk.values(rows), by_sum, self._term)
            subtract_pairs(by_sum, self._first, self._second, len(model.columns))
            if model.is_pooled:
                by_sum[np.abs(by_sum) <= self._rounding[:, np.newaxis]] = 0
                rescale(model, by_sum, model.sum_baselines, effects[rows])
            else:
                effects[rows, :, -1] = model.baselines

        self._job.in_blocks(len(chunk), fill, block_rows(model, PAIR_PASSES))
        return effects


def _terms(order: SplitOrder, n_features: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each pair's index among the terms, and each term's two features.

    The terms are each feature with itself, then the pairs that share a path, since no others interact, then the
    baseline.
    """
    term = np.zeros((n_features, n_features), np.uint32)
    mark_pairs(order.splits, np.zeros(order.n_levels, np.uint32), term)
    first, second = np.nonzero(term)
    term[first, second] = term[second, first] = n_features + np.arange(len(first))
    alone, kind = np.arange(n_features), code_type(n_features + 1)
    first, second = (np.concatenate([alone, each, [n_features]]).astype(kind) for each in (first, second))
    return term, first, second


def _rounding(order: SplitOrder, n_outputs: int) -> np.ndarray:
    """For each output, the size below which a term cannot be told from 0: a rounding of each tree's largest value."""
    grown = np.flatnonzero(order.max_path_features)
    largest = np.maximum.reduceat(np.abs(order.values), order.starts[grown])
    totals = np.zeros(n_outputs)
    np.add.at(totals, order.first_output[grown, np.newaxis] + np.arange(order.values.shape[2]), largest.max(axis=1))
    return 4 * np.finfo(float).eps * totals
