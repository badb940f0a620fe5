"""Commands that score and explain rows."""

from functools import partial
from typing import Annotated, Any

import typer

from forestql import ForestQLError
from forestql_cli.options import (
    Append,
    By,
    Command,
    Data,
    Format,
    Into,
    Keep,
    Key,
    Model,
    Out,
    Period,
    Replace,
    Store,
    refuse,
)
from forestql_cli.output import stream
from forestql_cli.stores import opened


def predict(
    store: Store,
    data: Data,
    model: Model = None,
    key: Key = None,
    keep: Keep = None,
    period: Period = None,
    into: Into = None,
    replace: Replace = False,
    append: Append = False,
    style: Format = None,
    out: Out = None,
) -> None:
    """Score rows.

    Example: forestql predict store.duckdb july.csv --key flight_id
    """
    with opened(store, write=into is not None) as db:
        stream(
            partial(db.model(model).predict, data, key, keep=keep, period=period, append=append),
            into,
            replace,
            style,
            out,
        )


def explain(
    store: Store,
    data: Data,
    model: Model = None,
    key: Key = None,
    method: Annotated[str | None, typer.Option(help="path (the default), or shap for exact Shapley values.")] = None,
    background: Annotated[str | None, typer.Option(help="For shap: a file or table of rows to compare with.")] = None,
    scale: Annotated[str, typer.Option(help="score, or prediction to rescale (e.g. to probability).")] = "score",
    interactions: Annotated[bool, typer.Option("--interactions", help="SHAP values for pairs of features.")] = False,
    min_abs: Annotated[float, typer.Option(help="With --interactions: omit contributions up to this size.")] = 0.0,
    keep: Keep = None,
    wide: Annotated[bool, typer.Option("--wide", help="Return one column per feature.")] = False,
    average: Annotated[bool, typer.Option("--average", help="Average over the rows. --by implies it.")] = False,
    by: By = None,
    waterfall: Annotated[
        str | None, typer.Option(metavar="KEY", help="Draw this row's waterfall to --out, a .png or .svg file.")
    ] = None,
    output: Annotated[
        list[str] | None, typer.Option(help="With --waterfall: a class or target. Default: the most probable class.")
    ] = None,
    period: Period = None,
    into: Into = None,
    replace: Replace = False,
    append: Append = False,
    style: Format = None,
    out: Out = None,
) -> None:
    """Explain why each row got its score, or what drives the scores on average.

    Example: forestql explain store.duckdb july.csv --key flight_id --into july_why
    """
    if waterfall is not None:
        others: dict[str, Any] = {"background": background, "interactions": interactions, "min-abs": min_abs or None}
        others |= {"keep": keep, "wide": wide, "average": average, "by": by, "period": period, "append": append}
        refuse("--waterfall", **others, into=into, format=style)
        if out is None or out.suffix.lower() not in (".png", ".svg"):
            raise ForestQLError("--waterfall draws a picture. Name it with --out, ending in .png or .svg.")
        with opened(store) as db:
            db.model(model).report(out, data, key=key, include=[waterfall], method=method or "path", outputs=output)
        return
    if output:
        raise ForestQLError("--output chooses what a waterfall is for. Add --waterfall.")
    if (average or by) and (keep or wide or period or append):
        raise ForestQLError("--keep, --wide, --period and --append do not go with --average or --by.")
    if interactions and (average or by or wide or background is not None or scale != "score"):
        raise ForestQLError("--interactions does not go with --average, --by, --wide, --background or --scale.")
    if interactions and method not in (None, "shap"):
        raise ForestQLError(f"Interactions are SHAP values, so they do not go with --method {method}.")
    if min_abs and not interactions:
        raise ForestQLError("--min-abs is for pairs of features. Add --interactions.")
    with opened(store, write=into is not None) as db:
        forest = db.model(model)
        options: dict[str, Any] = {
            "method": "path" if method is None else method,
            "background": background,
            "scale": scale,
        }
        per_row: dict[str, Any] = {"keep": keep, "period": period, "append": append}
        if interactions:
            call = partial(forest.shap_interactions, data, key, min_abs=min_abs, **per_row)
        elif average or by:
            call = partial(forest.average_contributions, data, by=by, **options)
        else:
            call = partial(forest.explain, data, key, wide=wide, **per_row, **options)
        stream(call, into, replace, style, out)


COMMANDS: list[Command] = [predict, explain]
