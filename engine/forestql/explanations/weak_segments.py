"""Where the loss is highest. Kernels add up the loss at each node, and SQL does the rest, as in fql.weak_segments."""

from typing import Any

import numpy as np
import pyarrow as pa

from forestql.duck.arrow_tables import in_row_groups
from forestql.errors import ForestQLError
from forestql.execution.context import Context
from forestql.execution.job import Job, bind_source, source_of
from forestql.execution.rereading import held, read_columns
from forestql.execution.results import Query
from forestql.execution.row_samples import all_rows, subset
from forestql.explanations.node_totals import node_totals
from forestql.explanations.predictions import scores_of
from forestql.explanations.rules import ENCODED_SAMPLE, SAMPLE_ROWS
from forestql.explanations.targets import outcomes_of
from forestql.kernels.encoding import CODES
from forestql.rows.binding import Chunk
from forestql.rows.targets import require_length, target_columns

CHECK = """
    from fql_private.guard(coalesce(
        fql_private.rules_error(null, ?, ?, ?::double, 1), fql_private.weak_segments_error(?::varchar, ?::varchar)
    ))
"""
QUERY = f"""
    {ENCODED_SAMPLE}
    from fql_private.confirmed_rules(
        $1, 'fql_no_rows', 'fql_given_sample', 'fql_totals', $2::varchar, $3, $4, $5::double
    )
    order by rank asc
"""


def weak_segments(
    context: Context, rows: Any, *, target: Any, depth: int, top: int, min_support: float, output: Any
) -> Query:
    model, output = context.model, None if output is None else str(output)
    context.session.run(CHECK, depth, top, min_support, context.name, output)
    position = 0 if output is None else model.output_names.index(output)
    names, given = target_columns(model, target, rows)
    source = held(source_of(context, rows), [*model.raw_names, *names])
    job = bind_source(context, source, extras=names, keyed=False)
    chunk = all_rows(job)
    truths = pa.table(chunk.extras) if given is None else given
    require_length(truths, len(chunk))

    outcomes = outcomes_of(model, truths, output)
    known = np.flatnonzero(~np.isnan(outcomes))
    if not len(known):
        raise ForestQLError("No row has a known outcome, so there is nothing to measure.")
    if len(known) < len(chunk):
        chunk, outcomes = subset(chunk, known), outcomes[known]

    job.progress.total = 2 * len(chunk)
    lots = _lots(job, chunk, outcomes)
    predictions = job.model.link(scores_of(job, chunk))[:, position]
    loss = np.square(predictions - outcomes)
    amounts = {"loss": loss, "squared_loss": loss * loss, "prediction": predictions, "outcome": outcomes}
    totals = node_totals(job, chunk, np.arange(len(model.trees.depths)), depth, amounts, (lots & 1) == 1)
    sample = known[np.argpartition(lots, min(SAMPLE_ROWS, len(lots)) - 1)[:SAMPLE_ROWS]]
    inputs = {"fql_given": read_columns(source, model, []).take(sample), "fql_totals": totals}
    return Query(job.provenance(), QUERY, (context.name, output, depth, top, min_support), inputs)


def _lots(job: Job, chunk: Chunk, outcomes: np.ndarray) -> np.ndarray:
    """Each row's number from fql_private.lots."""
    values = chunk.values()
    encoded = job.model.walkable(values)[2][:, :-1].ravel()
    lists = {
        "fql_numbers": pa.array(values.T.ravel(), mask=encoded < CODES),
        "fql_codes": pa.array(encoded.astype(np.int32), mask=encoded >= CODES),
    }
    starts = np.arange(len(chunk) + 1) * len(values)
    known = {name: pa.LargeListArray.from_arrays(starts, each) for name, each in lists.items()}
    table = pa.table({"row_id": np.arange(len(chunk)), "outcome": outcomes, **known})
    with job.session.exposing(fql_known=in_row_groups(table)):
        drawn = job.session.arrow("from fql_private.lots('fql_known')")
    lots = np.empty(len(chunk), np.uint64)
    lots[drawn["row_id"].to_numpy()] = drawn["lot"].to_numpy()
    return lots
