"""Rows held in memory, for explanations that go over them more than once or take a sample."""

from collections.abc import Iterator

import numpy as np

from forestql.errors import ForestQLError
from forestql.execution.job import Job
from forestql.rows.binding import Chunk


def all_rows(job: Job) -> Chunk:
    """The job's rows, of which there must be at least one."""
    chunk = job.rows.whole()
    if not len(chunk):
        raise ForestQLError(f"There are no rows, and {job.context.kind} needs some.")
    return chunk


def subset(chunk: Chunk, rows: np.ndarray) -> Chunk:
    features = [values.take(rows) for values in chunk.features]
    extras = {name: each.take(rows) for name, each in chunk.extras.items()}
    periods = None if chunk.periods is None else chunk.periods.take(rows)
    return Chunk(chunk.keys.take(rows), features, extras, chunk.original_types, periods)


def sampled(chunk: Chunk, count: int, seed: int) -> Chunk:
    """At most `count` rows, in their order."""
    if len(chunk) <= count:
        return chunk
    return subset(chunk, np.sort(np.random.default_rng(seed).choice(len(chunk), count, replace=False)))


def split(chunk: Chunk, size: int | None) -> Iterator[Chunk]:
    """The rows in chunks of `size`, or with None in one chunk."""
    size = size or len(chunk)
    for start in range(0, len(chunk), size):
        yield subset(chunk, np.arange(start, min(start + size, len(chunk))))
