"""Drift between periods. fql.drift computes it, and this finds the models that can split a change across a retrain."""

from contextlib import suppress
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from forestql.errors import ForestQLError
from forestql.execution.context import Context
from forestql.execution.results import Summary
from forestql.explanations.runs import LARGEST_CHANGE_FIRST, query_runs

PREDICTION_SCALES = {"probability", "target", "rescaled_probability", "rescaled_target"}


def drift(context: Context, before: Any, after: Any) -> Summary:
    runs, second = ([before], "null") if after is None else ([before, after], "?")
    sql = f"from fql.drift(?, {second}, model := ?, method := ?, scale := ?) order by step, {LARGEST_CHANGE_FIRST}"
    query = query_runs(context, runs, sql)
    method, scale = query.provenance.method, "prediction" if query.provenance.scale in PREDICTION_SCALES else "score"
    with context.session.exposing(**query.inputs):
        table = context.session.arrow(sql, *query.values, None, "path", "score")
        for model in _retrained_models(context, table) if method in {"path", "shap"} else []:
            if table.filter(table["spans_retrain"])["rows_change"].null_count:
                with suppress(ForestQLError):  # It refuses some rows of the other period, so the split stays unknown.
                    table = _with_splits(table, context.session.arrow(sql, *query.values, model, method, scale))
    return Summary(query.provenance, table)


def _retrained_models(context: Context, changes: pa.Table) -> list[str]:
    """The models in the store that are on either side of a retrain, the context's own first."""
    steps = changes.filter(changes["spans_retrain"])
    if not len(steps):
        return []
    ids = list({*steps["model_id"].to_pylist(), *steps["model_id_before"].to_pylist()})
    sql = "select model from fql.models where list_contains(?, model_id) order by model <> ?, model"
    return [name for (name,) in context.session.run(sql, ids, context.name)]


def _with_splits(changes: pa.Table, other: pa.Table) -> pa.Table:
    """With the other's rows for each step that has no split yet."""
    is_split = pc.field("step").isin(changes.filter(changes["rows_change"].is_valid())["step"].combine_chunks())
    return pa.concat_tables([changes.filter(is_split), other.filter(~is_split)]).sort_by("step")
