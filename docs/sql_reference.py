"""Writes docs/sql.md from the headers of the .sql files. Usage: python docs/sql_reference.py"""

from pathlib import Path

from forestql_sql import Header, relations, results

INTRODUCTION = """\
# SQL reference

Everything is in the schema `fql`, and works read-only from a plain DuckDB client, version 1.4.2 or later.
[What the numbers mean](meanings.md) defines the terms, and [BI tools](bi.md) shows how to attach a store.
The schema `fql_private` is not for use: it changes without notice.

Macros take tables and columns by name, as text. Write a name with a dot in it as `'"why.2027"'`. They read every row
of the table that you name, so filter in a view first. For more than about 100,000 rows, store the result from Python
or the command line with `into`.
A view given to a macro may use other macros, but not that same one.

This page is written by `python docs/sql_reference.py` from the headers of the `.sql` files.
"""
RESULTS = """\
## Stored results

[Python](python.md) and the [command line](cli.md) store any result as a table, with `into`. It has the columns of the
macro of its name. These have no macro, or more columns.
"""
SECTIONS = {"Macros": "macro table", "Views": "view", "Tables": "table"}


def entry(title: str, relation: Header) -> str:
    parts = [f"### `{title}`", f"{relation.purpose}\n\nGrain: {relation.grain}"]
    for heading, entries in (("parameter", relation.parameters), ("column", relation.columns)):
        if entries:
            lines = [f"| `{name}` | {meaning} |" for name, meaning in entries.items()]
            parts.append("\n".join([f"| {heading} | meaning |", "|---|---|", *lines]))
    return "\n\n".join(parts) + "\n"


def reference() -> str:
    public = sorted((each for each in relations() if each.is_public), key=lambda each: each.name)
    parts = [INTRODUCTION]
    for heading, kind in SECTIONS.items():
        parts += [f"## {heading}\n", *(entry(each.name + each.signature, each) for each in public if each.kind == kind)]
    parts += [RESULTS, *(entry(*each) for each in results().items())]
    return "\n".join(parts)


if __name__ == "__main__":
    Path(__file__).with_name("sql.md").write_text(reference(), encoding="utf-8")
