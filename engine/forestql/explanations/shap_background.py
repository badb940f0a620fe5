"""SHAP values against a background: all of its rows, a block at a time."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from itertools import product
from typing import Any

import numpy as np
import scipy  # It imports scipy.special on first use, which the path method never needs.

from forestql.errors import ForestQLError
from forestql.execution.job import BLOCK_ROWS, CHUNK_RESULT_ROWS, Job, ceil_divide, source_of
from forestql.explanations.shap_values import split_order_of
from forestql.kernels.encoding import encode_values
from forestql.kernels.shap.interventional import Patterns, Workspace, add_interventional_shap
from forestql.kernels.shap.simd import WIDTH, simd_array
from forestql.rows.binding import BoundRows, Chunk

TASK_WORK = 50_000_000  # Rows times splits between two steps of the progress bar.


class Background:
    """The rows that stand in for features that are left out."""

    def __init__(self, job: Job, rows: Any) -> None:
        self._job, self._order = job, split_order_of(job.model)
        self._n_path_features = max(1, int(self._order.max_path_features.max()))
        self._stop = np.zeros(1, bool)
        self._blocks, totals = [], []
        try:
            bound = BoundRows(source_of(job.context, rows), job.model.columns, job.model.info["n_inputs"], keyed=False)
            for chunk in bound.chunks(BLOCK_ROWS):
                values = chunk.values()
                self._blocks.append(self._encoded(values))
                totals.append(job.model.sums(values).sum(axis=0))
        except ForestQLError as error:
            raise ForestQLError(f"In the background: {error}") from error
        self._n_rows = bound.n_read
        if not self._n_rows:
            raise ForestQLError("The background has no rows. It needs at least one.")
        self.baselines = np.sum(totals, axis=0) / self._n_rows

    def add_shap(self, chunk: Chunk, out: np.ndarray, then: Callable[[slice], None]) -> None:
        """Add to `out`, rows by sums by features, and call `then` on each block of rows that is complete.

        Threads share out the trees, since rows cost less the more of them go together.
        """
        size = min(BLOCK_ROWS, max(WIDTH, CHUNK_RESULT_ROWS // (out.shape[1] * out.shape[2])))
        blocks = [slice(start, min(start + size, len(chunk))) for start in range(0, len(chunk), size)]
        work = len(self._order.splits) * (min(size, len(chunk)) + self._n_rows)
        n_trees, threads = len(self._order.max_path_features), self._job.threads
        tasks_per_thread = 1 + work // (threads * TASK_WORK)
        groups = np.array_split(np.arange(n_trees), min(n_trees, threads * tasks_per_thread))
        tasks = list(product(blocks, range(len(groups))))

        def sums_of(task: tuple[slice, int]) -> np.ndarray:
            return self._sums(chunk.values(task[0]), groups[task[1]])

        with ThreadPoolExecutor(threads) as pool:
            try:
                for (rows, group), sums in zip(tasks, pool.map(sums_of, tasks), strict=True):
                    out[rows, :, :-1] += sums.transpose(2, 0, 1)
                    n_rows = rows.stop - rows.start
                    self._job.progress.advance(n_rows * (group + 1) // len(groups) - n_rows * group // len(groups))
                    if group == len(groups) - 1:
                        then(rows)
            except BaseException:  # Ctrl-C must not wait for a large tree to be finished.
                self._stop[0] = True
                pool.shutdown(cancel_futures=True)
                raise

    def _sums(self, values: np.ndarray, trees: np.ndarray) -> np.ndarray:
        model, rows = self._job.model, self._patterns(*self._encoded(values))
        sums = np.zeros((model.n_sums, *values.shape))
        workspace = self._workspace(values.shape[1], min(self._n_rows, BLOCK_ROWS))
        for block in self._blocks:
            add_interventional_shap(self._order, trees, model.routes, rows, self._patterns(*block), workspace, sums)
        sums /= self._n_rows
        return sums

    def _encoded(self, values: np.ndarray) -> tuple[np.ndarray, bool]:
        encoded, coded = encode_values(values, self._job.model.coding)
        return encoded.T.copy(), coded

    def _patterns(self, encoded: np.ndarray, coded: bool) -> Patterns:
        """Above the root, at level 0, all rows have one pattern, which misses nothing."""
        n_levels, n_rows = self._order.n_levels, encoded.shape[1]
        return Patterns(
            encoded,
            coded,
            keys=np.zeros((n_levels, n_rows), np.uint16),
            tally=np.zeros((n_levels, 2 * n_rows), np.uint32),
            pattern=np.zeros((n_levels, 2, 2 * n_rows), np.uint16),
            misses=np.zeros((n_levels, n_rows + 1, ceil_divide(self._n_path_features, 64)), np.uint64),
            n_patterns=np.ones(n_levels, np.int64),
            sizes=np.zeros(n_rows + 1, np.uint32),
            table=np.zeros(8 * n_rows, np.uint16),
        )

    def _workspace(self, n_rows: int, n_others: int) -> Workspace:
        n_vectors, counts = ceil_divide(self._n_path_features, WIDTH), np.arange(self._n_path_features + 1)
        return Workspace(
            weights=scipy.special.beta(counts[:, np.newaxis] + 1, counts.clip(min=1)),
            missed=simd_array(n_others, n_vectors).reshape(n_others, -1),
            n_missed=np.zeros(n_others, np.uint16),
            missed_by=np.zeros((ceil_divide(n_others, 64), self._n_path_features), np.uint64),
            positions=np.zeros(self._n_path_features, np.uint16),
            shares=simd_array(2, n_rows, n_vectors).reshape(2, n_rows, -1),
            column=np.zeros(2 * n_rows),
            features=np.zeros(self._n_path_features, np.uint32),
            path=np.zeros(self._order.n_levels, np.int64),
            stop=self._stop,
        )
