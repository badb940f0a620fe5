"""What the prediction would be if a feature, or two, were set to other values."""

import altair as alt
import numpy as np
import pandas as pd

from forestql.charts import date_axes, notations, style
from forestql.charts.picture import Picture
from forestql.charts.sets import colour_if, with_sets
from forestql.charts.words import axis_labels, distinct_numbers, label_name, percent, short, shortened, some_of
from forestql.errors import ForestQLError

RESULT_COLUMNS = {"feature", "value", "value_text", "score", "prediction", "n_rows", "row_key", "low", "high"}
MAX_ICE_CURVES, SPREAD_BINS = 40, 30
MAX_NAMED_CELLS = 16  # For numbers. Every label is named, since it cannot be guessed from its neighbours.
CELL_STEP = 14  # The least room that a named row or column of a heat map needs.
SURFACE_HEIGHT = 320


def curves(result: pd.DataFrame, top: int = 20, rows: pd.DataFrame | None = None) -> Picture:
    """Partial dependence, from averages or from each row's own curve. `rows` adds the feature's distribution."""
    feature = result["feature"].iloc[0]
    if rows is not None and not (isinstance(rows, pd.DataFrame) and feature in rows):
        raise ForestQLError(f"rows= must be a pandas DataFrame with the column {feature!r}.")
    values = None if rows is None else rows[feature]
    if "row_key" not in result:
        return curves_of(result, result[:0].assign(row_key=0), values, top)
    point = [column for column in result if column not in ("row_key", "score", "prediction")]
    groups = result.groupby(point, sort=False, observed=True, dropna=False)["prediction"]
    means = groups.agg(prediction="mean", n_rows="size").reset_index()
    means.attrs = result.attrs
    keys = result["row_key"].drop_duplicates()
    chosen = keys.sample(min(MAX_ICE_CURVES, len(keys)), random_state=0)
    return curves_of(means, result[result["row_key"].isin(chosen)], values, top)


def curves_of(means: pd.DataFrame, ice: pd.DataFrame, values: pd.Series | None, top: int = 20) -> Picture:
    """Draw the mean curves, the curves of single rows (`ice`) and the distribution of the feature's `values`."""
    feature, (quantity, notation) = short(means["feature"].iloc[0], 60), notations.of_predictions(means)
    across, ruler = notations.feature_title(means), notations.ruler_for(means)
    means, note = with_sets(means, RESULT_COLUMNS)
    in_sets = "(set)" in means
    if in_sets:  # The curves of single rows would hide the colours of the sets.
        ice = ice[:0]
    notes = [note]
    if not ice.empty:
        notes.append(f"Faint: {ice['row_key'].nunique()} single rows.")
    marks = pd.concat([_curve_marks(means, "mean", means.get("(set)", "")), _curve_marks(ice, "ice", ice["row_key"])])
    if len(means) > 1 and np.ptp(means["prediction"]) <= 1e-10 * means["prediction"].abs().max():
        marks.loc[marks["is_mean"], "prediction"] = means["prediction"].iloc[0]  # Else the axis would magnify rounding.
        notes.insert(0, "This feature makes no difference to the average.")
    title = f"Dependence on {feature}"
    variant: dict[str, bool | str] = {"in_sets": in_sets, "notation": notation}
    if date_axes.has_labels(means):
        marks, note = _by_label(marks, values, top)
        reading = "Each large dot is the average prediction if every row had that label and kept its other values."
        notes += [note, "" if values is None else "In brackets: the label's share of the rows."]
        return Picture(title, reading, marks, _dots, (quantity,), " ".join(filter(None, notes)), variant)
    marks = marks.drop(columns="text").assign(value=ruler.plotted(marks["value"]))
    marks.loc[marks["value"].isna(), "part"] = "missing"
    tried = np.unique(marks["value"].dropna())
    if values is None or len(tried) < 2:
        spread = pd.DataFrame({"part": "tried", "value": ruler.plotted(np.unique(means["value"].dropna()))})
        notes.append("Ticks mark the values tried.")
    else:
        spread = _spread(_as_plotted(values, ruler), tried)
        notes.append("Grey bars: where the rows lie.")
    reading = "The line is the average prediction if every row had that value and kept its other values."
    note, variant = " ".join(filter(None, notes)), {**variant, "values": ruler.notation}
    return Picture(title, reading, pd.concat([marks, spread]), _curves, (across, quantity), note, variant)


def surface(result: pd.DataFrame) -> Picture:
    if result.duplicated(["value", "value_text", "other_value", "other_value_text"]).any():
        raise ForestQLError("A heat map shows one set of rows. Filter the result to one.")
    first, second = shortened(result[["feature", "other_feature"]].iloc[0], 60)
    marks = pd.DataFrame({"prediction": result["prediction"]})
    for axis, column in (("across", "value"), ("up", "other_value")):
        points = result[[column, f"{column}_text"]].astype({f"{column}_text": "string"})
        index = points.groupby(list(points), dropna=False).ngroup()
        distinct = points.groupby(index).first()
        numbers, texts = distinct[column], distinct[f"{column}_text"]
        names = list(texts.map(label_name).where(texts.notna(), distinct_numbers(numbers)))
        marks[axis] = np.take(axis_labels(names, 28), index)
        marks[f"{axis}_name"] = np.take(names, index)
    quantity, notation = notations.of_predictions(result)
    has_labels_up = (result["other_value_text"].notna() & result["other_value"].isna()).any()
    n_across, n_up = marks["across"].nunique(), marks["up"].nunique()
    return Picture(
        f"Dependence on {first} and {second}",
        "Each cell is the average prediction if every row had that pair of values, darker where it is higher.",
        marks,
        _heat_map,
        (first, second, quantity),
        "The values tried need not be evenly spaced.",
        {
            "names_all": date_axes.has_labels(result) or n_across <= MAX_NAMED_CELLS,
            "is_wide": date_axes.has_labels(result) and n_across * 1.5 * CELL_STEP > style.WIDTH,
            "is_tall": bool(has_labels_up and n_up * CELL_STEP > SURFACE_HEIGHT),
            "notation": notation,
        },
    )


def _curve_marks(result: pd.DataFrame, part: str, group: pd.Series | str) -> pd.DataFrame:
    marks = pd.DataFrame(
        {
            "part": part,
            "is_mean": part == "mean",
            "set": pd.factorize(group)[0] if part == "ice" else group,
            "value": result["value"].astype(float),
            "text": result["value_text"].astype(object),
            "prediction": result["prediction"],
        }
    )
    if "low" not in result or date_axes.has_labels(result):
        return marks
    # An exact curve is flat from one boundary to the next.
    edges = [result[edge].where(np.isfinite(result[edge]), marks["value"]) for edge in ("low", "high")]
    return pd.concat([marks.assign(value=edge) for edge in edges]).sort_index(kind="stable")


def _by_label(marks: pd.DataFrame, values: pd.Series | None, top: int) -> tuple[pd.DataFrame, str]:
    marks = marks.assign(label=marks["text"].map(label_name)).drop(columns=["text", "value"])
    levels = marks[marks["is_mean"]].groupby("label")["prediction"].mean()
    if values is None:
        kept = (levels - levels.median()).abs().nlargest(top).index
        shares, which = None, "labels, those that differ most"
    else:
        shares = values.astype("string").value_counts(normalize=True, dropna=False).rename(label_name)
        shares = shares.reindex(levels.index, fill_value=0)
        kept, which = shares.nlargest(top).index, "labels, the most common"
    order = levels[kept].sort_values(ascending=False).index
    names = shortened(order, 30)
    if shares is not None:
        names = [f"{name} ({percent(share)})" for name, share in zip(names, shares[order], strict=True)]
    marks = marks.assign(axis_label=marks["label"].map(dict(zip(order, axis_labels(names, 60), strict=True))))
    return marks[marks["axis_label"].notna()], some_of(len(order), len(levels), which)


def _as_plotted(values: pd.Series, ruler: notations.Ruler) -> np.ndarray:
    """The rows of a feature that counts time may hold its counts or its dates."""
    if ruler.notation == "time" and not pd.api.types.is_numeric_dtype(values):
        return date_axes.milliseconds(values)
    return ruler.plotted(pd.to_numeric(values, errors="coerce"))


def _spread(numbers: np.ndarray, tried: np.ndarray) -> pd.DataFrame:
    """A histogram over the curve's range, its tallest bar 1."""
    low, high = tried[0], tried[-1]
    edges = np.linspace(low, high, SPREAD_BINS + 1)
    if (tried % 1 == 0).all():  # Whole-number widths, so that every bar covers as many integers.
        edges = np.append(np.arange(low - 0.5, high, np.ceil((high - low) / SPREAD_BINS)), high + 0.5)
    counts, _ = np.histogram(numbers[np.isfinite(numbers)], edges)
    height = counts / (counts.max() or 1)
    return pd.DataFrame({"part": "spread", "value": edges[:-1], "right": edges[1:], "height": height})


def _curves(feature: str, quantity: str, *, in_sets: bool, notation: str, values: str) -> alt.LayerChart:
    x, colour = style.feature_x("value", feature, values), colour_if(in_sets, style.INK)
    above_spread = alt.Scale(zero=False, range=[style.HEIGHT - 34, 0])
    y = alt.Y("prediction:Q", axis=style.noted_axis(quantity, notation, tickCount=5), scale=above_spread)
    tips = style.tips(Value="value_text:N", Prediction="prediction_text:N")
    floor, top = alt.value(style.HEIGHT), alt.value(alt.ExprRef(f"{style.HEIGHT} - 26 * datum.height"))
    means = style.with_texts(style.part("mean"), value=values, prediction=notation).encode(x, y, color=colour)
    missing = style.with_texts(style.part("missing"), prediction=notation).encode(y, x=style.in_margin())
    missing_ice, missing_mean = missing.transform_filter("!datum.is_mean"), missing.transform_filter("datum.is_mean")
    return style.layers(
        style.part("spread").mark_rect(color="#cfd5dc").encode(x, x2="right", y=top, y2=floor),
        style.part("tried").mark_tick(color=style.MUTED, size=8, yOffset=-4, orient="vertical").encode(x, y=floor),
        style.part("ice").mark_line(color=style.PLAIN, opacity=0.25, strokeWidth=1).encode(x, y, detail="set:N"),
        means.mark_line(strokeWidth=2.5, strokeJoin="round"),
        means.mark_circle(size=12, opacity=1).encode(tooltip=tips),
        missing_ice.mark_circle(color=style.PLAIN, opacity=0.3, size=16, xOffset=style.MARGIN),
        missing_mean.mark_circle(size=70, opacity=1, xOffset=style.MARGIN).encode(color=colour, tooltip=tips[1:]),
        style.missing_label(),
        height=style.HEIGHT,
    )


def _dots(quantity: str, *, in_sets: bool, notation: str) -> alt.LayerChart:
    x, y = alt.X("prediction:Q", axis=style.noted_axis(quantity, notation), scale=style.tight()), style.names_down()
    tips = style.tips(Label="label:N", Prediction="prediction_text:N")
    means = style.with_texts(style.part("mean"), prediction=notation)
    return style.layers(
        style.part("ice").mark_circle(color=style.PLAIN, opacity=0.3, size=20).encode(x, y),
        means.mark_circle(size=100, opacity=1).encode(x, y, color=colour_if(in_sets, style.INK), tooltip=tips),
        height=alt.Step(style.STEP),
    )


def _heat_map(
    first: str, second: str, quantity: str, *, names_all: bool, is_wide: bool, is_tall: bool, notation: str
) -> alt.LayerChart:
    across = style.name_axis(first, labelAngle=-90 if is_wide else -45, labelOverlap=not names_all, labelPadding=4)
    cells = style.with_texts(alt.Chart(), prediction=notation).mark_rect(stroke="white", strokeWidth=0.5)
    chart = style.layers(
        cells.encode(
            alt.X("across:N", axis=across),
            alt.Y("up:N", axis=style.name_axis(second, labelOverlap=not is_tall), sort="descending"),
            style.shade("prediction:Q", quantity, notation=notation),
            tooltip=style.tips(Across="across_name:N", Up="up_name:N", Prediction="prediction_text:N"),
        ),
        height=alt.Step(CELL_STEP) if is_tall else SURFACE_HEIGHT,
    )
    return chart.properties(width=alt.Step(CELL_STEP)) if is_wide else chart
