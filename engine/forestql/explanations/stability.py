"""How the features' distributions moved. A kernel counts the rows, and SQL does the rest, as in fql.stability."""

from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from forestql.checks import limits
from forestql.checks.argument_values import require_count
from forestql.errors import ForestQLError
from forestql.execution.context import Context
from forestql.execution.job import Job, bind
from forestql.execution.results import Query
from forestql.kernels.bin_counts import count_in_bins
from forestql.kernels.encoding import FIRST_LABEL, NEVER, encode_numbers
from forestql.rows.binding import Chunk

QUERY = "from fql_private.shifts(?, 'fql_counts', 'fql_cuts', ?) order by psi::float desc, feature asc, bin asc"


def stability(context: Context, before: Any, after: Any, *, bins: int) -> Query:
    require_count("bins", bins, maximum=limits.MAX_BINS)
    cuts = context.session.arrow("from fql_private.stability_cuts(?, ?)", context.name, bins)
    first = bind(context, before, keyed=False)
    counts = [_counts(first, cuts, is_after=False)]  # Before the next is opened, which would end a query's stream.
    second = bind(context, after, keyed=False)
    counts.append(_counts(second, cuts, is_after=True))
    inputs = {"fql_counts": pa.concat_tables(counts), "fql_cuts": cuts}
    return Query(second.provenance(), QUERY, (context.name, bins), inputs)


def _counts(job: Job, cuts: pa.Table, *, is_after: bool) -> pa.Table:
    """The rows of fql_private.value_counts."""
    bounds = _bounds(job, cuts)
    n_ranges = bounds.shape[1] + 1
    starts = np.cumsum([0, *(n_ranges + FIRST_LABEL + job.model.coding.n_labels.clip(0))])

    def count(chunk: Chunk, rows: slice) -> np.ndarray:
        return count_in_bins(job.model.walkable(chunk.values(rows))[2], bounds, starts)

    counts = np.zeros(starts[-1], np.int64)
    for chunk in job.chunks(1):
        counts += sum(job.in_blocks(len(chunk), partial(count, chunk)))
    if not job.rows.n_read:
        raise ForestQLError("Both sets must have some rows.")
    filled = np.flatnonzero(counts)
    position = np.searchsorted(starts, filled, "right") - 1
    offset = filled - starts[position]
    return pa.table(
        {
            "position": position,
            "code": pa.array(offset - n_ranges, pa.int32(), mask=offset < n_ranges),
            "n_below": pa.array(offset, mask=offset >= n_ranges),
            "n_rows": counts[filled],
            "is_after": np.full(len(filled), is_after),
        }
    )


def _bounds(job: Job, cuts: pa.Table) -> np.ndarray:
    """The cuts as the kernel takes them."""
    position, cut, boundary = (cuts[name].to_numpy() for name in ("position", "cut", "boundary"))
    as_floats = pc.coalesce(cuts["float_boundary"], cuts["boundary"]).to_numpy()
    bounds = np.full((len(job.model.columns), cut.max(initial=0)), NEVER)
    bounds[position, cut - 1] = encode_numbers(np.where(np.isin(position, job.model.floats), as_floats, boundary))
    return bounds
