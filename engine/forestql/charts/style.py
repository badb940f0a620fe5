"""The one look that all charts share.

Each colour has one meaning. Orange raises a prediction and blue lowers it: these two are Okabe and Ito's, which
colour-blind readers tell apart. Darker purple is a larger number. Slate is a size with no direction. The colours of
SETS only tell groups apart.
"""

from typing import Any

import altair as alt

from forestql.charts.words import INDEX_DIGITS

RAISES, LOWERS = "#d55e00", "#0072b2"
INK, MUTED, FAINT, GRID = "#1f2933", "#5f6b78", "#b4bcc5", "#e9ecf0"
PLAIN, FADED = "#56738f", "#8c96a1"
SETS = ["#009e73", "#c9a400", "#cc79a7", INK, "#8c564b", "#a3d977", FADED, "#00543d"]
LOW_TO_HIGH = ["#dcc6f2", "#9a6cc9", "#32174f"]
WEAK_TO_STRONG = ["#f6f2fa", "#bfa3de", "#7b4fa3", "#32174f"]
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

# Thousands are separated from 10,000 up, as in words.number, so that a year stays as it is.
_NUMBER = "abs(datum.value) >= 1e4 ? datum.label : replace(datum.label, ',', '')"
# Each is a Vega expression for the text of the number {0}. See notations.py.
NOTATIONS = {
    "number": "format({0}, abs({0}) >= 1e4 ? ',.0f' : '.6~r')",
    "whole": "format({0}, abs({0}) >= 1e4 ? ',d' : 'd')",
    "code": "format({0}, '.9~r')",
    "percent": "format({0}, '.4~p')",
    "points": "format(100 * {0}, '.4~r')",
    "month": "format(100 * floor({0} / 12) + {0} % 12 + 1, 'd')",
    "day": "utcFormat({0} * 864e5, '%Y%m%d')",
    "time": "utcFormat({0}, time({0}) % 864e5 ? '%Y-%m-%d %H:%M:%S' : '%Y-%m-%d')",
}
LABEL_WITHOUT_INDEX = f"slice(datum.label, {INDEX_DIGITS})"  # Removes the prefix that words.axis_labels adds.


def number_axis(title: str | None, **options: Any) -> alt.Axis:
    """Users' names go in an axis's title and in the data, never in a field's name, where Vega would parse them."""
    plain: dict[str, Any] = {"labelExpr": _NUMBER, "tickCount": 6, "labelSeparation": 6}
    return alt.Axis(title=title, **(plain | options))


def noted_axis(title: str | None, notation: str, **options: Any) -> alt.Axis:
    """An axis in one of the NOTATIONS."""
    if notation != "number":  # For plain numbers, Vega knows best how many decimals the ticks need.
        options["labelExpr"] = NOTATIONS[notation].format("datum.value")
    if notation in ("whole", "code", "month", "day"):
        # Vega takes the least step only as a hint.
        options |= {"tickMinStep": 1, "labelExpr": f"datum.value % 1 ? '' : {options['labelExpr']}"}
    return number_axis(title, **options)


def probability_axis(title: str) -> alt.Axis:
    """An axis of percentages, with no label below 0 or above 100."""
    return number_axis(title, labelExpr="inrange(datum.value, [0, 1]) ? format(datum.value, '.6~p') : ''")


def feature_x(field: str, feature: str, notation: str) -> alt.X:
    """A feature's values from left to right, as a notations.Ruler has plotted them."""
    if notation != "time":
        return alt.X(f"{field}:Q", axis=noted_axis(feature, notation, grid=False), scale=tight())
    axis = noted_axis(feature, notation, grid=False, tickCount=5, labelOverlap="greedy")
    return alt.X(f"{field}:T", axis=axis, scale=alt.Scale(type="utc", nice=False, padding=8))


def with_texts(rows: alt.Chart, **notations: str) -> alt.Chart:
    """Give each of these fields a text in its notation, as FIELD_text, for tooltips."""
    texts = {f"{field}_text": NOTATIONS[notation].format(f"datum.{field}") for field, notation in notations.items()}
    units = {f"{field}_text": " + ' points'" for field, notation in notations.items() if notation == "points"}
    return rows.transform_calculate(**{name: f"({text}){units.get(name, '')}" for name, text in texts.items()})


def name_axis(title: str | None = None, **options: Any) -> alt.Axis:
    """An axis of names, for a field that words.axis_labels made."""
    plain: dict[str, Any] = {"labelLimit": 0, "labelColor": INK, "ticks": False, "domain": False, "labelPadding": 8}
    return alt.Axis(title=title, labelExpr=LABEL_WITHOUT_INDEX, **(plain | options))


def tight(padding: int = 8, *, zero: bool = False) -> alt.Scale:
    """A scale that is just wide enough for the data."""
    return alt.Scale(zero=zero, nice=False, padding=padding)


def shade(field: str, title: str, *, zero: bool = False, notation: str = "number") -> alt.Color:
    labels = _NUMBER if notation == "number" else NOTATIONS[notation].format("datum.value")
    legend = alt.Legend(
        title=title, titleLimit=0, gradientLength=160, gradientThickness=8, tickCount=4, labelExpr=labels
    )
    legend.labelOverlap, legend.labelSeparation = "parity", 6
    return alt.Color(field, scale=alt.Scale(range=WEAK_TO_STRONG, interpolate="rgb", zero=zero), legend=legend)


def names_down() -> alt.Y:
    return alt.Y("axis_label:N", axis=name_axis())


def stacked_names() -> alt.Y:
    """As names_down, for names of up to three lines."""
    centred = alt.expr("-6 * (length(split(datum.value, '\\n')) - 1)")
    return alt.Y("axis_label:N", axis=name_axis(labelLineHeight=12, labelOffset=centred))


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


def share_axis(title: str) -> alt.Axis:
    """For shares that are drawn to either side of zero."""
    return alt.Axis(title=title, labelExpr="format(abs(datum.value), '~%')", tickCount=6, labelSeparation=6)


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
