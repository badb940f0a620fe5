"""A model with the rows that it is to explain, and the threads that do the work."""

from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, TypeVar, cast

import numpy as np
import pyarrow as pa

from forestql.checks.argument_values import require_distinct
from forestql.duck.session import Session
from forestql.execution.context import Context
from forestql.execution.result_columns import Constant, Repeated, ResultColumns
from forestql.execution.results import PerRow, Provenance
from forestql.model.compiled import CompiledModel
from forestql.progress import Progress
from forestql.rows.any_rows import open_source
from forestql.rows.binding import BoundRows, Chunk
from forestql.rows.source import Expected, Source

Value = TypeVar("Value")

BLOCK_ROWS = 8_192  # Enough rows to be worth bringing a deep tree into cache for.
MIN_BLOCK_ROWS = 64  # Fewer are not worth a thread of their own.
CHUNK_RESULT_ROWS = 4_000_000  # Result rows held at once while streaming.


@dataclass(frozen=True)
class Job:
    """Made by `bind`."""

    context: Context
    model: CompiledModel  # As it is for these rows: a Pipeline scales float32 columns in float32.
    rows: BoundRows
    threads: int

    @property
    def session(self) -> Session:
        return self.context.session

    @property
    def name(self) -> str:
        return self.context.name

    @property
    def progress(self) -> Progress:
        return self.context.progress

    def in_blocks(self, n_rows: int, work: Callable[[slice], Value], max_rows: int = BLOCK_ROWS) -> list[Value]:
        """Do `work` on blocks of at most `max_rows` rows, on all threads. Ctrl-C stops it between blocks."""
        # Blocks of equal size, as many for each thread.
        rounds = max(1, ceil_divide(n_rows, max_rows * self.threads))
        size = max(min(MIN_BLOCK_ROWS, max_rows), ceil_divide(n_rows, rounds * self.threads))
        blocks = [slice(start, min(start + size, n_rows)) for start in range(0, n_rows, size)]
        pool, values = ThreadPoolExecutor(self.threads), []
        try:
            done = pool.map(work, blocks) if len(blocks) > 1 else map(work, blocks)
            for block, value in zip(blocks, done, strict=True):
                values.append(value)
                self.progress.advance(block.stop - block.start)
        finally:
            pool.shutdown(cancel_futures=True)
        return values

    def chunk_size(self, result_rows_per_row: int) -> int:
        """How many rows to read at once, so that they and their results fit easily in memory."""
        return max(1, CHUNK_RESULT_ROWS // max(result_rows_per_row, len(self.model.columns)))

    def chunks(self, result_rows_per_row: int) -> Iterable[Chunk]:
        return self.rows.chunks(self.chunk_size(result_rows_per_row))

    def provenance(self, **changes: Any) -> Provenance:
        """What made this job's result, with the rows that have been read so far."""
        info, rows = self.model.info, self.rows
        found = Provenance(
            model=self.name,
            model_id=info["model_id"],
            link=info["link"],
            kind=self.context.kind,
            method=self.context.kind,
            scale=info["scale"],
            source=rows.source.description,
            key=rows.key_name,
            n_rows=rows.n_read,
            has_periods=rows.period is not None,
            original_types=rows.original_types,
        )
        return replace(found, **changes)

    def origin_columns(self, size: int, **texts: str) -> ResultColumns:
        """The columns by which a result says what produced it: the model, its id, and then `texts`."""
        origin = {"model": self.name, "model_id": self.model.info["model_id"], **texts}
        return {name: Constant(text, size) for name, text in origin.items()}

    def per_row(self, compute: Callable[[Chunk], ResultColumns], result_rows_per_row: int, **changes: Any) -> PerRow:
        """The result of `compute` on this job's rows. `changes` are to its provenance."""
        if self.rows.period is not None:
            compute = partial(_with_periods, compute)
        return PerRow(self.provenance(**changes), compute, result_rows_per_row, self.rows.chunks, self.chunk_size)


def _with_periods(compute: Callable[[Chunk], ResultColumns], chunk: Chunk) -> ResultColumns:
    """A result with each row's period after its key. It is computed on numbered rows, to tell which row is which."""
    assert chunk.periods is not None
    columns = compute(replace(chunk, keys=pa.array(np.arange(len(chunk)))))
    require_distinct(list(columns), ["period"], "With period=, a feature")
    rows = cast(Repeated, columns.pop("row_key"))
    identity = {"row_key": chunk.keys, "period": chunk.periods}
    return {**{name: Repeated(values.take(rows.values), rows.times) for name, values in identity.items()}, **columns}


def bind(context: Context, rows: Any, *, key: str | None = None, extras: Sequence[str] = (), keyed: bool = True) -> Job:
    """Find the features, the key and some extra columns in the user's rows. With `keyed` off, they need no key."""
    return bind_source(context, source_of(context, rows), key=key, extras=extras, keyed=keyed)


def source_of(context: Context, rows: Any) -> Source:
    return open_source(rows, context.session, Expected.of(context.model.columns))


def bind_source(
    context: Context, source: Source, *, key: str | None = None, extras: Sequence[str] = (), keyed: bool = True
) -> Job:
    model = context.model
    if (period := context.period) is not None:
        require_distinct(extras, ["period"], "keep")
    rows = BoundRows(source, model.columns, model.info["n_inputs"], key=key, extras=extras, keyed=keyed, period=period)
    context.progress.total = source.n_rows
    return Job(context, model.given_floats(rows.floats()), rows, context.session.threads)


def ceil_divide(dividend: int, divisor: int) -> int:
    return -(-dividend // divisor)
