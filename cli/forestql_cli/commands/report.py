"""The command that writes the report."""

from pathlib import Path
from typing import Annotated

import typer

from forestql import printable
from forestql_cli.options import Command, Key, Model, Store, opened


def report(
    store: Store,
    data: Annotated[str | None, typer.Argument(help="A data file, or a table or view in the store.")] = None,
    out: Annotated[Path, typer.Option(help="The .html file to write.")] = Path("report.html"),
    model: Model = None,
    target: Annotated[list[str] | None, typer.Option(help="The column of true values. Repeat for each target.")] = None,
    key: Key = None,
    method: Annotated[str, typer.Option(help="How contributions are computed: path or shap.")] = "path",
    sample: Annotated[int | None, typer.Option(help="Rows to average over. Default: 10,000; 2,000 for shap.")] = None,
    feature: Annotated[list[str] | None, typer.Option(help="A feature to include. May be repeated.")] = None,
    output: Annotated[list[str] | None, typer.Option(help="A class or target to cover. May be repeated.")] = None,
    title: Annotated[str | None, typer.Option(help="The report's heading.")] = None,
) -> None:
    """Write one HTML file that explains a model and works offline.

    Example: forestql report store.duckdb july.csv --target late --out late.html
    """
    with opened(store) as db:
        path = db.model(model).report(
            out, data, target, key=key, method=method, sample=sample, features=feature, outputs=output, title=title
        )
    print(f"Wrote {printable(str(path))}")


COMMANDS: list[Command] = [report]
