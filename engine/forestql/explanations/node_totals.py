"""Sums over the rows that reach the upper nodes of the trees, from which rules are made."""

from dataclasses import replace

import numpy as np
import pyarrow as pa

from forestql.execution.job import BLOCK_ROWS, Job
from forestql.kernels.node_totals import add_node_totals, upper_levels
from forestql.rows.binding import Chunk


def node_totals(
    job: Job,
    chunk: Chunk,
    chosen: np.ndarray,
    depth: int,
    amounts: dict[str, np.ndarray],
    is_confirming: np.ndarray | None = None,
) -> pa.Table:
    """As fql_private.node_totals: n_rows and the sums of the rows' `amounts`, down to `depth` in the chosen trees."""
    half = np.zeros(len(chunk), np.uint8) if is_confirming is None else is_confirming.astype(np.uint8)
    trees, routes = upper_levels(job.model.trees, job.model.routes, chosen, depth, len(job.model.columns))
    upper, shape = replace(job.model, trees=trees, routes=routes), (len(trees.steps), 2, 1 + len(amounts))

    def of_block(rows: slice) -> np.ndarray:
        own = np.column_stack([np.ones(rows.stop - rows.start), *(each[rows] for each in amounts.values())])
        totals = np.zeros(shape)
        add_node_totals(*upper.walkable(chunk.values(rows)), half[rows], own, totals)
        return totals

    # Each block has totals of its own, so large trees get large blocks.
    totals = sum(job.in_blocks(len(chunk), of_block, max(BLOCK_ROWS, len(trees.steps))), np.zeros(shape))
    left = trees.steps["left"]
    splits = np.flatnonzero(left != np.arange(len(left)))
    for _ in range(depth):  # Each pass completes one more level.
        totals[splits] = totals[left[splits]] + totals[left[splits] + 1]
    nodes, halves = np.nonzero(totals[:, :, 0])
    tree = chosen[np.searchsorted(trees.starts, nodes, "right") - 1].astype(np.int32)
    keys = {"tree": tree, "node": trees.node[nodes], "is_confirming": halves == 1}
    return pa.table(keys | dict(zip(["n_rows", *amounts], totals[nodes, halves].T, strict=True)))
