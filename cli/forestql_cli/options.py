"""The arguments and options that several commands share."""

import inspect
from collections.abc import Callable
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

import typer

from forestql import ForestQLError


class Style(StrEnum):
    table = "table"
    csv = "csv"
    json = "json"


Command = Callable[..., None]
Store = Annotated[Path, typer.Argument(help="The DuckDB file.")]
Data = Annotated[str, typer.Argument(help="A data file, or a table or view in the store.")]
Model = Annotated[str | None, typer.Option(help="The model's name. Optional if the store has only one.")]
Key = Annotated[str | None, typer.Option(help="The column that identifies each row. Default: its position from 0.")]
Keep = Annotated[list[str] | None, typer.Option(help="A column to copy into the result. May be repeated.")]
By = Annotated[list[str] | None, typer.Option(help="A column to group rows by. May be repeated.")]
Into = Annotated[str | None, typer.Option(help="Store the result as this table instead of printing it.")]
Replace = Annotated[bool, typer.Option("--replace", help="Replace an earlier --into table or --out file.")]
Period = Annotated[str | None, typer.Option(help="The column that holds each row's period, such as its month.")]
Append = Annotated[bool, typer.Option("--append", help="Add to the --into table. With --replace, redo these periods.")]
Format = Annotated[Style | None, typer.Option("--format", help="Default: a table, or the format of --out's extension.")]
Out = Annotated[Path | None, typer.Option(help="Write a .csv, .json or .parquet, or draw a .png, .svg or .html.")]


def add_options(wrapper: Command, options: dict[str, Any], default: Any) -> None:
    """Give a wrapped command more options, each a name and its annotation. Typer finds options in the signature."""
    signature = inspect.signature(wrapper, eval_str=True)
    added = [
        inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=default, annotation=annotation)
        for name, annotation in options.items()
    ]
    wrapper.__signature__ = signature.replace(parameters=[*signature.parameters.values(), *added])  # type: ignore[attr-defined]


def given(**options: Any) -> dict[str, Any]:
    return {name: value for name, value in options.items() if value is not None}


def refuse(choice: str, **options: Any) -> None:
    """Raise an error if any of these options was given, since they conflict with `choice`."""
    names = [name for name, value in options.items() if value is not None and value is not False]
    if names:
        raise ForestQLError(f"--{names[0]} does not go with {choice}.")


def pairs(option: str, texts: list[str] | None) -> dict[str, str]:
    """The names and values of an option that is repeated as NAME=VALUE."""
    found = {}
    for text in texts or ():
        name, equals, value = text.partition("=")
        if not name or not equals:
            raise ForestQLError(f"{option} takes NAME=VALUE, not {text!r}.")
        found[name] = value
    return found
