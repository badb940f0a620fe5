"""The rows that two models decide differently. Kernels give the scores, and the rest is fql.compare_decisions."""

from dataclasses import replace
from typing import Any

import pyarrow as pa

from forestql.duck.arrow_tables import in_row_groups
from forestql.errors import ForestQLError
from forestql.execution.context import Context
from forestql.execution.job import Job
from forestql.execution.rereading import bind_both
from forestql.execution.results import Query
from forestql.explanations.predictions import scores_of


def compare_decisions(context: Context, rows: Any, *, other: str, key: str | None, cutoff: Any, output: Any) -> Query:
    outputs = [None if each is None else str(each) for each in _for_each("output", output)]
    values = context.name, other, outputs, _for_each("cutoff", cutoff)
    first, second = bind_both(context, replace(context, name=other), rows, key)
    if context.progress.total:
        context.progress.total *= 2
    inputs = {"fql_first": _scores(first), "fql_second": _scores(second)}
    sql = "from fql_private.changed_decisions(?, ?, 'fql_first', 'fql_second', ?::varchar[], ?::double[])"
    if context.period is not None:
        sql = f"from (select unnest(row_key), * exclude (row_key) {sql})"
    return Query(first.provenance(), f"{sql} order by fql_private.spelling(row_key) asc, row_key asc", values, inputs)


def _for_each(option: str, given: Any) -> list[Any]:
    if not isinstance(given, list):
        return [given, given]
    if len(given) != 2:
        raise ForestQLError(f"{option} must be one value for both models, or one for each, not {given!r}.")
    return given


def _scores(job: Job) -> pa.Table:
    model, parts = job.model, []
    for chunk in job.chunks(model.n_sums):
        scores, keys = scores_of(job, chunk), chunk.keys
        if chunk.periods is not None:
            keys = pa.StructArray.from_arrays([keys, chunk.periods], ["row_key", "period"])
        for output, score, prediction in zip(model.output_names, scores.T, model.link(scores).T, strict=True):
            names = {"row_key": keys, "output": pa.repeat(output, len(chunk))}
            parts.append(pa.table(names | {"score": score, "prediction": prediction}))
    return in_row_groups(pa.concat_tables(parts))
