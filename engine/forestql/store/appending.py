"""Adding rows to a stored result. Nothing here reads more of it than the periods that the new rows are in."""

from __future__ import annotations

from collections import Counter
from typing import TYPE_CHECKING, Any

from forestql.duck.quoting import identifier, same_identifier
from forestql.duck.session import Session
from forestql.errors import ForestQLError, listed
from forestql.store.run_records import Constants, Period, Run

if TYPE_CHECKING:
    import pyarrow as pa

REDO = "To redo a period, pass replace=True (--replace) as well."


class Appender:
    """`earlier` has the result's records, and none if it is new. With `redo`, each period that is met is emptied."""

    def __init__(
        self, session: Session, name: str, target: str, earlier: dict[Period, dict[str, Any]], run: Run, *, redo: bool
    ) -> None:
        self._session, self._name, self._target, self._earlier, self._run = session, name, target, earlier, run
        self._redo = redo
        self.n_rows = Counter[Period]()  # For each period that has been met, as fql.runs must now have it.
        if record := next((each for each in earlier.values() if each["n_rows"] != 0), None):
            self._require_same_run(record)

    def require_same_columns(self, rows: str) -> None:
        """Refuse a relation whose rows could not be inserted exactly as they are."""
        if not self._earlier:
            return
        old, new = self._types(self._target), self._types(rows)
        if list(old) != list(new):
            raise self._refusal(f"it has the columns {listed(old, len(old))}, and these rows {listed(new, len(new))}.")
        for name in (name for name in old if old[name] != new[name]):
            column = identifier(name)
            changed = f"try_cast(try_cast({column} as {old[name]}) as {new[name]}) is distinct from {column}"
            if found := self._session.run(f"select {column}::varchar from {rows} where {changed} limit 1"):
                raise self._refusal(f"its column {name!r} is {old[name]}, which cannot hold {found[0][0]!r}.")

    def make_room(self, inputs: str) -> None:
        """Prepare for the input rows in a relation, which has their row_key and any period."""
        types = self._types(self._target)
        period, in_period = "null::varchar", "$1::varchar is null"
        if self._run.has_periods:
            period = f"fql_private.period_text(period::{types['period']})"
            in_period = f"fql_private.same_value(period, $1::varchar::{types['period']})"
        keyed = f"(select row_key::{types['row_key']} as row_key, encode({period}) as period_bytes from {inputs})"
        for text, count in self._session.run(
            f"select decode(period_bytes), count(*) from {keyed} group by period_bytes"
        ):
            if (record := self._earlier.get(text)) and not self._redo:
                self._require_same_version(record)
                self._require_new_keys(keyed, in_period, text)
                self.n_rows.setdefault(text, record["n_rows"] or 0)
            elif record and text not in self.n_rows:
                self._session.run(f"delete from {self._target} where {in_period}", text)
            self.n_rows[text] += count

    def without_generated(self, rows: pa.Table, constants: Constants) -> pa.Table:
        """The rows without the columns that the table generates, which must be among their `constants`."""
        found = self._session.run(
            "select table_name, column_name, generation_expression from duckdb_columns() "
            "where database_name = current_database() and schema_name = 'main' and is_generated"
        )
        generated = {column: sql for table, column, sql in found if same_identifier(table, self._name)}
        for column, sql in generated.items() if self._earlier else []:
            [(value,)] = self._session.run(f"select {sql}")
            if (column, value) not in constants.items():
                raise self._refusal(f"its {column} is {value!r} on every row, and that of these rows is not.")
        return rows.drop_columns(list(generated))

    def _require_same_run(self, record: dict[str, Any]) -> None:
        if self._run.has_periods and record["period"] is None:
            raise self._refusal("it has no periods. Store it again with period= (--period).")
        if not self._run.has_periods and record["period"] is not None:
            raise self._refusal("it has periods. Name their column with period= (--period).")
        if self._redo and not self._run.has_periods:
            raise self._refusal("append= with replace= redoes some periods, and it has none. Pass only one of them.")
        for field in ("kind", "method", "scale", "key"):
            old, new = record[field], getattr(self._run, field)
            if old and new and old.removeprefix("rescaled_").lower() != new.removeprefix("rescaled_").lower():
                raise self._refusal(f"its {field} is {old!r}, and that of these rows {new!r}.")

    def _require_same_version(self, record: dict[str, Any]) -> None:
        if record["model_id"] == self._run.model_id:
            return
        if record["period"] is None:
            raise self._refusal("another model or version made it. Use period= (--period) to keep a history.")
        raise self._refusal(f"it has the period {record['period']!r} from another model or version. {REDO}")

    def _require_new_keys(self, keyed: str, in_period: str, text: Period) -> None:
        if found := self._session.run(
            f"select old.row_key::varchar from (select row_key from {self._target} where {in_period}) as old "
            f"semi join (from {keyed} where period_bytes is not distinct from encode($1::varchar)) as new "
            "on fql_private.same_value(old.row_key, new.row_key) limit 1",
            text,
        ):
            where = "already." if text is None else f"in the period {text!r} already. {REDO}"
            raise self._refusal(f"it has the key {found[0][0]!r} {where}")

    def _types(self, relation: str) -> dict[str, str]:
        return {name: kind for name, kind, *_ in self._session.run(f"describe from {relation}")}

    def _refusal(self, problem: str) -> ForestQLError:
        return ForestQLError(f"Cannot append to {self._name!r}: {problem}")
