"""How two models differ: in their trees, and in their explanations of the same rows. SQL answers these alone."""

from typing import Any

from forestql.execution.context import Context
from forestql.execution.results import Lookup, Query
from forestql.explanations.runs import BY_PERIOD, LARGEST_CHANGE_FIRST, query_runs
from forestql.explanations.trees import lookup


def compare(context: Context, *, other: str) -> Lookup:
    return lookup(context, "from fql.compare($1, $2) order by abs(importance_change) desc, feature", other)


def compare_runs(context: Context, before: Any, after: Any) -> Query:
    return query_runs(
        context, [before, after], f"from fql.compare_runs(?, ?) order by {BY_PERIOD}, {LARGEST_CHANGE_FIRST}"
    )


def compare_rows(context: Context, before: Any, after: Any) -> Query:
    sql = f"from fql.compare_rows(?, ?) order by row_key, {BY_PERIOD}, {LARGEST_CHANGE_FIRST}"
    return query_runs(context, [before, after], sql)
