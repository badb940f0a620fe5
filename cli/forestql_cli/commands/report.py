"""The command that writes the report."""

from pathlib import Path
from typing import Annotated, Any

import typer

from forestql import printable
from forestql_cli.options import Command, Key, Model, Store, given
from forestql_cli.stores import opened


def report(
    store: Store,
    data: Annotated[str | None, typer.Argument(help="A data file, or a table or view in the store.")] = None,
    out: Annotated[Path, typer.Option(help="The .html file to write.")] = Path("report.html"),
    model: Model = None,
    target: Annotated[list[str] | None, typer.Option(help="The column of true values. Repeat for each target.")] = None,
    key: Key = None,
    include: Annotated[
        list[str] | None, typer.Option(help="The key of a row that the reader must be able to find. May be repeated.")
    ] = None,
    by: Annotated[str | None, typer.Option(help="A column by whose values the review is broken down.")] = None,
    reference: Annotated[
        str | None, typer.Option(help="A file or table of earlier rows, to show which features have moved.")
    ] = None,
    method: Annotated[str, typer.Option(help="How contributions are computed: path or shap.")] = "path",
    sample: Annotated[int | None, typer.Option(help="Rows to average over. Default: 10,000; 2,000 for shap.")] = None,
    feature: Annotated[list[str] | None, typer.Option(help="A feature to include. May be repeated.")] = None,
    output: Annotated[list[str] | None, typer.Option(help="A class or target to cover. May be repeated.")] = None,
    title: Annotated[str | None, typer.Option(help="The report's heading.")] = None,
    save_data: Annotated[
        Path | None, typer.Option(help="Save the rows and results that the report's SQL reads in this folder.")
    ] = None,
) -> None:
    """Write one HTML file that explains a model and works offline.

    Example: forestql report store.duckdb july.csv --target late --out late.html
    """
    options: dict[str, Any] = {"include": include, "by": by, "reference": reference, "save_data": save_data}
    options |= {"key": key, "method": method, "sample": sample, "features": feature, "outputs": output, "title": title}
    with opened(store) as db:
        path = db.model(model).report(out, data, target, **given(**options))
    print(f"Wrote {printable(str(path))}")


COMMANDS: list[Command] = [report]
