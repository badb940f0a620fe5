"""The SQL that the report prints under each chart, from the files in queries/."""

from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import pandas as pd

from forestql.duck.quoting import identifier, literal, table_name
from forestql.names import locate
from forestql.rows.source import Source

VIEW = "report_rows"


@cache
def _template(name: str) -> str:
    return (Path(__file__).parent / "queries" / f"{name}.sql").read_text(encoding="utf-8").rstrip()


def query(name: str, relation: str = "", **values: str) -> str:
    """`relation` is SQL for the relation that it reads, if that varies. `values` are text."""
    return _template(name).format(**{field: literal(value) for field, value in values.items()}, relation=relation)


@dataclass(frozen=True)
class Origin:
    """How SQL gets at the rows that the report was made from."""

    hint: str
    relation: str
    key: str  # The name of its key column.

    def sample(self, count: int) -> str:
        return self._view(f"order by md5({identifier(self.key)}::varchar) limit {count}")

    def row(self, key_text: str) -> str:
        return self._view(f"where {identifier(self.key)}::varchar = {literal(key_text)}")

    def _view(self, choice: str) -> str:
        return f"{self.hint}create or replace temp view {VIEW} as\nfrom {self.relation}\n{choice};\n\n"


def origin_of(rows: Any, source: Source, key: str | None) -> Origin:
    relation = f"query_table({literal(table_name(*source.table[1:]))})" if source.table else "your_rows"
    hint = "" if source.table else "-- your_rows is a table or view of the rows that this report was made from.\n"
    if key is not None:
        return Origin(hint, relation, source.names[locate([key], source.names)[0]] if source.names else key)
    if isinstance(rows, pd.DataFrame) and not rows.index.equals(pd.RangeIndex(len(rows))):
        return Origin(f"{hint}-- Its column row_key is their index.\n", relation, "row_key")
    return Origin(hint, f"(select row_number() over () - 1 as row_key, * from {relation})", "row_key")


def contribution_query(name: str, model: str, origin: Origin, method: str, **values: str) -> str:
    """SQL has the path method. Any other is stored from Python first."""
    kind, key = ("average_contributions", []) if name == "averages" else ("explain", [origin.key])
    if method == "path":
        call, relation = "", f"fql.{kind}({', '.join(map(literal, [model, VIEW, *key]))})"
    else:
        call, relation = stored(kind, "report_contributions", *key, method=method), "report_contributions"
    return call + query(name, relation, **values)


def stored(method: str, table: str, /, *arguments: Any, **options: Any) -> str:
    """For a result that SQL cannot compute: the call that stores it. repr keeps any name on the comment's line."""
    words = [*map(repr, (VIEW, *arguments)), *(f"{name}={value!r}" for name, value in options.items())]
    return f"-- Then in Python:\n-- forest.{method}({', '.join(words)}, into={table!r}, replace=True)\n\n"
