"""The report's charts, packed small: one design for all that are alike, and marks as rounded columns."""

import base64
import gzip
import json
from collections.abc import Hashable, Sequence
from typing import Any

import altair as alt
import numpy as np
import pandas as pd

from forestql.charts.picture import Picture
from forestql.charts.style import CONFIG
from forestql.report.saved_data import SavedData

DIGITS = 5  # Of a column's range: far finer than a pixel.


class Figures:
    def __init__(self, saved: SavedData) -> None:
        self._saved = saved
        self.firsts: dict[str, dict[str, Any]] = {}  # What each figure on the page opens with.
        self._figures: dict[str, dict[str, Any]] = {}
        self._designs: dict[Hashable, int] = {}
        self._specs: list[str] = []

    def add(
        self,
        name: str,
        picked: tuple[int, ...],
        picture: Picture,
        sql: str,
        note: str = "",
        points: Sequence[dict[str, Any]] = (),
    ) -> None:
        """`picked` holds the values of the pickers for which the page shows it as the figure `name`."""
        marks = {column: _json_values(values) for column, values in picture.marks.items()}
        self.add_text(name, picked, picture.title, picture.reading, sql, f"{picture.note} {note}".strip(), points)
        self._figures[_id(name, picked)] |= {
            "design": self._design(picture),
            "axes": picture.axis_titles,
            "marks": marks,
        }

    def add_text(
        self,
        name: str,
        picked: tuple[int, ...],
        title: str,
        reading: str,
        sql: str,
        note: str = "",
        points: Sequence[dict[str, Any]] = (),
    ) -> None:
        """A figure with no chart. Each of `points` has a `text`, and may have a `feature`, `share` and `share_text`."""
        figure = {"title": title, "reading": reading, "note": note, "points": list(points), "sql": sql}
        self._figures[_id(name, picked)] = figure | {"needs_data": self._saved.is_read_by(sql), "design": None}
        self.firsts.setdefault(name, self._figures[_id(name, picked)])

    def packed(self, **more: Any) -> str:
        return packed({"figures": self._figures, "designs": self._specs, "config": CONFIG, **more})

    def _design(self, picture: Picture) -> int:
        key = (picture.design, *picture.variant.items())
        if key not in self._designs:
            blanks = [f"\0{index}" for index in range(len(picture.axes))]  # charts.js puts the axes' titles there.
            self._designs[key] = len(self._specs)
            with alt.utils.schemapi.debug_mode(False):  # Altair would check each part against its schema, many times.
                design = picture.design(*blanks, **picture.variant)
                design.data = alt.NamedData("marks")
                self._specs.append(json.dumps(design.to_dict(validate=False)))
        return self._designs[key]


def packed(data: Any) -> str:
    """As base64, in which no name can end the <script> that holds it."""
    text = json.dumps(data, separators=(",", ":"), allow_nan=False)
    return base64.b64encode(gzip.compress(text.encode(), 4, mtime=0)).decode()


def _id(name: str, picked: tuple[int, ...]) -> str:
    return " ".join(map(str, (name, *picked)))


def _json_values(column: pd.Series) -> list[Any]:
    if column.dtype.kind != "f":
        return column.to_numpy(object, na_value=None).tolist()
    numbers = column.to_numpy(float, na_value=np.nan)
    known = np.isfinite(numbers)
    if known.any() and (span := np.ptp(numbers[known])):
        numbers = numbers.round(DIGITS - 1 - int(np.floor(np.log10(span))))
    return np.where(known, numbers, np.array(None)).tolist()
