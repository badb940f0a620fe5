"""Where a result goes: the terminal, a data file or a chart."""

from __future__ import annotations

import shutil
import sys
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING

import duckdb

from forestql import ForestQLError, chart
from forestql.store.exporting import export
from forestql_cli.options import Style
from forestql_cli.terminal import print_table, printable

if TYPE_CHECKING:
    import pandas as pd

DATA = {"csv", "json", "parquet"}
PICTURES = {"png", "svg", "html"}


def emit(result: pd.DataFrame | duckdb.DuckDBPyRelation, style: Style | None, out: Path | None) -> None:
    form = style or (out.suffix[1:].lower() if out else Style.table)
    if form not in {Style.table, *DATA, *PICTURES}:
        raise ForestQLError(
            f"Cannot tell how to write {out}. End it in .csv, .json or .parquet, or for a chart in .png, .svg "
            "or .html, or give --format."
        )
    if out:
        _require_replaceable(out)
    if form in DATA:
        with TemporaryDirectory() as folder:  # A query that fails midway leaves an earlier result as it was.
            export(result, form, whole := Path(folder) / "result")
            _deliver(whole, out)
        return
    frame = result.df() if isinstance(result, duckdb.DuckDBPyRelation) else result
    if out is None:
        print_table(frame)
    elif form in PICTURES:
        from forestql.charts.saving import save

        save(chart(frame), out)
    else:
        with out.open("w", encoding="utf-8") as file:
            print_table(frame, file)


def _deliver(whole: Path, out: Path | None) -> None:
    with whole.open("rb") as source:
        if out:
            with out.open("wb") as target:
                shutil.copyfileobj(source, target)
        elif sys.stdout.isatty():
            for line in source:
                print(printable(line.decode().strip("\t\n")))
        else:
            shutil.copyfileobj(source, sys.stdout.buffer)


def _require_replaceable(out: Path) -> None:
    """--out may replace an earlier result, but not the store or data that the same command names."""
    named = [Path(word) for word in sys.argv[2:] if len(word) < 256]
    inputs = [path for path in named if path.is_file() and out.is_file() and path.samefile(out)]
    if len(inputs) > (not any(word.startswith("--out=") for word in sys.argv)):
        raise ForestQLError(f"--out would overwrite {out}, which this command reads. Choose another file.")
