"""What changed between periods, or between two models."""

from functools import partial
from typing import Any

import altair as alt
import pandas as pd

from forestql.charts import notations, style
from forestql.charts.picture import Picture
from forestql.charts.sets import set_colour
from forestql.charts.words import (
    axis_labels,
    axis_labels_of,
    distinct_numbers,
    group_names,
    percent,
    short,
    shortened,
    some_of,
)
from forestql.errors import ForestQLError
from forestql.model.ensemble import BASELINE

CAUSES = {"rows_change": "Due to the rows", "model_change": "Due to the model"}
MIN_NOTED_SHARE = 0.05  # A smaller change in the share of missing values or unseen labels is not mentioned.
MAX_PERIOD_LABELS = 18


def drift(result: pd.DataFrame, top: int = 12) -> Picture:
    """The changes of one step, from one period or run to the next."""
    title = "What moved the mean score"
    if {"period", "period_before"} <= set(result) and result["period_before"].notna().all():
        before, after = (short(group_names(result[column])[0]) for column in ("period_before", "period"))
        title += f" from {before} to {after}"
    notes = []
    if "spans_retrain" in result and result["spans_retrain"].any() and not _is_split(result):
        notes.append("The model was retrained in between, so a change may be due to the rows or to the model.")
    return _changes(result, top, title, notes)


def compare_runs(result: pd.DataFrame, top: int = 12) -> Picture:
    return _changes(result, top, "Why the second model's mean score differs", [])


def trend(result: pd.DataFrame, top: int = 6) -> Picture:
    """The mean contributions of the `top` features that move most, over the periods in their order."""
    if "step" in result:  # A query need not return its rows in order.
        result = result.sort_values("step", kind="stable")
    steps = result.assign(period=group_names(result["period"]))
    periods = steps["period"].unique()
    steps["axis_label"] = steps["period"].map(axis_labels_of(periods, 20))
    means = steps[steps["feature"] != BASELINE].groupby("feature", sort=False, observed=True)["mean_after"]
    features = (means.max() - means.min()).nlargest(min(top, len(style.SETS))).index
    shown = steps[steps["feature"].isin(features)]
    lines = shown[["axis_label", "period", "feature", "mean_after"]].assign(
        part="mean", set=shown["feature"].map(axis_labels_of(features, 30))
    )
    is_retrained = steps["spans_retrain"].fillna(False).astype(bool) if "spans_retrain" in steps else []
    retrains = steps.loc[is_retrained, ["axis_label"]].drop_duplicates().assign(part="retrain")
    notes = [
        "" if retrains.empty else "A dashed line marks a retrain, where the model changes as well as the rows.",
        some_of(len(features), means.ngroups, "features, those that move most"),
    ]
    quantity, notation = notations.of_contributions("Mean contribution", result)
    return Picture(
        "Mean contributions over time",
        "Each line is how much a feature adds to the mean score in each period.",
        pd.concat([lines, retrains]),
        _lines,
        (quantity,),
        " ".join(filter(None, notes)),
        {"is_crowded": len(periods) > MAX_PERIOD_LABELS, "notation": notation},
    )


def compare(result: pd.DataFrame, top: int = 15) -> Picture:
    """Each feature's share of the gain in two models, for the `top` features with the most in either."""
    shares = result[["importance_before", "importance_after"]].astype(float)
    shown = result.loc[shares.max(axis=1).fillna(0).nlargest(top).index]
    rows = shown[["feature", "importance_before", "importance_after"]].assign(axis_label=axis_labels(shown["feature"]))
    marks = [
        rows.assign(part="link", text=[_what_changed(row) for row in shown.to_dict("records")]),
        rows.assign(part="share", model="First model", share=shown["importance_before"]),
        rows.assign(part="share", model="Second model", share=shown["importance_after"]),
    ]
    return Picture(
        "How the two models differ",
        "Each line runs from a feature's share of the gain in the first model to its share in the second. A change in "
        "its strongest cutoff or label is named at the right.",
        pd.concat(marks),
        _dumbbells,
        note=some_of(len(shown), len(result), "features"),
    )


def _is_split(result: pd.DataFrame) -> bool:
    """Whether the changes have a known part that is due to a new model."""
    if not set(CAUSES) <= set(result):
        return False
    return bool(result[list(CAUSES)].notna().all(axis=None) and result["model_change"].any())


def _changes(result: pd.DataFrame, top: int, title: str, notes: list[str]) -> Picture:
    if result["change"].isna().all():
        raise ForestQLError("The first period has no earlier one to compare with. Pick a later period.")
    if result["feature"].duplicated().any():
        raise ForestQLError("These rows hold several changes of one feature. Select their period and output too.")
    is_split = _is_split(result)
    parts = CAUSES if is_split else {"change": "Change"}
    steps = _largest_changes(result, top, list({"change", *parts}))
    quantity, notation = notations.of_contributions("Change in mean contribution", result)
    as_text = partial(notations.change_text, notation=notation, largest=steps["change"].abs().max())
    margin = 2 * steps["standard_error"].astype(float) if "standard_error" in steps else float("nan")
    rows = steps[["feature"]].assign(axis_label=axis_labels(steps["feature"]))
    totals = rows.assign(
        part="total",
        change=steps["change"],
        low=steps["change"] - margin,
        high=steps["change"] + margin,
        text=[as_text(row["change"]) + _feed_changes(row) for row in steps.to_dict("records")],
    )
    bars = [rows.assign(part="bar", cause=cause, change=steps[column]) for column, cause in parts.items()]
    reading = "Each bar is the change in a feature's mean contribution."
    if is_split:
        reading = "Each diamond is the change in a feature's mean contribution, and the bars are its two parts."
    if totals["low"].notna().any():
        reading += " A thin line spans two standard errors on each side."
    if (result["feature"] == BASELINE).any():  # Otherwise the features were filtered.
        reading += f" The changes add up to {as_text(result['change'].sum())}."
    marks, note = pd.concat([*bars, totals]), " ".join(notes)
    return Picture(title, reading, marks, _bars, (quantity,), note, {"is_split": is_split, "notation": notation})


def _largest_changes(result: pd.DataFrame, top: int, amounts: list[str]) -> pd.DataFrame:
    """The `top` rows, and one for the sum of the rest. Two parts that cancel count as a large change."""
    sizes = result[amounts].abs().max(axis=1)
    is_steady_baseline = (result["feature"] == BASELINE) & (sizes <= 1e-9 * sizes.max()) & (len(result) > 1)
    ranked = result.loc[sizes[~is_steady_baseline].sort_values(ascending=False, kind="stable").index]
    if len(ranked) <= top + 1:
        return ranked
    rest = {"feature": f"{len(ranked) - top:,} other features", **ranked[amounts][top:].sum()}
    return pd.DataFrame([*ranked[:top].to_dict("records"), rest])


def _feed_changes(row: dict[Any, Any]) -> str:
    """Changes that suggest a problem in the data feed."""
    shares = {name: (row.get(f"{name}_before"), row.get(f"{name}_after")) for name in ("missing", "unseen")}
    return "".join(
        f", {name} {percent(before)} → {percent(after)}"  # type: ignore[arg-type]
        for name, (before, after) in shares.items()
        if pd.notna(before) and pd.notna(after) and abs(after - before) >= MIN_NOTED_SHARE  # type: ignore[operator]
    )


def _what_changed(row: dict[Any, Any]) -> str:
    if row["status"] != "kept":
        return str(row["status"])
    cutoffs = [row.get("cutoff_before"), row.get("cutoff_after")]
    labels = [row.get("label_before"), row.get("label_after")]
    times = [row.get("cutoff_text_before"), row.get("cutoff_text_after")]
    numbers = distinct_numbers(cutoffs)  # type: ignore[arg-type]
    names = [name if pd.isna(time) else str(time) for name, time in zip(numbers, times, strict=True)]
    if pd.notna(cutoffs).all() and names[0] != names[1]:
        return f"cutoff {' → '.join(names)}"
    if pd.notna(labels).all() and labels[0] != labels[1]:
        return f"label {' → '.join(shortened(labels, 18))}"
    return ""


def _bars(quantity: str, *, is_split: bool, notation: str) -> alt.LayerChart:
    x = alt.X("change:Q", axis=style.noted_axis(quantity, notation), scale=style.tight(zero=True))
    y = style.names_down()
    causes = alt.Scale(domain=list(CAUSES.values()), range=[style.PLAIN, style.SETS[1]])
    colour: Any = alt.Color("cause:N", scale=causes, title=None) if is_split else style.by_sign("datum.change")
    tips = style.tips(Feature="feature:N", Part="cause:N", Change="change_text:N")
    totals = style.part("total")
    return style.layers(
        style.with_texts(style.part("bar"), change=notation)
        .mark_bar(height=14)
        .encode(x, y, color=colour, tooltip=tips),
        style.zero_line("x"),
        totals.mark_rule(color=style.INK).encode(y, x="low:Q", x2="high:Q"),
        *([style.diamonds(totals).encode(x, y)] if is_split else []),
        style.margin_text(totals),
        height=alt.Step(style.STEP),
    )


def _lines(quantity: str, *, is_crowded: bool, notation: str) -> alt.LayerChart:
    axis = style.name_axis(labelAngle=-35, labelOverlap=is_crowded, labelSeparation=4)
    x = alt.X("axis_label:N", axis=axis, scale=alt.Scale(type="band", paddingInner=0, paddingOuter=0))
    y = alt.Y("mean_after:Q", axis=style.noted_axis(quantity, notation), scale=style.tight(14))
    means = style.with_texts(style.part("mean"), mean_after=notation).encode(x, y, set_colour())
    tips = style.tips(Period="period:N", Feature="feature:N", Mean="mean_after_text:N")
    retrains = style.part("retrain").encode(x.bandPosition(0))
    return style.layers(
        retrains.mark_rule(color=style.MUTED, strokeDash=[4, 3]),
        retrains.mark_text(text="retrain", color=style.MUTED, baseline="bottom", dy=-3).encode(y=alt.value(0)),
        means.mark_line(strokeWidth=2),
        means.mark_circle(size=12 if is_crowded else 36, opacity=1).encode(tooltip=tips),
        height=style.HEIGHT,
    )


def _dumbbells() -> alt.LayerChart:
    axis = alt.Axis(title="Share of all gain", format="~%", tickCount=6)
    x, y = alt.X("share:Q", axis=axis, scale=style.tight(zero=True)), style.names_down()
    models = ["First model", "Second model"]
    colour = alt.Color("model:N", scale=alt.Scale(domain=models, range=[style.FAINT, style.INK]), title=None)
    size = alt.condition(alt.datum.model == models[0], alt.value(130), alt.value(55))  # Both show where they coincide.
    tips = style.tips(Feature="feature:N", Model="model:N", Share="share:Q")
    links = style.part("link")
    both = links.transform_filter("isValid(datum.importance_before) && isValid(datum.importance_after)")
    return style.layers(
        both.mark_rule(color=style.FAINT, strokeWidth=2).encode(y, x="importance_before:Q", x2="importance_after:Q"),
        style.part("share").mark_circle(opacity=1).encode(x, y, colour, size=size, tooltip=tips),
        style.margin_text(links),
        height=alt.Step(style.STEP),
    )
