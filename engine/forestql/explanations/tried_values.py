"""Rows' sums of trees at each value that fql_private.flip_values gives. fql_private.stretch_sums is the same in SQL."""

from itertools import pairwise

import numpy as np
import pyarrow as pa

from forestql.execution.result_columns import Coded
from forestql.explanations.sweeps import BLOCK_SCORES
from forestql.explanations.what_ifs import sums_at_points
from forestql.kernels.encoding import FIRST_LABEL, encode_numbers
from forestql.kernels.grid_reach import reach_of
from forestql.kernels.grid_scores import add_curves
from forestql.model.compiled import CompiledModel
from forestql.rows.binding import Chunk
from forestql.rows.values import Values


class TriedValues:
    """The values, laid out for the kernels. A point is a value's index."""

    def __init__(self, model: CompiledModel, tried: pa.Table) -> None:
        self._model = model
        self.positions = tried["position"].to_numpy()
        self.starts = np.searchsorted(self.positions, np.arange(len(model.columns) + 1))
        self.numbers = np.array(tried["value"].to_numpy(), float)  # NaN for a label.
        self.rising_order = np.lexsort([self.numbers, self.positions])  # A placeholder's point is out of order.
        texts = tried["value_text"].combine_chunks().dictionary_encode()
        self.texts = Coded(texts.indices.fill_null(-1).to_numpy(), texts.dictionary.to_pylist())
        is_number, codes = tried["code"].is_null().to_numpy(), tried["code"].fill_null(0).to_numpy()
        self._values = Values(np.where(np.isnan(self.numbers), codes - FIRST_LABEL, self.numbers), texts)
        self.block_rows = max(16, BLOCK_SCORES // (model.n_sums * (len(self.numbers) + 1)))
        self.encoded = np.where(is_number, encode_numbers(self.numbers), codes.astype(np.uint64))
        self._reach = reach_of(model.trees, model.routes, self.encoded, self.starts)
        # The values to try for each feature that derived ones are computed from.
        self._inputs = {
            position: Values(self._values.numbers, None if column.labels is None else texts).take(np.arange(start, end))
            for position, (column, (start, end)) in enumerate(zip(model.columns, pairwise(self.starts), strict=True))
            if column.is_input and start < end
        }

    @property
    def has_inputs(self) -> bool:
        return bool(self._inputs)

    def take(self, points: np.ndarray) -> Values:
        return self._values.take(points.ravel())

    def jumps(self, chunk: Chunk, rows: slice) -> np.ndarray:
        """Rows by sums by points, plus one. Adding them up along the points gives the sums, without the intercepts."""
        model, values = self._model, chunk.values(rows)
        n_rows = values.shape[1]
        jumps = np.zeros((n_rows, model.n_sums, len(self.numbers) + 1))
        add_curves(*model.walkable(values), self._reach, np.arange(n_rows, dtype=np.uint32), jumps)
        if not self._inputs:
            return jumps
        sums = jumps.cumsum(axis=2)
        for position, points in self._inputs.items():
            own = slice(self.starts[position], self.starts[position + 1])
            sums[:, :, own] = sums_at_points(model, chunk, rows, {position: points})
        return np.diff(sums, prepend=0)

    def sums(self, chunk: Chunk, rows: slice) -> np.ndarray:
        """Rows by sums by points, plus one."""
        jumps = self.jumps(chunk, rows)
        jumps[:, :, 0] += self._model.intercepts
        return jumps.cumsum(axis=2, out=jumps)

    def predictions(self, chunk: Chunk, rows: slice) -> np.ndarray:
        """Rows by outputs by points, plus one."""
        return np.ascontiguousarray(self._model.steps(self.sums(chunk, rows).swapaxes(1, 2)).swapaxes(1, 2))
