"""Whatever the user calls rows, as something that a macro can read by name. Each source is read only once."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import chain
from typing import Any

import pyarrow as pa

from forestql.duck.quoting import table_name
from forestql.duck.session import Session
from forestql.duck.writing import in_pieces
from forestql.execution.job import Job
from forestql.model.compiled import CompiledModel
from forestql.names import locate, names_of
from forestql.rows.any_rows import find_table, open_source
from forestql.rows.binding import BoundRows, names_for
from forestql.rows.source import Expected, Source

WIDE_INTEGERS = {"HUGEINT", "UHUGEINT"}  # These are read as text.


@contextmanager
def named(session: Session, rows: Any, alias: str, wanted: Sequence[str]) -> Iterator[str]:
    """A stored table's own name. Anything else has its `wanted` columns lent to SQL under `alias`."""
    if name := stored_name(session, rows):
        yield name
        return
    source = open_source(rows, session, Expected(wanted))
    names = source.names or [*map(str, range(source.width))]
    indexes = list(dict.fromkeys(locate(wanted, names)))
    table = source.whole(indexes, [None] * len(indexes)).rename_columns([names[index] for index in indexes])
    with session.exposing(**{alias: in_pieces(table)}):
        yield alias


def stored_name(session: Session, rows: Any) -> str | None:
    """How macros name it, if it is a table or view of the store itself. Only the user can see a temporary one."""
    table = find_table(rows, session) if isinstance(rows, str) else None
    return table_name(*table[1:]) if table and table[0] == session.catalog else None


def read_columns(source: Source, model: CompiledModel, extras: Sequence[str]) -> pa.Table:
    """All rows of the model's features and of some other columns, under the source's own names."""
    names, indexes = _names(source, model), _indexes(source, model, extras)
    features = dict(zip(locate(model.feature_names, names), model.columns, strict=True))
    table = source.whole(indexes, [features.get(index) for index in indexes])
    return table.rename_columns([names[index] for index in indexes])


def feature_types(source: Source, model: CompiledModel, key: str | None) -> pa.Table:
    """The features as a table with no rows. They and the key can still be read from the source afterwards."""
    if source.notation:  # Only all the rows of a text file can tell, and a file can be read again.
        return read_columns(source, model, []).slice(0, 0)
    indexes = _indexes(source, model, names_of(key))
    tables = iter(source.read(indexes))
    first = next(tables)
    _replay(source, indexes, chain([first], tables))
    originals = map(source.original_type, indexes[: len(model.columns)])
    columns = [
        pa.array([], pa.int64()) if original and original.sql_type in WIDE_INTEGERS else column[:0]
        for column, original in zip(first.columns, originals, strict=False)
    ]
    return pa.table(columns, model.feature_names)


def bind_both(job: Job, other: Job, rows: Any, key: str | None) -> None:
    """Give two jobs the same rows, even if those are a sample or a stream, or come in no fixed order."""
    source = job.bind(rows, key=key).source
    if source.notation or source.n_rows is not None:  # Each model reads a text file or an array in its own way.
        other.bind(rows, key=key)
        return
    other.rows = BoundRows(source, other.model.columns, other.model.info["n_inputs"], key=key)
    other.model = other.model.given_floats(other.rows.floats())
    indexes = list({*_indexes(source, job.model, names_of(key)), *_indexes(source, other.model, [])})
    _replay(source, indexes, list(source.read(indexes)))


def _names(source: Source, model: CompiledModel) -> list[str]:
    return names_for(source, model.columns, model.info["n_inputs"])


def _indexes(source: Source, model: CompiledModel, extras: Sequence[str]) -> list[int]:
    """Where the source has the features, and then the other columns."""
    return list(dict.fromkeys(locate([*model.feature_names, *extras], _names(source, model))))


def _replay(source: Source, indexes: list[int], tables: Iterable[pa.Table]) -> None:
    """From now on, the source gives these tables, which have its columns at `indexes`."""
    source.read = lambda wanted: (table.select([indexes.index(index) for index in wanted]) for table in tables)
