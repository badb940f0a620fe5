"""Whatever the user calls rows, as something that a macro can read by name."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import pyarrow as pa

from forestql.model.compiled import CompiledModel
from forestql.rows.chunks import names_for
from forestql.rows.names import locate
from forestql.rows.source import Expected, Source
from forestql.rows.sources import find_table, open_source
from forestql.store.quoting import table_name
from forestql.store.session import Session
from forestql.store.writing import in_pieces


@contextmanager
def named(
    session: Session, rows: Any, alias: str, wanted: Sequence[str], model: CompiledModel | None = None
) -> Iterator[str]:
    """A stored table's own name. Anything else has its `wanted` columns lent to SQL under `alias`.

    `model` is given if some of the wanted ones are its features.
    """
    if name := stored_name(session, rows):
        yield name
        return
    columns, n_inputs = (model.columns, model.info["n_inputs"]) if model else ([], 0)
    source = open_source(rows, session, Expected.of(columns) if columns else Expected(wanted))
    names = names_for(source, columns, n_inputs) if model else source.names or [*map(str, range(source.width))]
    places = list(dict.fromkeys(locate(wanted, names)))
    features = dict(zip(locate([each.name for each in columns], names), columns, strict=True))
    table = source.whole(places, [features.get(place) for place in places])
    with session.exposing(**{alias: in_pieces(table.rename_columns([names[place] for place in places]))}):
        yield alias


def stored_name(session: Session, rows: Any) -> str | None:
    """How macros name it, if it is a table or view of the store itself. Only the user can see a temporary one."""
    table = find_table(rows, session) if isinstance(rows, str) else None
    return table_name(*table[1:]) if table and table[0] == session.catalog else None


def feature_types(source: Source, model: CompiledModel) -> pa.Table:
    """The features as a table with no rows. The source can still be read afterwards."""
    columns = model.columns
    places = locate(model.feature_names, names_for(source, columns, model.info["n_inputs"]))
    # Only all the lines of a text file can tell. A stream gives an empty table before its batches.
    found = (source.whole(places, columns) if source.notation else next(iter(source.read(places)))).columns
    return pa.table([each[:0] for each in found], [column.name for column in columns])
