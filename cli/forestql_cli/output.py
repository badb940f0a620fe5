"""Results on the terminal and in files. Users' text stays text in both."""

from __future__ import annotations

import json
import re
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any

from forestql import ForestQLError, chart
from forestql_cli.options import Style

if TYPE_CHECKING:
    import pandas as pd
    from rich.console import Console

MOST_LINES = 200
CONTROLS = re.compile("[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")
# A spreadsheet runs a cell that starts so, unless it is just a number.
FORMULA = re.compile(r"(?![+-]?\d*\.?\d+$)[=+\-@\t\r]")
STYLES = {".csv": Style.csv, ".json": Style.json}
PICTURES = {".png", ".svg", ".html"}


def emit(result: pd.DataFrame, style: Style | None, out: Path | None) -> None:
    if out is None:
        _write(result, style or Style.table, sys.stdout)
        return
    require_replaceable(out)
    suffix = out.suffix.lower()
    if suffix == ".parquet" and style is None:
        result.to_parquet(out, index=False)
    elif suffix in PICTURES and style is None:
        from forestql.charts.saving import save

        save(chart(result), out)
    elif style := style or STYLES.get(suffix):
        with out.open("w", encoding="utf-8", newline="") as file:
            _write(result, style, file)
    else:
        raise ForestQLError(
            f"Cannot tell how to write {out.name}. End it in .csv, .json or .parquet, or for a chart in .png, .svg "
            "or .html, or give --format."
        )


def require_replaceable(out: Path) -> None:
    """--out may replace an earlier result, but not the store or data that the same command names."""
    named = [Path(word) for word in sys.argv[2:] if len(word) < 256]
    inputs = [path for path in named if path.is_file() and out.is_file() and path.samefile(out)]
    if len(inputs) > (not any(word.startswith("--out=") for word in sys.argv)):
        raise ForestQLError(f"--out would overwrite {out}, which this command reads. Choose another file.")


def printable(text: str) -> str:
    """With control characters spelt out, so that a label cannot command the terminal."""
    return CONTROLS.sub(lambda match: match[0].encode("unicode_escape").decode(), text)


def console(file: Any = None) -> Console:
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


def _write(result: pd.DataFrame, style: Style, file: Any) -> None:
    if style is Style.csv:
        _as_text(result).to_csv(file, index=False, lineterminator="\n")
    elif style is Style.json:
        # pandas' own writer keeps 15 digits, which would move a boundary.
        plain = result.astype(object).where(result.notna(), None).replace({float("inf"): "inf", -float("inf"): "-inf"})
        print(
            json.dumps(plain.to_dict("records"), default=lambda value: getattr(value, "tolist", value.__str__)()),
            file=file,
        )
    else:
        _print_table(result, file)


def _as_text(result: pd.DataFrame) -> pd.DataFrame:
    def quoted(value: Any) -> Any:
        return "'" + value if isinstance(value, str) and FORMULA.match(value) else value

    return result.apply(lambda column: column.map(quoted) if column.dtype.kind in "OU" else column).rename(
        columns=quoted
    )


def _print_table(result: pd.DataFrame, file: Any) -> None:
    from rich import box
    from rich.table import Table

    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for name, kind in result.dtypes.items():
        table.add_column(printable(str(name)), justify="right" if kind.kind in "iuf" else "left", overflow="fold")
    shown = result if file is not sys.stdout else result.head(MOST_LINES)
    for line in shown.itertuples(index=False):
        table.add_row(*map(cell, line))
    console(file).print(table)
    if len(shown) < len(result):
        print(
            f"The first {len(shown)} of {len(result):,} lines. --format csv or --out gives all.",
            file=sys.stderr,
        )
