"""What several commands take, declared once, and the opening of their store."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

import forestql
from forestql import ForestQLError


class Style(StrEnum):
    table = "table"
    csv = "csv"
    json = "json"


Command = Callable[..., None]
Store = Annotated[Path, typer.Argument(help="The DuckDB file.")]
Data = Annotated[str, typer.Argument(help="A data file, or a table or view in the store.")]
Model = Annotated[str | None, typer.Option(help="The model's name. Not needed if the store has one.")]
Key = Annotated[str | None, typer.Option(help="The column that tells rows apart. Default: position from 0.")]
Keep = Annotated[list[str] | None, typer.Option(help="A column to copy into the result. May be repeated.")]
By = Annotated[list[str] | None, typer.Option(help="A column to group rows by. May be repeated.")]
Into = Annotated[str | None, typer.Option(help="Store the result as this table instead of printing it.")]
Replace = Annotated[bool, typer.Option("--replace", help="Replace an earlier --into table or --out file.")]
Format = Annotated[Style | None, typer.Option("--format", help="Default: a table, or as --out's ending says.")]
Out = Annotated[Path | None, typer.Option(help="Write a .csv, .json or .parquet, or draw a .png, .svg or .html.")]


@contextmanager
def opened(store: Path, *, write: bool = False) -> Iterator[forestql.Database]:
    """A store that exists. It is read-only unless the command must write, so that others can read it meanwhile."""
    if not store.exists():
        raise ForestQLError(f"There is no store at {store}. `forestql fit` and `forestql add` create one.")
    if write:  # Opening to write would turn any other DuckDB file into a store.
        forestql.connect(store, read_only=True).close()
    with forestql.connect(store, read_only=not write) as db:
        yield db


@contextmanager
def created(store: Path) -> Iterator[forestql.Database]:
    """A store that need not exist. If the command fails, a new one is not left behind."""
    is_new = not store.exists()
    db = forestql.connect(store)  # If this fails, the file may be another program's.
    try:
        with db:
            yield db
    except BaseException:
        if is_new:
            store.unlink(missing_ok=True)
        raise
