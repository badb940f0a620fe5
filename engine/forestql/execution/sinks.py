"""Where a result goes: a DataFrame, a table, a file, or a stream of parts."""

import os
from collections.abc import Iterator
from dataclasses import replace

import pandas as pd
import pyarrow as pa

from forestql.checks.memory import require_room
from forestql.duck.session import Session
from forestql.errors import ForestQLError
from forestql.execution.result_columns import Constant, ResultColumns, to_arrow, to_pandas
from forestql.execution.result_files import Into, OutputFile, ResultFile
from forestql.execution.results import Lookup, PerRow, Provenance, Query, Result, Summary
from forestql.store.result_tables import ResultTable
from forestql.store.run_records import Part, Run

# Each takes Arrow parts or a query, and returns one row that describes what it wrote.
Writer = ResultTable | ResultFile


def open_sink(session: Session, into: Into, replace: bool, append: bool = False) -> Writer | None:
    """None if the result is to be returned. A name or path that cannot be written is refused now."""
    if append and not isinstance(into, str):
        raise ForestQLError("append=True (--append) adds to a table in the store. Name it with into= (--into).")
    if into is None:
        return None
    if isinstance(into, str):
        return ResultTable(session, into, replace=replace, append=append)
    if isinstance(into, os.PathLike):
        into = OutputFile(into)
    if not isinstance(into, OutputFile):
        raise ForestQLError(f"into= must be the name of a table, or a pathlib.Path for a file, not {into!r}.")
    return ResultFile(session, into, replace=replace)


def to_frame(session: Session, result: Result) -> pd.DataFrame:
    """The whole result in memory."""
    match result:
        case PerRow():
            [chunk] = result.read(None)
            require_room(len(chunk) * result.result_rows_per_row)
            frame = to_pandas(result.compute(chunk))
        case Summary():
            frame = result.table.to_pandas()
        case Lookup():
            frame = session.frame(result.sql, *result.values)
            frame.attrs |= result.attrs
            return frame
        case Query():
            with session.exposing(**result.inputs):
                frame = session.arrow(result.sql, *result.values).to_pandas()
    for name, original in result.provenance.original_types.items():
        if name in frame:
            frame[name] = original.values(frame[name])
    frame.attrs |= result.provenance.attrs()
    return frame


def write(session: Session, result: Result, writer: Writer) -> pd.DataFrame:
    """Write the result to a table or file, and return one row that describes it."""
    match result:
        case PerRow():
            parts = _CountedParts(result, writer.parts_held)
            return writer.write_parts(parts, parts.run)
        case Summary():
            return writer.write_parts([Part(_with_sql_types(result.table, result.provenance))], result.provenance.run)
        case Query():
            with session.exposing(**result.inputs):
                return writer.write_query(result.sql, result.values, result.provenance.run)


def to_stream(result: PerRow) -> Iterator[ResultColumns]:
    """The result's parts, each computed when it is asked for."""
    return map(result.compute, result.chunks())


class _CountedParts:
    """A result's parts as Arrow tables. The number of input rows is known only after the last one."""

    def __init__(self, result: PerRow, parts_held: int) -> None:
        self._result, self._parts_held, self._n_rows = result, parts_held, 0

    def __iter__(self) -> Iterator[Part]:
        provenance = self._result.provenance
        for chunk in self._result.chunks(self._parts_held):
            self._n_rows += len(chunk)
            columns = self._result.compute(chunk)
            constants = {name: values.value for name, values in columns.items() if isinstance(values, Constant)}
            inputs = pa.table({"row_key": chunk.keys} | ({} if chunk.periods is None else {"period": chunk.periods}))
            yield Part(_with_sql_types(to_arrow(columns), provenance), _with_sql_types(inputs, provenance), constants)

    def run(self) -> Run:
        return replace(self._result.provenance.run(), n_rows=self._n_rows)


def _with_sql_types(table: pa.Table, provenance: Provenance) -> pa.Table:
    """Declare the SQL type of each column that was read as text."""
    types = {name: {"sql_type": original.sql_type} for name, original in provenance.original_types.items()}
    fields = (field.with_metadata(types[field.name]) if field.name in types else field for field in table.schema)
    return pa.table(table.columns, schema=pa.schema(fields))
