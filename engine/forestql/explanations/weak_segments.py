"""Where the loss is highest. Kernels add up the loss at each node, and SQL does the rest, as in fql.weak_segments."""

from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from forestql.duck.arrow_tables import in_row_groups
from forestql.errors import ForestQLError
from forestql.execution.context import Context
from forestql.execution.job import BLOCK_ROWS, Job, bind_source, source_of
from forestql.execution.rereading import held, read_columns
from forestql.execution.results import Query
from forestql.execution.row_samples import all_rows, subset
from forestql.explanations.metrics import read_target
from forestql.explanations.predictions import scores_of
from forestql.explanations.rules import target_of
from forestql.kernels.encoding import CODES
from forestql.kernels.node_totals import N_SUMS, add_node_totals, upper_levels
from forestql.rows.binding import Chunk
from forestql.rows.targets import require_length, target_columns

SAMPLE_ROWS = 4096
CHECK = """
    from fql_private.guard(coalesce(
        fql_private.rules_error(null, ?, ?, ?::double, 1), fql_private.weak_segments_error(?::varchar, ?::varchar)
    ))
"""
QUERY = """
    with fql_no_rows as (from fql_given limit 0),
    fql_sample as materialized (
        select * exclude (row_key), row_key::integer as row_id
        from fql_private.encoded($1, 'fql_given', 'fql_no_rows', null, null, null)
    )
    from fql_private.confirmed_rules($1, 'fql_no_rows', 'fql_sample', 'fql_totals', $2::varchar, $3, $4, $5::double)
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

    name = target_of(model, truths.column_names, output)
    known = np.flatnonzero(~pc.is_null(truths[name], nan_is_null=True).to_numpy())
    if not len(known):
        raise ForestQLError("No row has a known outcome, so there is nothing to measure.")
    chunk = chunk if len(known) == len(chunk) else subset(chunk, known)
    truth = read_target(model, model.outputs["target"][position].as_py(), name, truths[name].take(known))
    outcomes = truth.outcomes()[truth.outputs.index(position)].astype(float)

    job.progress.total = 2 * len(chunk)
    lots = _lots(job, chunk, outcomes)
    predictions = job.model.link(scores_of(job, chunk))[:, position]
    totals = _totals(job, chunk, depth, (lots & 1).astype(np.uint8), predictions, outcomes)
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


def _totals(
    job: Job, chunk: Chunk, depth: int, half: np.ndarray, predictions: np.ndarray, outcomes: np.ndarray
) -> pa.Table:
    """What fql_private.node_losses takes, with each walk ending after `depth` splits."""
    trees, routes = upper_levels(job.model.trees, job.model.routes, depth, len(job.model.columns))
    upper, loss = replace(job.model, trees=trees, routes=routes), np.square(predictions - outcomes)
    sums = {"n_rows": np.ones(len(loss)), "loss": loss, "squared_loss": loss * loss}
    sums |= {"prediction": predictions, "outcome": outcomes}

    def of_block(rows: slice) -> np.ndarray:
        totals, amounts = np.zeros((len(trees.steps), 2, N_SUMS)), np.column_stack([own[rows] for own in sums.values()])
        add_node_totals(*upper.walkable(chunk.values(rows)), half[rows], amounts, totals)
        return totals

    # Each block has totals of its own, so large trees get large blocks.
    totals = np.sum(job.in_blocks(len(chunk), of_block, max(BLOCK_ROWS, len(trees.steps))), axis=0)
    nodes, halves = np.nonzero(totals[:, :, 0])
    tree = (np.searchsorted(trees.starts, nodes, "right") - 1).astype(np.int32)
    places = {"tree": tree, "node": trees.node[nodes], "is_confirming": halves == 1}
    return pa.table(places | dict(zip(sums, totals[nodes, halves].T, strict=True)))
