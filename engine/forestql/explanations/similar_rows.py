"""The rows nearest to each row, by the leaves that they share. fql.similar_rows is the same in SQL."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pyarrow.compute as pc

from forestql.checks import limits
from forestql.checks.argument_values import require_count
from forestql.execution.context import Context
from forestql.execution.job import Job, bind
from forestql.execution.result_columns import Repeated, ResultColumns
from forestql.execution.results import PerRow
from forestql.execution.row_samples import all_rows, split
from forestql.explanations.leaves import leaves_by_tree
from forestql.kernels.proximity import find_nearest, sort_by_leaf
from forestql.kernels.walk import find_leaves
from forestql.rows.binding import Chunk


def similar_rows(context: Context, rows: Any, *, key: str | None, k: int, among: Any) -> PerRow:
    require_count("k", k, maximum=limits.MAX_NEIGHBOURS)
    candidates_context = context if among is None else replace(context, period=None)
    candidates_job = bind(candidates_context, rows if among is None else among, key=key)
    candidates = all_rows(candidates_job)
    index = LeafIndex(candidates_job, candidates, k, has_queried_rows=among is None)
    job = candidates_job if among is None else bind(context, rows, key=key)
    if n_rows := job.rows.source.n_rows:
        context.progress.total = n_rows + len(candidates)
    original_types = dict(job.rows.original_types)
    if "row_key" in candidates.original_types:
        original_types["similar_key"] = candidates.original_types["row_key"]
    result = job.per_row(partial(index.nearest, job), index.k, original_types=original_types)
    return replace(result, read=partial(split, candidates)) if among is None else result


class LeafIndex:
    """The candidate rows in each leaf.

    With `has_queried_rows`, the candidates are themselves queried, in order, and none may match itself.
    """

    def __init__(self, job: Job, candidates: Chunk, k: int, *, has_queried_rows: bool) -> None:
        self.k = min(k, len(candidates))
        self._keys, self._has_queried_rows, self._n_queried = candidates.keys, has_queried_rows, 0
        self._periods = candidates.periods
        self._spans, self._members = _members(job, leaves_by_tree(job, candidates))
        # The lowest key wins a tie.
        self._by_priority = pc.array_sort_indices(candidates.keys, order="descending").to_numpy()
        self._priority = np.empty(len(candidates), np.int64)
        self._priority[self._by_priority] = np.arange(len(candidates))

    def nearest(self, job: Job, chunk: Chunk) -> ResultColumns:
        start, self._n_queried = self._n_queried, self._n_queried + len(chunk)
        own = np.arange(start, self._n_queried) if self._has_queried_rows else np.full(len(chunk), -1)
        # The number of shared leaves in the high 32 bits, and the candidate's priority in the low ones.
        matches = np.zeros((len(chunk), self.k), np.int64)

        def fill(block: slice) -> None:
            leaves = find_leaves(*job.model.walkable(chunk.values(block)))
            find_nearest(leaves, self._spans, self._members, self._priority, own[block], matches[block])

        job.in_blocks(len(chunk), fill, max_rows=512)
        matches = np.sort(matches, axis=1)[:, ::-1]
        row, rank = np.nonzero(matches)
        n_shared, priority = np.divmod(matches[row, rank], 1 << 32)
        similar = self._by_priority[priority]
        return {
            "row_key": Repeated(chunk.keys.take(row), 1),
            "rank": (rank + 1).astype(np.int32),
            "similar_key": Repeated(self._keys.take(similar), 1),
            **({} if self._periods is None else {"similar_period": Repeated(self._periods.take(similar), 1)}),
            "similarity": n_shared / len(self._members),
        }


def _members(job: Job, leaves: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Where each leaf's rows are listed, and for each tree the list."""
    starts = job.model.trees.starts
    spans, members = np.zeros((starts[-1], 2), np.uint32), np.empty_like(leaves)
    with ThreadPoolExecutor(job.threads) as pool:
        list(pool.map(sort_by_leaf, leaves, starts[:-1], starts[1:], [spans] * len(leaves), members))
    return spans, members
