"""The charts that need rows."""

from dataclasses import dataclass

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
from forestql.execution.context import Context
from forestql.explanations.contributions import average_contributions, explain
from forestql.explanations.dependence import dependence_surface, partial_dependence
from forestql.explanations.permutation_importance import permutation_importance
from forestql.explanations.redundancy import feature_dendrogram
from forestql.report.coverage import Coverage
from forestql.report.kept_rows import KEY, KeptRows
from forestql.report.packing import Figures, by_panel, grouped
from forestql.report.running import frame_of
from forestql.report.statements import Origin, contribution_query, query, stored

DENDROGRAM_FEATURES = 60
SURFACE_POINTS = 15
WITHHELD = "(not shown)"


@dataclass(frozen=True)
class RowFigures:
    figures: Figures
    context: Context
    coverage: Coverage
    method: str
    kept: KeptRows
    sample: KeptRows  # In the order of its hashes, so that any first part of it is a sample too.
    n_rows: int
    origin: Origin

    def add_averages(self) -> pd.Series:
        """Returns the mean size of each feature's contributions."""
        result = frame_of(self.context, average_contributions, self.sample.rows, method=self.method)
        averages = grouped(result, "output")
        for index, output in enumerate(self.coverage.output_names):
            sql = self._view + contribution_query(
                "averages", self.coverage.model, self.origin, self.method, output=output
            )
            self.figures.add("averages", (index,), contribution_charts.averages(averages[output]), sql, self._note())
        return result.groupby("feature", sort=False)["mean_abs"].mean()

    def add_dots(self) -> None:
        rows = self.sample.rows[: self.coverage.n_dots]
        explained, note = self._explain(rows), self._note(len(rows))
        by_output, by_feature = grouped(explained, "output"), by_panel(explained)

        def sql(name: str, **values: str) -> str:
            own = contribution_query(name, self.coverage.model, self.origin, self.method, **values)
            return self.origin.sample(len(rows)) + own

        for index, output in enumerate(self.coverage.output_names):
            picture = scatter_charts.beeswarm(by_output[output])
            self.figures.add("beeswarm", (index,), picture, sql("contributions", output=output), note)
        for picked, output, feature in self.coverage.panels():
            picture = scatter_charts.contribution_by_value(by_feature[output, feature])
            own = sql("feature_contributions", output=output, feature=feature)
            self.figures.add("contribution", picked, picture, own, note)

    def add_dependence(self) -> None:
        rows, features = self.sample.rows, self.coverage.features
        means = frame_of(self.context, partial_dependence, rows, features=features)
        tried = grouped(means[means["output"] == self.coverage.output_names[0]], "feature")
        grid = {name: _values_tried(result) for name, result in tried.items()}
        few = rows[: self.coverage.n_ice_curves]
        ice = frame_of(self.context, partial_dependence, few, features=features, grid=grid, ice=True, key=KEY)
        averaged, single, values = by_panel(means), by_panel(ice), rows.select(features).to_pandas()
        for picked, output, feature in self.coverage.panels():
            picture = dependence_charts.curves_of(averaged[output, feature], single[output, feature], values[feature])
            sql = self._view + query("dependence", model=self.coverage.model, output=output, feature=feature)
            self.figures.add("dependence", picked, picture, sql, self._note())

    def add_surfaces(self, strongest: list[tuple[str, str]]) -> None:
        for pair_index, pair in enumerate(strongest):
            result = frame_of(
                self.context,
                dependence_surface,
                self.sample.rows,
                feature=pair[0],
                other_feature=pair[1],
                points=SURFACE_POINTS,
            )
            surfaces = grouped(result, "output")
            call = self._view + stored("dependence_surface", "report_surface", *pair, points=SURFACE_POINTS)
            for index, output in enumerate(self.coverage.output_names):
                picture, sql = dependence_charts.surface(surfaces[output]), call + query("surface", output=output)
                self.figures.add("surface", (index, pair_index), picture, sql, self._note())

    def add_dendrogram(self) -> None:
        ranked = list(self.coverage.stats["feature"])
        if len(ranked) < 2:
            return
        options = {"features": ranked[:DENDROGRAM_FEATURES]} if len(ranked) > DENDROGRAM_FEATURES else {}
        result = frame_of(self.context, feature_dendrogram, self.sample.rows, features=options.get("features"))
        picture = pair_charts.dendrogram(result)
        sql = self._view + stored("feature_dendrogram", "report_dendrogram", **options) + query("dendrogram")
        note = some_of(DENDROGRAM_FEATURES, len(ranked), "features, those with the most gain")
        self.figures.add("dendrogram", (), picture, sql, f"{note} {self._note()}")

    def add_permutation(self, targets: pa.Table) -> dict[str, float]:
        """Returns the model's metrics with nothing shuffled."""
        metrics = ["r2", "mae"] if self.coverage.info["task"] == "regression" else ["auc", "accuracy"]
        if any(len(column.unique()) < 2 for column in targets.columns):  # The first of each needs a target that varies.
            metrics = metrics[1:]
        result = frame_of(self.context, permutation_importance, self.sample.rows, target=targets, metric=metrics)
        names = targets.column_names[0] if targets.num_columns == 1 else targets.column_names
        sql = self._view + stored("permutation_importance", "report_importance", names, metric=metrics[0])
        picture = importance_charts.permutation(result[result["metric"] == metrics[0]])
        self.figures.add("permutation", (), picture, sql + query("permutation"), self._note())
        return dict(zip(result["metric"], result["baseline"], strict=True))

    def add_waterfalls(self) -> list[dict[str, list[tuple[int, str]]]]:
        """Returns, for each output, the row picker's groups of values and texts."""
        notable = [self.kept.notable(output["position"]) for output in self.coverage.outputs]
        indexes = np.unique(np.concatenate([each for sorts in notable for each in sorts.values()]))
        explained = self._explain(self.kept.rows.take(indexes))
        by_row = grouped(
            explained.assign(kept_row=indexes.repeat(len(explained) // len(indexes))), ["output", "kept_row"]
        )
        choices = []
        for output_index, (output, sorts) in enumerate(zip(self.coverage.outputs, notable, strict=True)):
            name = output["output"]
            own = contribution_query("contributions", self.coverage.model, self.origin, self.method, output=name)
            for row in np.unique(np.concatenate(list(sorts.values()))):
                picture = contribution_charts.waterfall(by_row[name, row])
                sql = self.origin.row(self.kept.key_texts[row])
                note = f"For this row: {self._outcome(row, output)}."
                self.figures.add("waterfall", (output_index, row), picture, sql + own, note)
            choices.append({sort: [self._choice(row, output) for row in rows] for sort, rows in sorts.items()})
        return choices

    def _explain(self, rows: pa.Table) -> pd.DataFrame:
        explained = frame_of(self.context, explain, rows, key=KEY, method=self.method)
        is_withheld = explained["feature"].isin(self.coverage.withheld)
        return explained.assign(value_text=explained["value_text"].astype(object).mask(is_withheld, WITHHELD))

    @property
    def _view(self) -> str:
        return self.origin.sample(len(self.sample))

    def _note(self, count: int | None = None) -> str:
        sampled = some_of(count or len(self.sample), self.n_rows, "rows, drawn at random")
        return sampled or f"All {self.n_rows:,} rows."

    def _choice(self, row: int, output: dict) -> tuple[int, str]:
        return int(row), f"{short(self.kept.key_texts[row], 24)}: {self._outcome(row, output)}"

    def _outcome(self, row: int, output: dict) -> str:
        prediction, actual = (each[row, output["position"]] for each in (self.kept.predictions, self.kept.actual))
        if output["label"] is None:
            return f"predicted {number(prediction)}" + ("" if np.isnan(actual) else f", actually {number(actual)}")
        label = short(output["label"], 20)
        truth = label if actual else short(output["other_label"] or f"not {label}", 24)
        is_chance = predicts_probability(self.coverage.info)
        predicted = f"{prediction:.1%} chance of {label}" if is_chance else f"score {number(prediction)} for {label}"
        return predicted + ("" if np.isnan(actual) else f", actually {truth}")


def _values_tried(result: pd.DataFrame) -> pd.Series:
    return result["value_text"] if date_axes.has_labels(result) else result["value"]
