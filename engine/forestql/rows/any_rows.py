"""Whatever the user calls rows, as a Source."""

import os
import sys
from dataclasses import replace
from typing import Any

import duckdb
import numpy as np
import pandas as pd
import pyarrow as pa

from forestql.duck.quoting import identifier, same_identifier
from forestql.duck.session import Session
from forestql.errors import ForestQLError, plain_errors
from forestql.rows.files.description import File
from forestql.rows.files.reader import open_file
from forestql.rows.frames import from_numpy, from_pandas, from_sparse
from forestql.rows.source import Expected, Source, from_relation, from_stream


def open_source(rows: Any, session: Session, expected: Expected | None = None) -> Source:
    expected = expected or Expected()
    if isinstance(rows, pd.Series):
        rows = rows.to_frame().T.infer_objects()
    if isinstance(rows, pd.DataFrame):
        return from_pandas(rows)
    if isinstance(rows, np.ndarray):
        return from_numpy(rows, expected)
    if "scipy.sparse" in sys.modules and sys.modules["scipy.sparse"].issparse(rows):
        return from_sparse(rows, expected)
    if isinstance(rows, duckdb.DuckDBPyRelation):
        return from_relation(rows, "relation")
    if isinstance(rows, str) and (table := find_table(rows, session)):
        with plain_errors():
            return replace(from_relation(session.connection.sql(f"from {identifier(*table)}"), rows), table=table)
    if isinstance(rows, str | os.PathLike | File):
        return open_file(rows if isinstance(rows, File) else File(rows), expected, session.connection)
    if "polars" in sys.modules and isinstance(rows, sys.modules["polars"].LazyFrame):
        rows = rows.collect()
    if hasattr(rows, "__arrow_c_stream__"):
        source = from_stream(pa.RecordBatchReader.from_stream(rows), type(rows).__name__)
        return replace(source, is_arrow_frame=hasattr(rows, "shape"))
    raise ForestQLError(
        f"Cannot read rows from a {type(rows).__name__}. Pass a pandas or polars frame, an Arrow table or stream, "
        "a NumPy array, a SciPy sparse matrix, a DuckDB relation, a table's name or a file's path."
    )


def find_table(name: str, session: Session) -> tuple[str, ...] | None:
    """A table's catalog, schema and name, or None. Asked directly, DuckDB would also try files and variables."""
    with plain_errors():
        found = session.connection.execute(
            """
            select table_catalog, table_schema, table_name, [
                concat_ws('.', table_catalog, table_schema, table_name),
                case when table_schema = 'main' then table_catalog || '.' || table_name end,
                case when in_search_path(table_catalog, 'main') then table_schema || '.' || table_name end,
                case when in_search_path(table_catalog, table_schema) then table_name end
            ]
            from information_schema.tables
            where ends_with(lower(?), lower(table_name))
            order by
                table_catalog = 'temp' desc,
                table_catalog = current_database() desc,
                table_schema = current_schema() desc
            """,
            [name],
        ).fetchall()
    for catalog, schema, table, spellings in found:
        if any(same_identifier(name, spelling) for spelling in spellings if spelling):
            return catalog, schema, table
    return None
