"""Results on the terminal, where users' text stays text."""

from __future__ import annotations

import sys
from typing import TYPE_CHECKING, Any, TextIO

from forestql import printable

if TYPE_CHECKING:
    import pandas as pd
    from rich.console import Console

MAX_ROWS = 200


def console(file: TextIO | None = None) -> Console:
    from rich.console import Console

    file = file or sys.stdout
    return Console(file=file, markup=False, highlight=False, emoji=False, width=None if file.isatty() else 10_000)


def format_value(value: Any) -> str:
    import pandas as pd

    if pd.isna(value) is True:
        return ""
    if isinstance(value, float):
        return f"{value:.0f}" if 1e6 <= abs(value) < 1e15 else f"{value:.6g}"
    return printable(str(value))


def print_table(result: pd.DataFrame, file: TextIO | None = None) -> None:
    """Print a result as a table. A file gets every row, and the screen gets the first MAX_ROWS."""
    from rich import box
    from rich.table import Table

    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for name, kind in result.dtypes.items():
        table.add_column(printable(str(name)), justify="right" if kind.kind in "iuf" else "left", overflow="fold")
    shown = result if file else result.head(MAX_ROWS)
    for row in shown.itertuples(index=False):
        table.add_row(*map(format_value, row))
    console(file).print(table)
    if len(shown) < len(result):
        print(f"Showing {len(shown)} of {len(result):,} rows. Use --format csv or --out to get all.", file=sys.stderr)
