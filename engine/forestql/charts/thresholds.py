"""Where a model cuts a number, and how it sorts a category's labels."""

import altair as alt
import numpy as np
import pandas as pd

from forestql.charts import style
from forestql.charts.picture import Picture
from forestql.charts.words import MISSING, number, short, slots, some_of

SIDES = {"greater": "Favours higher (greater)", "less_equal": "Favours lower (less_equal)"}


def thresholds(lines: pd.DataFrame) -> Picture:
    feature = short(lines["feature"].iloc[0], 60)
    # Splits that only part other classes have no direction for this one.
    weight = (lines["weight"] - lines.get("tied_weight", 0)).clip(lower=0).to_numpy(float)
    low, high = (lines[edge].to_numpy(float, na_value=np.nan) for edge in ("low", "high"))
    left, right = _drawn_edges(low, high)
    ranges = [MISSING if np.isnan(a) else f"{number(a, 4)} to {number(b, 4)}" for a, b in zip(low, high, strict=True)]
    marks = pd.DataFrame(
        {
            "part": np.where(np.isnan(low), "missing", "bin"),
            "side": lines["chirality"].map(SIDES).to_numpy(),
            "left": left,
            "right": right,
            "range": ranges,
            "share": weight / (weight.sum() or 1),
        }
    )
    notes = []
    if (left > low).any() or (right < high).any():
        notes.append(f"The end bins hold all cuts out to {number(np.nanmin(low))} and {number(np.nanmax(high))}.")
    if np.isnan(low).any():
        notes.append("On the missing bar, orange favours a missing value and blue a known one.")
    return Picture(
        f"Cutoffs of {feature}",
        "Tall bars are the cutoffs that the model relies on most, orange where values above the cut favour the "
        "outcome, blue where values below it do, and dark where the two overlap.",
        marks,
        _overlaid,
        (feature,),
        " ".join(notes),
    )


def labels(lines: pd.DataFrame, top: int = 20) -> Picture:
    shown = lines.loc[(lines["towards"] + lines["away"]).nlargest(top).index].sort_values("net", ascending=False)
    names = [MISSING if pd.isna(label) else label for label in shown["label"]]
    total = (lines["towards"].sum() + lines["away"].sum()) or 1
    sides = [
        pd.DataFrame({"slot": slots(names), "label": names, "side": side, "share": share.to_numpy() / total})
        for side, share in (("Raises it", shown["towards"]), ("Lowers it", -shown["away"]))
    ]
    return Picture(
        f"Labels of {short(lines['feature'].iloc[0], 60)}",
        "A label with a long orange bar tends to raise the prediction, and one with a long blue bar to lower it.",
        pd.concat(sides),
        _opposed,
        note=some_of(len(shown), len(lines), "labels, those with the most weight"),
    )


def _drawn_edges(low: np.ndarray, high: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The outer bins stretch to hold far-out thresholds, but are drawn as wide as the rest."""
    edges = np.unique(np.concatenate([low, high]))
    edges = edges[~np.isnan(edges)]
    if len(edges) == 1:  # One threshold, as on a yes-or-no column.
        reach = abs(edges[0]) / 20 or 0.05
        return low - reach, high + reach
    if len(edges) < 4:
        return low, high
    reach = (edges[2] - edges[1]) * (1 + 1e-9)
    return np.maximum(low, edges[1] - reach), np.minimum(high, edges[-2] + reach)


def _overlaid(feature: str) -> alt.LayerChart:
    colours = alt.Scale(domain=list(SIDES.values()), range=[style.RAISES, style.LOWERS])
    shared = {
        "y": alt.Y("share:Q", stack=None, axis=alt.Axis(title="Share of the feature's gain", format="%", tickCount=5)),
        "y2": alt.datum(0),
        "color": alt.Color("side:N", scale=colours, title=None),
        "tooltip": style.tips(Cut="range:N", Direction="side:N", Share="share:Q"),
    }
    axis = style.number_axis(feature, grid=False)
    bins, gaps = (style.part(name).mark_rect(opacity=0.62, stroke="white") for name in ("bin", "missing"))
    return style.layers(
        bins.encode(alt.X("left:Q", axis=axis, scale=style.tight()), x2="right", **shared),
        gaps.encode(x=style.in_margin(-10), x2=style.in_margin(10), **shared),
        style.missing_label(),
        height=style.HEIGHT,
    )


def _opposed() -> alt.LayerChart:
    axis = alt.Axis(title="Share of the feature's gain", labelExpr="format(abs(datum.value), '~%')", tickCount=6)
    colours = alt.Scale(domain=["Lowers it", "Raises it"], range=[style.LOWERS, style.RAISES])
    bars = alt.Chart().mark_bar(height=14, opacity=0.85)
    return style.layers(
        bars.encode(
            alt.X("share:Q", axis=axis),
            style.names_down(),
            alt.Color("side:N", scale=colours, title=None),
            tooltip=style.tips(Label="label:N", Direction="side:N", Share="share:Q"),
        ),
        style.zero_line("x"),
        height=alt.Step(style.STEP),
    )
