"""Scores and predictions."""

from typing import Any

import numpy as np
import pandas as pd

from forestql.execution.job import Job
from forestql.execution.result_columns import Repeated, ResultColumns, cycling, require_distinct
from forestql.names import Names, names_of
from forestql.rows.binding import Chunk


def predict(job: Job, rows: Any, key: str | None, keep: Names) -> pd.DataFrame:
    outputs = job.model.output_names
    require_distinct(names_of(keep), ["row_key", "output", "score", "prediction"], "keep")

    def lines(chunk: Chunk) -> ResultColumns:
        scores = scores_of(job, chunk)
        return {
            "row_key": Repeated(chunk.keys, len(outputs)),
            "output": cycling(outputs, 1, len(chunk)),
            "score": scores.ravel(),
            "prediction": job.model.link(scores).flatten(),
            **{name: Repeated(values, len(outputs)) for name, values in chunk.extras.items()},
        }

    job.bind(rows, key=key, extras=names_of(keep))
    return job.per_row(lines, len(outputs))


def scores_of(job: Job, chunk: Chunk) -> np.ndarray:
    """Rows by outputs."""
    blocks = job.in_blocks(len(chunk), lambda rows: job.model.scores(chunk.values(rows)), most=1024)
    return np.concatenate([np.empty((0, len(job.model.outputs))), *blocks])
