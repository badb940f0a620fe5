"""Histograms as bars in the terminal: weight towards the output on the right, and away from it on the left."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING

from forestql_cli.terminal import cell, console, printable

if TYPE_CHECKING:
    import pandas as pd

WIDTH = 22
COLOURS = "#0072b2", "#d55e00"


def print_thresholds(histogram: pd.DataFrame, feature: str) -> None:
    import pandas as pd

    from forestql.charts import cuts

    if histogram.empty:
        console().print(f"The model never splits on {printable(feature)}.")
    for output, rows in histogram.groupby("output", sort=False):
        title = f"Cutoffs of {feature}, for output {output}"
        if (listed := cuts.listed_cuts(rows)) is not None:
            conditions, weights = listed["condition"], listed["weight"]
            headers = "lower side", "lower raises", "higher raises", "higher side"
            _print(title, headers, conditions.less_equal, weights.less_equal, weights.greater, conditions.greater)
            continue
        edges, rows = cuts.edge_names(rows), rows.assign(weight=cuts.directed_weight(rows))
        lower, higher = (rows[rows.chirality == side] for side in ("less_equal", "greater"))
        names = [
            "is missing" if pd.isna(low) else f"{edges[low]} to {edges[high]}".replace("\N{MINUS SIGN}", "-")
            for low, high in zip(lower.low, lower.high, strict=True)
        ]
        _print(title, ("threshold", "lower raises", "higher raises"), names, lower.weight, higher.weight)


def print_labels(histogram: pd.DataFrame, feature: str) -> None:
    for output, lines in histogram.groupby("output", sort=False):
        names = [cell(label) if isinstance(label, str) else "(missing)" for label in lines.label]
        _print(
            f"Labels of {feature}, for output {output}",
            ("label", "away", "towards"),
            names,
            lines.away,
            lines.towards,
        )


def _print(
    title: str, headers: tuple[str, ...], names: Iterable[str], left: pd.Series, right: pd.Series, *after: pd.Series
) -> None:
    """`after` are columns of text to the right of the bars."""
    from rich import box
    from rich.table import Table
    from rich.text import Text

    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for header, justify in zip(headers, ("right", "right", "left", "left"), strict=False):
        table.add_column(header, justify=justify)  # type: ignore[arg-type]
    total, longest = (left.sum() + right.sum()) or 1, max(left.max(), right.max()) or 1
    screen = console()
    block = "#" if screen.options.ascii_only else "█"
    for name, left_weight, right_weight, *texts in zip(names, left, right, *after, strict=True):
        weights = left_weight, right_weight
        bars = [
            Text(block * round(WIDTH * each / longest), colour) for each, colour in zip(weights, COLOURS, strict=True)
        ]
        shares = [f"{each / total:.0%}" if each / total >= 0.005 else "" for each in weights]
        table.add_row(name, Text.assemble(shares[0], " ", bars[0]), Text.assemble(bars[1], " ", shares[1]), *texts)
    screen.print(printable(title), style="bold")
    screen.print(table, "")
