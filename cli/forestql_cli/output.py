"""Where a result goes: the terminal, a data file or a chart."""

from __future__ import annotations

import functools
import inspect
import shutil
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any

import duckdb

from forestql import (
    ForestQLError,
    OutputFile,
    chart,
    printable,
    require_new,
    require_writable,
    save_chart,
    written_aside,
)
from forestql_cli.options import Command, Replace, Style, add_options
from forestql_cli.terminal import print_table

if TYPE_CHECKING:
    import pandas as pd

DATA_FORMATS = {"csv", "json", "parquet"}
CHART_FORMATS = {"png", "svg", "html"}
COMMANDS_WITHOUT_CHARTS = {"fit", "add", "models", "predict", "clusters", "publish", "export"}


def with_output_checks(command: Command) -> Command:
    """Give --replace to a command that takes --out, and check where its result goes before it starts."""
    parameters = inspect.signature(command).parameters
    if "style" not in parameters:
        return command
    adds_replace = "replace" not in parameters and "replace_model" not in parameters

    @functools.wraps(command)
    def wrapped(**arguments: Any) -> None:
        if arguments["out"] is not None:
            arguments["out"] = arguments["out"].expanduser()
            _require_usable_out(command.__name__, arguments)
        if adds_replace:
            del arguments["replace"]
        command(**arguments)

    if adds_replace:
        add_options(wrapped, {"replace": Replace}, default=False)
    return wrapped


def _require_usable_out(command: str, arguments: dict[str, Any]) -> None:
    out = arguments["out"]
    if arguments.get("into") is not None:
        raise ForestQLError("A result goes either --into a table or --out to a file. Give one of them.")
    file_format = _file_format(arguments["style"], out)
    if file_format not in {Style.table, *DATA_FORMATS, *CHART_FORMATS}:
        raise ForestQLError(
            f"Cannot tell how to write {out}. End it in .csv, .json or .parquet, or for a chart in .png, .svg "
            "or .html, or give --format."
        )
    require_writable(out)
    if file_format in CHART_FORMATS:
        if command in COMMANDS_WITHOUT_CHARTS:
            raise ForestQLError(f"`forestql {command}` draws no chart. End --out in .csv, .json or .parquet.")
    elif "replace" in arguments:
        require_new(out, arguments["replace"])
    elif out.is_file():
        raise ForestQLError(f"{out} exists already, and here --replace is for the model only. Choose another name.")


def stream(
    method: Callable[..., pd.DataFrame], into: str | None, replace: bool, style: Style | None, out: Path | None
) -> None:
    """Call a method that takes `into`. A result that goes to a table or a data file is streamed there."""
    if into is None and _file_format(style, out) in DATA_FORMATS:
        with _data_file(style, out) as file:
            method(into=file, replace=replace)
    else:
        emit(method(into=into, replace=replace), style, out)


def emit(result: pd.DataFrame | duckdb.DuckDBPyRelation, style: Style | None, out: Path | None) -> None:
    """Print or write a result. `with_output_checks` has made sure that `out` may be replaced."""
    file_format = _file_format(style, out)
    if file_format in DATA_FORMATS:
        with _data_file(style, out) as file:
            file.write(result, replace=True)
        return
    frame = result.df() if isinstance(result, duckdb.DuckDBPyRelation) else result
    if out is None:
        print_table(frame)
    elif file_format in CHART_FORMATS:
        save_chart(chart(frame), out)
    else:
        with written_aside(out) as new, new.open("w", encoding="utf-8") as text:
            print_table(frame, text)


def _file_format(style: Style | None, out: Path | None) -> str:
    if style:
        return style
    return out.suffix.removeprefix(".").lower() if out else Style.table


@contextmanager
def _data_file(style: Style | None, out: Path | None) -> Iterator[OutputFile]:
    """The --out file, or else a temporary file that is printed once it is complete, so a failure prints no rows."""
    if out:
        yield OutputFile(out, style)
        return
    with TemporaryDirectory() as folder:
        file = OutputFile(Path(folder) / "result", style)
        yield file
        with file.path.open("rb") as source:
            if sys.stdout.isatty():
                for line in source:
                    print(printable(line.decode().strip("\t\n")))
            else:
                shutil.copyfileobj(source, sys.stdout.buffer)
