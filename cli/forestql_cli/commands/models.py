"""Commands that add, list and remove models."""

import re
from pathlib import Path
from typing import Annotated

import typer

from forestql import ForestQLError
from forestql_cli.options import Command, Data, Format, Out, Store, pairs
from forestql_cli.output import emit
from forestql_cli.stores import created, opened

Name = Annotated[str | None, typer.Option("--name", "--model", help="What to call the model in the store.")]
ReplaceModel = Annotated[bool, typer.Option("--replace", help="Replace a model of the same name.")]
Positive = Annotated[str | None, typer.Option(help="Which of two classes to explain. Default: the last.")]
MODEL_COLUMNS = ["model", "library", "estimator", "task", "scale", "n_trees", "n_nodes", "n_features"]


def fit(
    store: Store,
    data: Data,
    target: Annotated[str, typer.Option(help="The column to predict.")],
    name: Name = None,
    drop: Annotated[
        list[str] | None,
        typer.Option("--drop", "--key", help="A column to leave out, such as an id. May be repeated."),
    ] = None,
    task: Annotated[
        str | None, typer.Option(help="classification or regression. Default: inferred from the target.")
    ] = None,
    trees: Annotated[int, typer.Option(min=1, max=100_000, help="Number of trees.")] = 100,
    seed: Annotated[int, typer.Option(min=0, help="The random seed.")] = 0,
    positive: Positive = None,
    replace_model: ReplaceModel = False,
    style: Format = None,
    out: Out = None,
) -> None:
    """Fit a random forest on a table and add it. The model is named after its target.

    Example: forestql fit homes.duckdb homes.csv --target SalePrice --drop Id
    """
    with created(store) as db:
        result = db.fit(
            data,
            target,
            name,
            drop=drop,
            task=task,
            trees=trees,
            seed=seed,
            positive=positive,
            replace=replace_model,
        )
    emit(result, style, out)


def add(
    store: Store,
    model_file: Annotated[
        str,
        typer.Argument(help="A file from skops, XGBoost, LightGBM or CatBoost, or an MLflow model's folder or URI."),
    ],
    name: Name = None,
    feature_names: Annotated[
        str | None, typer.Option(help="A comma-separated list of the model's columns, in order.")
    ] = None,
    target_names: Annotated[str | None, typer.Option(help="Comma-separated names for the model's targets.")] = None,
    positive: Positive = None,
    rows: Annotated[
        str | None, typer.Option(help="A file or table of real rows to check the model on. They are not stored.")
    ] = None,
    derived: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME=SQL", help="A column that the Pipeline computes from others. May be repeated."),
    ] = None,
    missing: Annotated[float | None, typer.Option(help="The number that an XGBoost model reads as missing.")] = None,
    replace_model: ReplaceModel = False,
    trust_pickle: Annotated[
        bool, typer.Option("--trust-pickle", help="Load a .pkl or .joblib file, which runs any code in it.")
    ] = False,
    trust: Annotated[
        list[str] | None, typer.Option(help="A class or function that a .skops file may use. May be repeated.")
    ] = None,
    tag: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME=VALUE", help="Something to record with the model. May be repeated."),
    ] = None,
    style: Format = None,
    out: Out = None,
) -> None:
    """Add a fitted model from a file. The model is named after the file.

    Example: forestql add store.duckdb late.skops
    """
    with created(store) as db:
        forest = db.add(
            model_file,
            name or _default_name(model_file),
            rows=rows,
            derived=pairs("--derived", derived),
            feature_names=feature_names.split(",") if feature_names else None,
            target_names=target_names.split(",") if target_names else None,
            missing=missing,
            positive=positive,
            replace=replace_model,
            trust_pickle=trust_pickle,
            trust=trust,
            tags=pairs("--tag", tag),
        )
        added = db.models()
    emit(added.loc[added.model == forest.name, MODEL_COLUMNS], style, out)


def models(store: Store, style: Format = None, out: Out = None) -> None:
    """List the models in a store.

    Example: forestql models store.duckdb
    """
    with opened(store) as db:
        emit(db.models()[MODEL_COLUMNS], style, out)


def remove(
    store: Store,
    model: Annotated[str | None, typer.Argument(help="The model's name.")] = None,
    result: Annotated[str | None, typer.Option(help="Drop this stored result instead.")] = None,
    period: Annotated[str | None, typer.Option(help="Drop only this period of the result.")] = None,
) -> None:
    """Remove a model from a store, and keep its stored results. Or drop a result.

    Example: forestql remove store.duckdb late
    """
    if (model is None) == (result is None) or (period is not None and result is None):
        raise ForestQLError("Name either a model, or a --result and perhaps its --period.")
    with opened(store, write=True) as db:
        if result is not None:
            db.drop_result(result, period)
        elif model is not None:
            db.remove(model)


def _default_name(model_file: str) -> str:
    """The name of a model in MLflow's registry, or else of the file or folder."""
    registered = re.match(r"models:/([^/@]+)", model_file)
    return registered[1] if registered else Path(model_file).absolute().stem


COMMANDS: list[Command] = [fit, add, models, remove]
