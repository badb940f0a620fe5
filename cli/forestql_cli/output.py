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

from forestql import ForestQLError, OutputFile, chart
from forestql.duck.writing import require_new, require_writable, written_aside
from forestql_cli.options import Command, Replace, Style
from forestql_cli.terminal import print_table, printable

if TYPE_CHECKING:
    import pandas as pd

DATA = {"csv", "json", "parquet"}
PICTURES = {"png", "svg", "html"}
COMMANDS_WITHOUT_CHARTS = {"fit", "add", "models", "predict", "clusters", "publish"}


def with_output_checks(command: Command) -> Command:
    """Give --replace to a command that takes --out, and check where its result goes before it starts."""
    signature = inspect.signature(command, eval_str=True)
    if "style" not in signature.parameters:
        return command
    adds_replace = not {"replace", "replace_model"} & signature.parameters.keys()

    @functools.wraps(command)
    def wrapped(**arguments: Any) -> None:
        if arguments["out"] is not None:
            arguments["out"] = arguments["out"].expanduser()
            _require_usable_out(command.__name__, arguments)
        if adds_replace:
            del arguments["replace"]
        command(**arguments)

    if adds_replace:
        replace = inspect.Parameter("replace", inspect.Parameter.KEYWORD_ONLY, default=False, annotation=Replace)
        signature = signature.replace(parameters=[*signature.parameters.values(), replace])
    wrapped.__signature__ = signature  # type: ignore[attr-defined]
    return wrapped


def _require_usable_out(command: str, arguments: dict[str, Any]) -> None:
    out = arguments["out"]
    if arguments.get("into") is not None:
        raise ForestQLError("A result goes either --into a table or --out to a file. Give one of them.")
    form = _form(arguments["style"], out)
    if form not in {Style.table, *DATA, *PICTURES}:
        raise ForestQLError(
            f"Cannot tell how to write {out}. End it in .csv, .json or .parquet, or for a chart in .png, .svg "
            "or .html, or give --format."
        )
    require_writable(out)
    if form in PICTURES:
        if command in COMMANDS_WITHOUT_CHARTS:
            raise ForestQLError(f"`forestql {command}` draws no chart. End --out in .csv, .json or .parquet.")
    elif "replace" in arguments:
        require_new(out, arguments["replace"])
    elif out.is_file():
        raise ForestQLError(f"{out} exists already, and here --replace is for the model only. Choose another name.")


def stream(
    method: Callable[..., pd.DataFrame], into: str | None, replace: bool, style: Style | None, out: Path | None
) -> None:
    """Call a method that takes `into`. A result that goes to a table or a data file is never held whole."""
    if into is None and _form(style, out) in DATA:
        with _data_file(style, out) as file:
            method(into=file, replace=replace)
    else:
        emit(method(into=into, replace=replace), style, out)


def emit(result: pd.DataFrame | duckdb.DuckDBPyRelation, style: Style | None, out: Path | None) -> None:
    """Print or write a result. `with_output_checks` has made sure that `out` may be replaced."""
    form = _form(style, out)
    if form in DATA:
        with _data_file(style, out) as file:
            file.write(result, replace=True)
        return
    frame = result.df() if isinstance(result, duckdb.DuckDBPyRelation) else result
    if out is None:
        print_table(frame)
    elif form in PICTURES:
        from forestql.charts.saving import save

        save(chart(frame), out)
    else:
        with written_aside(out) as new, new.open("w", encoding="utf-8") as text:
            print_table(frame, text)


def _form(style: Style | None, out: Path | None) -> str:
    return style or (out.suffix[1:].lower() if out else Style.table)


@contextmanager
def _data_file(style: Style | None, out: Path | None) -> Iterator[OutputFile]:
    """--out, or else a temporary file that is printed once it is whole, so that a failure prints no rows."""
    if out:
        yield OutputFile(out, style)
        return
    with TemporaryDirectory() as folder:
        yield (file := OutputFile(Path(folder) / "result", style))
        with file.path.open("rb") as source:
            if sys.stdout.isatty():
                for line in source:
                    print(printable(line.decode().strip("\t\n")))
            else:
                shutil.copyfileobj(source, sys.stdout.buffer)
