"""The report's charts, packed small: one design for all that are alike, and marks as rounded columns."""

import base64
import gzip
import json
from collections.abc import Hashable
from typing import Any

import altair as alt
import numpy as np
import pandas as pd

from forestql.charts.picture import Picture
from forestql.charts.style import CONFIG

DIGITS = 5  # Of a column's range: far finer than a pixel.


class Figures:
    def __init__(self) -> None:
        self.firsts: dict[str, dict[str, Any]] = {}  # What each figure on the page opens with.
        self._figures: dict[str, dict[str, Any]] = {}
        self._designs: dict[Hashable, int] = {}
        self._specs: list[str] = []

    def add(self, name: str, picked: tuple[int, ...], picture: Picture, sql: str, note: str = "") -> None:
        """`picked` holds the values of the pickers for which the page shows it as the figure `name`."""
        marks = {column: _json_values(values) for column, values in picture.marks.items()}
        chart = {"design": self._design(picture), "axes": picture.axis_titles, "marks": marks}
        self._put(name, picked, picture.title, picture.reading, f"{picture.note} {note}".strip(), sql, chart)

    def add_text(self, name: str, picked: tuple[int, ...], title: str, text: str, sql: str) -> None:
        """For when there is nothing to draw."""
        self._put(name, picked, title, text, "", sql, {"design": None})

    def packed(self, **more: Any) -> str:
        """As base64, in which no name can end the <script> that holds it."""
        everything = {"figures": self._figures, "designs": self._specs, "config": CONFIG, **more}
        text = json.dumps(everything, separators=(",", ":"), allow_nan=False)
        return base64.b64encode(gzip.compress(text.encode(), 6, mtime=0)).decode()

    def _put(
        self, name: str, picked: tuple[int, ...], title: str, reading: str, note: str, sql: str, chart: dict
    ) -> None:
        figure = {"title": title, "reading": reading, "note": note, "sql": sql, **chart}
        self._figures[" ".join(map(str, (name, *picked)))] = figure
        self.firsts.setdefault(name, figure)

    def _design(self, picture: Picture) -> int:
        key = (picture.design, *picture.variant.items())
        if key not in self._designs:
            blanks = [f"\0{index}" for index in range(len(picture.axes))]  # page.js puts the axes' titles there.
            self._designs[key] = len(self._specs)
            design = picture.design(*blanks, **picture.variant)
            design.data = alt.NamedData("marks")
            self._specs.append(json.dumps(design.to_dict(validate=False)))
        return self._designs[key]


def grouped(result: pd.DataFrame, by: str | list[str]) -> dict[Any, pd.DataFrame]:
    return dict(iter(result.groupby(by, sort=False, observed=True)))


def by_panel(result: pd.DataFrame) -> dict[tuple[str, str], pd.DataFrame]:
    return grouped(result, ["output", "feature"])


def _json_values(column: pd.Series) -> list[Any]:
    if column.dtype.kind != "f":
        return column.to_numpy(object, na_value=None).tolist()
    numbers = column.to_numpy(float, na_value=np.nan)
    known = np.isfinite(numbers)
    if known.any() and (span := np.ptp(numbers[known])):
        numbers = numbers.round(DIGITS - 1 - int(np.floor(np.log10(span))))
    return np.where(known, numbers, np.array(None)).tolist()
