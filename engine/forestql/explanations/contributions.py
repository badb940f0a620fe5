"""Contributions, row by row and on average."""

from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa

from forestql.checks.argument_values import require_choice, require_distinct
from forestql.duck.arrow_tables import in_row_groups
from forestql.errors import ForestQLError
from forestql.execution.context import Context
from forestql.execution.groups import GROUP_COLUMN, Groups
from forestql.execution.job import Job, bind
from forestql.execution.result_columns import (
    Coded,
    Constant,
    Repeated,
    ResultColumns,
    code_type,
    copied_columns,
    cycling,
    kept_columns,
)
from forestql.execution.results import PerRow, Summary
from forestql.explanations import prediction_scale, shap_values
from forestql.explanations.shap_background import Background
from forestql.kernels.walk import add_path_contributions
from forestql.model.compiled import CompiledModel
from forestql.model.ensemble import BASELINE
from forestql.names import Names, names_of
from forestql.rows.binding import Chunk
from forestql.rows.values import date_texts

METHODS = ["path", "shap"]
WIDE_COLUMNS = ["row_key", "output"]  # With `wide`, the features follow these.


def explain(
    context: Context,
    rows: Any,
    *,
    key: str | None,
    method: str = "path",
    background: Any = None,
    scale: str = "score",
    keep: Names = None,
    wide: bool = False,
) -> PerRow:
    features = [*context.model.feature_names, BASELINE]
    if wide:
        kept = names_of(keep)
        require_distinct(kept, [*WIDE_COLUMNS, *features], "keep")
        require_distinct(features, WIDE_COLUMNS, "With wide=True, a feature")
    else:
        kept = copied_columns("keep", keep, "explain")
    job = bind(context, rows, key=key, extras=kept)
    explainer = Explainer(job, method, background, scale)
    compute = explainer.wide_columns if wide else explainer.long_columns
    return job.per_row(compute, job.model.n_sums * len(features), method=explainer.method, scale=explainer.scale)


def average_contributions(
    context: Context, rows: Any, *, method: str = "path", background: Any = None, scale: str = "score", by: Names = None
) -> Summary:
    job = bind(context, rows, extras=copied_columns("by", by, "average_contributions"), keyed=False)
    explainer, groups = Explainer(job, method, background, scale), Groups()
    chunks = job.chunks(job.model.n_sums * (len(job.model.columns) + 1))
    totals = pa.concat_tables(_totals(job, groups.number(chunk), explainer.contributions(chunk)) for chunk in chunks)
    with job.session.exposing(fql_totals=totals):
        averages = job.session.arrow("from fql_private.averages(?, 'fql_totals')", job.name)
    return Summary(job.provenance(method=explainer.method, scale=explainer.scale), groups.named(averages))


def require_method(method: str) -> None:
    require_choice("method", method, METHODS)


class Explainer:
    """Computes contributions by one method and on one scale. `method` and `scale` are as fql.runs names them."""

    def __init__(self, job: Job, method: str, background: Any, scale: str) -> None:
        require_method(method)
        if background is not None and method != "shap":
            raise ForestQLError('Only SHAP takes a background. Add method="shap" (--method shap).')
        self._job, self._model = job, job.model
        self._features = [*job.model.feature_names, BASELINE]
        self.scale = prediction_scale.scale_name(job.model, scale)
        self.method = method if background is None else "interventional_shap"
        self._background = None if background is None else Background(job, background)
        self._baselines = job.model.sum_baselines if self._background is None else self._background.baselines
        self._rescales = job.model.is_pooled or self.scale != job.model.info["scale"]
        # The categories and the baseline have no numeric value.
        self._not_numeric = np.flatnonzero(np.append(job.model.coding.n_labels >= 0, True))

    def long_columns(self, chunk: Chunk) -> ResultColumns:
        outputs, features = self._model.output_names, self._features
        values = np.empty((len(chunk), len(outputs), len(features)))
        contributions = self.contributions(chunk, values)
        return {
            "row_key": Repeated(chunk.keys, len(outputs) * len(features)),
            "output": cycling(outputs, len(features), len(chunk)),
            "feature": cycling(features, 1, len(chunk) * len(outputs)),
            "value": values.ravel(),
            "value_text": _value_texts(self._model, chunk),
            "contribution": contributions.ravel(),
            "is_unseen": _unseen(self._model, chunk),
            **self._job.origin_columns(contributions.size, method=self.method, scale=self.scale),
            **kept_columns(chunk.extras, len(outputs) * len(features)),
        }

    def wide_columns(self, chunk: Chunk) -> ResultColumns:
        outputs, by_feature = self._model.output_names, self.contributions(chunk).reshape(-1, len(self._features)).T
        return {
            "row_key": Repeated(chunk.keys, len(outputs)),
            "output": cycling(outputs, 1, len(chunk)),
            **dict(zip(self._features, by_feature, strict=True)),
            **kept_columns(chunk.extras, len(outputs)),
        }

    def contributions(self, chunk: Chunk, values: np.ndarray | None = None) -> np.ndarray:
        """Rows by outputs by features, with the baseline last. `values`, of that shape, gets the features' values."""
        contributions = by_sum = np.zeros((len(chunk), self._model.n_sums, len(self._features)))
        if self._model.is_pooled:
            contributions = np.empty((len(chunk), len(self._model.outputs), len(self._features)))
        fill = partial(self._fill, chunk, by_sum, contributions, values)
        if self._background is not None:
            self._background.add_shap(chunk, by_sum, then=fill)
        elif self.method == "shap":
            self._job.in_blocks(len(chunk), fill, shap_values.block_rows(self._model))
        else:
            self._job.in_blocks(len(chunk), fill)
        return contributions

    def _fill(self, chunk: Chunk, by_sum: np.ndarray, out: np.ndarray, values: np.ndarray | None, rows: slice) -> None:
        """Complete one block of rows. With a background, their SHAP values are there already."""
        model, block = self._model, chunk.values(rows)
        if self.method == "path":
            add_path_contributions(*model.walkable(block), by_sum[rows])
        elif self.method == "shap":
            shap_values.fill_shap(model, block, by_sum[rows])
        if self._rescales:
            prediction_scale.rescale(model, by_sum[rows], self._baselines, out[rows])
        else:
            out[rows, :, -1] = self._baselines
        if values is not None:
            values[rows, :, :-1] = block.T[:, np.newaxis]
            values[rows, :, self._not_numeric] = np.nan


def _totals(job: Job, group: np.ndarray, contributions: np.ndarray) -> pa.Table:
    """One chunk's contributions, summed for each group, output and feature."""
    n_rows, n_outputs, width = contributions.shape
    columns = {
        GROUP_COLUMN: group.repeat(n_outputs * width),
        "output_position": np.tile(np.arange(n_outputs, dtype=np.int16).repeat(width), n_rows),
        "feature_position": np.tile(np.arange(width, dtype=np.int16), n_rows * n_outputs),
        "contribution": contributions.ravel(),
    }
    with job.session.exposing(fql_contributions=in_row_groups(pa.table(columns))):
        return job.session.arrow("from fql_private.totals('fql_contributions')")


def _unseen(model: CompiledModel, chunk: Chunk) -> np.ndarray | Repeated | Constant:
    """For each result row, whether the value is an unseen label. NULL if it may be one that was not published."""
    is_unseen = np.zeros((len(chunk), len(model.outputs), len(chunk.features) + 1), bool)
    if (model.coding.n_labels < 0).all():
        return Constant(False, is_unseen.size)
    for position, n_labels in enumerate(model.coding.n_labels):
        # A text that only derived features read has no labels, so none of its values is new to the model.
        if n_labels > 0 or (n_labels == 0 and not model.columns[position].is_input):
            is_unseen[np.flatnonzero(chunk.features[position].numbers == n_labels), :, position] = True
    if any(hides := [column.has_hidden_labels for column in model.columns]):
        return Repeated(pa.array(is_unseen.ravel(), mask=(is_unseen & [*hides, False]).ravel()), 1)
    return is_unseen.ravel()


def _value_texts(model: CompiledModel, chunk: Chunk) -> Coded | Constant:
    """Each row's labels and dates."""
    found = (
        date_texts(column, numbers) if labels is None else labels
        for column, (numbers, labels) in zip(model.columns, chunk.features, strict=True)
    )
    texts, n_outputs = {position: each for position, each in enumerate(found) if each is not None}, len(model.outputs)
    if not texts:
        return Constant(None, len(chunk) * n_outputs * (len(chunk.features) + 1))
    shared = pa.chunked_array([each.dictionary for each in texts.values()], pa.string()).combine_chunks()
    shared = shared.dictionary_encode()
    names, start = shared.dictionary.to_pylist(), 0
    codes = np.full((len(chunk), n_outputs, len(chunk.features) + 1), -1, code_type(len(names)))
    for position, each in texts.items():
        own = np.append(shared.indices[start : start + len(each.dictionary)], -1).astype(codes.dtype)
        codes[:, :, position] = own[each.indices.fill_null(-1).to_numpy(), np.newaxis]
        start += len(each.dictionary)
    return Coded(codes.ravel(), names)
