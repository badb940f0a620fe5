"""Which chart suits a result. Its columns decide, so that a result from SQL is as good as one from a method."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from inspect import signature
from numbers import Integral
from typing import Any

import altair as alt
import pandas as pd

from forestql.charts import (
    contribution_charts,
    dependence_charts,
    importance_charts,
    pair_charts,
    scatter_charts,
    threshold_charts,
)
from forestql.charts.picture import Chart, Picture
from forestql.charts.style import CONFIG
from forestql.charts.words import short
from forestql.errors import ForestQLError, listed
from forestql_sql import meanings, relations, results

MAX_PANELS = 12


@dataclass(frozen=True)
class Kind:
    picture: Callable[..., Picture]
    source: str  # The method or macro whose result it draws.
    columns: str  # Those that it needs.
    panel: str | None = None  # It shows one value of this column at a time.


EXPLAINED = "row_key feature value value_text contribution"
DEPENDENT = "feature value value_text prediction"
KINDS = {
    "thresholds": Kind(
        threshold_charts.thresholds, "threshold_histograms", "feature chirality low high weight", "feature"
    ),
    "labels": Kind(threshold_charts.labels, "label_histograms", "feature label towards away net", "feature"),
    "beeswarm": Kind(scatter_charts.beeswarm, "explain", EXPLAINED),
    "waterfall": Kind(contribution_charts.waterfall, "explain", EXPLAINED, "row_key"),
    "contribution": Kind(scatter_charts.contribution_by_value, "explain", EXPLAINED, "feature"),
    "average_contributions": Kind(
        contribution_charts.averages, "average_contributions", "feature mean mean_abs n_rows"
    ),
    "dependence_surface": Kind(
        dependence_charts.surface, "dependence_surface", f"{DEPENDENT} other_feature other_value other_value_text"
    ),
    "partial_dependence": Kind(dependence_charts.curves, "partial_dependence", DEPENDENT, "feature"),
    "permutation_importance": Kind(
        importance_charts.permutation, "permutation_importance", "feature repeat metric importance", "metric"
    ),
    "split_stats": Kind(importance_charts.gain, "split_stats", "feature importance n_splits"),
    "feature_dendrogram": Kind(pair_charts.dendrogram, "feature_dendrogram", "node parent feature distance position"),
    "feature_correlations": Kind(pair_charts.correlations, "feature_correlations", "feature other_feature correlation"),
    "interactions": Kind(pair_charts.interactions, "interactions", "feature other_feature contrast"),
    "interaction_strength": Kind(
        pair_charts.interaction_strength, "interaction_strength", "feature other_feature strength"
    ),
}


def draw(result: Any, kind: str | None, *, output: Any, feature: str | None, row: Any, **options: Any) -> Chart:
    lines = _as_one(result)
    _require_suited(lines, kind)
    for column, wanted in (("output", output), ("row_key", row), ("feature", feature)):
        lines = lines if wanted is None else _only(lines, column, wanted)
    if lines.empty:
        raise ForestQLError("The result has no rows, so there is nothing to draw.")
    name = kind or _suited(lines)
    _require_own_result(lines, name)
    options = {option: value for option, value in options.items() if value is not None}
    for option in options.keys() - signature(KINDS[name].picture).parameters.keys():
        raise ForestQLError(f"{option}= does not apply to a {name} chart.")
    if not isinstance(top := options.get("top", 1), Integral) or int(top) < 1:
        raise ForestQLError(f"top must be a whole number above 0, not {top!r}.")
    charts = [picture.drawn() for picture in _panels(lines, KINDS[name], options)]
    chart = charts[0] if len(charts) == 1 else alt.vconcat(*charts).resolve_scale(color="independent")
    return chart.configure(**CONFIG)


def _as_one(result: Any) -> pd.DataFrame:
    if isinstance(result, pd.DataFrame):
        return result.reset_index(drop=True)
    if isinstance(result, Mapping) and result and all(isinstance(each, pd.DataFrame) for each in result.values()):
        if not all("n_rows" in each for each in result.values()):
            raise ForestQLError("Only average contributions and partial dependence can be set side by side.")
        if len(scales := {each.attrs["scale"] for each in result.values() if "scale" in each.attrs}) > 1:
            raise ForestQLError(f"These results cannot share an axis: their scales are {listed(sorted(scales))}.")
        return pd.concat([each.assign(**{"(name)": name}) for name, each in result.items()], ignore_index=True)
    raise ForestQLError(f"A chart is drawn from a pandas DataFrame, or a dict of them, not a {type(result).__name__}.")


def _lacking(lines: pd.DataFrame, kind: str) -> list[str]:
    return [column for column in KINDS[kind].columns.split() if column not in lines]


def _require_suited(lines: pd.DataFrame, kind: str | None) -> None:
    if kind is None:
        if all(_lacking(lines, name) for name in KINDS):
            raise ForestQLError(
                f"No chart suits a result with the columns {listed(lines)}. The charts are: {listed(KINDS, 20)}."
            )
    elif kind not in KINDS:
        raise ForestQLError(f"There is no chart {kind!r}. The charts are: {listed(KINDS, 20)}.")
    elif lacking := _lacking(lines, kind):
        raise ForestQLError(f"A {kind} chart needs the columns {listed(lacking)}, which this result lacks.")


def _require_own_result(lines: pd.DataFrame, name: str) -> None:
    """Some results have all of a chart's columns but mean something else by them, as flips does by `prediction`.

    Such a result is known by its attrs, or by its other columns. One alone may be the user's, from keep= or by=.
    """
    kind = KINDS[name]
    own = meanings(kind.source).keys()
    for other in (*results(), *(each.name.removeprefix("fql.") for each in relations() if each.is_public)):
        columns = meanings(other).keys()
        telling = columns - own if columns >= set(kind.columns.split()) else set()
        if telling and (lines.attrs.get("kind") == other or len(telling & set(lines)) > 1):
            raise ForestQLError(
                f"This is a result of {other}, and a {name} chart would misread it: that chart draws a result of "
                f"{kind.source}. Read it as a table, or plot its columns yourself."
            )


def _suited(lines: pd.DataFrame) -> str:
    name = next(name for name in KINDS if not _lacking(lines, name))
    if name == "beeswarm" and lines["feature"].nunique() == 1:
        return "contribution"
    return "waterfall" if name == "beeswarm" and lines["row_key"].nunique() == 1 else name


def _only(lines: pd.DataFrame, column: str, wanted: Any) -> pd.DataFrame:
    if column not in lines:
        raise ForestQLError(f"The result has no column {column!r} to pick {wanted!r} from.")
    present = lines[column].drop_duplicates()
    found = present[(present == wanted) | (present.astype(str) == str(wanted))]
    if found.empty:
        raise ForestQLError(f"The result has no {column} {wanted!r}. It has: {listed(present)}.")
    return lines[lines[column] == found.iloc[0]]


def _panels(lines: pd.DataFrame, kind: Kind, options: dict[str, Any]) -> list[Picture]:
    """A picture for each model, output, and feature or row."""
    varying = [column for column in ("model", "output", kind.panel) if column in lines and lines[column].nunique() > 1]
    groups = lines.groupby(varying, sort=False, observed=True) if varying else [((), lines)]
    if len(groups) > MAX_PANELS:
        raise ForestQLError(
            f"That would be {len(groups):,} charts, one for each {' and '.join(map(str, varying))}, and the limit is "
            f"{MAX_PANELS}. Pick one with output=, feature= or row=, or ask for fewer."
        )
    pictures = []
    for _, group in groups:
        picture = kind.picture(group, **options)
        named = [column for column in ("model", "output") if column in varying or column == "output" in lines]
        about = "".join(f", {column} {short(group[column].iloc[0])}" for column in named)
        pictures.append(replace(picture, title=picture.title + about))
    return pictures
