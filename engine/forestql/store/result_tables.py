"""Results stored as tables."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import groupby
from typing import TYPE_CHECKING, Any

from forestql.duck.arrow_tables import declared_type, in_row_groups
from forestql.duck.quoting import identifier, literal, same_identifier, text_expression
from forestql.duck.session import Session
from forestql.errors import ForestQLError, listed
from forestql.store.appending import Appender
from forestql.store.run_records import Constants, Part, Period, Records, Run
from forestql_sql import meanings

if TYPE_CHECKING:
    import pandas as pd
    import pyarrow as pa

# A stored result's comment starts like this. A table that the user has since made under the same name lacks it.
OURS = "Stored by forestql"
PERIOD = "The row's period. Together with row_key, it identifies the row."
NAME = r'([^\W\d]\w*|"[^"]+")'
QUALIFIED = re.compile(rf"{NAME}(\.{NAME})+")


class ResultTable:
    """A result's table in the store. Its name is checked before the work starts, and again when it is written."""

    parts_held = 1

    def __init__(self, session: Session, name: str, *, replace: bool, append: bool = False) -> None:
        _require_plain_name(name)
        session.require_writable()
        self._session, self._name, self._replace, self._append = session, name, replace, append
        self._target = identifier(session.catalog, "main", name)
        self._exists()

    def write_parts(self, parts: Iterable[Part], run: Callable[[], Run]) -> pd.DataFrame:
        """Store a result that comes in one or more parts. `run` is called again once the rows have been counted."""
        session = self._session
        with self._recorded(run) as (appender, is_new):
            for number, (rows, inputs, constants) in enumerate(parts):
                if is_new and number == 0:
                    # Another model may add to a history, or to a result that has no rows yet.
                    _create(session, self._target, rows, {} if run().has_periods or not len(rows) else constants)
                if inputs is not None and (not is_new or run().has_periods):
                    with session.exposing(fql_rows=rows, fql_inputs=inputs):
                        appender.require_same_columns(_as_declared("fql_rows", rows))
                        appender.make_room(_as_declared("fql_inputs", inputs))
                session.append(self._target, in_row_groups(appender.without_generated(rows, constants)))
                if number:
                    session.release_cache()
        return self._records().frame(list(appender.n_rows))

    def write_query(self, sql: str, values: Sequence[Any], run: Callable[[], Run]) -> pd.DataFrame:
        session = self._session
        with self._recorded(run) as (appender, is_new):
            rows = self._target if is_new else "temp.fql_rows"
            session.run(f"create or replace {'table' if is_new else 'temp table'} {rows} as {sql}", *values)
            if not is_new or run().has_periods:
                appender.require_same_columns(rows)
                identity = "row_key, period" if run().has_periods else "row_key"
                appender.make_room(f"(select distinct {identity} from {rows})")
            if not is_new:
                session.run(f"insert into {self._target} from {rows}; drop table {rows}")
        return self._records().frame(list(appender.n_rows))

    def drop(self, period: Any) -> None:
        """Drop the result and its record, or only one period of them."""
        session = self._session
        with session.transaction():
            records, exists = self._records(), self._exists()
            if not (periods := list(records.by_period())):
                names = (name for (name,) in session.run("select distinct table_name from fql.runs order by all"))
                raise ForestQLError(f"The store has no result {self._name!r}. It has: {listed(names)}.")
            text = self._period_text(period, periods) if exists and period is not None else None
            if text is not None and len(periods) > 1:
                matches = "fql_private.same_value(fql_private.period_text(period), ?)"
                session.run(f"delete from {self._target} where {matches}", text)
                records.delete_period(text)
            else:
                session.run(f"drop table if exists {self._target}")
                records.delete()

    def _period_text(self, period: Any, known: list[Period]) -> Period:
        if known == [None]:
            raise ForestQLError(f"The result {self._name!r} has no periods.")
        kind = self._session.run(f"describe select period from {self._target}")[0][1]
        [(text,)] = self._session.run(f"select fql_private.period_text(try_cast(?::varchar as {kind}))", str(period))
        if text not in known:
            raise ForestQLError(f"The result {self._name!r} has no period {str(period)!r}. It has: {listed(known)}.")
        return text

    @contextmanager
    def _recorded(self, run: Callable[[], Run]) -> Iterator[tuple[Appender, bool]]:
        """One transaction, for the table and its record. Gives what counts the rows, and whether the table is new."""
        session = self._session
        with session.transaction():
            records = self._records()
            if is_new := not (self._exists() and self._append):
                records.delete()
            appender = Appender(session, self._name, self._target, records.by_period(), run(), redo=self._replace)
            yield appender, is_new
            made = run()
            if is_new:
                _describe(session, self._target, made)
            # A new result with no rows has no period to record, but must still be known as ours.
            is_counted = appender.n_rows or not is_new
            records.write(made, appender.n_rows if is_counted else {None: 0 if made.has_periods else made.n_rows})

    def _records(self) -> Records:
        return Records(self._session, self._name)

    def _exists(self) -> bool:
        """Whether there is such a result. A table that may not be changed is refused."""
        tables = self._session.run(
            "select table_name, table_comment from information_schema.tables "
            "where table_catalog = current_database() and table_schema = 'main'"
        )
        for name, comment in tables:
            if not same_identifier(name, self._name):
                continue
            if not ((comment or "").startswith(OURS) and self._records().by_period()):
                raise ForestQLError(
                    f"The store has a table or view {name!r} that forestql did not make. "
                    "Choose another name, or drop it."
                )
            if not (self._replace or self._append):
                raise ForestQLError(
                    f"The store already has a result {name!r}. Choose another name, or pass replace=True (--replace) "
                    "or append=True (--append)."
                )
            return True
        return False


def _as_declared(name: str, table: pa.Table) -> str:
    """A registered table, with the SQL type of each column that was read as text."""
    columns = (
        f"{identifier(field.name)}::{kind} as {identifier(field.name)}" if kind else identifier(field.name)
        for field, kind in zip(table.schema, map(declared_type, table.schema), strict=True)
    )
    return f"(select {', '.join(columns)} from {name})"


def _require_plain_name(name: str) -> None:
    if not name.strip() or "\0" in name:
        raise ForestQLError(f"into= must be the name of a table, not {name!r}.")
    if QUALIFIED.fullmatch(name) or name.lower().endswith((".csv", ".json", ".parquet")):
        raise ForestQLError(
            f"into={name!r} reads as schema.table or as a file. Results are stored in the main schema, so give the "
            "table's name alone. To write a file, pass a pathlib.Path (--out)."
        )


def _create(session: Session, target: str, part: pa.Table, constants: Constants) -> None:
    """The constants become generated columns. Storing one text on every row would take longer than explaining it."""
    with session.exposing(fql_part=part.slice(0, 0)):
        found = [row[1] for row in session.run("describe fql_part")]
    types = [declared_type(field) or kind for field, kind in zip(part.schema, found, strict=True)]
    columns = [
        f"{identifier(name)} {kind} "
        + (_generation(constants[name]) if name in constants else _compression(kind, part[name]))
        for name, kind in zip(part.column_names, types, strict=True)
    ]
    session.run(f"create or replace table {target} ({', '.join(columns)})")


def _generation(value: str | bool | None) -> str:
    return f"as ({value if isinstance(value, bool) else text_expression(value)})"


def _compression(kind: str, column: pa.ChunkedArray) -> str:
    """The clause that chooses a column's compression. DuckDB's own search takes longer than the explanation does."""
    if kind not in {"BIGINT", "INTEGER", "DOUBLE", "BOOLEAN", "DATE", "TIMESTAMP"}:
        return ""
    start = column[:1000].to_pylist()
    if 8 * len(list(groupby(start))) < len(start):  # Long runs, such as a key that is repeated for each feature.
        return "using compression rle"
    return "using compression uncompressed" if kind == "DOUBLE" else ""


def _describe(session: Session, target: str, run: Run) -> None:
    columns = [row[0] for row in session.run(f"describe {target}")]
    text = f"{OURS}: {run.kind} for model {run.model}. See fql.runs."
    described = ({"period": PERIOD} if run.has_periods else {}) | meanings(run.kind)
    statements = [f"comment on table {target} is {literal(text)}"]
    statements += [
        f"comment on column {target}.{identifier(column)} is {literal(meaning)}"
        for column, meaning in described.items()
        if column in columns
    ]
    session.run(";".join(statements))
