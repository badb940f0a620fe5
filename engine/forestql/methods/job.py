"""What every method needs: the model, the rows, the cores, and somewhere for the result to go."""

import os
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any, Self, TypeVar

import pandas as pd
import pyarrow as pa

from forestql.errors import ForestQLError
from forestql.methods.lines import Lines, to_arrow, to_frame
from forestql.model.compiled import CompiledModel
from forestql.progress import Progress
from forestql.rows.chunks import BoundRows, Chunk
from forestql.rows.source import Expected
from forestql.rows.sources import open_source
from forestql.store.runs import Run, require_free, store_run, write_parts
from forestql.store.session import Session

Result = TypeVar("Result")

BLOCK_ROWS = 8_192  # Enough rows to be worth bringing a deep tree into cache for.
FEWEST_ROWS = 64  # Too few to be worth a thread of their own.
CHUNK_LINES = 4_000_000  # Result lines held at once while streaming.
LINE_BYTES = 32


class Job:
    """One call of one method."""

    rows: BoundRows

    def __init__(
        self,
        session: Session,
        model: CompiledModel,
        kind: str,
        *,
        into: str | None,
        replace: bool = False,
        progress: bool | None,
    ) -> None:
        if into is not None:
            require_free(session, into, replace)
        self._replace = replace
        self.session, self.model, self.kind, self.into = session, model, kind, into
        self._stored = model
        self.name: str = model.info["model"]
        self.method: str = kind
        self.scale: str = model.info["scale"]
        self.threads = session.threads
        self.progress = Progress(kind, progress)
        self._pool = ThreadPoolExecutor(self.threads)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._pool.shutdown(cancel_futures=True)
        self.progress.close()

    def bind(self, rows: Any, *, key: str | None = None, extras: Sequence[str] = (), keyed: bool = True) -> BoundRows:
        """Make these the job's rows, which fql.runs records. Read `model` only afterwards: it follows their types."""
        self.rows = self.open(rows, key=key, extras=extras, keyed=keyed)
        self.model = self._stored.given_floats(self.rows.floats())
        self.progress.total = self.rows.source.n_rows
        return self.rows

    def open(self, rows: Any, **options: Any) -> BoundRows:
        """Find the model's columns in some rows."""
        source = open_source(rows, self.session, Expected.of(self.model.columns))
        return BoundRows(source, self.model.columns, self.model.info["n_inputs"], **options)

    def in_blocks(self, n_rows: int, work: Callable[[slice], Result], most: int = BLOCK_ROWS) -> list[Result]:
        """Do `work` on blocks of at most `most` rows, on all cores. Ctrl-C stops it between blocks."""
        rounds = max(1, -(-n_rows // (most * self.threads)))
        size = max(min(FEWEST_ROWS, most), -(-n_rows // (rounds * self.threads)))
        blocks = [slice(start, min(start + size, n_rows)) for start in range(0, n_rows, size)]
        results = []
        for block, result in zip(blocks, (self._pool.map if len(blocks) > 1 else map)(work, blocks), strict=True):
            results.append(result)
            self.progress.advance(block.stop - block.start)
        return results

    def chunks(self, lines_per_row: int) -> Iterable[Chunk]:
        """The bound rows, in chunks whose results fit easily in memory."""
        return self.rows.chunks(max(1, CHUNK_LINES // max(lines_per_row, len(self.model.columns))))

    def per_row(self, lines_of: Callable[[Chunk], Lines], lines_per_row: int) -> pd.DataFrame:
        """A result with lines for each row: whole as a DataFrame, or streamed to a table."""
        if self.into is not None:
            parts = (to_arrow(lines_of(chunk)) for chunk in self.chunks(lines_per_row))
            return self._store(self.into, partial(write_parts, self.session, parts))
        chunk = self.rows.whole()
        _require_room(len(chunk) * lines_per_row)
        return self._described(to_frame(lines_of(chunk)))

    def summary(self, table: pa.Table) -> pd.DataFrame:
        """A small result, as a DataFrame or to a table."""
        if self.into is not None:
            return self._store(self.into, partial(write_parts, self.session, [table]))
        return self._described(table.to_pandas())

    def answer(self, sql: str, *values: Any) -> pd.DataFrame:
        """A query's result, as a DataFrame or straight to a table, whatever its size."""
        if self.into is not None:
            return self._store(
                self.into, lambda to: self.session.run(f"create or replace table {to} as {sql}", *values)
            )
        return self.summary(self.session.arrow(sql, *values))

    def _described(self, result: pd.DataFrame) -> pd.DataFrame:
        """What fql.runs would record, for charts to label themselves by."""
        result.attrs |= {"model": self.name, "kind": self.kind, "method": self.method, "scale": self.scale}
        result.attrs["model_id"] = self.model.info["model_id"]
        result.attrs["key"] = self._key_name
        return result

    @property
    def _key_name(self) -> str | None:
        return self.rows.key_name if hasattr(self, "rows") else None

    def _store(self, table: str, fill: Callable[[str], object]) -> pd.DataFrame:
        """Returns the table's line of fql.runs, since the result may be far larger than memory."""
        rows = getattr(self, "rows", None)
        source = rows and rows.source.description
        run = Run(self.name, self.model.info["model_id"], self.kind, self.method, self.scale, source, self._key_name)
        store_run(self.session, table, run, fill, lambda: rows and rows.n_read, self._replace)
        return self.session.frame("from fql.runs where table_name = ?", table)


def _require_room(n_lines: int) -> None:
    memory = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES") if hasattr(os, "sysconf") else 16 << 30
    if n_lines * LINE_BYTES > memory / 2:
        raise ForestQLError(
            f"The result has {n_lines:,} lines, too many for this machine's memory. "
            "Stream it to a table with into= (--into)."
        )
