"""Whatever the user calls rows, as something that a macro can read by name."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import pyarrow as pa

from forestql.model.compiled import CompiledModel
from forestql.rows.chunks import names_by_position
from forestql.rows.names import locate
from forestql.rows.source import Expected, Source
from forestql.rows.sources import open_source
from forestql.store.session import Session, plain_errors
from forestql.store.writing import in_pieces


@contextmanager
def named(
    session: Session, rows: Any, alias: str, wanted: Sequence[str], model: CompiledModel | None = None
) -> Iterator[str]:
    """A stored table's own name. Anything else has its `wanted` columns lent to SQL under `alias`.

    `model` is given if some of the wanted ones are its features.
    """
    if is_stored(session, rows):
        yield rows
        return
    columns, n_inputs = (model.columns, model.info["n_inputs"]) if model else ([], 0)
    source = open_source(rows, session, Expected.of(columns) if columns else Expected(wanted))
    names = source.names or (
        names_by_position(columns, n_inputs, source.width) if model else [*map(str, range(source.width))]
    )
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


def feature_types(source: Source, model: CompiledModel) -> pa.Table:
    """The features as a table with no rows. The source can still be read afterwards."""
    columns = model.columns
    places = locate(
        model.feature_names, source.names or names_by_position(columns, model.info["n_inputs"], source.width)
    )
    # Only all the lines of a text file can tell. A stream gives an empty table before its batches.
    found = (source.whole(places, columns) if source.notation else next(iter(source.read(places)))).columns
    return pa.table([each[:0] for each in found], [column.name for column in columns])
