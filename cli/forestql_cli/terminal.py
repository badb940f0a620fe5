"""Results on the terminal, where users' text stays text."""

from __future__ import annotations

import re
import sys
from typing import TYPE_CHECKING, Any, TextIO

if TYPE_CHECKING:
    import pandas as pd
    from rich.console import Console

MAX_LINES = 200
CONTROLS = re.compile("[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def printable(text: str) -> str:
    """With control characters spelt out, so that a label cannot command the terminal."""
    return CONTROLS.sub(lambda match: match[0].encode("unicode_escape").decode(), text)


def console(file: TextIO | None = None) -> Console:
    from rich.console import Console

    file = file or sys.stdout
    return Console(file=file, markup=False, highlight=False, emoji=False, width=None if file.isatty() else 10_000)


def cell(value: Any) -> str:
    import pandas as pd

    if pd.isna(value) is True:
        return ""
    if isinstance(value, float):
        return f"{value:.0f}" if 1e6 <= abs(value) < 1e15 else f"{value:.6g}"
    return printable(str(value))


def print_table(result: pd.DataFrame, file: TextIO | None = None) -> None:
    """A file gets every line, and the screen the first ones."""
    from rich import box
    from rich.table import Table

    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for name, kind in result.dtypes.items():
        table.add_column(printable(str(name)), justify="right" if kind.kind in "iuf" else "left", overflow="fold")
    shown = result if file else result.head(MAX_LINES)
    for line in shown.itertuples(index=False):
        table.add_row(*map(cell, line))
    console(file).print(table)
    if len(shown) < len(result):
        print(f"The first {len(shown)} of {len(result):,} lines. --format csv or --out gives all.", file=sys.stderr)
