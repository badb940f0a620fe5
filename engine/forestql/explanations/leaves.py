"""The leaves that rows reach."""

from typing import Any

import numpy as np
import pandas as pd

from forestql.execution.job import Job
from forestql.execution.result_columns import Repeated, ResultColumns
from forestql.kernels.walk import find_leaves
from forestql.rows.binding import Chunk


def leaves(job: Job, rows: Any, key: str | None) -> pd.DataFrame:
    trees = np.arange(job.model.info["n_trees"], dtype=np.int32)

    def lines(chunk: Chunk) -> ResultColumns:
        return {
            "row_key": Repeated(chunk.keys, len(trees)),
            "tree": np.tile(trees, len(chunk)),
            "leaf": job.model.trees.node[leaves_by_tree(job, chunk)].T.ravel(),
        }

    job.bind(rows, key=key)
    return job.per_row(lines, len(trees))


def leaves_by_tree(job: Job, chunk: Chunk) -> np.ndarray:
    """Trees by rows: each leaf as a place in the model's `trees`."""
    leaves = np.empty((job.model.info["n_trees"], len(chunk)), np.uint32)

    def fill(rows: slice) -> None:
        leaves[:, rows] = find_leaves(*job.model.walkable(chunk.values(rows)))

    job.in_blocks(len(chunk), fill, most=1024)
    return leaves
