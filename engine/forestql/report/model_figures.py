"""The charts that need no rows."""

from forestql.charts import importance_charts, pair_charts, threshold_charts
from forestql.charts.words import short
from forestql.execution.context import Context
from forestql.explanations import trees
from forestql.report.coverage import Coverage
from forestql.report.packing import Figures, by_panel
from forestql.report.running import frame_of
from forestql.report.statements import query

N_PAIRS = 4


def add_gain(figures: Figures, coverage: Coverage) -> None:
    figures.add("gain", (), importance_charts.gain(coverage.stats), query("split_stats", model=coverage.model))


def add_cutoffs(figures: Figures, context: Context, coverage: Coverage) -> None:
    histograms = by_panel(frame_of(context, trees.threshold_histograms))
    for feature in set(coverage.categories) & set(coverage.features):
        histograms |= by_panel(frame_of(context, trees.label_histogram, feature=feature))
    for picked, output, feature in coverage.panels():
        draw = threshold_charts.labels if feature in coverage.categories else threshold_charts.thresholds
        sql = query(draw.__name__, model=coverage.model, output=output, feature=feature)
        if (output, feature) in histograms:
            figures.add("cutoffs", picked, draw(histograms[output, feature]), sql)
        else:
            figures.add_text(
                "cutoffs", picked, f"Cutoffs of {short(feature, 60)}", "The model never splits on it.", sql
            )


def add_interactions(figures: Figures, context: Context, coverage: Coverage) -> list[tuple[str, str]]:
    """Returns the strongest pairs whose values may be shown."""
    pairs = frame_of(context, trees.interactions)
    if len(pairs):
        figures.add("interactions", (), pair_charts.interactions(pairs), query("interactions", model=context.name))
    is_withheld = pairs[["feature", "other_feature"]].isin(coverage.withheld).any(axis=1)
    strongest = pairs[~is_withheld].nlargest(N_PAIRS, "contrast")
    return list(zip(strongest["feature"], strongest["other_feature"], strict=True))
