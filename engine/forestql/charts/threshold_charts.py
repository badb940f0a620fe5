"""Where a model cuts a number, and how it sorts a category's labels."""

from dataclasses import replace

import altair as alt
import numpy as np
import pandas as pd

from forestql.charts import cuts, notations, style
from forestql.charts.picture import Picture
from forestql.charts.words import axis_labels, label_name, short, some_of

SIDES = {"greater": "Higher values raise it", "less_equal": "Higher values lower it"}
SIGNED_SHARE = f"datum.side == '{SIDES['greater']}' ? datum.share : -datum.share"
GAIN = "Share of the feature's gain"
NO_WEIGHT = "No split on this feature moves this prediction."
UNLISTED = "Labels that the model treats like an unseen one are not listed or counted."


def has_weight(histogram: pd.DataFrame) -> bool:
    """Whether any split in a histogram of thresholds or of labels moves its output."""
    return bool(histogram[["towards", "away"]].any(axis=None) if "net" in histogram else cuts.shares(histogram).any())


def thresholds(result: pd.DataFrame) -> Picture:
    feature = short(result["feature"].iloc[0], 60)
    listed = cuts.listed_cuts(result)
    picture = _histogram(result, feature) if listed is None else _cut_list(listed, feature)
    if not has_weight(result):
        return replace(picture, note=NO_WEIGHT)
    if cuts.are_imputed(result).any():
        return replace(picture, note=f"{picture.note} {cuts.IMPUTED_NOTE}".strip())
    return picture


def _cut_list(listed: pd.DataFrame, feature: str) -> Picture:
    conditions = listed["condition"].replace({"<=": "≤", ">=": "≥"}, regex=True)
    shares = listed["share"].astype(float)
    rows = axis_labels(conditions["less_equal"], 60)
    sides = [
        pd.DataFrame({"axis_label": rows, "side": name, "condition": conditions[side], "share": shares[side]})
        for side, name in SIDES.items()
    ]
    return Picture(
        f"Cutoffs of {feature}",
        "Each row is a cut, with its two sides named at the left and right. A bar points to the side that raises the "
        "prediction, and is longer the more the model relies on it.",
        pd.concat(sides),
        _cut_list_design,
    )


def _histogram(result: pd.DataFrame, feature: str) -> Picture:
    low, high = (result[edge].to_numpy(float, na_value=np.nan) for edge in ("low", "high"))
    left, right = _drawn_edges(low, high)
    ranges, ruler = cuts.bin_names(result), notations.ruler_for_cuts(result, cuts.time_scale(result))
    marks = pd.DataFrame(
        {
            "part": np.where(np.isnan(low), "missing", "bin"),
            "side": result["chirality"].map(SIDES).to_numpy(),
            "left": ruler.plotted(left),
            "right": ruler.plotted(right),
            "range": ranges,
            "share": cuts.shares(result).to_numpy(float),
            "is_imputed": cuts.are_imputed(result).to_numpy(),
        }
    )
    notes = []
    if (left > low).any() or (right < high).any():
        first, last = ranges[np.nanargmin(low)], ranges[np.nanargmax(high)]
        notes.append(f"The end bins hold all cuts out to {first.split(' to ')[0]} and {last.split(' to ')[-1]}.")
    if np.isnan(low).any():
        notes.append("On the missing bar, orange means that a missing value raises it, and blue that it lowers it.")
    return Picture(
        f"Cutoffs of {feature}",
        "Long bars are the cutoffs that the model relies on most. They point up where passing the cutoff raises the "
        "prediction, and down where it lowers it.",
        marks,
        _histogram_design,
        (notations.feature_title(result),),
        " ".join(notes),
        {"values": ruler.notation},
    )


def labels(result: pd.DataFrame, top: int = 20) -> Picture:
    shown = result.loc[(result["towards"] + result["away"]).nlargest(top).index].sort_values("net", ascending=False)
    names = [label_name(label) for label in shown["label"]]
    total = (result["towards"].sum() + result["away"].sum()) or 1
    sides = [
        pd.DataFrame(
            {"axis_label": axis_labels(names), "label": names, "side": side, "share": share.to_numpy() / total}
        )
        for side, share in (("Raises it", shown["towards"]), ("Lowers it", -shown["away"]))
    ]
    notes = [NO_WEIGHT * (not has_weight(result)), UNLISTED]
    notes.append(some_of(len(shown), len(result), "labels, those with the most weight"))
    return Picture(
        f"Labels of {short(result['feature'].iloc[0], 60)}",
        "A label with a long orange bar tends to raise the prediction, and one with a long blue bar to lower it.",
        pd.concat(sides),
        _labels_design,
        note=" ".join(filter(None, notes)),
    )


def _drawn_edges(low: np.ndarray, high: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The outer bins stretch to hold far-out thresholds, but are drawn as wide as the rest."""
    edges = np.unique(np.concatenate([low, high]))
    edges = edges[~np.isnan(edges)]
    if len(edges) == 1:  # One threshold, in a result without its conditions.
        reach = abs(edges[0]) / 20 or 0.05
        return low - reach, high + reach
    if len(edges) < 4:
        return low, high
    reach = (edges[2] - edges[1]) * (1 + 1e-9)
    return np.maximum(low, edges[1] - reach), np.minimum(high, edges[-2] + reach)


def _side_colour() -> alt.Color:
    colours = alt.Scale(domain=[SIDES["less_equal"], SIDES["greater"]], range=[style.LOWERS, style.RAISES])
    return alt.Color("side:N", scale=colours, title=None)


def _cut_list_design() -> alt.LayerChart:
    axis = style.share_axis(GAIN)
    x = alt.X("reach:Q", axis=axis, scale=alt.Scale(nice=False, padding=4))
    sides = style.with_texts(alt.Chart(), share="percent").transform_calculate(
        reach=SIGNED_SHARE, mirrored="-datum.reach"
    )
    tips = style.tips(Raised_by="condition:N", Share="share_text:N")
    higher = alt.Chart().transform_filter(alt.datum.side == SIDES["greater"])
    return style.layers(
        sides.mark_bar(height=14, opacity=0.85).encode(x, style.names_down(), _side_colour(), tooltip=tips),
        sides.mark_point(size=0, opacity=0).encode(x="mirrored:Q"),  # Invisible points keep zero in the middle.
        higher.mark_text(align="left", dx=8).encode(style.names_down(), x=style.in_margin(), text="condition:N"),
        style.zero_line("x"),
        height=alt.Step(style.STEP),
    )


def _histogram_design(feature: str, *, values: str) -> alt.LayerChart:
    shared = {
        "y": alt.Y("reach:Q", stack=None, axis=style.share_axis(GAIN)),
        "y2": alt.datum(0),
        "color": _side_colour(),
        "tooltip": style.tips(Cut="range:N", Direction="side:N", Share="share_text:N"),
    }
    bins, missing = (
        style.with_texts(style.part(name), share="percent").transform_calculate(reach=SIGNED_SHARE)
        for name in ("bin", "missing")
    )
    bins = bins.mark_rect(opacity=0.85, stroke="white")
    missing = missing.mark_rect(opacity=0.85, stroke="white", xOffset=style.MARGIN - 10, x2Offset=style.MARGIN + 10)
    imputed = (
        alt.Chart()
        .transform_filter("datum.is_imputed")
        .transform_calculate(reach=SIGNED_SHARE)
        .transform_aggregate(reach="max(reach)", left="min(left)", right="max(right)", groupby=["part"])
        .transform_calculate(left="(toNumber(datum.left) + toNumber(datum.right)) / 2")
    )
    x = style.feature_x("left", feature, values)
    return style.layers(
        bins.encode(x, x2="right", **shared),
        imputed.mark_text(text="imputed *", baseline="bottom", dy=-3).encode(x, shared["y"]),
        missing.encode(x=style.in_margin(), x2=style.in_margin(), **shared),
        style.zero_line("y"),
        style.missing_label(),
        height=style.HEIGHT,
    )


def _labels_design() -> alt.LayerChart:
    axis = style.share_axis(GAIN)
    colours = alt.Scale(domain=["Lowers it", "Raises it"], range=[style.LOWERS, style.RAISES])
    bars = style.with_texts(alt.Chart(), share="percent").mark_bar(height=14, opacity=0.85)
    return style.layers(
        bars.encode(
            alt.X("share:Q", axis=axis),
            style.names_down(),
            alt.Color("side:N", scale=colours, title=None),
            tooltip=style.tips(Label="label:N", Direction="side:N", Share="share_text:N"),
        ),
        style.zero_line("x"),
        height=alt.Step(style.STEP),
    )
