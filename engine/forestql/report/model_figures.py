"""The charts that need no rows."""

from typing import TYPE_CHECKING

from forestql.charts import importance_charts, pair_charts, threshold_charts
from forestql.charts.words import short
from forestql.report.coverage import Contents
from forestql.report.packing import Figures, by_panel
from forestql.report.statements import query

if TYPE_CHECKING:
    from forestql.forest import Forest

N_PAIRS = 4


def add_gain(figures: Figures, contents: Contents) -> None:
    figures.add("gain", (), importance_charts.gain(contents.stats), query("split_stats", model=contents.model))


def add_cutoffs(figures: Figures, forest: "Forest", contents: Contents) -> None:
    histograms = by_panel(forest.threshold_histograms())
    for feature in set(contents.categories) & set(contents.features):
        histograms |= by_panel(forest.label_histogram(feature))
    for picked, output, feature in contents.panels():
        draw = threshold_charts.labels if feature in contents.categories else threshold_charts.thresholds
        sql = query(draw.__name__, model=contents.model, output=output, feature=feature)
        if (output, feature) in histograms:
            figures.add("cutoffs", picked, draw(histograms[output, feature]), sql)
        else:
            figures.add_text(
                "cutoffs", picked, f"Cutoffs of {short(feature, 60)}", "The model never splits on it.", sql
            )


def add_interactions(figures: Figures, forest: "Forest", contents: Contents) -> list[tuple[str, str]]:
    """Returns the strongest pairs whose values may be shown."""
    lines = forest.interactions()
    if len(lines):
        figures.add("interactions", (), pair_charts.interactions(lines), query("interactions", model=forest.name))
    is_withheld = lines[["feature", "other_feature"]].isin(contents.withheld).any(axis=1)
    strongest = lines[~is_withheld].nlargest(N_PAIRS, "contrast")
    return list(zip(strongest["feature"], strongest["other_feature"], strict=True))
