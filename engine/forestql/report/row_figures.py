"""The charts that need rows."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from forestql.charts import (
    contribution_charts,
    date_axes,
    dependence_charts,
    importance_charts,
    pair_charts,
    scatter_charts,
)
from forestql.charts.words import some_of
from forestql.duck.quoting import literal
from forestql.explanations.contributions import explain
from forestql.explanations.dependence import dependence_surface, partial_dependence
from forestql.explanations.permutation_importance import permutation_importance
from forestql.explanations.redundancy import feature_dendrogram
from forestql.report import row_picker
from forestql.report.draft import Draft
from forestql.report.inputs import Rows
from forestql.report.running import by_panel, frame_of, grouped
from forestql.report.statements import explained, query
from forestql.report.value_texts import WITHHELD

DENDROGRAM_FEATURES = 60
KEY_BLANK = "\0"  # No name in SQL can hold this.
SURFACE_POINTS = 15
SURFACE_ROWS = 2_500  # A cell's shade could not show what more rows would change.
ABOUT_BASELINE = "The baseline is the prediction before any value is known, and need not be the average prediction."
WHY_PERMUTATION_DIFFERS = (
    "This order can differ from the report's own: it measures how much a feature helps the model to be right, and not "
    "how far it moves predictions."
)


@dataclass(frozen=True)
class RowFigures:
    draft: Draft
    rows: Rows
    method: str

    def add_averages(self, result: pd.DataFrame) -> None:
        draft, averages = self.draft, grouped(result, "output")
        tables = [self.rows.drawn()]
        relation = f"fql.average_contributions({literal(draft.model)}, 'report_rows', scale := 'prediction')"
        if self.method != "path":  # SHAP in SQL is too slow for a large model.
            tables, relation = [], draft.saved.keep("averages", result)
        for index, output in enumerate(draft.coverage.outputs):
            ranked = averages[output].set_index("feature").loc[draft.coverage.ranking(output)].reset_index()
            picture = contribution_charts.averages(draft.words.worded(ranked))
            sql = query("averages", *tables, relation=relation, output=output)
            draft.add("averages", (index,), picture, sql, self.rows.note(), output=output)

    def add_dots(self) -> None:
        draft, words, sample = self.draft, self.draft.words, self.rows.sample
        rows = sample.rows[: draft.coverage.n_dots]
        result = frame_of(draft.context, explain, rows, key=sample.columns.key, method=self.method, scale="prediction")
        tables, relation = [self.rows.drawn(len(rows))], explained(draft.model, self.rows.columns.key)
        if self.method != "path":
            tables, relation = [], draft.saved.keep("dots", result)
        is_withheld = result["feature"].isin(draft.coverage.withheld)
        result = result.assign(value_text=result["value_text"].astype(object).mask(is_withheld, WITHHELD))
        by_output, by_feature, note = grouped(result, "output"), by_panel(result), self.rows.note(len(rows))
        for index, output in enumerate(draft.coverage.outputs):
            order = [words.titles[name] for name in draft.coverage.ranking(output)]
            picture = scatter_charts.beeswarm(words.worded(by_output[output]), order=order)
            sql = query("contributions", *tables, relation=relation, output=output)
            draft.add("beeswarm", (index,), picture, sql, note, output=output)
        for picked, output, feature in draft.coverage.panels():
            picture = scatter_charts.contribution_by_value(words.worded(by_feature[output, feature], feature))
            sql = query("feature_contributions", *tables, relation=relation, output=output, feature=feature)
            draft.add("contribution", picked, picture, sql, note, output=output)

    def add_dependence(self) -> pd.DataFrame:
        """Returns the mean curves."""
        draft, words, rows, key = self.draft, self.draft.words, self.rows.sample.rows, self.rows.sample.columns.key
        features = [name for name in draft.coverage.features if name in draft.coverage.varied]
        means = frame_of(draft.context, partial_dependence, rows, features=features)
        tried = grouped(means[means["output"] == draft.coverage.outputs[0]], "feature")
        grid = {name: _values_tried(result) for name, result in tried.items()}
        few = rows[: draft.coverage.n_ice_curves]
        ice = frame_of(draft.context, partial_dependence, few, features=features, grid=grid, ice=True, key=key)
        averaged, single, values = by_panel(means), by_panel(ice), rows.select(features).to_pandas()
        for picked, output, feature in draft.coverage.panels():
            if feature not in features:
                continue
            mean, own_rows = (words.worded(each[output, feature], feature) for each in (averaged, single))
            own = values[feature].replace(words.labels[feature]) if feature in words.labels else values[feature]
            picture = dependence_charts.curves_of(mean, own_rows, own)
            sql = query("dependence", self.rows.drawn(), model=draft.model, output=output, feature=feature)
            draft.add("dependence", picked, picture, sql, self.rows.note(), output=output)
        return means

    def add_surfaces(self, strongest: list[tuple[str, str]]) -> None:
        draft, rows = self.draft, self.rows.sample.rows[:SURFACE_ROWS]
        for pair_index, pair in enumerate(strongest):
            counts = {name: len(rows[name].drop_null().unique()) * (name in draft.coverage.categories) for name in pair}
            across, up = sorted(pair, key=counts.__getitem__)  # Many labels fit better down the side.
            points = min(max(SURFACE_POINTS, counts[up]), draft.coverage.max_surface_labels)
            result = frame_of(draft.context, dependence_surface, rows, feature=across, other_feature=up, points=points)
            note = f"Only the {points} most common labels are drawn. " * (counts[up] > points)
            surfaces, relation = grouped(result, "output"), draft.saved.keep(f"surface_{pair_index + 1}", result)
            for index, output in enumerate(draft.coverage.outputs):
                picture = dependence_charts.surface(draft.words.worded(surfaces[output]))
                picture = replace(
                    picture, title=f"Dependence on {' and '.join(map(draft.words.titles.__getitem__, pair))}"
                )
                sql = query("surface", relation=relation, output=output)
                draft.add("surface", (index, pair_index), picture, sql, note + self.rows.note(len(rows)), output=output)

    def add_dendrogram(self) -> None:
        draft = self.draft
        ranked = list(draft.coverage.sizes.mean(axis=1).sort_values(ascending=False, kind="stable").index)
        if len(ranked) < 2:
            return
        features = ranked[:DENDROGRAM_FEATURES] if len(ranked) > DENDROGRAM_FEATURES else None
        result = frame_of(draft.context, feature_dendrogram, self.rows.sample.rows, features=features)
        sql = query("dendrogram", relation=draft.saved.keep("dendrogram", result))
        note = some_of(DENDROGRAM_FEATURES, len(ranked), "features, those that matter most")
        picture = pair_charts.dendrogram(draft.words.worded(result))
        draft.figures.add("dendrogram", (), picture, sql, f"{note} {self.rows.note()}")

    def add_permutation(self) -> None:
        draft, sample = self.draft, self.rows.sample.take(np.flatnonzero(self.rows.sample.is_known))
        targets = sample.rows.select(sample.columns.targets)
        metric, if_constant = ("r2", "mae") if draft.coverage.info["task"] == "regression" else ("auc", "accuracy")
        if any(len(column.unique()) < 2 for column in targets.columns):
            metric = if_constant
        features = [name for name in draft.context.model.feature_names if name not in draft.coverage.fixed]
        result = frame_of(
            draft.context, permutation_importance, sample.rows, target=targets, metric=metric, features=features
        )
        sql = query("permutation", relation=draft.saved.keep("permutation", result))
        picture = importance_charts.permutation(draft.words.worded(result))
        draft.add("permutation", (), picture, sql, f"{self.rows.review_note()} {WHY_PERMUTATION_DIFFERS}")

    def add_waterfall(self) -> None:
        """waterfall.js fills in the key, the title and the marks of the row that the reader picks."""
        draft = self.draft
        why = f"report_why as (from {explained(draft.model, self.rows.columns.key, self.method)})"
        top = row_picker.n_steps(draft.context.model) - (len(draft.context.model.columns) > row_picker.TOP + 1)
        for index, output in enumerate(draft.coverage.outputs):
            picture = row_picker.picture(draft.words, output, "", ["", ""], np.zeros(1), ["", ""])
            sql = query("waterfall", self.rows.only(KEY_BLANK), why, output=output, top=top)
            reading = picture.reading + f" {ABOUT_BASELINE}" * draft.words.scale.startswith("rescaled")
            draft.figures.add("waterfall", (index,), replace(picture, reading=reading), sql)


def _values_tried(result: pd.DataFrame) -> pd.Series:
    return result["value_text"] if date_axes.has_labels(result) else result["value"]
