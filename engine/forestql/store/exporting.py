"""A result as a CSV, JSON or Parquet file."""

from __future__ import annotations

import re
from pathlib import Path
from typing import TYPE_CHECKING

import duckdb

from forestql.store.opening import open_memory
from forestql.store.quoting import identifier, literal

if TYPE_CHECKING:
    import pandas as pd

OPTIONS = {"csv": "format csv, header", "json": "format json, array", "parquet": "format parquet"}
# A spreadsheet runs a cell that starts so, unless it is just a number.
FORMULA, NUMBER = r"^[=+\-@\t\r]", r"^[+-]?\d*\.?\d+$"


def export(result: pd.DataFrame | duckdb.DuckDBPyRelation, form: str, path: Path) -> None:
    with open_memory() as scratch:
        scratch.execute("set enable_progress_bar = false")
        lines = result if isinstance(result, duckdb.DuckDBPyRelation) else scratch.from_df(result)
        columns = ", ".join(
            f"{exported(f'#{place}', kind.id, form)} as {identifier(_header(name, form))}"
            for place, (name, kind) in enumerate(zip(lines.columns, lines.types, strict=True), 1)
        )
        lines.query("fql_result", f"copy (select {columns} from fql_result) to {literal(str(path))} ({OPTIONS[form]})")


def _header(name: str, form: str) -> str:
    return "'" + name if form == "csv" and re.match(FORMULA, name) and not re.match(NUMBER, name) else name


def exported(column: str, kind: str, form: str) -> str:
    """SQL for a column's values as a file of this form must hold them. `kind` is its type, in lower case."""
    if form == "parquet" and kind in {"hugeint", "uhugeint"}:  # Any sum() gives these. DuckDB would write doubles.
        return f"{column}::decimal(38, 0)"
    if form == "csv" and kind in {"varchar", "enum"}:
        runs = f"regexp_matches({column}, {literal(FORMULA)}) and not regexp_matches({column}, {literal(NUMBER)})"
        return f"case when {runs} then '''' || {column} else {column}::varchar end"
    if form == "json" and kind in {"double", "float"}:  # JSON has no infinity.
        return f"case when isfinite({column}) then to_json({column}) else to_json({column}::varchar) end"
    return column
