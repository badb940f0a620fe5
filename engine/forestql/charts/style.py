"""The one look that all charts share. The colours are Okabe and Ito's, which colour-blind readers tell apart."""

from typing import Any

import altair as alt

from forestql.charts.words import INDEX_DIGITS

RAISES, LOWERS = "#d55e00", "#0072b2"
INK, MUTED, FAINT, GRID = "#1f2933", "#5f6b78", "#b4bcc5", "#e9ecf0"
PLAIN, FADED = "#56738f", "#8c96a1"
SETS = [LOWERS, "#e69f00", "#009e73", "#cc79a7", "#56b4e9", RAISES, MUTED, "#f0e442"]
LOW_TO_HIGH = [LOWERS, "#d9d4cf", RAISES]
WEAK_TO_STRONG = ["#f1f6fa", "#56b4e9", LOWERS, "#08304d"]
WIDTH, HEIGHT, STEP = 560, 240, 22
NARROW_WIDTH = 380  # For a chart with long text on both sides.
MARGIN = 34  # How far to the right of a number axis its missing values stand.

_GUIDE = {"labelColor": MUTED, "labelFontSize": 11, "titleColor": MUTED, "titleFontSize": 11, "titleFontWeight": 400}
CONFIG: dict[str, Any] = {
    "font": "Helvetica, Arial, Liberation Sans, sans-serif",
    "background": "white",
    "lineBreak": "\n",
    "mark": {"aria": False},  # Else a screen reader would spell out every dot's fields.
    "view": {"stroke": None},
    "axis": {**_GUIDE, "gridColor": GRID, "domainColor": FAINT, "tickColor": FAINT, "titlePadding": 8},
    "axisY": {"domain": False, "ticks": False, "labelPadding": 6},
    "legend": {**_GUIDE, "orient": "top", "offset": 8, "labelLimit": 260, "symbolOpacity": 0.9},
    "title": {"anchor": "start", "color": INK, "fontSize": 15, "subtitleColor": MUTED, "offset": 14},
    "text": {"color": INK, "fontSize": 11},
    "concat": {"spacing": 36},
}

# 250k is easier to read than 250000, but 202.304k is not.
_NUMBER = (
    "abs(datum.value) >= 1e4 && abs(datum.value) < 1e9 && length(format(abs(datum.value), '~s')) <= 5"
    " ? format(datum.value, '~s') : replace(datum.label, regexp(',', 'g'), '')"
)
_TIME = "utcFormat(datum.value, time(datum.value) % 864e5 ? '%Y-%m-%d %H:%M:%S' : '%Y-%m-%d')"
LABEL_WITHOUT_INDEX = f"slice(datum.label, {INDEX_DIGITS})"  # Removes the prefix that words.axis_labels adds.


def number_axis(title: str | None, **options: Any) -> alt.Axis:
    """Users' names go in an axis's title and in the data, never in a field's name, where Vega would parse them."""
    plain: dict[str, Any] = {"labelExpr": _NUMBER, "tickCount": 6, "labelSeparation": 6}
    return alt.Axis(title=title, **(plain | options))


def probability_axis(title: str) -> alt.Axis:
    """An axis with no label below 0 or above 1."""
    return number_axis(title, labelExpr="inrange(datum.value, [0, 1]) ? datum.label : ''")


def feature_x(field: str, feature: str, *, is_time: bool) -> alt.X:
    """A feature's values from left to right. Times are in milliseconds."""
    if not is_time:
        return alt.X(f"{field}:Q", axis=number_axis(feature, grid=False), scale=tight())
    axis = number_axis(feature, grid=False, labelExpr=_TIME, tickCount=5, labelOverlap="greedy")
    return alt.X(f"{field}:T", axis=axis, scale=alt.Scale(type="utc", nice=False, padding=8))


def value_tip(*, is_time: bool) -> alt.Tooltip:
    if is_time:
        return alt.Tooltip("value:T", title="Value", format="%Y-%m-%d %H:%M:%S", formatType="utc")
    return alt.Tooltip("value:Q", title="Value", format=",.7~r")


def name_axis(title: str | None = None, **options: Any) -> alt.Axis:
    """An axis of names, for a field that words.axis_labels made."""
    plain: dict[str, Any] = {"labelLimit": 0, "labelColor": INK, "ticks": False, "domain": False, "labelPadding": 8}
    return alt.Axis(title=title, labelExpr=LABEL_WITHOUT_INDEX, **(plain | options))


def tight(padding: int = 8, *, zero: bool = False) -> alt.Scale:
    """A scale that is just wide enough for the data."""
    return alt.Scale(zero=zero, nice=False, padding=padding)


def shade(field: str, title: str, *, zero: bool = False) -> alt.Color:
    legend = alt.Legend(
        title=title, titleOrient="left", gradientLength=180, gradientThickness=8, tickCount=4, labelExpr=_NUMBER
    )
    return alt.Color(field, scale=alt.Scale(range=WEAK_TO_STRONG, interpolate="rgb", zero=zero), legend=legend)


def names_down() -> alt.Y:
    return alt.Y("axis_label:N", axis=name_axis())


def tips(**fields: str) -> list[alt.Tooltip]:
    """A tooltip, from titles and their fields."""
    return [
        alt.Tooltip(field, title=title.replace("_", " "), format=",.4~r" if field.endswith(":Q") else alt.Undefined)
        for title, field in fields.items()
    ]


def layers(*charts: alt.Chart, height: int | alt.Step) -> alt.LayerChart:
    return alt.LayerChart(layer=charts, height=height)


def part(name: str) -> alt.Chart:
    """The rows of a table of marks that one layer draws."""
    return alt.Chart().transform_filter(alt.datum.part == name)


def zero_line(channel: str) -> alt.Chart:
    once = alt.Chart().transform_aggregate(n_marks="count()").transform_calculate(zero="0")
    return once.mark_rule(color=FAINT).encode(**{channel: "zero:Q"})


def by_sign(expression: str) -> Any:
    return alt.condition(f"{expression} >= 0", alt.value(RAISES), alt.value(LOWERS))


def diamonds(rows: alt.Chart) -> alt.Chart:
    return rows.mark_point(shape="diamond", fill="white", stroke=INK, strokeWidth=1, size=55, opacity=1)


def margin_text(rows: alt.Chart) -> alt.Chart:
    """The field `text`, at the right of each named row."""
    return rows.mark_text(align="left", dx=8, color=MUTED).encode(names_down(), x=in_margin(), text="text:N")


def in_margin() -> Any:
    """For marks with xOffset=MARGIN. In an expression, `width` and `height` would not be those of one panel."""
    return alt.value("width")


def missing_label() -> alt.Chart:
    """The word "missing" under the margin, if any mark is drawn there."""
    once = part("missing").transform_aggregate(n_marks="count()").transform_filter("datum.n_marks > 0")
    label = once.mark_text(text="missing", color=MUTED, baseline="top", dy=7, xOffset=MARGIN)
    return label.encode(x=in_margin(), y=alt.value("height"))
