"""Whatever the user calls rows, as something that a macro can read by name."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import pyarrow as pa

from forestql.rows.names import locate
from forestql.rows.source import Expected, Source
from forestql.rows.sources import open_source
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
    source = open_source(rows, session, Expected.of(columns) if columns else Expected(wanted))
    names = source.names or _names_by_position(columns, source.width)
    places = list(dict.fromkeys(locate(wanted, names)))
    features = dict(zip(locate([each.name for each in columns], names), columns, strict=True))
    table = source.whole(places, [features.get(place) for place in places])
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
    # Only all the lines of a text file can tell. A stream gives an empty table before its batches.
    found = (source.whole(places, columns) if source.notation else next(iter(source.read(places)))).columns
    return pa.table([each[:0] for each in found], [column.name for column in columns])


def _names_by_position(columns: Sequence[Column], width: int) -> list[str]:
    places = range(width) if width == len(columns) else [column.input_position for column in columns]
    names = dict(zip(places, [column.name for column in columns], strict=True))
    return [names.get(place, str(place)) for place in range(width)]
