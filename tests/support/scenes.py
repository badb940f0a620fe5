"""Where a rendered chart's marks land, read off its axes as a person would."""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd
import vl_convert


@dataclass
class Panel:
    marks: list = field(default_factory=list)  # Scenegraph items, each with its mark type as "type".
    labels: dict = field(default_factory=lambda: {"x": {}, "y": {}})  # For each axis, its labels' positions.
    titles: list = field(default_factory=list)
    in_points: set = field(default_factory=set)  # The axes whose titles say so.

    def of(self, mark_type):
        return pd.DataFrame([mark for mark in self.marks if mark["type"] == mark_type])

    def ticks(self, axis):
        """An axis of percentage points is read as probabilities."""
        return np.array([_number(text) for text in self.labels[axis]]) / (100 if axis in self.in_points else 1)

    def read(self, axis, positions):
        """The values at some positions. A date is in days since 1970."""
        return np.polyval(np.polyfit(list(self.labels[axis].values()), self.ticks(axis), 1), positions)

    def pixel(self, axis):
        return abs(np.diff(self.read(axis, [0, 1]))[0])

    def names(self, axis, positions):
        """The label nearest to each position."""
        return [min(self.labels[axis], key=lambda text: abs(self.labels[axis][text] - each)) for each in positions]


def days(dates):
    return (pd.to_datetime(dates) - pd.Timestamp(0)) / pd.Timedelta(days=1)


def panels(chart):
    root = vl_convert.vegalite_to_scenegraph(chart.to_dict(validate=False))["scenegraph"]["items"][0]
    groups = [mark["items"][0] for mark in root["items"] if mark.get("name", "").startswith("concat_")]
    return [_gather(group, Panel()) for group in groups or [root]]


def _gather(group, panel):
    for mark in group["items"]:
        for item in mark["items"]:
            if mark["marktype"] == "group":
                _gather(item, panel)
            elif mark["role"] == "mark" and item.get("opacity") != 0:
                panel.marks.append({**item, "type": mark["marktype"]})
            elif mark["role"] == "axis-label" and item["text"]:
                axis = "x" if group["orient"] == "bottom" else "y"
                panel.labels[axis][item["text"]] = item[axis]
            elif mark["role"] == "axis-title":
                panel.titles.append(item["text"].strip())
                if "percentage points" in item["text"]:
                    panel.in_points.add("x" if group["orient"] == "bottom" else "y")
    return panel


def _number(text):
    if text.count("-") == 2:
        return days(text)
    return float(text.replace("\N{MINUS SIGN}", "-").replace("%", "e-2").replace(",", ""))
