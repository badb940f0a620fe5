"""SHAP interaction values, as a line for each row, output and pair of features."""

from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from forestql.errors import ForestQLError
from forestql.execution.job import Job
from forestql.execution.result_columns import Coded, Repeated, ResultColumns, code_type, cycling, require_distinct
from forestql.explanations.shap_values import block_rows, fill_shap, split_order_of
from forestql.kernels.shap.interaction_terms import mark_pairs, pack_terms, subtract_pairs
from forestql.kernels.shap.split_order import SplitOrder
from forestql.model.ensemble import BASELINE
from forestql.names import Names, names_of
from forestql.rows.binding import Chunk

PAIR_PASSES = 4  # Roughly how much longer interactions take than SHAP values.


def shap_interactions(job: Job, rows: Any, key: str | None, min_abs: float, keep: Names) -> pd.DataFrame:
    if not (isinstance(min_abs, Real) and float(min_abs) >= 0):
        raise ForestQLError(f"min_abs must be a number, 0 or more, not {min_abs!r}.")
    require_distinct(names_of(keep), ["row_key", "output", "feature", "other_feature", "contribution"], "keep")
    job.bind(rows, key=key, extras=names_of(keep))
    model, tour = job.model, split_order_of(job.model)
    outputs, features = model.output_names, [*model.feature_names, BASELINE]
    term, first, second = _terms(tour, len(model.columns))
    floors = np.maximum(_rounding(tour, len(outputs)), float(min_abs))
    job.method = "shap"

    def lines(chunk: Chunk) -> ResultColumns:
        effects = np.empty((len(chunk), len(outputs), len(first)))

        def fill(rows: slice) -> None:
            fill_shap(model, chunk.values(rows), effects[rows], term)
            subtract_pairs(effects[rows], first, second, len(model.columns))
            effects[rows, :, -1] = model.baselines

        job.in_blocks(len(chunk), fill, block_rows(model, PAIR_PASSES))
        counts = np.empty(effects.shape[:2], np.int64)
        names, others = np.empty((2, effects.size), first.dtype)
        size = pack_terms(effects, floors, first, second, counts, names, others)
        per_row = counts.sum(axis=1)
        packed = effects.ravel()[:size]
        return {
            "row_key": Repeated(chunk.keys, per_row),
            "output": Coded(cycling(outputs, 1, len(chunk)).codes.repeat(counts.ravel()), outputs),
            "feature": Coded(names[:size], features),
            "other_feature": Coded(others[:size], features),
            "contribution": packed.copy() if 2 * size < effects.size else packed,  # A copy lets the rest be freed.
        } | {name: Repeated(kept, per_row) for name, kept in chunk.extras.items()}

    return job.per_row(lines, len(outputs) * len(first))


def _terms(tour: SplitOrder, n_features: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each pair's place among the terms, and each term's two features.

    The terms are each feature with itself, then the pairs that share a path, since no others interact, then the
    baseline.
    """
    term = np.zeros((n_features, n_features), np.uint32)
    mark_pairs(tour.splits, np.zeros(tour.n_levels, np.uint32), term)
    first, second = np.nonzero(term)
    term[first, second] = term[second, first] = n_features + np.arange(len(first))
    alone, kind = np.arange(n_features), code_type(n_features + 1)
    first, second = (np.concatenate([alone, each, [n_features]]).astype(kind) for each in (first, second))
    return term, first, second


def _rounding(tour: SplitOrder, n_outputs: int) -> np.ndarray:
    """For each output, the size below which a term cannot be told from 0: a rounding of each tree's largest value."""
    grown = np.flatnonzero(tour.max_path_features)
    largest = np.maximum.reduceat(np.abs(tour.values), tour.starts[grown])
    totals = np.zeros(n_outputs)
    np.add.at(totals, tour.first_output[grown, np.newaxis] + np.arange(tour.values.shape[2]), largest.max(axis=1))
    return 4 * np.finfo(float).eps * totals
