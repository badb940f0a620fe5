"""The rows nearest to each row, by the leaves that they share. fql.similar_rows is the same in SQL."""

from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from forestql.execution.job import Job
from forestql.execution.result_columns import Repeated, ResultColumns
from forestql.execution.row_samples import HeldRows, all_rows, require_count
from forestql.explanations.leaves import leaves_by_tree
from forestql.kernels.proximity import find_nearest, sort_by_leaf
from forestql.kernels.walk import find_leaves
from forestql.rows.binding import Chunk

MAX_NEIGHBOURS = 100_000


def similar_rows(job: Job, rows: Any, key: str | None, k: int, among: Any) -> pd.DataFrame:
    require_count("k", k, most=MAX_NEIGHBOURS)
    searched = all_rows(job, rows if among is None else among, key=key, keyed=True)
    searched_leaves = leaves_by_tree(job, searched)
    spans, members = _members(job, searched_leaves)
    by_priority = pc.array_sort_indices(searched.keys, order="descending").to_numpy()  # The lowest key wins a tie.
    priority = np.empty(len(searched), np.int64)
    priority[by_priority] = np.arange(len(searched))
    k, n_done = min(k, len(searched)), 0

    def lines(chunk: Chunk) -> ResultColumns:
        nonlocal n_done
        own = np.arange(n_done, n_done + len(chunk)) if among is None else np.full(len(chunk), -1)
        n_done += len(chunk)
        matches = np.zeros((len(chunk), k), np.int64)

        def fill(block: slice) -> None:
            leaves = find_leaves(*job.model.walkable(chunk.values(block)))
            find_nearest(leaves, spans, members, priority, own[block], matches[block])

        job.in_blocks(len(chunk), fill, most=512)
        matches = np.sort(matches, axis=1)[:, ::-1]
        row, rank = np.nonzero(matches)
        shared, found = np.divmod(matches[row, rank], 1 << 32)
        return {
            "row_key": Repeated(chunk.keys.take(row), 1),
            "rank": (rank + 1).astype(np.int32),
            "similar_key": Repeated(searched.keys.take(by_priority[found]), 1),
            "similarity": shared / len(members),
        }

    if among is None:
        job.rows = HeldRows(job.rows, searched)
    else:
        job.bind(rows, key=key)
    if "row_key" in searched.original_types:
        job.rows.original_types = job.rows.original_types | {"similar_key": searched.original_types["row_key"]}
    job.progress.total = job.rows.source.n_rows and job.rows.source.n_rows + len(searched)
    return job.per_row(lines, k)


def _members(job: Job, leaves: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Where each leaf's rows are listed, and for each tree the list."""
    starts = job.model.trees.starts
    spans, members = np.zeros((starts[-1], 2), np.uint32), np.empty_like(leaves)
    with ThreadPoolExecutor(job.threads) as pool:
        list(pool.map(sort_by_leaf, leaves, starts[:-1], starts[1:], [spans] * len(leaves), members))
    return spans, members
