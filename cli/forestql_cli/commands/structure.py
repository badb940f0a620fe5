"""Commands that need no rows."""

import sys
from typing import Annotated

import typer

from forestql_cli import bars
from forestql_cli.options import Command, Format, Model, Out, Store, Style
from forestql_cli.output import emit
from forestql_cli.statements import writes
from forestql_cli.stores import opened

ABOUT_GAIN = (
    "These are ranked by gain in training, which flatters features with many distinct values. A report ranks them by "
    "how far they move the predictions for your rows, as `forestql explain --average --scale prediction` shows."
)


def thresholds(
    store: Store,
    feature: Annotated[str, typer.Argument(help="The name of the feature.")],
    model: Model = None,
    bins: Annotated[int, typer.Option(help="Number of bins.")] = 20,
    rule: Annotated[
        str, typer.Option(help="The direction of a split: rate (higher value) or majority (more positives).")
    ] = "rate",
    low: Annotated[float | None, typer.Option(help="Where the equal bins start.")] = None,
    high: Annotated[float | None, typer.Option(help="Where the equal bins end.")] = None,
    style: Format = None,
    out: Out = None,
) -> None:
    """Draw a numeric feature's cutoffs, or a categorical feature's labels.

    Example: forestql thresholds store.duckdb distance --bins 10
    """
    with opened(store) as db:
        forest = db.model(model)
        features = forest.features()
        is_category = feature in set(features.feature[features.kind == "category"])
        if is_category:
            histogram = forest.label_histogram(feature)
        else:
            histogram = forest.threshold_histogram(feature, bins, rule=rule, low=low, high=high)
    if out is not None or style not in (None, Style.table):
        emit(histogram, style, out)
    elif is_category:
        bars.print_labels(histogram, feature)
    else:
        bars.print_thresholds(histogram, feature)


def splits(
    store: Store,
    feature: Annotated[str | None, typer.Argument(help="List this feature's splits one by one.")] = None,
    model: Model = None,
    every: Annotated[bool, typer.Option("--all", help="List every split.")] = False,
    style: Format = None,
    out: Out = None,
) -> None:
    """Show how much a model splits on each feature, or list the splits.

    Example: forestql splits store.duckdb
    """
    with opened(store) as db:
        forest = db.model(model)
        emit(forest.splits(feature) if feature or every else forest.split_stats(), style, out)
    if not (feature or every or out) and style in (None, Style.table):
        print(ABOUT_GAIN, file=sys.stderr)


def sql(
    store: Store,
    query: Annotated[str, typer.Argument(help="Any DuckDB SQL.")],
    style: Format = None,
    out: Out = None,
) -> None:
    """Run SQL in a store, which is opened read-only unless the SQL writes to it.

    Example: forestql sql store.duckdb "from fql.split_stats"
    """
    _require_unicode(query)
    with opened(store, write=writes(query)) as db:
        # Not through pandas, which would turn decimals into doubles and dates into times.
        if (result := db.connection.sql(query)) is not None:
            emit(result, style, out)


def _require_unicode(query: str) -> None:
    """A shell can pass bytes that are not text. The UnicodeError from encoding says so, and DuckDB's error does not."""
    query.encode()


COMMANDS: list[Command] = [thresholds, splits, sql]
