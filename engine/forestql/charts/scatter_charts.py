"""Contributions with a dot for each row."""

from collections.abc import Sequence

import altair as alt
import numpy as np
import pandas as pd

from forestql.charts import date_axes, notations, style
from forestql.charts.picture import Picture
from forestql.charts.words import axis_labels_of, short, some_of, value_names
from forestql.model.ensemble import BASELINE

MAX_SWARM_ROWS, MAX_SCATTER_ROWS = 500, 2_000


def beeswarm(result: pd.DataFrame, top: int = 15, order: Sequence[str] | None = None) -> Picture:
    """`order` ranks the features, in place of the size of their contributions to these rows."""
    result = result[result["feature"] != BASELINE]
    sizes = result["contribution"].abs().groupby(result["feature"], observed=True, sort=False).mean()
    features = list(sizes.nlargest(top).index if order is None else order[:top])
    quantity, notation = notations.of_contributions("Contribution", result)
    shown, sampled = _sample(result[result["feature"].isin(features)], MAX_SWARM_ROWS)
    marks = _swarms(shown["contribution"], shown["feature"], features)
    ranks = shown["value"].groupby(shown["feature"], observed=True).rank()
    by_feature = ranks.groupby(shown["feature"], observed=True)
    lowest, highest = by_feature.transform("min"), by_feature.transform("max")
    marks["rank"] = ((ranks - lowest) / (highest - lowest)).round(2).to_numpy()
    marks["value"] = value_names(shown)
    return Picture(
        "Contributions, row by row",
        "Each dot is a row, further right the more that feature raised its result, and darker purple the higher the "
        "feature's value (grey for a label or a missing value).",
        marks,
        _coloured_swarms,
        (quantity,),
        f"{some_of(len(features), len(sizes), 'features')} {sampled}".strip(),
        {"notation": notation},
    )


def contribution_by_value(result: pd.DataFrame, top: int = 20) -> Picture:
    quantity, notation = notations.of_contributions("Contribution", result)
    title = f"Contribution of {short(result['feature'].iloc[0], 60)}"
    shown, sampled = _sample(result, MAX_SCATTER_ROWS)
    if not result["contribution"].any():
        sampled = f"The model does not use this feature for any of these rows. {sampled}"
    if date_axes.has_labels(shown):
        names = pd.Series(value_names(shown), shown.index)
        counts = names.value_counts()
        kept = names.isin(counts.index[:top])
        order = shown["contribution"][kept].groupby(names[kept]).mean().sort_values(ascending=False).index
        marks = _swarms(shown["contribution"][kept], names[kept], list(order)).assign(value=names[kept].to_numpy())
        reading = "Each dot is a row with that label, right of zero if the label raised its result."
        note = f"{some_of(len(order), len(counts), 'labels, the most common')} {sampled}".strip()
        return Picture(title, reading, marks, _plain_swarms, (quantity,), note, {"notation": notation})
    ruler = notations.ruler_for(shown)
    value = ruler.plotted(shown["value"])
    is_outlier = _outliers(value)
    marks = pd.DataFrame({"value": value, "contribution": shown["contribution"].to_numpy()})[~is_outlier]
    marks["part"] = np.where(marks["value"].isna(), "missing", "number")
    reading = "Each dot is a row, above zero if its value of this feature raised its result and below if it lowered it."
    left_out = f"Far-out values left out: {is_outlier.sum():,}." if is_outlier.any() else ""
    note, variant = f"{sampled} {left_out}".strip(), {"notation": notation, "values": ruler.notation}
    return Picture(title, reading, marks, _scatter, (notations.feature_title(result), quantity), note, dict(variant))


def _sample(result: pd.DataFrame, max_rows: int) -> tuple[pd.DataFrame, str]:
    keys = result["row_key"].drop_duplicates()
    if len(keys) <= max_rows:
        return result, ""
    chosen = keys.sample(max_rows, random_state=0)
    return result[result["row_key"].isin(chosen)], some_of(max_rows, len(keys), "rows, drawn at random")


def _outliers(values: np.ndarray) -> np.ndarray:
    """The few values that would squeeze all the others into a corner."""
    known = values[np.isfinite(values)]
    low, high = np.quantile(known, [0.02, 0.98]) if len(known) else (0, 0)
    reach = high - low or np.inf
    return (values < low - reach) | (values > high + reach) | np.isinf(values)


def _swarms(contributions: pd.Series, groups: pd.Series, order: list[str]) -> pd.DataFrame:
    """Dots with nearly the same contribution fan out to either side of their group's line."""
    across = contributions.to_numpy(float)
    axis_label = groups.map(axis_labels_of(order)).to_numpy(str)
    column = np.round(80 * across / (np.ptp(across) or 1))
    index_in_column = pd.Series(across).groupby([axis_label, column]).cumcount()
    widest = index_in_column.groupby(axis_label).transform("max").clip(lower=8) + 1
    # The dots of a column alternate sides, at 0, +1, -1, +2, -2 and so on, scaled to lie between -1 and 1.
    side = np.where(index_in_column % 2, 1, -1)
    offset = 2 * side * ((index_in_column + 1) // 2) / widest
    return pd.DataFrame({"axis_label": axis_label, "contribution": across, "offset": offset.round(2)})


def _dots(quantity: str, notation: str, dots: alt.Chart) -> alt.Chart:
    return style.with_texts(dots, contribution=notation).encode(
        alt.X("contribution:Q", axis=style.noted_axis(quantity, notation), scale=alt.Scale(nice=False, padding=8)),
        style.names_down(),
        alt.YOffset("offset:Q", scale=alt.Scale(domain=[-1.05, 1.05])),
        tooltip=style.tips(Value="value:N", Contribution="contribution_text:N"),
    )


def _coloured_swarms(quantity: str, *, notation: str) -> alt.LayerChart:
    legend = alt.Legend(title="Feature's value", values=[0, 1], gradientLength=90)
    legend.labelExpr, legend.gradientThickness = "datum.value ? 'high' : 'low'", 8
    colour = alt.Color(
        "rank:Q", scale=alt.Scale(domain=[0, 0.5, 1], range=style.LOW_TO_HIGH, interpolate="rgb"), legend=legend
    )
    dots = alt.Chart().mark_circle(size=14, opacity=0.8, color=style.FADED)
    return style.layers(
        style.zero_line("x"),
        _dots(quantity, notation, dots.transform_filter("!isValid(datum.rank)")),
        _dots(quantity, notation, dots.transform_filter("isValid(datum.rank)")).encode(colour),
        height=alt.Step(style.STEP, **{"for": "position"}),
    )


def _plain_swarms(quantity: str, *, notation: str) -> alt.LayerChart:
    dots = _dots(quantity, notation, alt.Chart().mark_circle(size=18, opacity=0.6)).encode(color=_by_sign())
    return style.layers(style.zero_line("x"), dots, height=alt.Step(style.STEP, **{"for": "position"}))


def _scatter(feature: str, quantity: str, *, notation: str, values: str) -> alt.LayerChart:
    x = style.feature_x("value", feature, values)
    shared = {
        "y": alt.Y("contribution:Q", axis=style.noted_axis(quantity, notation, tickCount=5)),
        "color": _by_sign(),
    }
    tips = style.tips(Value="value_text:N", Contribution="contribution_text:N")
    known = style.with_texts(style.part("number"), value=values, contribution=notation)
    missing = style.with_texts(style.part("missing"), contribution=notation).encode(x=style.in_margin())
    return style.layers(
        style.zero_line("y"),
        known.mark_circle(size=22, opacity=0.5).encode(x, tooltip=tips, **shared),
        missing.mark_circle(size=22, opacity=0.5, xOffset=style.MARGIN).encode(tooltip=tips[1:], **shared),
        style.missing_label(),
        height=style.HEIGHT,
    )


def _by_sign() -> dict:
    signs = {"datum.contribution > 0": style.RAISES, "datum.contribution < 0": style.LOWERS}
    return {"condition": [{"test": test, "value": colour} for test, colour in signs.items()], "value": style.FADED}
