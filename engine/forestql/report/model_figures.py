"""The charts that need no rows."""

from forestql.charts import importance_charts, pair_charts, threshold_charts
from forestql.explanations import trees
from forestql.report.draft import Draft
from forestql.report.running import by_panel, frame_of
from forestql.report.statements import query

N_PAIRS = 4
WHY_GAIN_DIFFERS = (
    "This order, which the command “forestql splits” also gives, can differ from the report's own: gain is measured "
    "on the training rows, and flatters features with many distinct values."
)


def add_gain(draft: Draft, *, is_main_ranking: bool) -> None:
    picture = importance_charts.gain(draft.words.worded(draft.coverage.stats))
    draft.add("gain", (), picture, query("split_stats", model=draft.model), "" if is_main_ranking else WHY_GAIN_DIFFERS)


def add_cutoffs(draft: Draft) -> None:
    coverage, words = draft.coverage, draft.words
    histograms = by_panel(frame_of(draft.context, trees.threshold_histograms))
    for feature in coverage.categories & coverage.used:
        histograms |= by_panel(frame_of(draft.context, trees.label_histogram, feature=feature))
    for picked, output, feature in coverage.panels():
        draw = threshold_charts.labels if feature in coverage.categories else threshold_charts.thresholds
        sql = query(draw.__name__, model=draft.model, output=output, feature=feature)
        histogram = histograms.get((output, feature))
        if histogram is not None and threshold_charts.has_weight(histogram):
            draft.add("cutoffs", picked, draw(words.worded(histogram, feature)), sql, output=output)
        else:
            title = words.titled(f"Cutoffs of {words.titles[feature]}", output)
            draft.figures.add_text("cutoffs", picked, title, threshold_charts.NO_WEIGHT, sql)


def add_interactions(draft: Draft) -> list[tuple[str, str]]:
    """Returns the strongest pairs whose values may be shown and varied."""
    pairs = frame_of(draft.context, trees.interactions)
    if len(pairs):
        picture = pair_charts.interactions(draft.words.worded(pairs))
        draft.add("interactions", (), picture, query("interactions", model=draft.model))
    is_left_out = pairs[["feature", "other_feature"]].isin(draft.coverage.withheld | draft.coverage.fixed).any(axis=1)
    strongest = pairs[~is_left_out].nlargest(N_PAIRS, "contrast")
    return list(zip(strongest["feature"], strongest["other_feature"], strict=True))
