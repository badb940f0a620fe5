"""Values as CSV, JSON and Parquet files must hold them."""

from forestql.duck.quoting import literal

# A spreadsheet runs a field that starts like this, unless it is just a number.
FORMULA, NUMBER = r"^[=+\-@\t\r]", r"^[+-]?\d*\.?\d+$"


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
