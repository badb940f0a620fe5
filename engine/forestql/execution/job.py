"""What every method needs: the model, the rows, the cores, and somewhere for the result to go."""

from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, Self, TypeVar

import pandas as pd
import pyarrow as pa

from forestql.checks.memory import fits_in_memory
from forestql.duck.session import Session
from forestql.errors import ForestQLError
from forestql.execution.result_columns import ResultColumns, to_arrow, to_frame
from forestql.execution.sinks import Into, open_sink
from forestql.model.compiled import CompiledModel
from forestql.progress import Progress
from forestql.rows.any_rows import open_source
from forestql.rows.binding import BoundRows, Chunk
from forestql.rows.original_types import OriginalType
from forestql.rows.source import Expected
from forestql.store.result_tables import Run

Result = TypeVar("Result")

BLOCK_ROWS = 8_192  # Enough rows to be worth bringing a deep tree into cache for.
MIN_ROWS = 64  # Too few to be worth a thread of their own.
CHUNK_RESULT_ROWS = 4_000_000  # Result lines held at once while streaming.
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
        into: Into,
        replace: bool = False,
        progress: bool | None,
    ) -> None:
        self._sink = open_sink(session, into, replace)
        self.session, self.model, self.kind = session, model, kind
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
        size = max(min(MIN_ROWS, most), -(-n_rows // (rounds * self.threads)))
        blocks = [slice(start, min(start + size, n_rows)) for start in range(0, n_rows, size)]
        results = []
        for block, result in zip(blocks, (self._pool.map if len(blocks) > 1 else map)(work, blocks), strict=True):
            results.append(result)
            self.progress.advance(block.stop - block.start)
        return results

    def chunks(self, lines_per_row: int) -> Iterable[Chunk]:
        """The bound rows, in chunks whose results fit easily in memory."""
        return self.rows.chunks(max(1, CHUNK_RESULT_ROWS // max(lines_per_row, len(self.model.columns))))

    def per_row(self, lines_of: Callable[[Chunk], ResultColumns], lines_per_row: int) -> pd.DataFrame:
        """A result with rows for each input row: whole as a DataFrame, or streamed to a table or file."""
        if self._sink:
            parts = (
                self._declared(to_arrow(lines_of(chunk)))
                for chunk in self.chunks(lines_per_row * self._sink.parts_held)
            )
            return self._sink.write_parts(parts, self._run)
        chunk = self.rows.whole()
        _require_room(len(chunk) * lines_per_row)
        return self._described(to_frame(lines_of(chunk)))

    def summary(self, table: pa.Table) -> pd.DataFrame:
        """A small result, as a DataFrame or to a table or file."""
        if self._sink:
            return self._sink.write_parts([self._declared(table)], self._run)
        return self._described(table.to_pandas())

    def answer(self, sql: str, *values: Any) -> pd.DataFrame:
        """A query's result, as a DataFrame or straight to a table or file, whatever its size."""
        if self._sink:
            return self._sink.write_query(sql, values, self._run)
        return self.summary(self.session.arrow(sql, *values))

    def _described(self, result: pd.DataFrame) -> pd.DataFrame:
        """What fql.runs would record, for charts to label themselves by."""
        for name, original in self._original_types.items():
            if name in result:
                result[name] = original.values(result[name])
        result.attrs |= {"model": self.name, "kind": self.kind, "method": self.method, "scale": self.scale}
        result.attrs |= {name: self.model.info[name] for name in ("model_id", "link")}
        result.attrs["key"] = self._key_name
        return result

    def _declared(self, table: pa.Table) -> pa.Table:
        """With the SQL type of each column that was read as text."""
        types = {name: {"sql_type": original.sql_type} for name, original in self._original_types.items()}
        fields = (field.with_metadata(types[field.name]) if field.name in types else field for field in table.schema)
        return pa.table(table.columns, schema=pa.schema(fields))

    @property
    def _original_types(self) -> dict[str, OriginalType]:
        return self.rows.original_types if hasattr(self, "rows") else {}

    @property
    def _key_name(self) -> str | None:
        return self.rows.key_name if hasattr(self, "rows") else None

    def _run(self) -> Run:
        source, n_rows = (self.rows.source.description, self.rows.n_read) if hasattr(self, "rows") else (None, None)
        model_id = self.model.info["model_id"]
        return Run(self.name, model_id, self.kind, self.method, self.scale, source, self._key_name, n_rows)


def _require_room(n_lines: int) -> None:
    if not fits_in_memory(n_lines * LINE_BYTES):
        raise ForestQLError(
            f"The result has {n_lines:,} rows, too many for this process's memory. "
            "Stream it to a table or file with into= (--into or --out)."
        )
