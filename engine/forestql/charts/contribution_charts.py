"""One row's contributions, and their averages."""

from collections.abc import Sequence
from functools import partial

import altair as alt
import numpy as np
import pandas as pd

from forestql.charts import notations, style
from forestql.charts.picture import Picture
from forestql.charts.sets import colour_if, with_sets
from forestql.charts.words import (
    PREDICTION_SCALES,
    PROBABILITY_SCALES,
    axis_labels,
    axis_labels_of,
    number,
    percent,
    predicts_probability,
    short,
    shortened,
    some_of,
    value_names,
    with_scale,
)
from forestql.errors import ForestQLError
from forestql.model.ensemble import BASELINE
from forestql.model.links import Link, plain_steps

ROUNDING = 1e-6
OTHERS = -1  # In place of a feature's index, for the step that combines the smaller ones.
TITLE_LENGTH, VALUE_LENGTH = 36, 36  # In a step's name.
ROW_LINKS = {"logistic", "exp", "softplus", "square"}  # These need no score but the output's own.


def waterfall(result: pd.DataFrame, top: int = 10) -> Picture:
    """The steps from the baseline to one row's prediction. Those after the `top` largest are combined into one."""
    is_baseline = (result["feature"] == BASELINE).to_numpy()
    if is_baseline.sum() != 1:
        raise ForestQLError(f"A waterfall starts from the row's one {BASELINE} row, but there are {is_baseline.sum()}.")
    baseline, rest = result["contribution"][is_baseline].iloc[0], result[~is_baseline]
    is_probability = result.attrs.get("scale") in PROBABILITY_SCALES
    contributions = rest["contribution"].to_numpy(float)[np.newaxis]
    (features,), (moves,) = largest_steps(np.array([baseline]), contributions, top, is_probability=is_probability)
    pairs = list(zip(shortened(rest["feature"], TITLE_LENGTH), value_names(rest), strict=True))
    names = [f"{title} = {short(value, VALUE_LENGTH)}" for title, value in pairs] + [others_name(len(rest), top)]
    largest, score = np.abs(moves).max(initial=0), baseline + moves.sum()
    as_level = percent if is_probability else partial(number, like=largest)
    as_change = partial(notations.change_text, notation="points" if is_probability else "number", largest=largest)
    texts = [as_level(baseline), *map(as_change, moves), as_level(score)]
    outcome, last = f"gets {texts[-1]}", "Prediction"
    if result.attrs.get("scale") not in PREDICTION_SCALES:
        if (link := result.attrs.get("link")) in ROW_LINKS:
            prediction = Link(plain_steps(link, 1), (0,))(np.array([score])).item()
            text = percent(prediction) if predicts_probability(result.attrs) else number(prediction)
            outcome, texts[-1] = f"gets {text}", f"{text} (score {texts[-1]})"
        else:
            outcome, last = f"scores {texts[-1]}", "Score"
    return steps_picture(
        f"Why row {short(result['row_key'].iloc[0], 60)} {outcome}",
        ["Baseline", *(names[feature] for feature in features), last],
        np.cumsum([baseline, *moves]),
        texts,
        with_scale("Running total", result),
        "probability" if is_probability else "number",
    )


def largest_steps(
    baselines: np.ndarray, contributions: np.ndarray, top: int, *, is_probability: bool
) -> tuple[np.ndarray, np.ndarray]:
    """From contributions as rows by features, each row's steps in order: their features' indexes, and their sizes."""
    features = np.argsort(-np.abs(contributions), axis=1, kind="stable")
    moves = np.take_along_axis(contributions, features, axis=1)
    if features.shape[1] > top + 1:
        moves = np.column_stack([moves[:, :top], moves[:, top:].sum(axis=1)])
        features = np.column_stack([features[:, :top], np.full(len(features), OTHERS)])
    if not is_probability:
        return features, moves
    order = _order_within_bounds(baselines, moves)
    return np.take_along_axis(features, order, axis=1), np.take_along_axis(moves, order, axis=1)


def others_name(n_features: int, top: int) -> str:
    return f"{n_features - top:,} other features"


def steps_picture(
    title: str, names: Sequence[str], levels: np.ndarray, texts: Sequence[str], quantity: str, notation: str
) -> Picture:
    """`names` and `texts` are for the baseline, each step and the end. `levels` are the baseline and each total."""
    if notation == "probability":  # Rounding can carry a sum just past 0 or 1.
        levels = np.where(np.abs(levels - levels.clip(0, 1)) < ROUNDING, levels.clip(0, 1), levels)
    labels = axis_labels(names, TITLE_LENGTH + VALUE_LENGTH + 3)
    marks = pd.DataFrame(
        {
            "part": ["level", *["move"] * (len(levels) - 1), "level"],
            "axis_label": labels,
            "next_axis_label": [*labels[1:], labels[-1]],
            "name": names,
            "start": [levels[0], *levels[:-1], levels[-1]],
            "end": [*levels, levels[-1]],
            "text": texts,
        }
    )
    reading = (
        "From the baseline at the top, each bar shows how far one of the row's values moves the result up (orange) "
        "or down (blue)."
    )
    return Picture(title, reading, marks, _steps, (quantity,), variant={"notation": notation})


def _order_within_bounds(baselines: np.ndarray, moves: np.ndarray) -> np.ndarray:
    """Keep each row's moves in order, but postpone any that would take the running total below 0 or above 1."""
    order, levels, rows = np.empty(moves.shape, int), baselines.astype(float), np.arange(len(moves))
    waiting = moves.copy()
    for step in range(moves.shape[1]):
        overshoots = np.maximum(np.abs(levels[:, np.newaxis] + waiting - 0.5) - 0.5, ROUNDING)
        order[:, step] = chosen = overshoots.argmin(axis=1)
        levels += moves[rows, chosen]
        waiting[rows, chosen] = np.inf
    return order


def averages(result: pd.DataFrame, top: int = 15) -> Picture:
    """The mean and the mean absolute contribution of the `top` features."""
    result, sets_note = with_sets(result, {"feature", "mean", "mean_abs", "n_rows"})
    ranked = result.groupby("feature", sort=False, observed=True)["mean_abs"].mean()
    features = ranked.nlargest(top).index
    shown = result[result["feature"].isin(features)]
    marks = shown[["feature", "mean", "mean_abs"]].assign(
        axis_label=shown["feature"].map(axis_labels_of(features)),
        set=shown.get("(set)", ""),
    )
    quantity, notation = notations.of_contributions("Mean contribution", result)
    return Picture(
        "Average contributions",
        "A bar is how far a feature moves a typical row, up or down, and its diamond is what is left once ups and "
        "downs cancel.",
        marks,
        _bars_and_diamonds,
        (quantity,),
        f"{some_of(len(features), len(ranked), 'features')} {sets_note}".strip(),
        {"in_sets": "(set)" in result, "notation": notation},
    )


def _steps(quantity: str, *, notation: str) -> alt.LayerChart:
    axis = style.probability_axis(quantity) if notation == "probability" else style.noted_axis(quantity, notation)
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


def _bars_and_diamonds(quantity: str, *, in_sets: bool, notation: str) -> alt.LayerChart:
    offset: dict = {"yOffset": "set:N"} if in_sets else {}
    tips = style.tips(Feature="feature:N", Mean_size="mean_abs_text:N", Mean="mean_text:N")
    rows = style.with_texts(alt.Chart(), mean=notation, mean_abs=notation)
    base = rows.encode(style.names_down().scale(paddingInner=0.3), tooltip=tips, **offset)
    x = alt.X("mean_abs:Q", scale=style.tight(zero=True), axis=style.noted_axis(quantity, notation))
    return style.layers(
        base.mark_bar().encode(x, color=colour_if(in_sets)),
        style.zero_line("x"),
        style.diamonds(base).encode(x="mean:Q"),
        height=alt.Step(11 if in_sets else style.STEP),
    )
