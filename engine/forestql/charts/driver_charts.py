"""What sets each segment's score apart."""

import altair as alt
import pandas as pd

from forestql.charts import notations, style
from forestql.charts.picture import Picture
from forestql.charts.words import axis_labels, axis_labels_of, counted, group_names, number, shortened, some_of

MAX_SEGMENTS = 20


def drivers(result: pd.DataFrame, top: int = 8) -> Picture:
    """The largest segments, the highest scoring first, against the `top` features in which segments differ most."""
    cells = result.assign(segment=result.groupby("segment", observed=True, dropna=False).ngroup())
    names = dict(zip(cells["segment"], group_names(result["segment"]), strict=True))
    segments = cells.groupby("segment").agg(n_rows=("n_rows", "max"), total=("difference", "sum"))
    largest = segments.nlargest(MAX_SEGMENTS, "n_rows").sort_values("total", ascending=False)
    sizes = (cells["difference"].abs() * cells["n_rows"]).groupby(cells["feature"], sort=False, observed=True).sum()
    features = sizes.nlargest(top).index
    shown = cells[cells["segment"].isin(largest.index) & cells["feature"].isin(features)]
    short_names = shortened([names[segment] for segment in largest.index], 28)
    labels = (f"{name} ({counted(n_rows, 'row')})" for name, n_rows in zip(short_names, largest["n_rows"], strict=True))
    quantity, notation = notations.of_contributions("Difference in mean contribution", result)
    factor = 100 if notation == "points" else 1
    is_clear = (shown["difference"].abs() > 2 * shown["standard_error"]).fillna(False)
    reach = shown["difference"].abs().max()
    marks = shown[["feature", "difference", "mean", "mean_abs", "standard_error"]].assign(
        segment=shown["segment"].map(names),
        axis_label=shown["segment"].map(dict(zip(largest.index, axis_labels(labels, 60), strict=True))),
        feature_label=shown["feature"].map(axis_labels_of(features, 28)),
        text=[number(factor * each, 2, signed=True, like=factor * reach) for each in shown["difference"]],
        # Noise in a tiny segment must not set the scale of the colours.
        shade=(shown["difference"] / shown["difference"][is_clear].abs().max()).where(is_clear, 0),
    )
    notes = [
        "A grey number is within two standard errors of zero.",
        some_of(len(largest), len(segments), "segments, the largest"),
        some_of(len(features), len(sizes), "features"),
    ]
    return Picture(
        "What sets each segment apart",
        "Each cell is how much more (orange) or less (blue) a feature adds to the score in that segment than overall.",
        marks,
        _cells,
        (quantity,),
        " ".join(filter(None, notes)),
        {"notation": notation},
    )


def _cells(quantity: str, *, notation: str) -> alt.LayerChart:
    x = alt.X("feature_label:N", axis=style.name_axis(quantity, labelAngle=-35))
    tips = style.tips(
        Segment="segment:N",
        Feature="feature:N",
        Difference="difference_text:N",
        Standard_error="standard_error_text:N",
        Mean="mean_text:N",
        Mean_size="mean_abs_text:N",
    )
    amounts = dict.fromkeys(["difference", "standard_error", "mean", "mean_abs"], notation)
    base = style.with_texts(alt.Chart(), **amounts).encode(x, style.names_down(), tooltip=tips)
    shades = alt.Scale(domain=[-1, 0, 1], range=[style.LOWERS, "#f6f7f9", style.RAISES], interpolate="rgb")
    ink = alt.expr(f"datum.shade == 0 ? '{style.FADED}' : abs(datum.shade) > 0.7 ? 'white' : '{style.INK}'")
    return style.layers(
        base.mark_rect(stroke="white", strokeWidth=2).encode(alt.Color("shade:Q", scale=shades, legend=None)),
        base.mark_text(color=ink).encode(text="text:N"),
        height=alt.Step(26),
    ).properties(width=alt.Step(66))
