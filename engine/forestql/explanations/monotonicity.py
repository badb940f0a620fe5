"""Whether predictions only rise or only fall with each feature. SQL proves and concludes; kernels try the rows."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from forestql.errors import ForestQLError
from forestql.execution.context import Context
from forestql.execution.job import Job
from forestql.execution.rereading import bind_with_types
from forestql.execution.results import Provenance, Query
from forestql.explanations.tried_values import TriedValues
from forestql.kernels.encoding import FIRST_LABEL
from forestql.kernels.swings import DIRECTIONS, SWING, find_swings
from forestql.model.compiled import CompiledModel
from forestql.names import Names, names_of
from forestql.rows.binding import Chunk
from forestql.rows.values import Values

NO_COLUMNS = pa.table({"fql_nothing": pa.array([], pa.int32())})
SWINGS = pa.schema(
    dict.fromkeys(["row_id", "position", "output_position", "direction", "n_moved"], pa.int64())
    | dict.fromkeys(["size", "value_from", "value_to", "total_size"], pa.float64())
)
ROW_VALUES = pa.schema({"row_id": pa.int64(), "position": pa.int64(), "value": pa.float64(), "value_text": pa.string()})


def monotonicity(context: Context, rows: Any, *, features: Names) -> Query:
    session, name = context.session, context.name
    names = None if features is None else names_of(features)
    if error := session.run("select fql_private.monotonicity_error(?, ?::varchar[])", name, names)[0][0]:
        raise ForestQLError(error)
    job, types = (None, NO_COLUMNS) if rows is None else bind_with_types(context, rows, None, keyed=False)
    steps = session.arrow("from fql_private.leaf_steps(?, ?::varchar[])", name, names)
    with session.exposing(fql_steps=steps):
        proofs = session.arrow("from fql_private.proofs(?, ?::varchar[], 'fql_steps')", name, names)

    found = [(SWINGS.empty_table(), ROW_VALUES.empty_table())]
    if proofs["verdict"].null_count:
        found += _search(context, job, types, steps, proofs)
    elif job:
        for _ in job.chunks(1):  # The rows are still checked and counted.
            pass
    swings, row_values = map(pa.concat_tables, zip(*found, strict=True))
    provenance = job.provenance() if job else Provenance.without_rows(context)
    sql = "from fql_private.verdicts(?, 'fql_proofs', 'fql_swings', 'fql_row_values', ?::bigint)"
    inputs = {"fql_proofs": proofs, "fql_swings": swings, "fql_row_values": row_values}
    return Query(provenance, sql, (name, provenance.n_rows), inputs)


def _search(
    context: Context, job: Job | None, types: pa.Table, steps: pa.Table, proofs: pa.Table
) -> Iterator[tuple[pa.Table, pa.Table]]:
    """The swings of the unproved features in made-up rows and in the given ones, with the rows that show them."""
    session, model = context.session, job.model if job else context.model
    with session.exposing(fql_types=types):
        sql = "from fql_private.flip_values(?, 'fql_types', ?::integer[], null, null, null, every_interval := true)"
        values = session.arrow(f"{sql} order by value_index asc", context.name, list(model.floats))
    with session.exposing(fql_steps=steps, fql_proofs=proofs, fql_values=values):
        sql = "from fql_private.probe_rows(?, 'fql_steps', 'fql_proofs', 'fql_values')"
        probes = session.arrow(f"{sql} order by position asc, row_id desc", context.name)
    unproved = proofs.filter(proofs["verdict"].is_null())["position"]
    tried = TriedValues(model, values.filter(pc.is_in(values["position"], unproved.combine_chunks())))

    made_up = _as_chunk(model, probes)
    blocks = [slice(start, start + tried.block_rows) for start in range(0, len(made_up), tried.block_rows)]
    if blocks:
        swings = np.concatenate([_swings(model, tried, made_up, block) for block in blocks])
        yield _largest(model, tried, made_up, swings, -1 - np.arange(len(made_up)))
    n_done = 0
    for chunk in filter(len, job.chunks(2 * len(model.columns) * len(model.outputs)) if job else []):
        assert job
        swings = np.concatenate(job.in_blocks(len(chunk), partial(_swings, model, tried, chunk), tried.block_rows))
        yield _largest(model, tried, chunk, swings, n_done + np.arange(len(chunk)))
        n_done += len(chunk)


def _as_chunk(model: CompiledModel, probes: pa.Table) -> Chunk:
    """From fql_private.probe_rows, sorted by feature."""
    n_rows, features = len(probes) // len(model.columns), []
    for position, column in enumerate(model.columns):
        own = probes.slice(position * n_rows, n_rows)
        if column.labels is None:
            features.append(Values(own["value"].to_numpy(), None))
        else:
            codes, texts = own["code"].to_numpy() - FIRST_LABEL, own["value_text"].combine_chunks().dictionary_encode()
            features.append(Values(np.where(codes < 0, np.nan, codes), texts))
    return Chunk(pa.array(np.arange(n_rows)), features, {})


def _swings(model: CompiledModel, tried: TriedValues, chunk: Chunk, rows: slice) -> np.ndarray:
    predictions = tried.predictions(chunk, rows)
    swings = np.zeros((len(predictions), len(model.columns), len(model.outputs), len(DIRECTIONS)), SWING)
    find_swings(predictions, tried.rising_order, tried.starts, swings)
    return swings


def _largest(
    model: CompiledModel, tried: TriedValues, chunk: Chunk, swings: np.ndarray, row_ids: np.ndarray
) -> tuple[pa.Table, pa.Table]:
    """One row of fql_private.swings for all the rows of a chunk, and the values of the rows that swing furthest."""
    sizes = swings["size"]
    position, output, side = np.nonzero(np.broadcast_to(np.diff(tried.starts)[:, None, None], sizes.shape[1:]))
    row = sizes.astype(np.float32).argmax(axis=0)[position, output, side]
    largest = swings[row, position, output, side]
    summary = {
        "row_id": row_ids[row],
        "position": position,
        "output_position": output,
        "direction": np.take(DIRECTIONS, side),
        "n_moved": np.count_nonzero(sizes, axis=0)[position, output, side],
        "size": largest["size"].copy(),
        "value_from": tried.numbers[largest["start"]],
        "value_to": tried.numbers[largest["end"]],
        "total_size": sizes.sum(axis=0)[position, output, side],
    }
    shown = np.unique(row)
    own = [values.take(shown) for values in chunk.features]
    row_values = {
        "row_id": np.tile(row_ids[shown], len(own)),
        "position": np.arange(len(own)).repeat(len(shown)),
        "value": pa.array(np.concatenate([values.numbers for values in own]), from_pandas=True),
        "value_text": pa.concat_arrays(
            [pa.nulls(len(shown), pa.string()) if texts is None else texts.cast(pa.string()) for _, texts in own]
        ),
    }
    return pa.table(summary, schema=SWINGS), pa.table(row_values, schema=ROW_VALUES)
