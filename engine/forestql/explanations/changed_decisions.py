"""The rows that two models decide differently. Kernels give the scores, and the rest is fql.compare_decisions."""

from dataclasses import replace
from typing import Any

import pyarrow as pa

from forestql.duck.arrow_tables import in_row_groups
from forestql.execution.context import Context
from forestql.execution.job import Job
from forestql.execution.rereading import bind_both
from forestql.execution.results import Query
from forestql.explanations.predictions import scores_of


def compare_decisions(
    context: Context, rows: Any, *, other: str, key: str | None, cutoff: float | None, output: Any
) -> Query:
    first, second = bind_both(context, replace(context, name=other), rows, key)
    if context.progress.total:
        context.progress.total *= 2
    inputs = {"fql_first": _scores(first), "fql_second": _scores(second)}
    sql = (
        "from fql_private.changed_decisions(?, ?, 'fql_first', 'fql_second', ?::varchar, ?::double) "
        "order by fql_private.spelling(row_key) asc, row_key asc"
    )
    return Query(
        first.provenance(), sql, (context.name, other, None if output is None else str(output), cutoff), inputs
    )


def _scores(job: Job) -> pa.Table:
    model, parts = job.model, []
    for chunk in job.chunks(model.n_sums):
        scores = scores_of(job, chunk)
        for output, score, prediction in zip(model.output_names, scores.T, model.link(scores).T, strict=True):
            names = {"row_key": chunk.keys, "output": pa.repeat(output, len(chunk))}
            parts.append(pa.table(names | {"score": score, "prediction": prediction}))
    return in_row_groups(pa.concat_tables(parts))
