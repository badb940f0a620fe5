"""The segments that a model sees. SQL chooses the rules on a sample, as in fql.rules, and kernels count their rows."""

from typing import Any

import numpy as np
import pyarrow as pa

from forestql.execution.context import Context
from forestql.execution.job import Job, bind_source, source_of
from forestql.execution.rereading import held, read_columns
from forestql.execution.results import Query
from forestql.explanations.node_totals import node_totals
from forestql.explanations.targets import outcomes_of
from forestql.kernels.encoding import MISSING
from forestql.rows.binding import Chunk
from forestql.rows.targets import require_length, target_columns

SAMPLE_ROWS = 4096  # One bit each in fql_private.rule_rows.
CHECK = """
    from fql_private.guard(coalesce(
        fql_private.rules_error(null, ?, ?, ?::double, ?::double), fql_private.output_error(?::varchar, ?::varchar)
    ))
"""
SAMPLE = "select range from range(?) order by fql_private.sample_order(range, ?) asc limit ?"
ENCODED_SAMPLE = """
    with fql_no_rows as (from fql_given limit 0),
    fql_given_sample as materialized (
        select * exclude (row_key), row_key::integer as row_id
        from fql_private.encoded($1, 'fql_given', 'fql_no_rows', null, null, null)
    )
"""
STRONGEST = f"""
    {ENCODED_SAMPLE}
    select * exclude (conditions) from fql_private.strongest_rules(
        $1, 'fql_no_rows', 'fql_given_sample', 'fql_contents', $2::varchar, $3, $4, $5::double, $6::double
    )
"""
MEASURED = """
    with fql_rule_totals as (from fql_strongest inner join fql_totals using (tree, node))
    from fql_private.measured_rules('fql_strongest', 'fql_rule_totals', ?, ?::double, ?::double)
    order by rank asc
"""


def rules(
    context: Context, rows: Any, *, target: Any, depth: int, top: int, min_support: float, overlap: float, output: Any
) -> Query:
    model, session, output = context.model, context.session, None if output is None else str(output)
    session.run(CHECK, depth, top, min_support, overlap, context.name, output)
    names, given = ([], None) if target is None else target_columns(model, target, rows)
    source = held(source_of(context, rows), [*model.raw_names, *names])
    job = bind_source(context, source, extras=names, keyed=False)
    chunk = job.rows.whole()
    outcomes = np.full(len(chunk), np.nan)
    if target is not None:
        truths = pa.table(chunk.extras) if given is None else given
        require_length(truths, len(chunk))
        outcomes = outcomes_of(model, truths, output)

    sample = session.arrow(SAMPLE, len(chunk), len(model.columns), SAMPLE_ROWS)["range"]
    with session.exposing(fql_given=read_columns(source, model, []).take(sample), fql_contents=_contents(job, chunk)):
        strongest = session.arrow(STRONGEST, context.name, output, depth, top, min_support, overlap)

    is_known = ~np.isnan(outcomes)
    amounts = {"n_known": is_known, "outcome": np.nan_to_num(outcomes)}
    totals = node_totals(job, chunk, np.unique(strongest["tree"].to_numpy()), depth, amounts)
    values = len(chunk), float(outcomes[is_known].mean()) if is_known.any() else None, min_support
    return Query(job.provenance(), MEASURED, values, {"fql_strongest": strongest, "fql_totals": totals})


def _contents(job: Job, chunk: Chunk) -> pa.Table:
    """As much of fql_private.feature_values as the words depend on: all times, and whether any value is missing."""
    kept = [
        numbers if column.time_unit else np.append(numbers[:1], numbers[np.isnan(numbers)][:1])
        for column, (numbers, _) in zip(job.model.columns, chunk.features, strict=True)
    ]
    positions, values = np.arange(len(kept)).repeat(list(map(len, kept))), np.concatenate(kept)
    codes = pa.array(np.full(len(values), MISSING), mask=~np.isnan(values))
    return pa.table({"position": positions, "value": pa.array(values, from_pandas=True), "code": codes})
