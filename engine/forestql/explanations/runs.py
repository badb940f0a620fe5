"""Questions about runs, which are long explain results. The SQL macros of the same names answer them."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import pandas as pd

from forestql.errors import ForestQLError
from forestql.execution.context import Context
from forestql.execution.results import Query
from forestql.execution.sql_inputs import as_input
from forestql.explanations.run_origins import INDEX, ORIGIN_COLUMNS, POSITION, check_index, provenance_of, with_origin

RUN_COLUMNS = ["row_key", "output", "feature", "value", "value_text", "contribution"]
CHECKED_COLUMNS = [*ORIGIN_COLUMNS, "rank", "sentence"]  # The last two mark a result of reasons.
LARGEST_CHANGE_FIRST = "order by output, abs(change) desc, feature"


def reasons(context: Context, run: Any, *, k: int, direction: str, row_key: Any) -> Query:
    sql = "from fql.reasons(?, k := ?, direction := ?, row_key := ?) order by row_key, output, rank"
    query = query_runs(context, [run], sql, k, direction, row_key, row_key=row_key)
    if row_key is None:
        with context.session.exposing(**query.inputs):
            context.session.run("from fql_private.guard(fql_private.whole_run_error(?))", query.values[0])
    return query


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


def query_runs(context: Context, runs: Sequence[Any], sql: str, *values: Any, row_key: Any = None) -> Query:
    """A query whose first parameters are the names of runs. With `row_key`, it reads only that row of them."""
    names, inputs = [], {}
    for number, run in enumerate(runs, start=1):
        name, own_inputs = as_input(
            context.session, with_origin(run), _alias(run, number), RUN_COLUMNS, CHECKED_COLUMNS
        )
        names.append(name)
        inputs.update(own_inputs)
    with context.session.exposing(**inputs):
        provenance = provenance_of(context, names, row_key)
    return Query(provenance, sql, (*names, *values), inputs)


def _query_joined(context: Context, run: Any, rows: Any, key: str | None, column: str, sql: str, *values: Any) -> Query:
    """A query whose first parameters are a run, a business table, its key and one more of its columns."""
    query = query_runs(context, [run], sql)
    if key is None:
        rows, key = _with_index(context, rows, run)
    name, inputs = as_input(context.session, rows, "fql_given", [key, column])
    return replace(query, values=(*query.values, name, key, column, *values), inputs={**query.inputs, **inputs})


def _alias(run: Any, number: int) -> str:
    """Its ending tells fql_private.runs_guard what fql.runs would."""
    is_positional = isinstance(run, pd.DataFrame) and run.attrs.get("key") == POSITION
    return f"given run {number} by position" if is_positional else f"given run {number}"


def _with_index(context: Context, rows: Any, run: Any) -> tuple[pd.DataFrame, str]:
    """A DataFrame with its index as a column, and that column's name."""
    if not isinstance(rows, pd.DataFrame) or isinstance(rows.index, pd.MultiIndex):
        raise ForestQLError("Name the column that holds the run's row_key with key=.")
    if rows.index.name is None:
        check_index(context, rows, run)
    key = INDEX if rows.index.name is None else f"{rows.index.name} {INDEX}"
    return rows.assign(**{key: rows.index}), key
