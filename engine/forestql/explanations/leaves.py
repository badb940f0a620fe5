"""The leaves that rows reach."""

from functools import partial
from typing import Any

import numpy as np

from forestql.execution.context import Context
from forestql.execution.job import Job, bind
from forestql.execution.result_columns import Repeated, ResultColumns
from forestql.execution.results import PerRow
from forestql.kernels.walk import find_leaves
from forestql.rows.binding import Chunk


def leaves(context: Context, rows: Any, *, key: str | None) -> PerRow:
    job = bind(context, rows, key=key)
    return job.per_row(partial(_columns, job), job.model.info["n_trees"])


def leaves_by_tree(job: Job, chunk: Chunk) -> np.ndarray:
    """Trees by rows: each leaf as an index into the model's `trees`."""
    leaves = np.empty((job.model.info["n_trees"], len(chunk)), np.uint32)

    def fill(rows: slice) -> None:
        leaves[:, rows] = find_leaves(*job.model.walkable(chunk.values(rows)))

    job.in_blocks(len(chunk), fill, max_rows=1024)
    return leaves


def _columns(job: Job, chunk: Chunk) -> ResultColumns:
    trees = np.arange(job.model.info["n_trees"], dtype=np.int32)
    return {
        "row_key": Repeated(chunk.keys, len(trees)),
        "tree": np.tile(trees, len(chunk)),
        "leaf": job.model.trees.node[leaves_by_tree(job, chunk)].T.ravel(),
    }
