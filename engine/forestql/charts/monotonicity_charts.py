"""Which features move the prediction only one way."""

from collections.abc import Mapping
from typing import Any

import altair as alt
import pandas as pd

from forestql.charts import style
from forestql.charts.picture import Picture
from forestql.charts.words import axis_labels, percent, predicts_probability, some_of

VERDICTS = {
    "neither": "goes both ways",
    "unknown": "not proved either way",
    "increasing": "never falls (proved)",
    "decreasing": "never rises (proved)",
    "unused": "has no effect",
}


def monotonicity(result: pd.DataFrame, top: int = 20) -> Picture:
    """Each feature's verdict, with bars for how far it can move the prediction each way."""
    moves = result[["rise", "fall"]].astype(float).fillna(0)
    reversal = result["largest_reversal"].astype(float).fillna(moves.min(axis=1))
    ranked = result.assign(**moves, order=result["verdict"].map(list(VERDICTS).index), reversal=-reversal)
    ranked = ranked.sort_values(["order", "reversal"], kind="stable")
    # Proofs are few and short, so they are shown before any smaller reversal is.
    kept = ranked.sort_values(
        "verdict", key=lambda verdicts: ~verdicts.isin(["increasing", "decreasing"]), kind="stable"
    )
    shown = ranked[ranked.index.isin(kept.index[:top])]
    marks = shown[["feature", "verdict", "rise", "fall"]].assign(
        axis_label=axis_labels(shown["feature"]), text=[_finding(row) for row in shown.to_dict("records")]
    )
    source = (
        "the given rows, or failing that in made-up ones" if result["share_reversed"].notna().any() else "made-up rows"
    )
    in_points = predicts_probability(result.attrs)
    return Picture(
        "Does the prediction move only one way?",
        "A feature that moves it both ways has bars: the furthest that one row's prediction falls, and the furthest "
        f"that one rises, as the feature grows. They were found in {source}.",
        marks,
        _swing_bars,
        ("Change in the prediction" + " (percentage points)" * in_points,),
        variant={"notation": "points" if in_points else "number"},
        note=some_of(len(shown), len(result), "features"),
    )


def _finding(row: Mapping[Any, Any]) -> str:
    share = row["share_reversed"]
    if row["verdict"] not in ("neither", "unknown") or pd.isna(share) or pd.isna(row["trend"]):
        return VERDICTS[row["verdict"]]
    usual, reverse = ("rises", "falls") if row["trend"] == "up" else ("falls", "rises")
    if share == 0:
        return f"only {usual} in these rows, but {'not in all' if row['verdict'] == 'neither' else 'not proved'}"
    return f"mostly {usual}, but {reverse} somewhere in {percent(share)} of rows"


def _swing_bars(quantity: str, *, notation: str) -> alt.LayerChart:
    axis = style.noted_axis(quantity, notation)
    tips = style.tips(Feature="feature:N", Verdict="verdict:N", Rise="rise_text:N", Fall="fall_text:N")
    rows = style.with_texts(alt.Chart(), rise=notation, fall=notation)
    rows = rows.transform_calculate(drop="-datum.fall").encode(style.names_down(), tooltip=tips)
    return style.layers(
        rows.mark_bar(height=14, color=style.LOWERS).encode(alt.X("drop:Q", axis=axis, scale=style.tight(zero=True))),
        rows.mark_bar(height=14, color=style.RAISES).encode(alt.X("rise:Q", axis=axis)),
        style.zero_line("x"),
        style.margin_text(alt.Chart()),
        height=alt.Step(style.STEP),
    ).properties(width=style.NARROW_WIDTH)
