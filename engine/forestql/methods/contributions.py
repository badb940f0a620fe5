"""Contributions, row by row and on average."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from forestql.errors import ForestQLError, listed
from forestql.kernels.walk import add_path_contributions
from forestql.methods.job import Job
from forestql.methods.lines import Coded, Lines, Repeated, code_type, cycling, names_of, require_distinct
from forestql.methods.segments import Segments
from forestql.model.form import BASELINE
from forestql.rows.chunks import Chunk
from forestql.store.writing import in_pieces

METHODS = ["path"]


def explain(
    job: Job, rows: Any, key: str | None, method: str, keep: str | Sequence[str] | None, wide: bool
) -> pd.DataFrame:
    _use_method(job, method)
    outputs, features = job.model.output_names, [*job.model.feature_names, BASELINE]
    own = features if wide else ["feature", "value", "value_text", "contribution"]
    require_distinct(names_of(keep), ["row_key", "output", *own], "keep")
    if wide:
        require_distinct(features, ["row_key", "output"], "With wide=True, a feature")
    per_output = 1 if wide else len(features)

    def lines(chunk: Chunk) -> Lines:
        values = None if wide else np.empty((len(chunk), len(outputs), len(features)))
        contributions = contributions_of(job, chunk, values)
        result: Lines = {
            "row_key": Repeated(chunk.keys, len(outputs) * per_output),
            "output": cycling(outputs, per_output, len(chunk)),
        }
        if values is None:
            result |= dict(zip(features, contributions.reshape(-1, len(features)).T, strict=True))
        else:
            result["feature"] = cycling(features, 1, len(chunk) * len(outputs))
            result["value"] = values.ravel()
            result["value_text"] = _value_texts(chunk, len(outputs))
            result["contribution"] = contributions.ravel()
        return result | {name: Repeated(kept, len(outputs) * per_output) for name, kept in chunk.extras.items()}

    job.bind(rows, key=key, extras=names_of(keep))
    return job.per_row(lines, len(outputs) * len(features))


def average_contributions(job: Job, rows: Any, method: str, by: str | Sequence[str] | None) -> pd.DataFrame:
    _use_method(job, method)
    require_distinct(names_of(by), ["output", "feature", "mean", "mean_abs", "n_rows"], "by")
    n_outputs, width = len(job.model.outputs), len(job.model.columns) + 1
    segments = Segments()

    def totalled(chunk: Chunk) -> pa.Table:
        lines = {
            "segment": segments.number(chunk).repeat(n_outputs * width),
            "output_position": np.tile(np.arange(n_outputs, dtype=np.int16).repeat(width), len(chunk)),
            "feature_position": np.tile(np.arange(width, dtype=np.int16), len(chunk) * n_outputs),
            "contribution": contributions_of(job, chunk).ravel(),
        }
        with job.session.exposing(fql_lines=in_pieces(pa.table(lines))):
            return job.session.arrow("from fql_private.totals('fql_lines')")

    job.bind(rows, extras=names_of(by), keyed=False)
    totals = pa.concat_tables(totalled(chunk) for chunk in job.chunks(n_outputs * width))
    with job.session.exposing(fql_totals=totals):
        return job.summary(segments.named(job.session.arrow("from fql_private.averages(?, 'fql_totals')", job.name)))


def contributions_of(job: Job, chunk: Chunk, values: np.ndarray | None = None) -> np.ndarray:
    """Rows by outputs by features, with the baseline last. `values`, of that shape, gets the rows' numbers."""
    model = job.model
    contributions = np.zeros((len(chunk), len(model.outputs), len(model.columns) + 1))
    no_number = np.flatnonzero(np.append(model.coding.n_labels >= 0, True))

    def fill(rows: slice) -> None:
        block = chunk.values(rows)
        add_path_contributions(*model.walkable(block), contributions[rows])
        contributions[rows, :, -1] = model.baselines
        if values is not None:
            values[rows, :, :-1] = block.T[:, np.newaxis]
            values[rows, :, no_number] = np.nan

    job.in_blocks(len(chunk), fill)
    return contributions


def _use_method(job: Job, method: str) -> None:
    if method not in METHODS:
        raise ForestQLError(f"There is no method {method!r}. The methods are: {listed(METHODS)}.")
    job.method = method


def _value_texts(chunk: Chunk, n_outputs: int) -> Coded:
    texts = {place: feature.texts for place, feature in enumerate(chunk.features) if feature.texts is not None}
    shared = pa.chunked_array([each.dictionary for each in texts.values()], pa.string()).combine_chunks()
    shared = shared.dictionary_encode()
    names, start = shared.dictionary.to_pylist(), 0
    codes = np.full((len(chunk), n_outputs, len(chunk.features) + 1), -1, code_type(len(names)))
    for place, each in texts.items():
        own = np.append(shared.indices[start : start + len(each.dictionary)], -1).astype(codes.dtype)
        codes[:, :, place] = own[each.indices.fill_null(-1).to_numpy(), np.newaxis]
        start += len(each.dictionary)
    return Coded(codes.ravel(), names)
