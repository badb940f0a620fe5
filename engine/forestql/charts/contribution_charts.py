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
    axis_labels,
    number,
    short,
    some_of,
    value_names,
    with_scale,
)
from forestql.errors import ForestQLError
from forestql.model.ensemble import BASELINE

ROUNDING = 1e-6


def waterfall(result: pd.DataFrame, top: int = 10) -> Picture:
    """The steps from the baseline to one row's score. The steps after the `top` largest are combined into one."""
    is_baseline = (result["feature"] == BASELINE).to_numpy()
    if is_baseline.sum() != 1:
        raise ForestQLError(f"A waterfall starts from the row's one {BASELINE} row, but there are {is_baseline.sum()}.")
    baseline = result["contribution"][is_baseline].iloc[0]
    ranked = result[~is_baseline].sort_values("contribution", key=abs, ascending=False, kind="stable")
    shown = ranked if len(ranked) <= top + 1 else ranked[:top]
    pairs = list(zip(shown["feature"], value_names(shown), strict=True))
    names = [f"{short(feature, 30)} = {short(value, 20)}" for feature, value in pairs]
    full_names = [f"{feature} = {value}" for feature, value in pairs]
    moves = list(shown["contribution"])
    if len(shown) < len(ranked):
        other = f"{len(ranked) - len(shown):,} other features"
        names.append(other)
        full_names.append(other)
        moves.append(ranked["contribution"][top:].sum())
    is_probability = result.attrs.get("scale") in PROBABILITY_SCALES
    if is_probability:
        order = _order_within_bounds(baseline, moves)
        names = [names[index] for index in order]
        full_names = [full_names[index] for index in order]
        moves = [moves[index] for index in order]
    levels = np.cumsum([baseline, *moves])
    if is_probability:  # Rounding can carry a sum just past 0 or 1.
        levels = np.where(np.abs(levels - levels.clip(0, 1)) < ROUNDING, levels.clip(0, 1), levels)
    as_text = partial(number, like=max(map(abs, moves), default=0))
    is_prediction = result.attrs.get("scale") in PREDICTION_SCALES
    total, verb = ("Prediction", "gets") if is_prediction else ("Score", "scores")
    labels = axis_labels(["Baseline", *names, total], 60)
    marks = pd.DataFrame(
        {
            "part": ["level", *["move"] * len(moves), "level"],
            "axis_label": labels,
            "next_axis_label": [*labels[1:], labels[-1]],
            "name": ["Baseline", *full_names, total],
            "start": [baseline, *levels[:-1], levels[-1]],
            "end": [*levels, levels[-1]],
            "text": [as_text(baseline), *(as_text(move, signed=True) for move in moves), as_text(levels[-1])],
        }
    )
    return Picture(
        f"Why row {short(result['row_key'].iloc[0])} {verb} {as_text(levels[-1])}",
        "From the baseline at the top, each bar shows how far one of the row's values moves the result up (orange) "
        "or down (blue).",
        marks,
        _steps,
        (with_scale("Running total", result),),
        variant={"is_probability": is_probability},
    )


def _order_within_bounds(baseline: float, moves: list[float]) -> list[int]:
    """Keep the moves in order, but postpone any that would take the running total below 0 or above 1."""
    waiting, order, level = list(range(len(moves))), [], baseline
    while waiting:
        overshoots = [max(abs(level + moves[index] - 0.5) - 0.5, ROUNDING) for index in waiting]
        order.append(waiting.pop(int(np.argmin(overshoots))))
        level += moves[order[-1]]
    return order


def averages(result: pd.DataFrame, top: int = 15) -> Picture:
    """The mean and the mean absolute contribution of the `top` features."""
    result, sets_note = with_sets(result, {"feature", "mean", "mean_abs", "n_rows"})
    ranked = result.groupby("feature", sort=False, observed=True)["mean_abs"].mean()
    features = ranked.nlargest(top).index
    shown = result[result["feature"].isin(features)]
    marks = shown[["feature", "mean", "mean_abs"]].assign(
        axis_label=shown["feature"].map(dict(zip(features, axis_labels(features), strict=True))),
        set=shown.get("(set)", ""),
    )
    return Picture(
        "Average contributions",
        "A bar is how far a feature moves a typical row, up or down, and its diamond is what is left once ups and "
        "downs cancel.",
        marks,
        _bars_and_diamonds,
        (with_scale("Mean contribution", result),),
        f"{some_of(len(features), len(ranked), 'features')} {sets_note}".strip(),
        {"in_sets": "(set)" in result},
    )


def _steps(quantity: str, *, is_probability: bool) -> alt.LayerChart:
    axis = style.probability_axis(quantity) if is_probability else style.number_axis(quantity)
    x = alt.X("end:Q", scale=style.tight(16), axis=axis)
    y, tips = style.names_down(), style.tips(Step="name:N", Size="text:N")
    colour = style.by_sign("datum.end - datum.start")
    moves = style.part("move").transform_calculate(edge="max(datum.start, datum.end)")
    return style.layers(
        alt.Chart().mark_rule(color=style.FAINT).encode(x, y, y2="next_axis_label"),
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
    base = alt.Chart().encode(style.names_down().scale(paddingInner=0.3), tooltip=tips, **offset)
    return style.layers(
        base.mark_bar().encode(
            alt.X("mean_abs:Q", scale=style.tight(zero=True), axis=style.number_axis(quantity)), color=colour
        ),
        style.zero_line("x"),
        style.diamonds(base).encode(x="mean:Q"),
        height=alt.Step(11 if in_sets else style.STEP),
    )
