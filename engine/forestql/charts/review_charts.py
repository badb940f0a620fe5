"""A model against what happened: its metrics, its weak segments, and how its rows have changed."""

from collections.abc import Callable

import altair as alt
import pandas as pd

from forestql.charts import style
from forestql.charts.decision_charts import rule_labels
from forestql.charts.picture import Picture
from forestql.charts.sets import colour_if, set_colour
from forestql.charts.words import (
    LOSSES,
    axis_labels,
    axis_labels_of,
    counted,
    group_names,
    metric_name,
    number,
    percent,
    points,
    predicts_probability,
    short,
    some_of,
)

CURVE = "calibration_curve"
RATES = {"accuracy", "balanced_accuracy", "precision", "recall", "false_positive_rate", "selection_rate"}
READINGS = {
    "auc": "The chance that a row in the class is ranked above one outside it: 0.5 is guessing, and 1 is perfect.",
    "r2": "The share of the variation that the model explains: 0 is no better than the mean, and 1 is perfect.",
    "bias": "The mean prediction minus the mean target: above 0, the model predicts too much.",
    "selection_ratio": "Each segment's selection rate divided by the highest one.",
    **dict.fromkeys(["average_precision", "f1", *RATES - {"selection_rate"}], "Higher is better."),
    **dict.fromkeys(LOSSES, "Lower is better."),
}
# For a classifier, these are in terms of probability.
PROBABILITY_NOTATIONS = {"mean_prediction": "percent", "target_mean": "percent", "bias": "points"}
WRITERS: dict[str, Callable[[float], str]] = {"number": number, "percent": percent, "points": points}
PSI_LEVELS = (0.1, 0.25)  # By custom, a moderate and a large shift.


def performance(result: pd.DataFrame, top: int = 20) -> Picture:
    """One metric in each segment: along a time axis for dates, and otherwise for the `top` largest segments."""
    metric = result["metric"].iloc[0]
    marks = result[["value", "n_rows"]].assign(
        segment=group_names(result["segment"]), set=_models(result), text=_texts(result)
    )
    notation = _notation(result, metric)
    quantity = _title(metric) + " (percentage points)" * (notation == "points")
    variant = {"has_sets": marks["set"].nunique() > 1, "notation": notation, "has_zero": metric == "bias"}
    notes = [_unknown_note(result)]
    if pd.api.types.infer_dtype(result["segment"]) in ("datetime64", "datetime", "date"):
        times = pd.to_datetime(result["segment"]).dt.tz_localize(None)
        marks = marks.assign(time=(times - pd.Timestamp(0)) / pd.Timedelta(milliseconds=1))[times.notna()]
        title, design = f"{_title(metric)} over time", _lines
        notes.append("Rows with no date are left out." * bool(times.isna().any()))
        notes.append("The line breaks at a period in which it is undefined." * bool(marks["value"].isna().any()))
    else:
        sizes = marks.groupby("segment", sort=False)["n_rows"].max()
        shown = sizes[sizes.index.isin(sizes.nlargest(top).index)]
        marks = marks[marks["segment"].isin(shown.index)]
        texts = marks.groupby("segment", sort=False)["text"].agg(" / ".join)
        marks = marks.assign(
            axis_label=marks["segment"].map(axis_labels_of(shown.index, 28)),
            own_text=marks["text"],
            text=[f"{texts[name]} ({counted(shown[name], 'row')})" for name in marks["segment"]],
        )
        title, design = f"{_title(metric)} by segment", _dots
        notes.append(some_of(len(shown), len(sizes), "segments, the largest"))
    note = " ".join(filter(None, notes))
    return Picture(title, READINGS.get(metric, ""), marks, design, (quantity,), note, variant)


def scorecard(result: pd.DataFrame) -> Picture:
    """Every metric of a result that has no segments, with a column for each model."""
    result = result[result["metric"] != "selection_ratio"] if result["metric"].nunique() > 1 else result  # It is 1.
    metrics = result["metric"].unique()
    labels = dict(zip(metrics, axis_labels(map(_title, metrics)), strict=True))
    marks = pd.DataFrame({"axis_label": result["metric"].map(labels), "set": _models(result), "text": _texts(result)})
    reading = f"Measured on {counted(result['n_rows'].min(), 'row')}."
    return Picture("How well the model predicts", reading, marks, _table, note=_unknown_note(result))


def calibration(result: pd.DataFrame) -> Picture:
    """The calibration curves of the models or segments, the largest if there are more than colours."""
    names = _model_names(result)
    if result["segment"].notna().any():
        segments = pd.Series(group_names(result["segment"]), result.index)
        names = names + ", " + segments if names.nunique() > 1 else segments
    sizes = result["n_rows"].groupby(names, sort=False).sum()
    shown = sizes.index[sizes.index.isin(sizes.nlargest(len(style.SETS)).index)]
    sets = names.map(axis_labels_of(shown))
    marks = result[["bin_prediction", "value", "n_rows"]].assign(set=sets).dropna()
    ends = marks[["bin_prediction", "value"]].to_numpy(float)
    return Picture(
        "Predicted against observed",
        "Each dot is a tenth of the rows. Below the diagonal the model predicts too much, and above it too little.",
        marks.assign(low=ends.min(initial=float("inf")), high=ends.max(initial=-float("inf"))),
        _curves,
        note=some_of(len(shown), len(sizes), "curves, the largest"),
        variant={"has_sets": len(shown) > 1, "notation": _notation(result, "target_mean")},
    )


def weak_segments(result: pd.DataFrame, top: int = 10) -> Picture:
    shown, write = result.nsmallest(top, "rank"), WRITERS[_notation(result, "target_mean")]
    texts = [
        f"{number(ratio, 2)}\N{MULTIPLICATION SIGN} in {counted(n_rows, 'row')}\n"
        f"predicted {write(predicted)}, observed {write(observed)}"
        for ratio, n_rows, predicted, observed in shown[
            ["loss_ratio", "n_rows", "mean_prediction", "target_mean"]
        ].values
    ]
    return Picture(
        "Where the model is weakest",
        "Each bar is the squared error in a segment, as a multiple of that in all rows. The segments were chosen on "
        "half of the rows and confirmed on the rest.",
        shown[["rule", "loss_ratio"]].assign(axis_label=rule_labels(shown["rule"]), text=texts),
        _ratios,
        note=some_of(len(shown), len(result), "segments"),
    )


def stability(result: pd.DataFrame, top: int = 15) -> Picture:
    """The features that moved most, each with the bin that accounts for most of that."""
    leading = result.sort_values("bin_psi", ascending=False, kind="stable").drop_duplicates("feature")
    shown = leading.nlargest(top, "psi")
    texts = [
        f"{short(label, 30)}: {percent(before)} → {percent(after)}" if psi >= 0.01 else ""
        for label, before, after, psi in shown[["label", "share_before", "share_after", "psi"]].values
    ]
    return Picture(
        "How far each feature has moved",
        "Only shifts that the model can see count. By custom, 0.1 is moderate and 0.25 is large. The bin that moved "
        "most is named at the right.",
        shown[["feature", "psi"]].assign(axis_label=axis_labels(shown["feature"]), text=texts),
        _indexes,
        note=some_of(len(shown), len(leading), "features"),
    )


def shift(result: pd.DataFrame) -> Picture:
    """One feature's bins, before and after."""
    bins = result.sort_values("bin")
    texts = [f"{percent(before)} → {percent(after)}" for before, after in bins[["share_before", "share_after"]].values]
    bins = bins[["share_before", "share_after"]].assign(axis_label=axis_labels(bins["label"], 50), text=texts)
    marks = bins.set_axis([*axis_labels(["before", "after"]), "axis_label", "text"], axis=1)
    return Picture(
        f"How {short(result['feature'].iloc[0], 60)} has moved",
        f"The bins come from the model's own splits. The stability index is {number(result['psi'].iloc[0], 2)}.",
        marks.melt(["axis_label", "text"], var_name="set", value_name="share"),
        _pairs,
    )


def _title(metric: str) -> str:
    name = metric_name(metric)
    return name[0].upper() + name[1:]


def _notation(result: pd.DataFrame, metric: str) -> str:
    """Which of style.NOTATIONS a metric is written in."""
    if metric in RATES:
        return "percent"
    return PROBABILITY_NOTATIONS.get(metric, "number") if predicts_probability(result.attrs) else "number"


def _texts(result: pd.DataFrame) -> list[str]:
    return [
        "undefined" if pd.isna(value) else WRITERS[_notation(result, metric)](value)
        for metric, value in zip(result["metric"], result["value"], strict=True)
    ]


def _model_names(result: pd.DataFrame) -> pd.Series:
    """Each row's model, with its version if the model has several here."""
    names = result["model"].astype(str)
    has_versions = result.groupby("model", observed=True)["version"].transform("nunique") > 1
    return names.mask(has_versions, names + ", version " + result["version"].astype(str))


def _models(result: pd.DataFrame) -> pd.Series:
    """The same, as labels for a legend."""
    names = _model_names(result)
    return names.map(axis_labels_of(names.unique()))


def _unknown_note(result: pd.DataFrame) -> str:
    per_segment = result.drop_duplicates(["model_id", "segment"])
    n_unknown = per_segment.groupby("model", observed=True)["n_unknown"].sum().max()
    return f"The outcome is not known for {counted(n_unknown, 'row')}." if n_unknown else ""


def _dots(quantity: str, *, has_sets: bool, notation: str, has_zero: bool) -> alt.LayerChart:
    x = alt.X("value:Q", axis=style.noted_axis(quantity, notation), scale=style.tight(12, zero=has_zero))
    tips = style.tips(Segment="segment:N", Value="own_text:N", Rows="n_rows:N")
    dots = alt.Chart().mark_circle(size=80, opacity=0.85)
    return style.layers(
        *[style.zero_line("x")] * has_zero,
        dots.encode(x, style.names_down(), color=colour_if(has_sets), tooltip=tips),
        style.margin_text(alt.Chart().transform_aggregate(groupby=["axis_label", "text"], n_marks="count()")),
        height=alt.Step(style.STEP),
    ).properties(width=style.NARROW_WIDTH)


def _lines(quantity: str, *, has_sets: bool, notation: str, has_zero: bool) -> alt.LayerChart:
    days = alt.Axis(title=None, format="%Y-%m-%d", grid=False, tickCount=5, labelOverlap="greedy")
    base = alt.Chart().encode(
        alt.X("time:T", axis=days, scale=alt.Scale(type="utc", nice=False, padding=12)),
        alt.Y("value:Q", axis=style.noted_axis(quantity, notation), scale=style.tight(12, zero=has_zero)),
        color=colour_if(has_sets),
    )
    tips = style.tips(Period="segment:N", Value="text:N", Rows="n_rows:N")
    marks = base.mark_line(), base.mark_circle(size=40, opacity=1).encode(tooltip=tips)
    return style.layers(*[style.zero_line("y")] * has_zero, *marks, height=style.HEIGHT)


def _table() -> alt.LayerChart:
    x = alt.X("set:N", axis=style.name_axis(orient="top", labelAngle=0, labelLimit=115, labelFontWeight="bold"))
    cells = alt.Chart().mark_text().encode(x, style.names_down(), text="text:N")
    return style.layers(cells, height=alt.Step(style.STEP)).properties(width=alt.Step(120))


def _curves(*, has_sets: bool, notation: str) -> alt.LayerChart:
    x = alt.X("bin_prediction:Q", axis=style.noted_axis("Mean prediction", notation), scale=style.tight())
    y = alt.Y("value:Q", axis=style.noted_axis("Mean outcome", notation), scale=style.tight())
    base = alt.Chart().encode(x, y, color=colour_if(has_sets))
    diagonal = alt.Chart().transform_aggregate(bin_prediction="min(low)", value="min(low)", high="max(high)")
    tips = style.tips(Predicted="bin_prediction_text:N", Observed="value_text:N", Rows="n_rows:N")
    dots = style.with_texts(base, bin_prediction=notation, value=notation)
    return style.layers(
        diagonal.mark_rule(color=style.FAINT, strokeDash=[4, 3]).encode(x, y, x2="high", y2="high"),
        base.mark_line(),
        dots.mark_circle(size=45, opacity=1).encode(tooltip=tips),
        height=300,
    ).properties(width=style.NARROW_WIDTH)


def _ratios() -> alt.LayerChart:
    y = style.stacked_names()
    x = alt.X("loss_ratio:Q", axis=style.number_axis("Squared error, where all rows are 1"))
    tips = style.tips(Rule="rule:N", Ratio="loss_ratio:Q")
    once = alt.Chart().transform_aggregate(n_marks="count()").transform_calculate(loss_ratio="1")
    return style.layers(
        alt.Chart().mark_bar(height=14, color=style.PLAIN).encode(x, y, tooltip=tips),
        once.mark_rule(color=style.INK).encode(x),
        style.margin_text(alt.Chart()).mark_text(align="left", dx=8, dy=-6, color=style.MUTED).encode(y),
        height=alt.Step(40),
    ).properties(width=style.NARROW_WIDTH)


def _indexes() -> alt.LayerChart:
    x = alt.X("psi:Q", axis=style.number_axis("Population stability index", grid=False))
    tips = style.tips(Feature="feature:N", Index="psi:Q")
    levels = alt.Chart().transform_aggregate(n_marks="count()").transform_calculate(psi=str(list(PSI_LEVELS)))
    return style.layers(
        levels.transform_flatten(["psi"]).mark_rule(color=style.FAINT, strokeDash=[4, 3]).encode(x),
        alt.Chart().mark_bar(height=15, color=style.PLAIN).encode(x, style.names_down(), tooltip=tips),
        style.margin_text(alt.Chart()),
        height=alt.Step(style.STEP),
    ).properties(width=style.NARROW_WIDTH)


def _pairs() -> alt.LayerChart:
    x = alt.X("share:Q", axis=style.noted_axis("Share of the rows", "percent"))
    colour = set_colour().scale(range=[style.FAINT, style.PLAIN])
    bars = alt.Chart().mark_bar().encode(x, style.names_down(), colour, yOffset="set:N", tooltip="text:N")
    return style.layers(
        bars,
        style.margin_text(alt.Chart().transform_aggregate(groupby=["axis_label", "text"], n_marks="count()")),
        height=alt.Step(30, **{"for": "position"}),
    ).properties(width=style.NARROW_WIDTH)
