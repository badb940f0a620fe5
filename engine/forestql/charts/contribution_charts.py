"""One row's contributions, and their averages."""

from functools import partial
from typing import Any

import altair as alt
import numpy as np
import pandas as pd

from forestql.charts import style
from forestql.charts.picture import Picture
from forestql.charts.sets import set_colour, with_sets
from forestql.charts.words import (
    PREDICTION_SCALES,
    PROBABILITY_SCALES,
    number,
    short,
    slots,
    some_of,
    value_names,
    with_scale,
)
from forestql.errors import ForestQLError
from forestql.model.ensemble import BASELINE

ROUNDING = 1e-6


def waterfall(lines: pd.DataFrame, top: int = 10) -> Picture:
    is_baseline = (lines["feature"] == BASELINE).to_numpy()
    if is_baseline.sum() != 1:
        raise ForestQLError(f"A waterfall starts from the row's one {BASELINE} row, but there are {is_baseline.sum()}.")
    baseline = lines["contribution"][is_baseline].iloc[0]
    ranked = lines[~is_baseline].sort_values("contribution", key=abs, ascending=False, kind="stable")
    shown = ranked if len(ranked) <= top + 1 else ranked[:top]
    pairs = list(zip(shown["feature"], value_names(shown), strict=True))
    names = [f"{short(feature, 30)} = {short(value, 20)}" for feature, value in pairs]
    in_full = [f"{feature} = {value}" for feature, value in pairs]
    moves = list(shown["contribution"])
    if len(shown) < len(ranked):
        other = f"{len(ranked) - len(shown):,} other features"
        names, in_full, moves = [*names, other], [*in_full, other], [*moves, ranked["contribution"][top:].sum()]
    is_probability = lines.attrs.get("scale") in PROBABILITY_SCALES
    if is_probability:
        order = _order_within_bounds(baseline, moves)
        names, in_full, moves = ([each[index] for index in order] for each in (names, in_full, moves))
    levels = np.cumsum([baseline, *moves])
    if is_probability:  # Rounding can carry a sum just past 0 or 1.
        levels = np.where(np.abs(levels - levels.clip(0, 1)) < ROUNDING, levels.clip(0, 1), levels)
    written = partial(number, like=max(map(abs, moves), default=0))
    is_prediction = lines.attrs.get("scale") in PREDICTION_SCALES
    total, verb = ("Prediction", "gets") if is_prediction else ("Score", "scores")
    places = slots(["Baseline", *names, total], 60)
    marks = pd.DataFrame(
        {
            "part": ["level", *["move"] * len(moves), "level"],
            "slot": places,
            "next_slot": [*places[1:], places[-1]],
            "name": ["Baseline", *in_full, total],
            "start": [baseline, *levels[:-1], levels[-1]],
            "end": [*levels, levels[-1]],
            "text": [written(baseline), *(written(move, signed=True) for move in moves), written(levels[-1])],
        }
    )
    return Picture(
        f"Why row {short(lines['row_key'].iloc[0])} {verb} {written(levels[-1])}",
        "From the baseline at the top, each bar shows how far one of the row's values moves the result up (orange) "
        "or down (blue).",
        marks,
        _steps,
        (with_scale("Running total", lines),),
        variant={"is_probability": is_probability},
    )


def _order_within_bounds(baseline: float, moves: list[float]) -> list[int]:
    """The moves in their own order, except that one waits while it would take the total below 0 or above 1."""
    waiting, order, level = list(range(len(moves))), [], baseline
    while waiting:
        overshoots = [max(abs(level + moves[index] - 0.5) - 0.5, ROUNDING) for index in waiting]
        order.append(waiting.pop(int(np.argmin(overshoots))))
        level += moves[order[-1]]
    return order


def averages(lines: pd.DataFrame, top: int = 15) -> Picture:
    lines, sets_note = with_sets(lines, {"feature", "mean", "mean_abs", "n_rows"})
    ranked = lines.groupby("feature", sort=False, observed=True)["mean_abs"].mean()
    features = ranked.nlargest(top).index
    shown = lines[lines["feature"].isin(features)]
    marks = shown[["feature", "mean", "mean_abs"]].assign(
        slot=shown["feature"].map(dict(zip(features, slots(features), strict=True))), set=shown.get("(set)", "")
    )
    return Picture(
        "Average contributions",
        "A bar is how far a feature moves a typical row, up or down, and its diamond is what is left once ups and "
        "downs cancel.",
        marks,
        _bars_and_diamonds,
        (with_scale("Mean contribution", lines),),
        f"{some_of(len(features), len(ranked), 'features')} {sets_note}".strip(),
        {"in_sets": "(set)" in lines},
    )


def _steps(quantity: str, *, is_probability: bool) -> alt.LayerChart:
    axis = style.probability_axis(quantity) if is_probability else style.number_axis(quantity)
    x = alt.X("end:Q", scale=style.tight(16), axis=axis)
    y, tips = style.names_down(), style.tips(Step="name:N", Size="text:N")
    colour = alt.condition("datum.end >= datum.start", alt.value(style.RAISES), alt.value(style.LOWERS))
    moves = style.part("move").transform_calculate(edge="max(datum.start, datum.end)")
    return style.layers(
        alt.Chart().mark_rule(color=style.FAINT).encode(x, y, y2="next_slot"),
        moves.mark_bar(height=16).encode(x, y, x2="start", color=colour, tooltip=tips),
        moves.mark_text(align="left", dx=5).encode(y, x="edge:Q", text="text:N"),
        style.part("level").mark_circle(size=110, color=style.INK, opacity=1).encode(x, y, tooltip=tips),
        style.part("level").mark_text(align="left", dx=10, fontWeight="bold").encode(x, y, text="text:N"),
        height=alt.Step(26),
    )


def _bars_and_diamonds(quantity: str, *, in_sets: bool) -> alt.LayerChart:
    colour: Any = set_colour() if in_sets else alt.value(style.PLAIN)
    offset: dict = {"yOffset": "set:N"} if in_sets else {}
    tips = style.tips(Feature="feature:N", Mean_size="mean_abs:Q", Mean="mean:Q")
    lines = alt.Chart().encode(style.names_down().scale(paddingInner=0.3), tooltip=tips, **offset)
    diamonds = lines.mark_point(shape="diamond", fill="white", stroke=style.INK, strokeWidth=1, size=55, opacity=1)
    return style.layers(
        lines.mark_bar().encode(
            alt.X("mean_abs:Q", scale=style.tight(zero=True), axis=style.number_axis(quantity)), color=colour
        ),
        style.zero_line("x"),
        diamonds.encode(x="mean:Q"),
        height=alt.Step(11 if in_sets else style.STEP),
    )
