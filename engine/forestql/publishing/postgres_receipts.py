"""A schema's record of the parts that were sent to it, and the check that they are still as they were sent.

PostgreSQL marks each row with the transaction that last wrote it, in the system column xmin. So a part is intact if it
has as many rows as were sent, all with the sender's mark. That needs no value to be read back or hashed.
"""

import json
from collections import defaultdict
from typing import NamedTuple

from forestql.duck.quoting import literal
from forestql.publishing.parts import Part, period_column
from forestql.publishing.postgres_schema import Schema
from forestql.publishing.postgres_types import postgres_type
from forestql.publishing.publication import Table

RECEIPTS = "forestql_receipts"
PURPOSE = "What forestql has sent, so that it need not send it again. Empty this table to have everything sent."
COLUMNS = {
    "table_name": "The name of a published table.",
    "parts": "For each period, or for the whole table: the digest of its rows, and the transaction that wrote them.",
}


class Receipt(NamedTuple):
    period: str | None
    digest: str | None
    transaction: str
    column_numbers: str  # A column that is dropped and added again has lost its values, and has a new number.


class Receipts:
    def __init__(self, schema: Schema) -> None:
        self._schema, self._path = schema, schema.path(RECEIPTS)
        [(self._transaction,)] = schema.ask("select (txid_current() % 4294967296)::text")  # As xmin has it.

    def create(self, mark: str) -> None:
        self._schema.run(f"create table {self._path} (table_name text primary key, parts json not null)")
        self._schema.describe("table", RECEIPTS, f"{PURPOSE} {mark}", COLUMNS)

    def clear_stale(self, table: Table, parts: list[Part]) -> list[Receipt]:
        """Delete every row that is not in an intact copy of one of the parts. Returns the receipts of those copies."""
        receipts, numbers = self._read(table), self._column_numbers(table.name)
        has_periods = bool(period_column(table))
        unchanged = [
            (part, receipt)
            for part in parts
            if (receipt := receipts.get(part.period)) and part.digest and (part.period is not None or not has_periods)
            if (receipt.digest, receipt.column_numbers) == (part.digest, numbers)
        ]
        if not unchanged:
            self._delete(table, "true")
            return []
        found = self._writers(table, [part.period for part, _ in unchanged])
        intact = {
            number: receipt
            for number, (part, receipt) in enumerate(unchanged, start=1)
            if found.get(number, {receipt.transaction: 0}) == {receipt.transaction: part.n_rows}
        }
        if found.keys() - intact.keys():
            periods = [receipt.period for receipt in intact.values()]
            self._delete(table, f"(period = any({_array(table, periods)})) is not true" if has_periods else "true")
        return list(intact.values())

    def record(self, table: Table, name: str, intact: list[Receipt], sent: list[Part]) -> None:
        """`name` is where the table's rows are for now."""
        numbers = self._column_numbers(name)
        receipts = intact + [Receipt(part.period, part.digest, self._transaction, numbers) for part in sent]
        self._schema.run(
            f"insert into {self._path} values ($1, $2::json) on conflict (table_name) do update set parts = $2::json",
            table.name,
            json.dumps([receipt._asdict() for receipt in receipts]),
        )

    def keep_only(self, tables: list[str]) -> None:
        self._schema.run(f"delete from {self._path} where table_name not in ({', '.join(map(literal, tables))})")

    def _read(self, table: Table) -> dict[str | None, Receipt]:
        rows = self._schema.ask(f"select parts::text from {self._path} where table_name = $1", table.name)
        return {each["period"]: Receipt(**each) for (parts,) in rows for each in json.loads(parts)}

    def _column_numbers(self, name: str) -> str:
        return self._schema.ask(
            "select array_agg(attnum order by attnum)::text from pg_attribute "
            "where attrelid = $1::text::regclass and attnum > 0 and not attisdropped",
            self._schema.path(name),
        )[0][0]

    def _writers(self, table: Table, periods: list[str | None]) -> dict[int | None, dict[str, int]]:
        """How many rows each transaction wrote, by their period's position from 1 in `periods`, or else None."""
        position, groups = "1", "xmin"
        if period_column(table):
            position, groups = f"array_position({_array(table, periods)}, period)", "period, xmin"
        found: dict[int | None, dict[str, int]] = defaultdict(dict)
        query = f"select {position}, xmin::text, count(*) from {self._schema.path(table.name)} group by {groups}"
        for number, transaction, n_rows in self._schema.ask(query):
            found[number][transaction] = n_rows
        return found

    def _delete(self, table: Table, condition: str) -> None:
        self._schema.allow_deletes(table.name)
        self._schema.run(f"delete from {self._schema.path(table.name)} where {condition}")


def _array(table: Table, periods: list[str | None]) -> str:
    kind = next(postgres_type(column) for column in table.columns if column.name == "period")
    return f"array[{', '.join(literal(period) for period in periods if period is not None)}]::{kind}[]"
