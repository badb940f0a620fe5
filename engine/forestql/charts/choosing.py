"""Choosing the chart for a result. The columns decide, so a result from SQL works as well as one from a method."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from inspect import signature
from numbers import Integral
from typing import Any

import pandas as pd

from forestql.charts import (
    change_charts,
    contribution_charts,
    decision_charts,
    dependence_charts,
    driver_charts,
    importance_charts,
    monotonicity_charts,
    pair_charts,
    review_charts,
    scatter_charts,
    threshold_charts,
)
from forestql.charts.displaying import OnePanel, Panels
from forestql.charts.picture import Chart, Picture
from forestql.charts.style import CONFIG
from forestql.charts.words import METHODS, SCALES, group_names, short
from forestql.checks.limits import MAX_CHART_PANELS
from forestql.errors import ForestQLError, listed
from forestql_sql import meanings, relations, results


@dataclass(frozen=True)
class Kind:
    """One kind of chart."""

    picture: Callable[..., Picture]
    source: str  # The method or macro whose result it draws.
    columns: str  # The columns that it needs, separated by spaces.
    panels: str = ""  # Each value of these columns gets its own panel.
    compares_models: bool = False  # Whether several models share a panel.


EXPLAIN_COLUMNS = "row_key feature value value_text contribution"
DEPENDENCE_COLUMNS = "feature value value_text prediction"
PERFORMANCE_COLUMNS = "model segment metric value n_rows n_unknown version model_id"
STABILITY_COLUMNS = "feature psi bin label share_before share_after bin_psi"
MAX_METRIC_PANELS = 4  # Of more metrics than this, only the first is drawn unless one is picked.
KINDS = {
    "thresholds": Kind(
        threshold_charts.thresholds, "threshold_histograms", "feature chirality low high weight", "feature"
    ),
    "labels": Kind(threshold_charts.labels, "label_histograms", "feature label towards away net", "feature"),
    "beeswarm": Kind(scatter_charts.beeswarm, "explain", EXPLAIN_COLUMNS),
    "waterfall": Kind(contribution_charts.waterfall, "explain", EXPLAIN_COLUMNS, "row_key period"),
    "contribution": Kind(scatter_charts.contribution_by_value, "explain", EXPLAIN_COLUMNS, "feature"),
    "drivers": Kind(
        driver_charts.drivers, "drivers", "segment feature n_rows mean mean_abs difference standard_error", "period"
    ),
    "drift": Kind(change_charts.drift, "drift", "feature change mean_after n_after", "period"),
    "compare": Kind(change_charts.compare, "compare", "feature status importance_before importance_after"),
    "compare_runs": Kind(change_charts.compare_runs, "compare_runs", "feature change mean_abs_change", "period"),
    "trend": Kind(change_charts.trend, "drift", "period feature mean_after"),
    "rules": Kind(decision_charts.rules, "rules", "rank rule effect n_rows support target_mean lift"),
    "flips": Kind(
        decision_charts.flips,
        "flips",
        f"row_key {DEPENDENCE_COLUMNS} new_value new_value_text new_prediction decision new_decision",
        "period",
    ),
    "average_contributions": Kind(
        contribution_charts.averages, "average_contributions", "feature mean mean_abs n_rows"
    ),
    "dependence_surface": Kind(
        dependence_charts.surface,
        "dependence_surface",
        f"{DEPENDENCE_COLUMNS} other_feature other_value other_value_text",
    ),
    "partial_dependence": Kind(dependence_charts.curves, "partial_dependence", DEPENDENCE_COLUMNS, "feature"),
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
    "monotonicity": Kind(
        monotonicity_charts.monotonicity,
        "monotonicity",
        "feature verdict trend share_reversed largest_reversal rise fall",
    ),
    "performance": Kind(review_charts.performance, "performance", PERFORMANCE_COLUMNS, "metric", True),
    "scorecard": Kind(review_charts.scorecard, "performance", PERFORMANCE_COLUMNS, "", True),
    "calibration": Kind(review_charts.calibration, "performance", f"{PERFORMANCE_COLUMNS} bin_prediction", "", True),
    "weak_segments": Kind(
        review_charts.weak_segments, "weak_segments", "rank rule n_rows loss_ratio mean_prediction target_mean"
    ),
    "stability": Kind(review_charts.stability, "stability", STABILITY_COLUMNS),
    "shift": Kind(review_charts.shift, "stability", STABILITY_COLUMNS, "feature"),
}


def draw(
    result: Any,
    kind: str | None,
    *,
    output: Any,
    feature: str | None,
    row: Any,
    period: Any,
    metric: str | None = None,
    **options: Any,
) -> Chart:
    """Draw a result as a chart of the given kind, or of the kind that its columns suggest."""
    frame = _as_frame(result)
    _require_drawable(frame, kind)
    picks = {"output": output, "row_key": row, "feature": feature, "period": period, "metric": metric}
    for column, wanted in picks.items():
        if wanted is not None:
            frame = _filter(frame, column, wanted)
    if frame.empty:
        raise ForestQLError("The result has no rows, so there is nothing to draw.")
    name = kind or _default_kind(frame)
    _require_own_result(frame, name)
    if name == "drift" and frame["change"].notna().any():
        frame = frame[frame["change"].notna()]  # The first period of a history has no change.
    if KINDS[name].source == "performance":
        frame = _metrics_for(frame, name)
    options = {option: value for option, value in options.items() if value is not None}
    _check_options(name, options)
    charts = [picture.drawn() for picture in _panels(frame, KINDS[name], options)]
    if len(charts) == 1:
        return OnePanel(**charts[0]._kwds).configure(**CONFIG)
    return Panels(vconcat=charts).resolve_scale(color="independent").configure(**CONFIG)


def _check_options(name: str, options: dict[str, Any]) -> None:
    accepted = signature(KINDS[name].picture).parameters
    for option in options:
        if option not in accepted:
            raise ForestQLError(f"{option}= does not apply to a {name} chart.")
    top = options.get("top", 1)
    if not isinstance(top, Integral) or int(top) < 1:
        raise ForestQLError(f"top must be a whole number above 0, not {top!r}.")


def _as_frame(result: Any) -> pd.DataFrame:
    """A DataFrame as it is, or a dict of them stacked, with each one's key in the column (name)."""
    if isinstance(result, pd.DataFrame):
        return result.reset_index(drop=True)
    if isinstance(result, Mapping) and result and all(isinstance(each, pd.DataFrame) for each in result.values()):
        if not all("n_rows" in each for each in result.values()):
            raise ForestQLError("Only average contributions and partial dependence can be set side by side.")
        scales = {each.attrs["scale"] for each in result.values() if "scale" in each.attrs}
        if len(scales) > 1:
            raise ForestQLError(f"These results cannot share an axis: their scales are {listed(sorted(scales))}.")
        return pd.concat([each.assign(**{"(name)": name}) for name, each in result.items()], ignore_index=True)
    raise ForestQLError(f"A chart is drawn from a pandas DataFrame, or a dict of them, not a {type(result).__name__}.")


def _absent_columns(frame: pd.DataFrame, kind: str) -> list[str]:
    return [column for column in KINDS[kind].columns.split() if column not in frame]


def _require_drawable(frame: pd.DataFrame, kind: str | None) -> None:
    if kind is None:
        if all(_absent_columns(frame, name) for name in KINDS):
            raise ForestQLError(
                f"No chart suits a result with the columns {listed(frame)}. The charts are: {listed(KINDS, 20)}."
            )
    elif kind not in KINDS:
        raise ForestQLError(f"There is no chart {kind!r}. The charts are: {listed(KINDS, 20)}.")
    elif absent := _absent_columns(frame, kind):
        raise ForestQLError(f"A {kind} chart needs the columns {listed(absent)}, which this result lacks.")


def _require_own_result(frame: pd.DataFrame, name: str) -> None:
    """Refuse a result that has the chart's columns but means something else by them, as flips does by `prediction`.

    Such a result is recognised by its attrs, or by two or more of its other columns. A single other column proves
    nothing, because it may be the user's own, from keep= or by=.
    """
    kind = KINDS[name]
    needed, own_columns = set(kind.columns.split()), set(meanings(kind.source))
    public_relations = [each.name.removeprefix("fql.") for each in relations() if each.is_public]
    for other in [*results(), *public_relations]:
        other_columns = set(meanings(other))
        distinctive = other_columns - own_columns
        if not distinctive or not needed.issubset(other_columns):
            continue
        if frame.attrs.get("kind") == other or len(distinctive.intersection(frame.columns)) > 1:
            raise ForestQLError(
                f"This is a result of {other}, and a {name} chart would misread it: that chart draws a result of "
                f"{kind.source}. Read it as a table, or plot its columns yourself."
            )


def _default_kind(frame: pd.DataFrame) -> str:
    name = next(name for name in KINDS if not _absent_columns(frame, name))
    if name == "beeswarm" and frame["feature"].nunique() == 1:
        return "contribution"
    if name == "beeswarm" and frame["row_key"].nunique() == 1:
        return "waterfall"
    if name == "drift" and "period" in frame and frame["period"].notna().any():
        has_one_step = frame["period"][frame["change"].notna()].nunique() == 1
        return "drift" if has_one_step else "trend"
    if name == "performance" and (frame["metric"] == review_charts.CURVE).all():
        return "calibration"
    if name == "performance" and frame["segment"].isna().all():
        return "scorecard"
    if name == "stability" and frame["feature"].nunique() == 1:
        return "shift"
    return name


def _metrics_for(frame: pd.DataFrame, name: str) -> pd.DataFrame:
    """The rows of a result of performance that one of its charts draws."""
    frame = frame[(frame["metric"] == review_charts.CURVE) == (name == "calibration")]
    if frame.empty:
        wanted = f"metric={review_charts.CURVE!r}" if name == "calibration" else "a metric other than the curve"
        raise ForestQLError(f"A {name} chart needs a result of performance with {wanted}.")
    if name == "scorecard" and frame["segment"].notna().any():
        raise ForestQLError("A scorecard is for a result without segments. Leave out by=.")
    if "output" in frame and (is_whole := frame["output"].str.endswith("(all)")).any():
        frame = frame[is_whole]  # A single class is picked with output=.
    if name == "performance" and frame["metric"].nunique() > MAX_METRIC_PANELS:
        first = frame["metric"][frame["metric"].isin(["auc", "r2"])]  # SQL gives its rows in no order.
        frame = frame[frame["metric"] == (first if len(first) else frame["metric"]).iloc[0]]
    return frame


def _filter(frame: pd.DataFrame, column: str, wanted: Any) -> pd.DataFrame:
    if column not in frame:
        raise ForestQLError(f"The result has no column {column!r} to pick {wanted!r} from.")
    present = frame[column].drop_duplicates()
    found = present[(present == wanted) | (present.astype(str) == str(wanted))]
    if found.empty:
        raise ForestQLError(f"The result has no {column} {wanted!r}. It has: {listed(present)}.")
    return frame[frame[column] == found.iloc[0]]


def _panels(frame: pd.DataFrame, kind: Kind, options: dict[str, Any]) -> list[Picture]:
    """One picture per model, output, and feature, row or period."""
    apart = ["output"] if kind.compares_models else ["model", "output"]
    present = [column for column in (*apart, *kind.panels.split()) if column in frame]
    varying = [column for column in present if frame[column].nunique(dropna=False) > 1]
    groups = frame.groupby(varying, sort=False, observed=True, dropna=False) if varying else [((), frame)]
    if len(groups) > MAX_CHART_PANELS:
        raise ForestQLError(
            f"That would be {len(groups):,} charts, one for each {' and '.join(map(str, varying))}, and the limit is "
            f"{MAX_CHART_PANELS}. Pick one with output=, feature=, row= or period=, or ask for fewer."
        )
    in_title = ["model"] if "model" in varying else []
    named = ["output"] if "period_before" in frame else ["period", "output"]  # Drift's title names its two periods.
    in_title += [column for column in named if column in present and frame[column].notna().any()]
    pictures = []
    for _, group in groups:
        picture = kind.picture(_with_origin(group, kind), **options)
        about = "".join(f", {column} {short(group_names(group[column][:1])[0])}" for column in in_title)
        pictures.append(replace(picture, title=picture.title + about))
    return pictures


def _with_origin(frame: pd.DataFrame, kind: Kind) -> pd.DataFrame:
    """The frame, with the method and scale that its columns give as its attrs, from which labels are written."""
    frame = frame.copy(deep=False)
    for column, known in (("method", METHODS), ("scale", SCALES)):
        if column in frame and column in meanings(kind.source):
            found = sorted(known.keys() & set(frame[column].unique()))
            if len(found) > 1:
                raise ForestQLError(f"These rows cannot share a chart: their {column}s are {listed(found)}. Pick one.")
            if found:
                frame.attrs[column] = found[0]
    return frame
