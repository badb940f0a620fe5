"""The charts that need rows."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
import pyarrow as pa

from forestql.charts import (
    contribution_charts,
    date_axes,
    dependence_charts,
    importance_charts,
    pair_charts,
    scatter_charts,
)
from forestql.charts.words import number, predicts_probability, short, some_of
from forestql.report.coverage import Contents
from forestql.report.kept_rows import KEY, Held
from forestql.report.packing import Figures, by_panel, grouped
from forestql.report.statements import Origin, contribution_query, query, stored

if TYPE_CHECKING:
    from forestql.forest import Forest

DENDROGRAM_FEATURES = 60
WITHHELD = "(not shown)"


@dataclass(frozen=True)
class RowFigures:
    figures: Figures
    forest: "Forest"
    contents: Contents
    method: str
    held: Held
    sample: Held  # In the order of its lots, so that any first part of it is a sample too.
    n_rows: int
    origin: Origin

    def add_averages(self) -> pd.Series:
        """Returns the mean size of each feature's contributions."""
        lines = self.forest.average_contributions(self.sample.rows, method=self.method)
        averages = grouped(lines, "output")
        for place, output in enumerate(self.contents.output_names):
            sql = self._view + contribution_query(
                "averages", self.contents.model, self.origin, self.method, output=output
            )
            self.figures.add("averages", (place,), contribution_charts.averages(averages[output]), sql, self._note())
        return lines.groupby("feature", sort=False)["mean_abs"].mean()

    def add_dots(self) -> None:
        rows = self.sample.rows[: self.contents.n_dots]
        explained, note = self._explain(rows), self._note(len(rows))
        by_output, by_feature = grouped(explained, "output"), by_panel(explained)

        def sql(name: str, **values: str) -> str:
            own = contribution_query(name, self.contents.model, self.origin, self.method, **values)
            return self.origin.sample(len(rows)) + own

        for place, output in enumerate(self.contents.output_names):
            picture = scatter_charts.beeswarm(by_output[output])
            self.figures.add("beeswarm", (place,), picture, sql("contributions", output=output), note)
        for picked, output, feature in self.contents.panels():
            picture = scatter_charts.contribution_by_value(by_feature[output, feature])
            own = sql("feature_contributions", output=output, feature=feature)
            self.figures.add("contribution", picked, picture, own, note)

    def add_dependence(self) -> None:
        rows, features = self.sample.rows, self.contents.features
        means = self.forest.partial_dependence(rows, features)
        tried = grouped(means[means["output"] == self.contents.output_names[0]], "feature")
        grid = {name: _values_tried(lines) for name, lines in tried.items()}
        ice = self.forest.partial_dependence(rows[: self.contents.n_ice_lines], features, grid, ice=True, key=KEY)
        averaged, single, values = by_panel(means), by_panel(ice), rows.select(features).to_pandas()
        for picked, output, feature in self.contents.panels():
            picture = dependence_charts.curves_of(averaged[output, feature], single[output, feature], values[feature])
            sql = self._view + query("dependence", model=self.contents.model, output=output, feature=feature)
            self.figures.add("dependence", picked, picture, sql, self._note())

    def add_surfaces(self, strongest: list[tuple[str, str]]) -> None:
        for pair_place, pair in enumerate(strongest):
            surfaces = grouped(self.forest.dependence_surface(self.sample.rows, *pair, points=15), "output")
            call = self._view + stored("dependence_surface", "report_surface", *pair, points=15)
            for place, output in enumerate(self.contents.output_names):
                picture, sql = dependence_charts.surface(surfaces[output]), call + query("surface", output=output)
                self.figures.add("surface", (place, pair_place), picture, sql, self._note())

    def add_dendrogram(self) -> None:
        ranked = list(self.contents.stats["feature"])
        if len(ranked) < 2:
            return
        options = {"features": ranked[:DENDROGRAM_FEATURES]} if len(ranked) > DENDROGRAM_FEATURES else {}
        picture = pair_charts.dendrogram(self.forest.feature_dendrogram(self.sample.rows, options.get("features")))
        sql = self._view + stored("feature_dendrogram", "report_dendrogram", **options) + query("dendrogram")
        note = some_of(DENDROGRAM_FEATURES, len(ranked), "features, those with the most gain")
        self.figures.add("dendrogram", (), picture, sql, f"{note} {self._note()}")

    def add_permutation(self, targets: pa.Table) -> dict[str, float]:
        """Returns the model's metrics with nothing shuffled."""
        metrics = ["r2", "mae"] if self.contents.info["task"] == "regression" else ["auc", "accuracy"]
        if any(len(column.unique()) < 2 for column in targets.columns):  # The first of each needs a target that varies.
            metrics = metrics[1:]
        lines = self.forest.permutation_importance(self.sample.rows, targets, metric=metrics)
        names = targets.column_names[0] if targets.num_columns == 1 else targets.column_names
        sql = self._view + stored("permutation_importance", "report_importance", names, metric=metrics[0])
        picture = importance_charts.permutation(lines[lines["metric"] == metrics[0]])
        self.figures.add("permutation", (), picture, sql + query("permutation"), self._note())
        return dict(zip(lines["metric"], lines["baseline"], strict=True))

    def add_waterfalls(self) -> list[dict[str, list[tuple[int, str]]]]:
        """Returns, for each output, the row picker's groups of values and texts."""
        notable = [self.held.notable(line["position"]) for line in self.contents.outputs]
        places = np.unique(np.concatenate([each for sorts in notable for each in sorts.values()]))
        explained = self._explain(self.held.rows.take(places))
        lines_of = grouped(explained.assign(place=places.repeat(len(explained) // len(places))), ["output", "place"])
        choices = []
        for output_place, (output, sorts) in enumerate(zip(self.contents.outputs, notable, strict=True)):
            name = output["output"]
            own = contribution_query("contributions", self.contents.model, self.origin, self.method, output=name)
            for row in np.unique(np.concatenate(list(sorts.values()))):
                picture, sql = (
                    contribution_charts.waterfall(lines_of[name, row]),
                    self.origin.row(self.held.key_texts[row]),
                )
                note = f"For this row: {self._outcome(row, output)}."
                self.figures.add("waterfall", (output_place, row), picture, sql + own, note)
            choices.append({sort: [self._choice(row, output) for row in rows] for sort, rows in sorts.items()})
        return choices

    def _explain(self, rows: pa.Table) -> pd.DataFrame:
        explained = self.forest.explain(rows, KEY, method=self.method)
        is_withheld = explained["feature"].isin(self.contents.withheld)
        return explained.assign(value_text=explained["value_text"].astype(object).mask(is_withheld, WITHHELD))

    @property
    def _view(self) -> str:
        return self.origin.sample(len(self.sample))

    def _note(self, count: int | None = None) -> str:
        sampled = some_of(count or len(self.sample), self.n_rows, "rows, drawn at random")
        return sampled or f"All {self.n_rows:,} rows."

    def _choice(self, row: int, output: dict) -> tuple[int, str]:
        return int(row), f"{short(self.held.key_texts[row], 24)}: {self._outcome(row, output)}"

    def _outcome(self, row: int, output: dict) -> str:
        prediction, actual = (each[row, output["position"]] for each in (self.held.predictions, self.held.actual))
        if output["label"] is None:
            return f"predicted {number(prediction)}" + ("" if np.isnan(actual) else f", actually {number(actual)}")
        label = short(output["label"], 20)
        truth = label if actual else short(output["other_label"] or f"not {label}", 24)
        is_chance = predicts_probability(self.contents.info)
        predicted = f"{prediction:.1%} chance of {label}" if is_chance else f"score {number(prediction)} for {label}"
        return predicted + ("" if np.isnan(actual) else f", actually {truth}")


def _values_tried(lines: pd.DataFrame) -> pd.Series:
    return lines["value_text"] if date_axes.has_labels(lines) else lines["value"]
