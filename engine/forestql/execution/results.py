"""What explanations return. A result does not know where it will go: see sinks.py."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from forestql.errors import ForestQLError
from forestql.execution.context import Context
from forestql.store.run_records import Run

if TYPE_CHECKING:
    import pyarrow as pa

    from forestql.execution.result_columns import ResultColumns
    from forestql.rows.binding import Chunk
    from forestql.rows.original_types import OriginalType


@dataclass(frozen=True)
class Provenance:
    """What made a result. fql.runs records it for a table, and `attrs` for a DataFrame."""

    model: str
    model_id: str
    link: str
    kind: str
    method: str
    scale: str
    source: str | None = None
    key: str | None = None
    n_rows: int | None = None
    has_periods: bool = False
    original_types: Mapping[str, OriginalType] = field(default_factory=dict)  # Of columns that were read as text.

    @classmethod
    def without_rows(cls, context: Context) -> Provenance:
        """Read from the store, without compiling the model. A model that is not there is refused."""
        session, name, kind = context.session, context.name, context.kind
        found = session.run("select model_id, link, scale from fql.models where model = ?", name)
        if not found:
            raise ForestQLError(session.run("select fql_private.model_error(?::varchar)", name)[0][0])
        model_id, link, scale = found[0]
        return cls(model=name, model_id=model_id, link=link, kind=kind, method=kind, scale=scale)

    def attrs(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in ("model", "kind", "method", "scale", "model_id", "link", "key")}

    def run(self) -> Run:
        return Run(
            self.model,
            self.model_id,
            self.kind,
            self.method,
            self.scale,
            self.source,
            self.key,
            self.n_rows,
            self.has_periods,
        )


@dataclass(frozen=True)
class PerRow:
    """A result with rows for each input row. It is computed a chunk at a time, as the sink asks for it."""

    provenance: Provenance
    compute: Callable[[Chunk], ResultColumns]
    result_rows_per_row: int
    read: Callable[[int | None], Iterable[Chunk]]  # The input in chunks of a given size, or with None in one chunk.
    chunk_size: Callable[[int], int]  # From the result rows held for each input row.

    def chunks(self, parts_held: int = 1) -> Iterable[Chunk]:
        """The input, in chunks so small that this many of their results fit easily in memory."""
        return self.read(self.chunk_size(self.result_rows_per_row * parts_held))


@dataclass(frozen=True)
class Summary:
    """A small result that has been computed already."""

    provenance: Provenance
    table: pa.Table


@dataclass(frozen=True)
class Query:
    """A result that SQL computes, whatever its size."""

    provenance: Provenance
    sql: str
    values: Sequence[Any]
    inputs: Mapping[str, pa.Table] = field(default_factory=dict)  # By the names that the query knows them by.


@dataclass(frozen=True)
class Lookup(Query):
    """A query of the model's own tables. Its DataFrame has DuckDB's dtypes, as in `db.sql`, and only these attrs."""

    attrs: Mapping[str, Any] = field(default_factory=dict)


Result = PerRow | Summary | Query
