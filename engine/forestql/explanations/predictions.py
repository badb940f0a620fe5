"""Scores and predictions."""

from functools import partial
from typing import Any

import numpy as np

from forestql.execution.context import Context
from forestql.execution.job import Job, bind
from forestql.execution.result_columns import Repeated, ResultColumns, copied_columns, cycling, kept_columns
from forestql.execution.results import PerRow
from forestql.names import Names
from forestql.rows.binding import Chunk

WALK_ROWS = 1_024  # Their values stay in cache while all the trees are walked.
SMALL_TREE_ROWS = 8_192  # With fewer, the threads would spend much of their time waiting for Python's lock.


def predict(context: Context, rows: Any, *, key: str | None, keep: Names) -> PerRow:
    job = bind(context, rows, key=key, extras=copied_columns("keep", keep, "predict"))
    return job.per_row(partial(_columns, job), job.model.n_sums)


def sums_of(job: Job, chunk: Chunk) -> np.ndarray:
    """Rows by sums of trees."""
    max_rows = WALK_ROWS if job.model.small_trees is None else SMALL_TREE_ROWS
    blocks = job.in_blocks(len(chunk), lambda rows: job.model.sums(chunk.values(rows)), max_rows)
    return np.concatenate([np.empty((0, job.model.n_sums)), *blocks])


def scores_of(job: Job, chunk: Chunk) -> np.ndarray:
    """Rows by outputs."""
    return job.model.scores_from(sums_of(job, chunk))


def _columns(job: Job, chunk: Chunk) -> ResultColumns:
    outputs, scores = job.model.output_names, scores_of(job, chunk)
    return {
        "row_key": Repeated(chunk.keys, len(outputs)),
        "output": cycling(outputs, 1, len(chunk)),
        "score": scores.ravel(),
        "prediction": job.model.link(scores).flatten(),
        **job.origin_columns(scores.size, scale=job.model.info["scale"]),
        **kept_columns(chunk.extras, len(outputs)),
    }
