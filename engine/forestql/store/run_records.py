"""The record of a stored result in fql.runs, which has a row for each of its periods."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import asdict, dataclass
from types import MappingProxyType
from typing import TYPE_CHECKING, Any, NamedTuple

from forestql.duck.clock import now
from forestql.duck.quoting import same_identifier
from forestql.duck.session import Session

if TYPE_CHECKING:
    import pandas as pd
    import pyarrow as pa

# As bytes, so that the connection's collation does not count.
NAMED = "encode(table_name) = encode($1)"
OF_PERIOD = "encode(period) is not distinct from encode($2::varchar)"

Constants = Mapping[str, str | bool | None]  # The columns that have one value throughout a result.
Period = str | None  # As fql.runs has it.


@dataclass(frozen=True)
class Run:
    """What made a result."""

    model: str
    model_id: str
    kind: str
    method: str
    scale: str
    source: str | None
    key: str | None
    n_rows: int | None
    has_periods: bool = False

    def record(self) -> dict[str, Any]:
        """Its columns in fql.runs."""
        return {name: value for name, value in asdict(self).items() if name != "has_periods"}


class Part(NamedTuple):
    """Some of a result."""

    rows: pa.Table
    inputs: pa.Table | None = None  # For a per-row result, the row_key and any period of each input row.
    constants: Constants = MappingProxyType({})


class Records:
    def __init__(self, session: Session, table: str) -> None:
        self._session, self._given = session, table
        recorded = (name for (name,) in session.run("select table_name from fql.runs"))
        self._name = next((name for name in recorded if same_identifier(name, table)), table)

    def by_period(self) -> dict[Period, dict[str, Any]]:
        rows = self._session.arrow(f"from fql.runs where {NAMED}", self._name).to_pylist()
        return {row["period"]: row for row in rows}

    def frame(self, periods: list[Period]) -> pd.DataFrame:
        return self._session.frame(
            f"from fql.runs where {NAMED} and (period is null or list_contains($2::varchar[], period)) "
            "order by fql_private.period_order(period) asc, period asc",
            *(self._name, periods),
        )

    def write(self, run: Run, n_rows: Mapping[Period, int | None]) -> None:
        if any(n_rows):
            self.delete_period(None)  # The record of a result that had no rows yet.
        for period, count in n_rows.items():
            self.delete_period(period)
            record = {"table_name": self._name, **run.record(), "n_rows": count, "period": period, "created_at": now()}
            self._session.run(
                f"insert into fql.runs ({', '.join(record)}) values ({'?, ' * len(record)})", *record.values()
            )

    def delete_period(self, period: Period) -> None:
        self._session.run(f"delete from fql.runs where {NAMED} and {OF_PERIOD}", self._name, period)

    def delete(self) -> None:
        self._session.run(f"delete from fql.runs where {NAMED}", self._name)
        self._name = self._given
