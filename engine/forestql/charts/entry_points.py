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
    """Draw the Altair chart that suits a result, whether a method or SQL returned it.

    Parameters:
        result: A DataFrame, or a dict of named averages to set side by side.
        kind: The chart to draw. By default, the result's columns decide.
        output, feature, row, period, metric: Each picks one from a result that has several. `row` is a row's key.
        top: How many features, labels or rules are shown.
        rows: Rows whose spread is drawn under a partial dependence curve.

    Example:
        forestql.chart(forest.threshold_histogram("support_calls"))
    """
    from forestql.charts.choosing import draw

    return draw(result, kind, output=output, feature=feature, row=row, period=period, metric=metric, top=top, rows=rows)


@checked
def save_chart(chart: Chart, path: str | os.PathLike[str]) -> None:
    """Save a chart, without using the network. A store or data file is never overwritten.

    Parameters:
        chart: What `chart` returned.
        path: A file whose name ends in .png, .svg or .html.

    Example:
        forestql.save_chart(forestql.chart(forest.split_stats()), "gain.svg")
    """
    from forestql.charts.saving import save

    save(chart, Path(path).expanduser())
