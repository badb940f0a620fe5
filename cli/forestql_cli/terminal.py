"""Results on the terminal, where users' text stays text."""

from __future__ import annotations

import sys
from typing import TYPE_CHECKING, Any, TextIO

from forestql import printable

if TYPE_CHECKING:
    import pandas as pd
    from rich.console import Console

MAX_ROWS = 200
ORIGIN_COLUMNS = ["model", "model_id", "method", "scale"]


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

    origin = _shared_origin(result)
    result = result.drop(columns=list(origin))
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for name, kind in result.dtypes.items():
        table.add_column(printable(str(name)), justify="right" if kind.kind in "iuf" else "left", overflow="fold")
    shown = result if file else result.head(MAX_ROWS)
    for row in shown.itertuples(index=False):
        table.add_row(*map(format_value, row))
    console(file).print(table)
    if origin:
        console(file).print(", ".join(f"{name}: {format_value(value)}" for name, value in origin.items()), style="dim")
    if len(shown) < len(result):
        print(f"Showing {len(shown)} of {len(result):,} rows. Use --format csv or --out to get all.", file=sys.stderr)


def _shared_origin(result: pd.DataFrame) -> dict[str, Any]:
    """The columns that say what produced a per-row result, where they are the same on every row."""
    if not (result.columns.is_unique and {"row_key", "model_id"} <= set(result.columns)):
        return {}
    names = [name for name in ORIGIN_COLUMNS if name in result]
    return {name: result[name].iloc[0] for name in names if result[name].nunique(dropna=False) == 1}
