"""Questions about runs, which are long explain results. The SQL macros of the same names answer them."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from forestql.errors import ForestQLError
from forestql.execution.context import Context
from forestql.execution.results import Query
from forestql.execution.sql_inputs import as_input
from forestql.explanations.run_origins import INDEX, ORIGIN_COLUMNS, POSITION, check_index, provenance_of, with_origin

RUN_COLUMNS = ["row_key", "output", "feature", "value", "value_text", "contribution"]
OPTIONAL_COLUMNS = [
    *ORIGIN_COLUMNS,
    "period",
    "is_unseen",
    "rank",
    "sentence",
]  # The last two mark a result of reasons.
LARGEST_CHANGE_FIRST = "output, abs(change) desc, feature"
BY_PERIOD = "fql_private.period_order(period), period"


def reasons(context: Context, run: Any, *, k: int, direction: str, row_key: Any, period: Any) -> Query:
    sql = "from fql.reasons(?, k := ?, direction := ?)"
    order = f"order by row_key, {BY_PERIOD}, output, rank"
    return _query_per_row(context, run, sql, [k, direction], order, row_key, period)


def waterfall(context: Context, run: Any, *, top: int, row_key: Any, period: Any) -> Query:
    """The macro sorts its own result."""
    return _query_per_row(context, run, "from fql.waterfall(?, top := ?)", [top], "", row_key, period)


def drivers(context: Context, run: Any, rows: Any, *, key: str | None, segment: str) -> Query:
    order = f"order by {BY_PERIOD}, segment, output, mean_abs desc, feature"
    if rows is None:
        return query_runs(context, [run], f"from fql.drivers(?, segment := ?) {order}", segment, kept=[segment])
    return _query_joined(context, run, rows, key, segment, f"from fql.drivers(?, ?, ?, ?) {order}")


def drift_within(
    context: Context, run: Any, rows: Any, *, key: str | None, period: str, before: Any, after: Any
) -> Query:
    sql = f"from fql.drift_within(?, ?, ?, ?, ?, ?) order by {LARGEST_CHANGE_FIRST}"
    return _query_joined(context, run, rows, key, period, sql, _as_stored(before), _as_stored(after))


def query_runs(
    context: Context, runs: Sequence[Any], sql: str, *values: Any, row_key: Any = None, kept: Sequence[str] = ()
) -> Query:
    """A query whose first parameters are the names of runs. It reads their `kept` columns too, or only one key."""
    names, inputs = [], {}
    for number, run in enumerate(runs, start=1):
        name, own_inputs = as_input(
            context.session, with_origin(run), _alias(run, number), [*RUN_COLUMNS, *kept], OPTIONAL_COLUMNS
        )
        names.append(name)
        inputs.update(own_inputs)
    with context.session.exposing(**inputs):
        provenance = provenance_of(context, names, row_key)
    return Query(provenance, sql, (*names, *values), inputs)


def _query_per_row(
    context: Context, run: Any, sql: str, options: Sequence[Any], order: str, row_key: Any, period: Any
) -> Query:
    """A query of a macro that checks each row on its own, for one key or one period if those are given."""
    wanted = {
        name: _as_stored(each) for name, each in {"row_key": row_key, "period": period}.items() if each is not None
    }
    condition = " and ".join(f"fql_private.same_value({name}, ?)" for name in wanted) or "true"
    sql += f" where {condition} {order}"
    query = query_runs(context, [run], sql, *options, *wanted.values(), row_key=wanted.get("row_key"))
    with context.session.exposing(**query.inputs):
        has_periods = "period" in [
            name for name, *_ in context.session.run("describe from query_table(?)", query.values[0])
        ]
        if period is not None and not has_periods:
            raise ForestQLError("The run has no periods. Leave out period=.")
        if not wanted:
            context.session.run("from fql_private.guard(fql_private.whole_run_error(?))", query.values[0])
    return replace(query, provenance=replace(query.provenance, has_periods=has_periods))


def _as_stored(value: Any) -> Any:
    """Columns of pandas' periods and intervals are read as text, and DuckDB takes no NumPy scalars."""
    if isinstance(value, np.generic):
        return pd.Timestamp(value) if isinstance(value, np.datetime64) else value.item()
    return str(value) if isinstance(value, pd.Period | pd.Interval) else value


def _query_joined(context: Context, run: Any, rows: Any, key: str | None, column: str, sql: str, *values: Any) -> Query:
    """A query whose first parameters are a run, a business table, its key and one more of its columns."""
    query = query_runs(context, [run], sql)
    if key is None:
        rows, key = _with_index(context, rows, run)
    name, inputs = as_input(context.session, rows, "fql_given", [key, column])
    return replace(query, values=(*query.values, name, key, column, *values), inputs={**query.inputs, **inputs})


def _alias(run: Any, number: int) -> str:
    """Its ending tells fql_private.is_positional what fql.runs would."""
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
