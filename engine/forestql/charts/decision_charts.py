"""The rules that a model follows, and the changes that flip its decisions."""

import textwrap
from collections.abc import Collection, Mapping
from dataclasses import replace
from typing import Any

import altair as alt
import pandas as pd

from forestql.charts import date_axes, style
from forestql.charts.control_characters import printable
from forestql.charts.picture import Picture
from forestql.charts.sets import set_colour
from forestql.charts.words import (
    axis_labels,
    axis_labels_of,
    counted,
    distinct_numbers,
    number,
    short,
    some_of,
    with_scale,
)
from forestql.errors import ForestQLError

RULE_WIDTH, MAX_RULE_LINES, STACKED_STEP = 56, 3, 40
# No-break spaces keep a comparison on one line.
SIGNS = {f" {text} ": f"\xa0{sign}\xa0" for text, sign in zip(["<=", ">=", "<>", "<", ">", "="], "≤≥≠<>=", strict=True)}
NOT_A_CAUSE = "This describes the model, not what a change would do in the world."


def rules(result: pd.DataFrame, top: int = 12) -> Picture:
    """The `top` rules: what happened in their rows if the target was given, and otherwise what the trees expect."""
    shown = result.nsmallest(top, "rank")
    overall = (result["target_mean"].astype(float) / result["lift"].astype(float)).median()
    texts = [
        f"{counted(n_rows, 'row')} ({number(100 * support, 2)}%)"
        for n_rows, support in zip(shown["n_rows"], shown["support"], strict=True)
    ]
    if pd.isna(overall):
        start, end, quantity = 0.0, shown["effect"], with_scale("Effect in the tree", result)
        reading = "Each bar is how far the rule's tree moves the score. Give a target to see what really happened."
    else:
        start, end, quantity = overall, shown["target_mean"], "Mean target, or share of the rows in the class"
        reading = f"Each bar runs from the outcome in all rows, {number(overall)}, to the outcome in the rule's rows."
        texts = [f"{text}, lift {number(lift)}" for text, lift in zip(texts, shown["lift"], strict=True)]
    marks = shown[["rule"]].assign(axis_label=rule_labels(shown["rule"]), start=start, end=end, text=texts)
    note = some_of(len(shown), len(result), "rules")
    return Picture("The strongest rules", reading, marks, _rule_bars, (quantity,), note)


def flips(result: pd.DataFrame, top: int = 15) -> Picture:
    """The options that flip one row, or how many of several rows each feature, or set of them, can flip."""
    n_undecided, result = int(result["feature"].isna().sum()), result.dropna(subset="feature")
    if result.empty:
        raise ForestQLError("Every search was cut short before it found a flip, so there is nothing to draw.")
    if "option" not in result:
        result = result.assign(option=range(len(result)))
    moves = zip(result["decision"], result["new_decision"], strict=True)
    result = result.assign(flip=[f"{short(before, 20)} → {short(after, 20)}" for before, after in moves])
    picture = _flips_of_one_row(result, top) if result["row_key"].nunique() == 1 else _flips_of_rows(result, top)
    if not n_undecided:
        return picture
    return replace(picture, note=f"{picture.note} The search was cut short for {counted(n_undecided, 'other row')}.")


def rule_labels(texts: pd.Series) -> list[str]:
    """As words.axis_labels, but wrapped, since a rule without its middle would be another rule."""
    labels = []
    for index, text in zip(axis_labels([""] * len(texts)), texts.replace(SIGNS, regex=True), strict=True):
        lines = textwrap.wrap(printable(text), RULE_WIDTH, max_lines=MAX_RULE_LINES, placeholder=" …")
        labels.append(index + "\n".join(lines))
    return labels


def _flips_of_one_row(result: pd.DataFrame, top: int) -> Picture:
    options = result.assign(change=list(map(_change, result.to_dict("records")))).groupby("option")
    shown, parts = options.first()[:top], options["change"].agg(list)[:top]
    changes = [" and ".join(own) for own in parts]
    texts = shown["flip"]
    if "total_cost" in shown:
        texts = [f"{flip}, cost {number(cost, 2)}" for flip, cost in zip(texts, shown["total_cost"], strict=True)]
    marks = pd.DataFrame(
        {
            "axis_label": _stacked_labels(parts),
            "change": changes,
            "start": shown["prediction"],
            "end": shown["new_prediction"],
            "text": texts,
        }
    )
    return Picture(
        f"What would flip row {short(result['row_key'].iloc[0])}",
        "Each bar is one way to flip the decision, with the cheapest first, and runs from the row's prediction to the "
        "new one. A cost of 1 is a new label, or a move across all of a feature's thresholds.",
        marks,
        _prediction_bars,
        note=f"{NOT_A_CAUSE} {some_of(len(shown), len(options), 'options')}".strip(),
        variant={"is_stacked": bool(parts.map(len).max() > 1)},
    )


def _change(row: Mapping[Any, Any]) -> str:
    numbers = distinct_numbers([row["value"], row["new_value"]], min_digits=7)
    texts = [row["value_text"], row["new_value_text"]]
    old, new = (short(text, 20) if pd.notna(text) else name for name, text in zip(numbers, texts, strict=True))
    return f"{short(row['feature'], 30)}: {old} → {new}"


def _stacked_labels(parts: Collection[list[str]]) -> list[str]:
    """As words.axis_labels, with a line for each part."""
    return [index + "\nand ".join(own) for index, own in zip(axis_labels([""] * len(parts)), parts, strict=True)]


def _flips_of_rows(result: pd.DataFrame, top: int) -> Picture:
    features: dict[tuple[Any, Any], list[str]] = {}
    options = list(zip(result["row_key"], result["option"], strict=True))
    for option, feature in zip(options, result["feature"], strict=True):
        features.setdefault(option, []).append(feature)
    sets, is_combined = [tuple(sorted(features[option])) for option in options], len(features) < len(options)
    groups = result.assign(features=sets).groupby(["features", "flip"], sort=False, observed=True)
    counts = groups["row_key"].nunique()
    shown = counts.nlargest(top)
    marks = shown.rename("n_rows").reset_index()
    parts = [[short(feature) for feature in features] for features in marks.pop("features")]
    kinds = sorted(marks["flip"].unique())
    marks = marks.assign(
        feature=[" and ".join(own) for own in parts],
        axis_label=_stacked_labels(parts),
        set=marks["flip"].map(axis_labels_of(kinds, 60)),
        text=[_usual_changes(groups.get_group(key), key[0]) for key in shown.index],
    )
    return Picture(
        "What would flip the decisions",
        f"Of the {counted(result['row_key'].nunique(), 'row')} that can be flipped, each bar counts those that "
        "this feature flips"
        f"{' alone, or that these features flip together for less' if is_combined else ''}. "
        "The usual change is named at the right.",
        marks,
        _count_bars,
        note=f"{NOT_A_CAUSE} {some_of(len(shown), len(counts), 'bars')}".strip(),
        variant={"is_stacked": max(map(len, parts)) > 1},
    )


def _usual_changes(changes: pd.DataFrame, features: tuple[str, ...]) -> str:
    return "\n".join(_usual_change(changes[changes["feature"] == feature]) for feature in features)


def _usual_change(changes: pd.DataFrame) -> str:
    """The most common new label, or the median change in the more common direction, since ups and downs cancel."""
    if changes["new_value"].isna().all():
        labels = changes["new_value_text"].mode()
        return f"most often to {short(labels.iloc[0], 24)}" if len(labels) else "to missing"
    steps = (changes["new_value"] - changes["value"]).dropna()
    if steps.empty:
        return "from missing to a value"
    usual = max(steps[steps > 0], steps[steps <= 0], key=len)
    scale = date_axes.milliseconds_per_count(changes["new_value"], changes["new_value_text"])
    size = abs(usual.median())
    amount = f"{number(size * scale / date_axes.MILLISECONDS_PER_DAY)} days" if scale else number(size)
    share = f" in {len(usual) / len(changes):.0%} of them," if len(usual) < len(changes) else ","
    return f"{'up' if usual.iloc[0] > 0 else 'down'}{share} by a median of {amount}"


def _bars_from_start(quantity: str, y: alt.Y, tips: list[alt.Tooltip], step: int) -> alt.LayerChart:
    x = alt.X("end:Q", axis=style.number_axis(quantity), scale=style.tight())
    colour = style.by_sign("datum.end - datum.start")
    return style.layers(
        alt.Chart().mark_bar(height=14).encode(x, y, x2="start", color=colour, tooltip=tips),
        alt.Chart().mark_rule(color=style.MUTED).encode(x="min(start):Q"),
        style.margin_text(alt.Chart()).encode(y),
        height=alt.Step(step),
    ).properties(width=style.NARROW_WIDTH)


def _rule_bars(quantity: str) -> alt.LayerChart:
    return _bars_from_start(quantity, style.stacked_names(), style.tips(Rule="rule:N", Value="end:Q"), STACKED_STEP)


def _prediction_bars(*, is_stacked: bool) -> alt.LayerChart:
    tips = style.tips(Change="change:N", Prediction="start:Q", New_prediction="end:Q")
    return _bars_from_start("Prediction", style.stacked_names(), tips, STACKED_STEP if is_stacked else style.STEP)


def _count_bars(*, is_stacked: bool) -> alt.LayerChart:
    x = alt.X("n_rows:Q", axis=style.number_axis("Rows", tickMinStep=1, format="d"))
    tips = style.tips(Feature="feature:N", Decision="flip:N", Rows="n_rows:N")
    text = style.margin_text(alt.Chart()).encode(style.stacked_names())
    text.mark.lineHeight, text.mark.yOffset = 12, alt.expr("-6 * (length(split(datum.text, '\\n')) - 1)")
    return style.layers(
        alt.Chart().mark_bar(height=14).encode(x, style.stacked_names(), set_colour(), tooltip=tips),
        text,
        height=alt.Step(STACKED_STEP if is_stacked else style.STEP),
    ).properties(width=style.NARROW_WIDTH)
