"""The public functions for charts. They import Altair only when they are called."""

from __future__ import annotations

import os
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from forestql.checks.argument_types import checked

if TYPE_CHECKING:
    import pandas as pd

    from forestql.charts.picture import Chart


@checked
def chart(
    result: pd.DataFrame | Mapping[str, pd.DataFrame],
    kind: str | None = None,
    *,
    output: Any = None,
    feature: str | None = None,
    row: Any = None,
    period: Any = None,
    metric: str | None = None,
    top: int | None = None,
    rows: pd.DataFrame | None = None,
) -> Chart:
    """The Altair chart that suits a result, whether a method or SQL returned it.

    A dict of named averages sets them side by side. `output`, `feature`, `row` (a row's key), `period` and `metric`
    pick from a result that has several. `top` is how many features, labels, segments or rules are shown. `rows` adds
    the data's spread to partial dependence.
    """
    from forestql.charts.choosing import draw

    return draw(result, kind, output=output, feature=feature, row=row, period=period, metric=metric, top=top, rows=rows)


@checked
def save_chart(chart: Chart, path: str | os.PathLike[str]) -> None:
    """Save a chart as .png, .svg or .html, without using the network. A store or data file is never overwritten."""
    from forestql.charts.saving import save

    save(chart, Path(path).expanduser())
