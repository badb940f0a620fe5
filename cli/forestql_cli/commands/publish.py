"""The commands that deliver a store or a model to where the analysts are."""

from pathlib import Path
from typing import Annotated, Any

import typer

from forestql import ADDRESS, ForestQLError
from forestql_cli.options import Command, Format, Keep, Model, Out, Store, pairs
from forestql_cli.output import emit
from forestql_cli.stores import opened

Scale = Annotated[str, typer.Option(help="score, or prediction for contributions that add up to the prediction.")]


def publish(
    store: Store,
    target: Annotated[
        str, typer.Argument(help="A .duckdb snapshot, a folder for Parquet files, or postgresql://user@host/database.")
    ],
    table: Annotated[
        list[str] | None,
        typer.Option(help="A table or view to publish too: your own, path_labels or split_labels. May be repeated."),
    ] = None,
    results: Annotated[
        bool, typer.Option(help="Whether to publish the stored results, besides those that --table names.")
    ] = True,
    schema: Annotated[str | None, typer.Option(help="The schema in PostgreSQL. Default: fql.")] = None,
    install: Annotated[
        bool, typer.Option("--install", help="Put the models and macros inside an existing DuckDB database.")
    ] = False,
    views_over: Annotated[
        str | None,
        typer.Option(help="A table in PostgreSQL, such as public.flights, to score and explain in live views."),
    ] = None,
    key: Annotated[str | None, typer.Option(help="The column that identifies each of that table's rows.")] = None,
    keep: Keep = None,
    scale: Scale = "score",
    model: Model = None,
    style: Format = None,
    out: Out = None,
) -> None:
    """Publish the models' tables and the stored results for a BI tool.

    Publishing again replaces the previous publication, and nothing else. A folder or PostgreSQL is sent only the
    tables and periods that have changed. Give PostgreSQL's password in PGPASSWORD or ~/.pgpass, since other users
    of a machine can see a command's arguments.

    Example: forestql publish store.duckdb dashboard.duckdb --table customers
    """
    if ADDRESS.search(str(store)):
        raise ForestQLError("The store comes first, and then the address: forestql publish STORE TARGET")
    with opened(store) as db:
        views: dict[str, Any] = {"views_over": views_over, "key": key, "keep": keep, "scale": scale, "model": model}
        emit(db.publish(target, tables=table, results=results, schema=schema, install=install, **views), style, out)


def export(
    store: Store,
    folder: Annotated[Path, typer.Argument(help="The folder of the dbt package, or of your own dbt project.")],
    dialect: Annotated[str, typer.Option(help="postgres, spark, clickhouse, duckdb, snowflake or bigquery.")],
    table: Annotated[str, typer.Option(help="The table, such as public.flights, or ref('flights') if dbt builds it.")],
    key: Annotated[str, typer.Option(help="The column that identifies each of its rows.")],
    keep: Keep = None,
    scale: Scale = "score",
    column: Annotated[
        list[str] | None, typer.Option(help="FEATURE=COLUMN, where the table has another name for it. May be repeated.")
    ] = None,
    model: Model = None,
    style: Format = None,
    out: Out = None,
) -> None:
    """Write a dbt package that scores and explains a table inside your warehouse.

    After a retrain, export to the same folder again and run dbt build.

    Example: forestql export store.duckdb churn_dbt --dialect postgres --table public.accounts --key customer_id
    """
    columns = pairs("--column", column)
    with opened(store) as db:
        files = db.model(model).export(folder, table, key, dialect=dialect, keep=keep, scale=scale, columns=columns)
    emit(files, style, out)


COMMANDS: list[Command] = [publish, export]
