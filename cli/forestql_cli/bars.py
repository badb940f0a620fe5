"""Histograms as bars in the terminal: weight towards the output on the right, and away from it on the left."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING

from forestql import printable
from forestql_cli.terminal import console, format_value

if TYPE_CHECKING:
    import pandas as pd

WIDTH = 22
BLUE, ORANGE = "#0072b2", "#d55e00"


def print_thresholds(histogram: pd.DataFrame, feature: str) -> None:
    from forestql import cuts

    if histogram.empty:
        console().print(f"The model never splits on {printable(feature)}.")
    for output, rows in histogram.groupby("output", sort=False):
        title = f"Cutoffs of {feature}, for output {output}"
        if (listed := cuts.listed_cuts(rows)) is not None:
            conditions, shares = listed["condition"], listed["share"]
            headers = "lower side", "lower raises", "higher raises", "higher side"
            _print(title, headers, conditions.less_equal, shares.less_equal, shares.greater, conditions.greater)
        else:
            lower, higher = rows[rows.chirality == "less_equal"], rows[rows.chirality == "greater"]
            names = lower.bin_label.where(lower.bin.notna(), "is missing")
            names = names.mask(lower.is_imputed_cut, "* " + names)
            _print(
                title,
                ("threshold", "lower raises", "higher raises"),
                names,
                lower.directed_share,
                higher.directed_share,
            )
        if rows.is_imputed_cut.any():
            console().print(cuts.IMPUTED_NOTE, "")


def print_labels(histogram: pd.DataFrame, feature: str) -> None:
    for output, rows in histogram.groupby("output", sort=False):
        names = [format_value(label) if isinstance(label, str) else "(missing)" for label in rows.label]
        _print(
            f"Labels of {feature}, for output {output}",
            ("label", "away", "towards"),
            names,
            rows.away,
            rows.towards,
        )


def _print(
    title: str, headers: tuple[str, ...], names: Iterable[str], left: pd.Series, right: pd.Series, *after: pd.Series
) -> None:
    """Print one pair of opposed bars per name. `after` holds any columns of text to the right of the bars."""
    from rich import box
    from rich.table import Table
    from rich.text import Text

    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for header, justify in zip(headers, ("right", "right", "left", "left"), strict=False):
        table.add_column(header, justify=justify)  # type: ignore[arg-type]
    total = (left.sum() + right.sum()) or 1
    longest = max(left.max(), right.max()) or 1
    screen = console()
    block = "#" if screen.options.ascii_only else "█"

    def bar(weight: float, colour: str) -> Text:
        return Text(block * round(WIDTH * weight / longest), colour)

    def percent(weight: float) -> str:
        return f"{weight / total:.0%}" if weight / total >= 0.005 else ""

    for name, left_weight, right_weight, *texts in zip(names, left, right, *after, strict=True):
        left_bar = Text.assemble(percent(left_weight), " ", bar(left_weight, BLUE))
        right_bar = Text.assemble(bar(right_weight, ORANGE), " ", percent(right_weight))
        table.add_row(name, left_bar, right_bar, *texts)
    screen.print(printable(title), style="bold")
    screen.print(table, "")
