"""How features go together: in the model, and in the data."""

import altair as alt
import numpy as np
import pandas as pd

from forestql.charts import style
from forestql.charts.picture import Picture
from forestql.charts.words import slots, some_of, with_scale

CLOSE = 0.2  # The distance at which redundant_features cuts by default.
LEAF_STEP = 15


def dendrogram(lines: pd.DataFrame) -> Picture:
    leaves = lines[lines["feature"].notna()].sort_values("position")
    joined = lines.merge(
        lines[["node", "distance", "position"]], left_on="parent", right_on="node", suffixes=("", "_up")
    )
    start, end = joined[["distance", "position"]].to_numpy().T, joined[["distance_up", "position_up"]].to_numpy().T
    branches = [
        pd.DataFrame({"part": "branch", "left": left, "right": end[0], "from": start[1], "to": to})
        for left, to in ((start[0], start[1]), (end[0], end[1]))  # Out to the parent's distance, then across to it.
    ]
    names = pd.DataFrame({"part": "leaf", "slot": slots(leaves["feature"]), "feature": leaves["feature"], "left": 0.0})
    return Picture(
        "Features that carry the same information",
        f"The further left features join, the more alike they are; orange is a correlation of {1 - CLOSE} or more.",
        pd.concat([names, *branches]),
        _tree,
    )


def interactions(lines: pd.DataFrame, top: int = 12) -> Picture:
    reading = "The darker a cell, the more the trees let one feature's effect depend on the other's value."
    return _matrix(lines, lines["contrast"], top, "Interactions", reading, "Contrast, as a share of all gain")


def interaction_strength(lines: pd.DataFrame, top: int = 12) -> Picture:
    reading = "The darker a cell, the more the two features' joint effect differs from the sum of their own."
    return _matrix(lines, lines["strength"], top, "Interaction strength", reading, with_scale("Strength", lines))


def correlations(lines: pd.DataFrame, top: int = 20) -> Picture:
    reading = "The darker a cell, the more closely the two features go together, in either direction."
    return _matrix(lines, lines["correlation"].abs(), top, "Correlations", reading, "Size of the correlation")


def _matrix(lines: pd.DataFrame, sizes: pd.Series, top: int, title: str, reading: str, quantity: str) -> Picture:
    """The features of the strongest pairs, each against each."""
    pairs = lines[["feature", "other_feature"]].astype(str).assign(size=sizes).sort_values("size", ascending=False)
    ranked = pd.unique(pairs[["feature", "other_feature"]].to_numpy().ravel())
    features = list(ranked[:top])
    mirrored = pairs.rename(columns={"feature": "other_feature", "other_feature": "feature"})
    every = pd.MultiIndex.from_product([features, features], names=["feature", "other_feature"]).to_frame(index=False)
    marks = every.merge(pd.concat([pairs, mirrored]), "left")
    places = slots(features, 28)
    marks["slot"], marks["across"] = np.repeat(places, len(places)), np.tile(places, len(places))
    note = some_of(len(features), len(ranked), "features, those of the strongest pairs")
    return Picture(title, reading, marks, _cells, (quantity,), note)


def _tree() -> alt.LayerChart:
    x = alt.X(
        "left:Q", scale=alt.Scale(domain=[0, 1]), axis=style.number_axis("Distance: 1 less the size of the correlation")
    )
    y, y2 = (alt.value(alt.ExprRef(f"(datum['{end}'] + 0.5) * {LEAF_STEP}")) for end in ("from", "to"))
    colour = alt.condition(f"datum.right <= {CLOSE} + 1e-12", alt.value(style.RAISES), alt.value(style.PLAIN))
    return style.layers(
        style.part("branch")
        .mark_rule(strokeWidth=1.5, strokeCap="square")
        .encode(x, x2="right", y=y, y2=y2, color=colour),
        style.part("leaf").mark_circle(size=16, color=style.INK).encode(x, style.names_down(), tooltip="feature:N"),
        height=alt.Step(LEAF_STEP),
    )


def _cells(quantity: str) -> alt.LayerChart:
    cells = alt.Chart().encode(
        alt.X("across:N", axis=style.name_axis(labelAngle=-40, labelPadding=4)), style.names_down()
    )
    tips = style.tips(Feature="feature:N", With="other_feature:N", Size="size:Q")
    return style.layers(
        cells.mark_rect(color="white", stroke=style.GRID),
        cells.transform_filter("isValid(datum.size)")
        .mark_rect(stroke="white")
        .encode(style.shade("size:Q", quantity, zero=True), tooltip=tips),
        height=300,
    )
