"""Commands that inspect a model on rows."""

import csv
import sys
from enum import StrEnum
from functools import partial
from itertools import combinations
from typing import Annotated

import typer

from forestql import ForestQLError
from forestql_cli.options import By, Command, Data, Format, Into, Key, Model, Out, Replace, Store, given, refuse
from forestql_cli.output import emit, stream
from forestql_cli.stores import opened

Features = Annotated[list[str] | None, typer.Option("--feature", help="Only this feature. May be repeated.")]
Seed = Annotated[int, typer.Option(help="The same seed gives the same result.")]


class View(StrEnum):
    redundant = "redundant"
    correlations = "correlations"
    dendrogram = "dendrogram"
    interactions = "interactions"
    strength = "strength"


# For each choice of --show: the method of Forest that computes it, and the options that it accepts.
VIEWS: dict[View, tuple[str, set[str]]] = {
    View.redundant: ("redundant_features", {"feature", "threshold", "linkage"}),
    View.correlations: ("feature_correlations", {"feature"}),
    View.dendrogram: ("feature_dendrogram", {"feature", "linkage"}),
    View.interactions: ("interactions", set()),
    View.strength: ("interaction_strength", {"feature", "pairs", "sample", "seed"}),
}


def dependence(
    store: Store,
    data: Data,
    model: Model = None,
    features: Features = None,
    against: Annotated[str | None, typer.Option(help="A second feature, for a surface.")] = None,
    grid: Annotated[list[str] | None, typer.Option(help="Values to try, as FEATURE=1,2,5. May be repeated.")] = None,
    points: Annotated[int | None, typer.Option(help="Values for each feature. Default: 50; 20 in a surface.")] = None,
    exact: Annotated[bool, typer.Option("--exact", help="Show every step of the curve, exactly.")] = False,
    by: By = None,
    ice: Annotated[bool, typer.Option("--ice", help="Show each row's own curve instead of the mean.")] = False,
    sample: Annotated[int | None, typer.Option(help="Show the curves of this many rows. Implies --ice.")] = None,
    key: Key = None,
    into: Into = None,
    replace: Replace = False,
    style: Format = None,
    out: Out = None,
) -> None:
    """Show how the prediction moves with a feature, all else being equal.

    Example: forestql dependence store.duckdb july.csv --feature distance --by carrier
    """
    values = _grid(grid) if grid else None
    options = given(points=points, by=by)
    if against is not None:
        refuse("--against", exact=exact, ice=ice, sample=sample)
        if len(features or ()) != 1:
            raise ForestQLError("--against needs exactly one --feature to go with it.")
    with opened(store, write=into is not None) as db:
        forest = db.model(model)
        if features and against is not None:
            call = partial(forest.dependence_surface, data, features[0], against, values, **options)
        else:
            options |= {"exact": exact, "ice": ice if sample is None else sample, "key": key}
            call = partial(forest.partial_dependence, data, features, values, **options)
        stream(call, into, replace, style, out)


def importance(
    store: Store,
    data: Data,
    target: Annotated[list[str], typer.Option(help="The column with the true values. Repeat it for several.")],
    model: Model = None,
    repeats: Annotated[int, typer.Option(help="How many times to shuffle each feature.")] = 5,
    metric: Annotated[
        list[str] | None, typer.Option(help="Such as r2, mae, auc or scikit-learn's roc_auc. May be repeated.")
    ] = None,
    features: Features = None,
    group: Annotated[list[str] | None, typer.Option(help="Shuffle together, as NAME=a,b. May be repeated.")] = None,
    seed: Seed = 0,
    into: Into = None,
    replace: Replace = False,
    style: Format = None,
    out: Out = None,
) -> None:
    """Measure how much worse the model does when each feature is shuffled.

    Example: forestql importance store.duckdb july.csv --target late --metric auc
    """
    groups = _lists("--group", group)
    with opened(store, write=into is not None) as db:
        result = db.model(model).permutation_importance(
            data,
            target,
            repeats,
            metric=metric,
            features=features,
            groups=groups,
            seed=seed,
            into=into,
            replace=replace,
        )
    emit(result, style, out)


def features(
    store: Store,
    data: Annotated[str | None, typer.Argument(help="A data file, table or view. Not for interactions.")] = None,
    model: Model = None,
    show: Annotated[
        View, typer.Option(help="What to show. interactions uses only the trees; strength is Friedman's H.")
    ] = View.redundant,
    features: Features = None,
    threshold: Annotated[
        float | None, typer.Option(help="Minimum correlation of redundant features. Default: 0.8.")
    ] = None,
    linkage: Annotated[str | None, typer.Option(help="average (the default), complete or single.")] = None,
    pairs: Annotated[int | None, typer.Option(help="For strength: how many top pairs. Default: 10.")] = None,
    sample: Annotated[int | None, typer.Option(help="For strength: how many rows. Default: 500.")] = None,
    seed: Annotated[int | None, typer.Option(help="For strength: the sample's seed. Default: 0.")] = None,
    into: Into = None,
    replace: Replace = False,
    style: Format = None,
    out: Out = None,
) -> None:
    """Find features that are redundant, or that interact.

    Example: forestql features store.duckdb july.csv --show redundant --threshold 0.9
    """
    method, accepted = VIEWS[show]
    options = given(feature=features, threshold=threshold, linkage=linkage, pairs=pairs, sample=sample, seed=seed)
    if show is View.strength and features:
        accepted = accepted - {"pairs"}  # The named features decide the pairs.
    refuse(f"--show {show}", **{name: value for name, value in options.items() if name not in accepted})
    if show is View.interactions:
        if data is not None:
            raise ForestQLError(f"--show {show} reads only the trees. For rows, use --show strength.")
    elif data is None:
        raise ForestQLError(f"--show {show} needs DATA.")
    options.pop("feature", None)
    if features and show is View.strength:
        options["pairs"] = list(combinations(features, 2)) if len(features) > 1 else [features]
    elif features:
        options["features"] = features
    with opened(store, write=into is not None) as db:
        result = getattr(db.model(model), method)(**given(rows=data), **options, into=into, replace=replace)
    emit(result, style, out)


def clusters(
    store: Store,
    data: Data,
    model: Model = None,
    key: Key = None,
    count: Annotated[int | None, typer.Option(help="Number of clusters. Default: chosen from the data.")] = None,
    members: Annotated[bool, typer.Option("--members", help="List each row's cluster, not a summary.")] = False,
    traits: Annotated[int | None, typer.Option(help="Number of traits per cluster. Default: 3.")] = None,
    seed: Seed = 0,
    similar: Annotated[int | None, typer.Option(help="Instead, list this many similar rows for each row.")] = None,
    among: Annotated[str | None, typer.Option(help="Look for similar rows in this file, table or view.")] = None,
    into: Into = None,
    replace: Replace = False,
    style: Format = None,
    out: Out = None,
) -> None:
    """Find the rows that the model treats alike.

    Example: forestql clusters store.duckdb july.csv --count 4
    """
    with opened(store, write=into is not None) as db:
        forest = db.model(model)
        if nearest := given(k=similar, among=among):
            refuse("--similar or --among", count=count, members=members, traits=traits)
            stream(partial(forest.similar_rows, data, key, **nearest), into, replace, style, out)
            return
        options = given(n_clusters=count, traits=traits, into=into, replace=replace)
        result = forest.row_clusters(data, key, members=members, seed=seed, **options)
    if count is None and into is None and result["cluster"].max() == 1:
        print("No clusters stand clearly apart. --count splits the rows anyway.", file=sys.stderr)
    emit(result, style, out)


def _grid(entries: list[str]) -> dict[str, list[str | None]]:
    """The values to try for each feature. An empty item stands for a missing value."""
    return {name: [item or None for item in items] for name, items in _lists("--grid", entries).items()}


def _lists(option: str, entries: list[str] | None) -> dict[str, list[str]]:
    """Parse entries such as NAME=a,b. Each list is read as CSV, so a quoted item can contain a comma."""
    lists: dict[str, list[str]] = {}
    for entry in entries or ():
        name, _, items = entry.partition("=")
        if not name or not items:
            raise ForestQLError(f"{option} takes a name, '=' and a list with commas, not {entry!r}.")
        lists.setdefault(name, []).extend(next(csv.reader([items], skipinitialspace=True)))
    return lists


COMMANDS: list[Command] = [dependence, importance, features, clusters]
