"""Checks that the inspection methods share, and rows that they can go over more than once."""

from collections.abc import Iterable, Iterator, Sequence
from numbers import Integral
from typing import Any

import numpy as np

from forestql.errors import ForestQLError
from forestql.execution.job import Job
from forestql.rows.binding import BoundRows, Chunk
from forestql.rows.values import Values


def positions_of(job: Job, features: Iterable[str] | str | None) -> list[int]:
    """Each named feature's position, once. None stands for all."""
    known = {name: position for position, name in enumerate(job.model.feature_names)}
    if features is None:
        return list(known.values())
    names = [str(name) for name in features] if np.iterable(features) and not isinstance(features, str) else [features]
    if not names:
        raise ForestQLError("The list of features is empty. Name at least one.")
    for name in map(str, names):
        if name not in known:
            raise ForestQLError(job.session.run("select fql_private.feature_error(?, ?, null)", job.name, name)[0][0])
    return [known[name] for name in dict.fromkeys(map(str, names))]


def require_count(option: str, value: Any, least: int = 1, most: int | None = None) -> None:
    is_whole = isinstance(value, Integral) and not isinstance(value, bool)
    if not is_whole or value < least or (most is not None and value > most):
        span = f"of at least {least}" if most is None else f"from {least} to {most:,}"
        raise ForestQLError(f"{option} must be a whole number {span}, not {value!r}.")


def require_seed(seed: Any) -> None:
    require_count("seed", seed, 0, 2**32 - 1)


def all_rows(job: Job, rows: Any, *, key: str | None = None, extras: Sequence[str] = (), keyed: bool = False) -> Chunk:
    chunk = job.bind(rows, key=key, extras=extras, keyed=keyed).whole()
    if not len(chunk):
        raise ForestQLError(f"There are no rows, and {job.kind} needs some.")
    return chunk


def subset(chunk: Chunk, rows: np.ndarray) -> Chunk:
    features = [Values(numbers[rows], None if texts is None else texts.take(rows)) for numbers, texts in chunk.features]
    extras = {name: each.take(rows) for name, each in chunk.extras.items()}
    return Chunk(chunk.keys.take(rows), features, extras, chunk.original_types)


def sampled(chunk: Chunk, count: int, seed: int) -> Chunk:
    """At most `count` rows, in their order."""
    if len(chunk) <= count:
        return chunk
    return subset(chunk, np.sort(np.random.default_rng(seed).choice(len(chunk), count, replace=False)))


class HeldRows(BoundRows):
    """Rows that have been read once already, for a result that streams from a second pass."""

    def __init__(self, bound: BoundRows, chunk: Chunk) -> None:
        self.source, self.n_read, self._chunk = bound.source, len(chunk), chunk
        self.key_name, self.original_types = bound.key_name, bound.original_types

    def chunks(self, size: int | None = None) -> Iterator[Chunk]:
        size = size or self.n_read
        for start in range(0, self.n_read, size):
            yield subset(self._chunk, np.arange(start, min(start + size, self.n_read)))
