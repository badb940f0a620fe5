"""Whatever the user calls rows, as something that a macro can read by name."""

from collections.abc import Sequence
from typing import Any

import pyarrow as pa

from forestql.duck.arrow_tables import in_row_groups
from forestql.duck.quoting import table_name
from forestql.duck.session import Session
from forestql.names import locate
from forestql.rows.any_rows import find_table, open_source
from forestql.rows.source import Expected


def as_input(
    session: Session, rows: Any, alias: str, wanted: Sequence[str], optional: Sequence[str] = ()
) -> tuple[str, dict[str, pa.Table]]:
    """The name that a query reads the rows by, and the inputs that it needs for that.

    A table of the store has its own name, and needs none. Anything else has its `wanted` columns read as `alias`,
    and those of `optional` that it has.
    """
    if name := stored_name(session, rows):
        return name, {}
    source = open_source(rows, session, Expected(wanted))
    names = source.names or [str(index) for index in range(source.width)]
    indexes = list(dict.fromkeys(locate([*wanted, *(name for name in optional if name in names)], names)))
    table = source.whole(indexes, [None] * len(indexes)).rename_columns([names[index] for index in indexes])
    return alias, {alias: in_row_groups(table)}


def stored_name(session: Session, rows: Any) -> str | None:
    """How macros name it, if it is a table or view of the store itself. Only the user can see a temporary one."""
    table = find_table(rows, session) if isinstance(rows, str) else None
    return table_name(*table[1:]) if table and table[0] == session.catalog else None
