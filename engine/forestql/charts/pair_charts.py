"""How features go together: in the model, and in the data."""

import altair as alt
import numpy as np
import pandas as pd

from forestql.charts import style
from forestql.charts.picture import Picture
from forestql.charts.words import axis_labels, some_of, with_scale

REDUNDANT_DISTANCE = 0.2  # The distance at which redundant_features cuts by default.
LEAF_STEP = 15


def dendrogram(result: pd.DataFrame) -> Picture:
    leaves = result[result["feature"].notna()].sort_values("position")
    joined = result.merge(
        result[["node", "distance", "position"]], left_on="parent", right_on="node", suffixes=("", "_up")
    )
    # A branch runs right to its parent's distance, and then up or down to the parent.
    branch = pd.DataFrame({"part": "branch", "right": joined["distance_up"], "from": joined["position"]})
    horizontal = branch.assign(left=joined["distance"], to=joined["position"])
    vertical = branch.assign(left=joined["distance_up"], to=joined["position_up"])
    names = pd.DataFrame(
        {"part": "leaf", "axis_label": axis_labels(leaves["feature"]), "feature": leaves["feature"], "left": 0.0}
    )
    return Picture(
        "Features that carry the same information",
        "The further left features join, the more alike they are; "
        f"a thick dark line is a correlation of {1 - REDUNDANT_DISTANCE} or more.",
        pd.concat([names, horizontal, vertical]).assign(step=LEAF_STEP),  # The report makes room for wrapped names.
        _tree,
    )


def interactions(result: pd.DataFrame, top: int = 12) -> Picture:
    reading = "The darker a cell, the more the trees let one feature's effect depend on the other's value."
    return _matrix(result, result["contrast"], top, "Interactions", reading, "Share of all gain", "percent")


def interaction_strength(result: pd.DataFrame, top: int = 12) -> Picture:
    reading = "The darker a cell, the more the two features' joint effect differs from the sum of their own."
    return _matrix(result, result["strength"], top, "Interaction strength", reading, with_scale("Strength", result))


def correlations(result: pd.DataFrame, top: int = 20) -> Picture:
    reading = "The darker a cell, the more closely the two features go together, in either direction."
    return _matrix(result, result["correlation"].abs(), top, "Correlations", reading, "Size of the correlation")


def _matrix(
    result: pd.DataFrame, sizes: pd.Series, top: int, title: str, reading: str, quantity: str, notation: str = "number"
) -> Picture:
    """A heat map of all pairs among the `top` features of the strongest pairs."""
    pairs = result[["feature", "other_feature"]].astype(str).assign(size=sizes).sort_values("size", ascending=False)
    ranked = pd.unique(pairs[["feature", "other_feature"]].to_numpy().ravel())
    features = list(ranked[:top])
    mirrored = pairs.rename(columns={"feature": "other_feature", "other_feature": "feature"})
    all_pairs = pd.MultiIndex.from_product([features, features], names=["feature", "other_feature"]).to_frame(
        index=False
    )
    marks = all_pairs.merge(pd.concat([pairs, mirrored]), "left")
    labels = axis_labels(features, 28)
    marks["axis_label"], marks["across"] = np.repeat(labels, len(labels)), np.tile(labels, len(labels))
    note = some_of(len(features), len(ranked), "features, those of the strongest pairs")
    return Picture(title, reading, marks, _cells, (quantity,), note, {"notation": notation})


def _tree() -> alt.LayerChart:
    x = alt.X(
        "left:Q", scale=alt.Scale(domain=[0, 1]), axis=style.number_axis("Distance: 1 minus the absolute correlation")
    )
    y, y2 = (alt.value(alt.ExprRef(f"(datum['{end}'] + 0.5) * datum.step")) for end in ("from", "to"))
    is_close = f"datum.right <= {REDUNDANT_DISTANCE} + 1e-12"
    colour = alt.condition(is_close, alt.value(style.INK), alt.value(style.FADED))
    width = alt.condition(is_close, alt.value(3), alt.value(1.2))
    return style.layers(
        style.part("branch")
        .mark_rule(strokeCap="square")
        .encode(x, x2="right", y=y, y2=y2, color=colour, strokeWidth=width),
        style.part("leaf").mark_circle(size=16, color=style.INK).encode(x, style.names_down(), tooltip="feature:N"),
        height=alt.Step(LEAF_STEP),
    )


def _cells(quantity: str, *, notation: str) -> alt.LayerChart:
    cells = alt.Chart().encode(
        alt.X("across:N", axis=style.name_axis(labelAngle=-40, labelPadding=4)), style.names_down()
    )
    tips = style.tips(Feature="feature:N", With="other_feature:N", Size="size_text:N")
    return style.layers(
        cells.mark_rect(color="white", stroke=style.GRID),
        style.with_texts(cells.transform_filter("isValid(datum.size)"), size=notation)
        .mark_rect(stroke="white")
        .encode(style.shade("size:Q", quantity, zero=True, notation=notation), tooltip=tips),
        height=300,
    )
