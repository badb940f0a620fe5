"""Questions about runs, which are long explain results. The SQL macros of the same names answer them."""

from collections.abc import Sequence
from typing import Any

import pandas as pd

from forestql.errors import ForestQLError
from forestql.execution.context import Context
from forestql.execution.results import Query
from forestql.execution.sql_inputs import as_input
from forestql.explanations.run_origins import INDEX, POSITION, Origin, check_index, checked_origins

RUN_COLUMNS = ["row_key", "output", "feature", "value", "value_text", "contribution"]
LARGEST_CHANGE_FIRST = "order by output, abs(change) desc, feature"


def reasons(context: Context, run: Any, *, k: int, direction: str, row_key: Any) -> Query:
    sql = "from fql.reasons(?, k := ?, direction := ?, row_key := ?) order by row_key, output, rank"
    return query_runs(context, [run], sql, k, direction, row_key)


def drivers(context: Context, run: Any, rows: Any, *, key: str | None, segment: str) -> Query:
    sql = "from fql.drivers(?, ?, ?, ?) order by segment, output, mean_abs desc, feature"
    return _query_joined(context, run, rows, key, segment, sql)


def drift(context: Context, before: Any, after: Any) -> Query:
    return query_runs(context, [before, after], f"from fql.drift(?, ?) {LARGEST_CHANGE_FIRST}")


def drift_within(
    context: Context, run: Any, rows: Any, *, key: str | None, period: str, before: Any, after: Any
) -> Query:
    # Columns of periods and intervals are read as text.
    values = (str(each) if isinstance(each, pd.Period | pd.Interval) else each for each in (before, after))
    sql = f"from fql.drift_within(?, ?, ?, ?, ?, ?) {LARGEST_CHANGE_FIRST}"
    return _query_joined(context, run, rows, key, period, sql, *values)


def query_runs(context: Context, runs: Sequence[Any], sql: str, *values: Any, n_models: int = 1) -> Query:
    """A query whose first parameters are the names of runs, one of which is of the context's model."""
    provenance, _ = checked_origins(context, runs, n_models)
    names, inputs = [], {}
    for number, run in enumerate(runs, start=1):
        name, own_inputs = as_input(context.session, run, _alias(run, number), RUN_COLUMNS)
        names.append(name)
        inputs.update(own_inputs)
    return Query(provenance, sql, (*names, *values), inputs)


def _query_joined(context: Context, run: Any, rows: Any, key: str | None, column: str, sql: str, *values: Any) -> Query:
    """A query whose first parameters are a run, a business table, its key and one more of its columns."""
    provenance, origins = checked_origins(context, [run], n_models=1)
    if key is None:
        rows, key = _with_index(rows, origins)
    rows_name, rows_inputs = as_input(context.session, rows, "fql_given", [key, column])
    run_name, run_inputs = as_input(context.session, run, _alias(run, 1), RUN_COLUMNS)
    return Query(provenance, sql, (run_name, rows_name, key, column, *values), rows_inputs | run_inputs)


def _alias(run: Any, number: int) -> str:
    """Its ending tells fql_private.runs_guard what fql.runs would."""
    is_positional = isinstance(run, pd.DataFrame) and run.attrs.get("key") == POSITION
    return f"given run {number} by position" if is_positional else f"given run {number}"


def _with_index(rows: Any, origins: list[Origin]) -> tuple[pd.DataFrame, str]:
    """A DataFrame with its index as a column, and that column's name."""
    if not isinstance(rows, pd.DataFrame) or isinstance(rows.index, pd.MultiIndex):
        raise ForestQLError("Name the column that holds the run's row_key with key=.")
    if rows.index.name is None:
        check_index(rows, origins)
    key = INDEX if rows.index.name is None else f"{rows.index.name} {INDEX}"
    return rows.assign(**{key: rows.index}), key
