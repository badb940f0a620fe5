"""The command that publishes a store."""

from typing import Annotated

import typer

from forestql import ADDRESS, ForestQLError
from forestql_cli.options import Command, Format, Out, Store, opened
from forestql_cli.output import emit


def publish(
    store: Store,
    target: Annotated[
        str, typer.Argument(help="A .duckdb snapshot, a folder for Parquet files, or postgresql://user@host/database.")
    ],
    table: Annotated[
        list[str] | None,
        typer.Option(help="A table or view to publish too: your own, path_labels or split_labels. May be repeated."),
    ] = None,
    schema: Annotated[str | None, typer.Option(help="The schema in PostgreSQL. Default: fql.")] = None,
    install: Annotated[
        bool, typer.Option("--install", help="Put the models and macros inside an existing DuckDB database.")
    ] = False,
    style: Format = None,
    out: Out = None,
) -> None:
    """Publish the models' tables and the stored results for a BI tool.

    Publishing again replaces the previous publication, and nothing else. Give PostgreSQL's password in PGPASSWORD
    or ~/.pgpass, since other users of a machine can see a command's arguments.

    Example: forestql publish store.duckdb dashboard.duckdb --table customers
    """
    if ADDRESS.search(str(store)):
        raise ForestQLError("The store comes first, and then the address: forestql publish STORE TARGET")
    with opened(store) as db:
        emit(db.publish(target, tables=table, schema=schema, install=install), style, out)


COMMANDS: list[Command] = [publish]
