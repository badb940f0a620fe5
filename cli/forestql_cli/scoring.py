"""Commands that score and explain rows."""

from typing import Annotated

import typer

from forestql import ForestQLError
from forestql_cli.options import By, Command, Data, Format, Into, Keep, Key, Model, Out, Store, opened
from forestql_cli.output import emit


def predict(
    store: Store,
    data: Data,
    model: Model = None,
    key: Key = None,
    keep: Keep = None,
    into: Into = None,
    style: Format = None,
    out: Out = None,
) -> None:
    """Score rows.

    Example: forestql predict store.duckdb july.csv --key flight_id
    """
    with opened(store, write=into is not None) as db:
        emit(db.model(model).predict(data, key, keep=keep, into=into), style, out)


def explain(
    store: Store,
    data: Data,
    model: Model = None,
    key: Key = None,
    method: Annotated[str, typer.Option(help="How contributions are computed.")] = "path",
    keep: Keep = None,
    wide: Annotated[bool, typer.Option("--wide", help="A column for each feature instead of a line.")] = False,
    average: Annotated[bool, typer.Option("--average", help="Average over the rows. --by implies it.")] = False,
    by: By = None,
    into: Into = None,
    style: Format = None,
    out: Out = None,
) -> None:
    """Say why each row got its score, or what drives the scores on average.

    Example: forestql explain store.duckdb july.csv --key flight_id --into july_why
    """
    if (average or by) and (keep or wide):
        raise ForestQLError("--keep and --wide are for single rows, so they do not go with --average or --by.")
    with opened(store, write=into is not None) as db:
        forest = db.model(model)
        if average or by:
            result = forest.average_contributions(data, method=method, by=by, into=into)
        else:
            result = forest.explain(data, key, method=method, keep=keep, wide=wide, into=into)
    emit(result, style, out)


COMMANDS: list[Command] = [predict, explain]
