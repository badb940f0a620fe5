"""Histograms as bars in the terminal: weight towards the output on the right, and away from it on the left."""

from __future__ import annotations

from typing import TYPE_CHECKING

from forestql_cli.terminal import cell, console, printable

if TYPE_CHECKING:
    import pandas as pd

WIDTH = 22
COLOURS = "#0072b2", "#d55e00"


def print_thresholds(histogram: pd.DataFrame, feature: str) -> None:
    import pandas as pd

    if histogram.empty:
        console().print(f"The model never splits on {printable(feature)}.")
    for output, lines in histogram.groupby("output", sort=False):
        # Splits that only part other classes have no direction for this one.
        lines = lines.assign(weight=(lines.weight - lines.tied_weight).clip(lower=0))
        lower, higher = (lines[lines.chirality == side] for side in ("less_equal", "greater"))
        names = [
            "is missing" if pd.isna(low) else f"{low:.4g} to {high:.4g}" if high < 1e4 else f"{low:.0f} to {high:.0f}"
            for low, high in zip(lower.low, lower.high, strict=True)
        ]
        headers = "threshold", "less_equal: lower raises", "greater: higher raises"
        _print(f"Cutoffs of {feature}, for output {output}", headers, names, lower.weight, higher.weight)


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


def _print(title: str, headers: tuple[str, str, str], names: list[str], left: pd.Series, right: pd.Series) -> None:
    from rich import box
    from rich.table import Table
    from rich.text import Text

    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for header, justify in zip(headers, ("right", "right", "left"), strict=True):
        table.add_column(header, justify=justify)  # type: ignore[arg-type]
    total, longest = (left.sum() + right.sum()) or 1, max(left.max(), right.max()) or 1
    screen = console()
    block = "#" if screen.options.ascii_only else "█"
    for name, *weights in zip(names, left, right, strict=True):
        bars = [
            Text(block * round(WIDTH * each / longest), colour) for each, colour in zip(weights, COLOURS, strict=True)
        ]
        shares = [f"{each / total:.0%}" if each / total >= 0.005 else "" for each in weights]
        table.add_row(name, Text.assemble(shares[0], " ", bars[0]), Text.assemble(bars[1], " ", shares[1]))
    screen.print(printable(title), style="bold")
    screen.print(table, "")
