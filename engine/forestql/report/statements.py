"""The SQL that the report prints under each chart, from the files in queries/."""

from collections.abc import Sequence
from functools import cache
from pathlib import Path

from forestql.duck.quoting import literal


@cache
def _template(name: str) -> str:
    return (Path(__file__).parent / "queries" / f"{name}.sql").read_text(encoding="utf-8").rstrip()


def query(name: str, *tables: str, relation: str = "", **values: str | int | Sequence[str] | None) -> str:
    """`tables` are its common table expressions, and `relation` is SQL for what it reads, if that varies."""
    body = _template(name).format(**{field: _constant(value) for field, value in values.items()}, relation=relation)
    return "with " + ",\n".join(tables) + "\n" + body if tables else body


def _constant(value: str | int | Sequence[str] | None) -> str:
    if value is None or isinstance(value, int):
        return "null" if value is None else str(value)
    return literal(value) if isinstance(value, str) else f"[{', '.join(map(literal, value))}]"


def explained(model: str, key: str, method: str = "path") -> str:
    """The contributions to the predictions for report_rows."""
    option = "" if method == "path" else f" method := {literal(method)},"
    return f"fql.explain({literal(model)}, 'report_rows', {literal(key)},{option} scale := 'prediction')"
