"""Contributions, row by row and on average."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa

from forestql.duck.writing import in_pieces
from forestql.errors import ForestQLError, listed
from forestql.execution.groups import Groups
from forestql.execution.job import BLOCK_ROWS, Job
from forestql.execution.result_columns import Coded, Repeated, ResultColumns, code_type, cycling, require_distinct
from forestql.explanations import prediction_scale, shap_values
from forestql.explanations.shap_background import Background
from forestql.kernels.walk import add_path_contributions
from forestql.model.compiled import CompiledModel
from forestql.model.ensemble import BASELINE
from forestql.names import Names, names_of
from forestql.rows.binding import Chunk
from forestql.rows.values import date_texts

METHODS = ["path", "shap"]


class Recipe(NamedTuple):
    """How contributions are to be computed, as the user asked."""

    method: str = "path"
    background: Any = None
    scale: str = "score"


def explain(job: Job, rows: Any, key: str | None, recipe: Recipe, keep: Names, wide: bool) -> pd.DataFrame:
    job.bind(rows, key=key, extras=names_of(keep))
    contributions_of = _prepare(job, recipe)
    outputs, features = job.model.output_names, [*job.model.feature_names, BASELINE]
    own = features if wide else ["feature", "value", "value_text", "contribution"]
    require_distinct(names_of(keep), ["row_key", "output", *own], "keep")
    if wide:
        require_distinct(features, ["row_key", "output"], "With wide=True, a feature")
    per_output = 1 if wide else len(features)

    def lines(chunk: Chunk) -> ResultColumns:
        values = None if wide else np.empty((len(chunk), len(outputs), len(features)))
        contributions = contributions_of(chunk, values)
        result: ResultColumns = {
            "row_key": Repeated(chunk.keys, len(outputs) * per_output),
            "output": cycling(outputs, per_output, len(chunk)),
        }
        if values is None:
            result |= dict(zip(features, contributions.reshape(-1, len(features)).T, strict=True))
        else:
            result["feature"] = cycling(features, 1, len(chunk) * len(outputs))
            result["value"] = values.ravel()
            result["value_text"] = _value_texts(job.model, chunk)
            result["contribution"] = contributions.ravel()
        return result | {name: Repeated(kept, len(outputs) * per_output) for name, kept in chunk.extras.items()}

    return job.per_row(lines, len(outputs) * len(features))


def average_contributions(job: Job, rows: Any, recipe: Recipe, by: Names) -> pd.DataFrame:
    job.bind(rows, extras=names_of(by), keyed=False)
    contributions_of = _prepare(job, recipe)
    require_distinct(names_of(by), ["output", "feature", "mean", "mean_abs", "n_rows"], "by")
    n_outputs, width = len(job.model.outputs), len(job.model.columns) + 1
    segments = Groups()

    def totalled(chunk: Chunk) -> pa.Table:
        lines = {
            "segment": segments.number(chunk).repeat(n_outputs * width),
            "output_position": np.tile(np.arange(n_outputs, dtype=np.int16).repeat(width), len(chunk)),
            "feature_position": np.tile(np.arange(width, dtype=np.int16), len(chunk) * n_outputs),
            "contribution": contributions_of(chunk, None).ravel(),
        }
        with job.session.exposing(fql_lines=in_pieces(pa.table(lines))):
            return job.session.arrow("from fql_private.totals('fql_lines')")

    totals = pa.concat_tables(totalled(chunk) for chunk in job.chunks(n_outputs * width))
    with job.session.exposing(fql_totals=totals):
        return job.summary(segments.named(job.session.arrow("from fql_private.averages(?, 'fql_totals')", job.name)))


def _prepare(job: Job, recipe: Recipe) -> Callable[[Chunk, np.ndarray | None], np.ndarray]:
    """Check the recipe and label the job with it."""
    if recipe.method not in METHODS:
        raise ForestQLError(f"There is no method {recipe.method!r}. The methods are: {listed(METHODS)}.")
    if recipe.background is not None and recipe.method != "shap":
        raise ForestQLError('Only SHAP takes a background. Add method="shap" (--method shap).')
    model = job.model
    job.scale = prediction_scale.scale_name(model, recipe.scale)
    background = None if recipe.background is None else Background(job, recipe.background)
    job.method = recipe.method if background is None else "interventional_shap"
    baselines = model.baselines if background is None else background.baselines
    no_number = np.flatnonzero(np.append(model.coding.n_labels >= 0, True))

    def contributions_of(chunk: Chunk, values: np.ndarray | None) -> np.ndarray:
        """Rows by outputs by features, with the baseline last. `values`, of that shape, gets the rows' numbers."""
        contributions = np.zeros((len(chunk), len(model.outputs), len(model.columns) + 1))

        def fill(rows: slice) -> None:
            block = chunk.values(rows)
            if job.method == "path":
                add_path_contributions(*model.walkable(block), contributions[rows])
            elif job.method == "shap":
                shap_values.fill_shap(model, block, contributions[rows])
            contributions[rows, :, -1] = baselines
            if job.scale != model.info["scale"]:
                prediction_scale.rescale(model, contributions[rows])
            if values is not None:
                values[rows, :, :-1] = block.T[:, np.newaxis]
                values[rows, :, no_number] = np.nan

        if background is None:
            job.in_blocks(len(chunk), fill, shap_values.block_rows(model) if job.method == "shap" else BLOCK_ROWS)
        else:
            background.add_shap(chunk, contributions, then=fill)
        return contributions

    return contributions_of


def _value_texts(model: CompiledModel, chunk: Chunk) -> Coded:
    """Each row's labels and dates."""
    found = (
        date_texts(column, numbers) if labels is None else labels
        for column, (numbers, labels) in zip(model.columns, chunk.features, strict=True)
    )
    texts, n_outputs = {place: each for place, each in enumerate(found) if each is not None}, len(model.outputs)
    shared = pa.chunked_array([each.dictionary for each in texts.values()], pa.string()).combine_chunks()
    shared = shared.dictionary_encode()
    names, start = shared.dictionary.to_pylist(), 0
    codes = np.full((len(chunk), n_outputs, len(chunk.features) + 1), -1, code_type(len(names)))
    for place, each in texts.items():
        own = np.append(shared.indices[start : start + len(each.dictionary)], -1).astype(codes.dtype)
        codes[:, :, place] = own[each.indices.fill_null(-1).to_numpy(), np.newaxis]
        start += len(each.dictionary)
    return Coded(codes.ravel(), names)
