"""A chart before it is drawn."""

import re
import textwrap
from collections.abc import Callable
from dataclasses import dataclass, field

import altair as alt
import pandas as pd

from forestql.charts.style import WIDTH

Chart = alt.LayerChart | alt.VConcatChart


@dataclass(frozen=True)
class Picture:
    """The design holds no data, so the report can keep one for all of its features and rows."""

    title: str
    reading: str  # One sentence on how to read it.
    marks: pd.DataFrame
    design: Callable[..., alt.LayerChart]
    axes: tuple[str, ...] = ()  # The design's arguments: its axis titles.
    note: str = ""  # What was sampled or left out.
    variant: dict[str, bool | str] = field(default_factory=dict)  # The design's keyword arguments.

    @property
    def axis_titles(self) -> list[str]:
        """Add a space, which Vega trims, since it fails on a title that is a JavaScript name such as constructor."""
        return [f"{title} " for title in self.axes]

    def drawn(self) -> alt.LayerChart:
        """Altair puts a chart into a <script> as it is, in files and notebooks, so no text here may end one."""
        subtitle = textwrap.wrap(f"{self.reading} {self.note}", 110)
        records = self.marks.to_json(orient="records", double_precision=15).replace("<", "\\u003c")
        chart = self.design(*map(_script_safe, self.axis_titles), **self.variant).properties(
            title=alt.Title(_script_safe(self.title), subtitle=subtitle)
        )
        chart.data = alt.InlineData(records, format=alt.DataFormat(type="json"))
        return chart.properties(width=WIDTH) if chart.width is alt.Undefined else chart


def _script_safe(title: str) -> str:
    """Break up anything that could close a <script>, with an invisible character."""
    return re.sub("<(?=[/!])", "<\N{WORD JOINER}", title)
