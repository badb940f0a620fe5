"""Writes docs/sql.md from the headers of the .sql files. Usage: python docs/sql_reference.py"""

from pathlib import Path

from forestql_sql import Relation, relations

INTRODUCTION = """\
# SQL reference

Everything is in the schema `fql`, and works read-only from a plain DuckDB 1.4, 1.5 or 2.0 client.
[What the numbers mean](meanings.md) defines the terms, and [BI tools](bi.md) shows how to attach a store.
The schema `fql_private` is not for use: it changes without notice.

Macros take tables and columns by name, as text. They read every row of the table that you name, so filter in a view
first. For over some tens of thousands of rows, store the result from Python or the command line with `into`.
A view given to a macro may use other macros, but not that same one.

This page is written by `python docs/sql_reference.py` from the headers of the `.sql` files.
"""
SECTIONS = {"Macros": "macro table", "Views": "view", "Tables": "table"}


def entry(relation: Relation) -> str:
    parts = [f"### `{relation.name}{relation.signature}`", f"{relation.purpose}\n\nGrain: {relation.grain}"]
    for heading, entries in (("parameter", relation.parameters), ("column", relation.columns)):
        if entries:
            lines = [f"| `{name}` | {meaning} |" for name, meaning in entries.items()]
            parts.append("\n".join([f"| {heading} | meaning |", "|---|---|", *lines]))
    return "\n\n".join(parts) + "\n"


def reference() -> str:
    public = sorted((each for each in relations() if each.is_public), key=lambda each: each.name)
    parts = [INTRODUCTION]
    for heading, kind in SECTIONS.items():
        parts += [f"## {heading}\n", *(entry(each) for each in public if each.kind == kind)]
    return "\n".join(parts)


if __name__ == "__main__":
    Path(__file__).with_name("sql.md").write_text(reference(), encoding="utf-8")
