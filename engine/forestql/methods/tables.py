"""Whatever the user calls rows, as something that a macro can read by name."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import pyarrow as pa

from forestql.rows import files
from forestql.rows.names import locate
from forestql.rows.sources import Source, open_source
from forestql.rows.values import Column
from forestql.store.session import Session, plain_errors
from forestql.store.writing import in_pieces


@contextmanager
def named(
    session: Session, rows: Any, alias: str, wanted: Sequence[str], columns: Sequence[Column] = ()
) -> Iterator[str]:
    """A stored table's own name. Anything else has its `wanted` columns lent to SQL under `alias`.

    `columns` are the model's, if some of the wanted ones are its features.
    """
    if is_stored(session, rows):
        yield rows
        return
    source = open_source(rows, session)
    names = source.names or _names_by_position(columns, source.width)
    places = list(dict.fromkeys(locate(wanted, names)))
    table = pa.concat_tables(source.read(places))
    if source.untyped:
        labels = dict(zip(locate([each.name for each in columns], names), columns, strict=True))
        table = pa.table([_typed(table[n], labels.get(place)) for n, place in enumerate(places)], table.column_names)
    with session.exposing(**{alias: in_pieces(table.rename_columns([names[place] for place in places]))}):
        yield alias


def is_stored(session: Session, rows: Any) -> bool:
    """Whether it names a table or view of the store itself, and no temporary one, which only the user can see."""
    if not isinstance(rows, str) or '"' in rows:
        return False
    with plain_errors():
        homes = session.connection.execute(
            """
            select database_name, schema_name, table_name from duckdb_tables() where lower(table_name) = lower($1)
            union all
            select database_name, schema_name, view_name from duckdb_views() where lower(view_name) = lower($1)
            """,
            [rows.removeprefix("main.")],
        ).fetchall()
    places = {home[:2] for home in homes if "." not in home[2]}
    return (session.catalog, "main") in places and ("temp", "main") not in places


def feature_types(source: Source, columns: Sequence[Column]) -> pa.Table:
    """The features as a table with no rows. The source can still be read afterwards."""
    places = locate([column.name for column in columns], source.names or _names_by_position(columns, source.width))
    tables = source.read(places)
    if source.untyped:  # Only all of its lines can tell.
        found = list(map(_typed, pa.concat_tables(tables).columns, columns))
    else:
        found = next(iter(tables)).columns  # Of a stream, this is the empty table that comes before its batches.
    return pa.table([each[:0] for each in found], [column.name for column in columns])


def _names_by_position(columns: Sequence[Column], width: int) -> list[str]:
    places = range(width) if width == len(columns) else [column.input_position for column in columns]
    names = dict(zip(places, [column.name for column in columns], strict=True))
    return [names.get(place, str(place)) for place in range(width)]


def _typed(texts: pa.ChunkedArray, column: Column | None) -> pa.ChunkedArray:
    """A column of a file with no types. The model's text labels stay text."""
    texts = files.without_gap_words(texts, None if column is None else column.labels)
    return texts if column is not None and column.text_labels else files.typed(texts)
