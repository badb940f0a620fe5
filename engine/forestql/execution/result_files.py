"""A result as a CSV, JSON or Parquet file."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

import duckdb

from forestql.duck.arrow_tables import declared_type
from forestql.duck.atomic_files import require_new, written_aside
from forestql.duck.exporting import FORMULA, NUMBER, exported
from forestql.duck.opening import open_memory
from forestql.duck.quoting import identifier, literal
from forestql.duck.session import Session
from forestql.errors import ForestQLError, listed, plain_errors
from forestql.store.run_records import Part, Run

if TYPE_CHECKING:
    import pandas as pd
    import pyarrow as pa

OPTIONS = {"csv": "format csv, header", "json": "format json, array", "parquet": "format parquet"}


class OutputFile:
    """A file to pass as `into`. Its method `write` saves a result that you have already.

    Parameters:
        path: The file.
        format: "csv", "json" or "parquet". By default, the path's ending says which.

    Example:
        forest.predict("customers", "customer_id", into=forestql.OutputFile("scores.txt", "csv"))
    """

    def __init__(self, path: str | os.PathLike[str], format: str | None = None) -> None:
        if not isinstance(path, str | os.PathLike) or "\0" in str(path):
            raise ForestQLError(f"An output file needs a path, not {path!r}.")
        self.path = Path(path).expanduser()
        self.format = str(format or self.path.suffix[1:]).lower()
        if self.format not in OPTIONS:
            raise ForestQLError(f"Cannot write {self.path} as {self.format!r}. The formats are: {listed(OPTIONS)}.")

    def write(self, result: pd.DataFrame | duckdb.DuckDBPyRelation, *, replace: bool = False) -> None:
        """Write a result that you have already, or stream a DuckDB relation."""
        require_new(self.path, replace)
        with written_aside(self.path) as new, _scratch() as scratch:
            _copy(result if isinstance(result, duckdb.DuckDBPyRelation) else scratch.from_df(result), self.format, new)


Into = str | os.PathLike[str] | OutputFile | None  # A table's name, a file, or None for a DataFrame.


class ResultFile:
    """A result's file. Its path is checked before the work starts, and again before the file is replaced."""

    parts_held = 4  # The first, one in the queue, one being written and one being computed.

    def __init__(self, session: Session, file: OutputFile, *, replace: bool) -> None:
        require_new(file.path, replace)
        self._session, self._file, self._replace = session, file, replace

    def write_parts(self, parts: Iterable[Part], run: Callable[[], Run]) -> pd.DataFrame:
        """There must be at least one part. `run` is called last, when the rows have been counted."""
        from forestql.execution.streaming import stream

        with self._aside() as new, _scratch() as scratch:
            scratch.execute("set threads = 1")  # Several would keep the rows in order by holding them in memory.

            def copy(batches: Any, schema: pa.Schema) -> None:
                declared = {field.name: declared_type(field) for field in schema}
                columns = (
                    f"{identifier(name)}::{kind} as {identifier(name)}" if kind else identifier(name)
                    for name, kind in declared.items()
                )
                _copy(scratch.from_arrow(batches).project(", ".join(columns)), self._file.format, new)

            stream((part.rows for part in parts), copy)
        return self._record(run())

    def write_query(self, sql: str, values: Sequence[Any], run: Callable[[], Run]) -> pd.DataFrame:
        described = self._session.run(f"describe {sql}", *values)
        columns = [(name, duckdb.sqltype(kind).id) for name, kind, *_ in described]
        with self._aside() as new:
            self._session.run(_copy_statement(f"({sql})", columns, self._file.format, new), *values)
        return self._record(run())

    @contextmanager
    def _aside(self) -> Iterator[Path]:
        with written_aside(self._file.path) as new:
            yield new
            require_new(self._file.path, self._replace)

    def _record(self, run: Run) -> pd.DataFrame:
        import pandas as pd

        return pd.DataFrame([{"file": str(self._file.path), **run.record()}])


@contextmanager
def _scratch() -> Iterator[duckdb.DuckDBPyConnection]:
    with plain_errors(), open_memory() as scratch:
        scratch.execute("set enable_progress_bar = false")
        yield scratch


def _copy(rows: duckdb.DuckDBPyRelation, form: str, path: Path) -> None:
    columns = [(name, kind.id) for name, kind in zip(rows.columns, rows.types, strict=True)]
    rows.query("fql_result", _copy_statement("fql_result", columns, form, path))


def _copy_statement(source: str, columns: Sequence[tuple[str, str]], form: str, path: Path) -> str:
    """`columns` has the name and type of each of the source's columns."""
    values = ", ".join(
        f"{exported(f'#{number}', kind, form)} as {identifier(_header(name, form))}"
        for number, (name, kind) in enumerate(columns, 1)
    )
    return f"copy (select {values} from {source}) to {literal(str(path))} ({OPTIONS[form]}, use_tmp_file false)"


def _header(name: str, form: str) -> str:
    return "'" + name if form == "csv" and re.match(FORMULA, name) and not re.match(NUMBER, name) else name
