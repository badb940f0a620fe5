"""The leaves that rows reach."""

from typing import Any

import numpy as np
import pandas as pd

from forestql.kernels.walk import find_leaves
from forestql.methods.job import Job
from forestql.methods.lines import Lines, Repeated
from forestql.rows.chunks import Chunk


def leaves(job: Job, rows: Any, key: str | None) -> pd.DataFrame:
    trees = np.arange(job.model.info["n_trees"], dtype=np.int32)

    def lines(chunk: Chunk) -> Lines:
        return {
            "row_key": Repeated(chunk.keys, len(trees)),
            "tree": np.tile(trees, len(chunk)),
            "leaf": job.model.trees.node[leaves_of(job, chunk)].ravel(),
        }

    job.bind(rows, key=key)
    return job.per_row(lines, len(trees))


def leaves_of(job: Job, chunk: Chunk) -> np.ndarray:
    """Rows by trees: each leaf as a place in the model's `trees`."""
    reached = np.empty((len(chunk), job.model.info["n_trees"]), np.uint32)

    def fill(rows: slice) -> None:
        reached[rows] = find_leaves(*job.model.walkable(chunk.values(rows))).T

    job.in_blocks(len(chunk), fill, most=1024)
    return reached
