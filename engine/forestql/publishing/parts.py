"""The parts of a table that are sent on their own: each period of a result, or else the whole table.

A part's digest is made from its rows, so it holds whatever has changed them, and whichever store they come from.
"""

import hashlib
import re
from collections.abc import Collection
from typing import NamedTuple

import duckdb

from forestql.duck.quoting import identifier, literal
from forestql.publishing.publication import Table, TableColumn

PLAIN_TYPES = re.compile(r"BOOLEAN|U?(TINYINT|SMALLINT|INTEGER|BIGINT)|FLOAT|DOUBLE|DATE|TIMESTAMP[\w ]*")
# Every target reads DuckDB's text for a period of these types as the same value.
PERIOD_TYPES = re.compile(rf"{PLAIN_TYPES.pattern}|VARCHAR|U?HUGEINT|(DECIMAL|ENUM)\(.*\)", re.DOTALL)


class Part(NamedTuple):
    period: str | None  # As text. None for a whole table, and for the rows that have no period.
    n_rows: int | None  # This and the digest are None if the table can be read only once.
    digest: str | None


def period_column(table: Table) -> TableColumn | None:
    """The column that divides the table into parts, if there is one."""
    found = (each for each in table.columns if each.name == "period" and PERIOD_TYPES.fullmatch(each.kind))
    return next(found, None) if table.has_periods else None


def parts_of(cursor: duckdb.DuckDBPyConnection, table: Table) -> list[Part]:
    """At least one, so that even an empty table has its columns published."""
    if not table.is_repeatable:
        return [Part(None, None, None)]
    totals = f"count(*), sum(hash({', '.join(map(_hashable, table.columns))})) from {table.source}"
    if column := period_column(table):
        period = _period(column)
        text = f"coalesce(fql_private.period_text({period}), {period}::varchar)"  # The macro lacks some infinities.
        query = f"select {text}, {totals} group by {period} order by {period}"
    else:
        query = f"select null, {totals}"
    layout = [(column.name, column.kind) for column in table.columns]
    return [
        Part(text, n_rows, hashlib.sha256(repr((layout, n_rows, total)).encode()).hexdigest()[:32])
        for text, n_rows, total in cursor.execute(query).fetchall() or [(None, 0, None)]
    ]


def source_of(table: Table, parts: Collection[Part]) -> str:
    """What to write after FROM to read these parts. DuckDB skips the blocks that hold only other periods."""
    if not (column := period_column(table)):
        return table.source
    period = _period(column)
    texts = [literal(part.period) for part in parts if part.period is not None]
    conditions = [f"{period} in ({', '.join(texts)})"] if texts else []
    conditions += [f"{period} is null"] if len(texts) < len(parts) else []
    return f"{table.source} where {' or '.join(conditions)}"


def _hashable(column: TableColumn) -> str:
    """Otherwise DuckDB's hash would confuse [] with NULL, a HUGEINT's -1 with 0, and text under a collation."""
    name = identifier(column.name)
    return name if PLAIN_TYPES.fullmatch(column.kind) else f'({name}::varchar collate "binary")'


def _period(column: TableColumn) -> str:
    """SQL for the period, as every target tells it from others: without a collation, and to the microsecond."""
    return {"VARCHAR": '(period collate "binary")', "TIMESTAMP_NS": "period::timestamp"}.get(column.kind, "period")
