"""What the report covers: which outputs and features, in what order, and how many marks each chart can afford."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import pandas as pd

from forestql.checks import limits
from forestql.errors import ForestQLError, listed
from forestql.execution.context import Context
from forestql.execution.feature_names import positions_of
from forestql.model.compiled import CompiledModel
from forestql.names import Names, names_of

MAX_DETAILED_PANELS = 200  # With more panels than this, each chart gets fewer marks.


@dataclass(frozen=True)
class Coverage:
    model: CompiledModel
    stats: pd.DataFrame  # The model's rows of fql.split_stats, the most gain first.
    outputs: list[str]  # Those that the reader can pick.
    sizes: pd.DataFrame  # Features by outputs: the mean absolute contribution, or with no rows the share of the gain.
    asked: list[str] | None  # The features that were asked for.
    fixed: frozenset[str]  # The inputs of derived features, if changing them gives rows that the model refuses.

    @cached_property
    def features(self) -> list[str]:
        """Those that the reader can pick. If not all fit, they are those that rank highest for any output."""
        best = self.sizes.rank(ascending=False, method="first").min(axis=1).sort_values(kind="stable").index
        if self.asked is None:
            return list(best[: limits.MAX_REPORT_PANELS // len(self.outputs)])
        return list(best[best.isin(self.asked)])

    def ranking(self, output: str) -> list[str]:
        """All features, in the one order that the findings, the picker and the charts of contributions share."""
        return list(self.sizes[output].sort_values(ascending=False, kind="stable").index)

    def leading(self, output: str, count: int) -> list[str]:
        """The highest ranked of those that can have a finding."""
        return [name for name in self.ranking(output) if name in self.varied][:count]

    @cached_property
    def categories(self) -> set[str]:
        return {column.name for column in self.model.columns if column.labels is not None}

    @cached_property
    def withheld(self) -> set[str]:
        """The categories that the reader cannot pick. The file holds none of their labels."""
        return self.categories - set(self.features)

    @cached_property
    def used(self) -> set[str]:
        """The features that the reader can pick, and that the model splits on or derives others from."""
        return set(self.features) & {*inputs_of(self.model), *self.stats["feature"][self.stats["n_splits"] > 0]}

    @cached_property
    def varied(self) -> set[str]:
        """Those of them that the report tries other values for."""
        return self.used - self.fixed

    def panels(self) -> Iterator[tuple[tuple[int, int], str, str]]:
        """For each used feature: the values of the two pickers, and the output and feature that they stand for."""
        for output_index, output in enumerate(self.outputs):
            for feature_index, feature in enumerate(self.features):
                if feature in self.used:
                    yield (output_index, feature_index), output, feature

    @property
    def info(self) -> dict[str, Any]:
        return self.model.info

    @property
    def n_dots(self) -> int:
        return 400 if self._is_detailed else 150

    @property
    def n_ice_curves(self) -> int:
        return 25 if self._is_detailed else 8

    @property
    def max_surface_labels(self) -> int:
        return 50 if len(self.outputs) <= 5 else 25

    @property
    def _is_detailed(self) -> bool:
        return len(self.outputs) * max(len(self.features), 25) <= MAX_DETAILED_PANELS


def inputs_of(model: CompiledModel) -> frozenset[str]:
    """The features that derived ones are computed from."""
    return frozenset(column.name for column in model.columns if column.is_input)


def chosen_outputs(context: Context, outputs: Names) -> list[str]:
    known = context.model.output_names
    asked = list(dict.fromkeys(map(str, names_of(outputs)))) or list(known)[: limits.MAX_REPORT_OUTPUTS]
    if unknown := [name for name in asked if name not in known]:
        raise ForestQLError(f"The model has no output {listed(unknown)}. It has: {listed(known)}.")
    if len(asked) > limits.MAX_REPORT_OUTPUTS:
        raise ForestQLError(f"A report holds at most {limits.MAX_REPORT_OUTPUTS} outputs, not {len(asked)}.")
    return asked


def chosen_features(context: Context, features: Names, n_outputs: int) -> list[str] | None:
    if features is None:
        return None
    chosen = [context.model.feature_names[position] for position in positions_of(context, features)]
    if len(chosen) > (max_features := limits.MAX_REPORT_PANELS // n_outputs):
        raise ForestQLError(f"A report on these outputs holds at most {max_features} features, not {len(chosen)}.")
    return chosen


def sizes_of(stats: pd.DataFrame, averages: pd.DataFrame | None, outputs: list[str]) -> pd.DataFrame:
    """Features of equal size stay in the order of their gain."""
    if averages is None:
        return pd.DataFrame(dict.fromkeys(outputs, stats.set_index("feature")["importance"].fillna(0)))
    return averages.pivot(index="feature", columns="output", values="mean_abs").loc[stats["feature"], outputs]
