"""What the report covers: which outputs and features, and how many marks each chart can afford."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product
from typing import Any

import pandas as pd

from forestql.checks import limits
from forestql.errors import ForestQLError, listed
from forestql.execution.context import Context
from forestql.execution.feature_names import positions_of
from forestql.names import Names, names_of

MAX_DETAILED_PANELS = 200  # With more panels than this, each chart gets fewer marks.
CATEGORIES = "select feature from fql.features where model = ? and kind = 'category'"


@dataclass(frozen=True)
class Coverage:
    info: dict[str, Any]  # The model's row of fql.models.
    stats: pd.DataFrame  # Its rows of fql.split_stats, the most important first.
    outputs: list[dict[str, Any]]  # The rows of fql.outputs that the reader can pick.
    features: list[str]  # Those that the reader can pick.
    categories: list[str]  # All of the model's features that hold labels.

    @property
    def model(self) -> str:
        return self.info["model"]

    @property
    def output_names(self) -> list[str]:
        return [row["output"] for row in self.outputs]

    @property
    def withheld(self) -> list[str]:
        """The categories that the reader cannot pick. The file holds none of their labels."""
        return [name for name in self.categories if name not in self.features]

    def panels(self) -> Iterator[tuple[tuple[int, int], str, str]]:
        """The values of the two pickers, and the output and feature that they stand for."""
        for (output_index, output), (feature_index, feature) in product(
            enumerate(self.output_names), enumerate(self.features)
        ):
            yield (output_index, feature_index), output, feature

    @property
    def n_dots(self) -> int:
        return 400 if self._is_detailed else 150

    @property
    def n_ice_curves(self) -> int:
        return 25 if self._is_detailed else 8

    @property
    def _is_detailed(self) -> bool:
        return len(self.outputs) * max(len(self.features), 25) <= MAX_DETAILED_PANELS


def choose(context: Context, stats: pd.DataFrame, features: Names, outputs: Names) -> Coverage:
    known = {row["output"]: row for row in context.model.outputs.to_pylist()}
    asked = list(dict.fromkeys(map(str, names_of(outputs)))) or list(known)[: limits.MAX_REPORT_OUTPUTS]
    if unknown := [name for name in asked if name not in known]:
        raise ForestQLError(f"The model has no output {listed(unknown)}. It has: {listed(known)}.")
    if len(asked) > limits.MAX_REPORT_OUTPUTS:
        raise ForestQLError(f"A report holds at most {limits.MAX_REPORT_OUTPUTS} outputs, not {len(asked)}.")
    max_features = limits.MAX_REPORT_PANELS // len(asked)
    if features is None:
        chosen = list(stats["feature"][:max_features])
    else:
        chosen = [context.model.feature_names[position] for position in positions_of(context, features)]
    if len(chosen) > max_features:
        raise ForestQLError(f"A report on these outputs holds at most {max_features} features, not {len(chosen)}.")
    categories = [name for (name,) in context.session.run(CATEGORIES, context.name)]
    return Coverage(context.model.info, stats, [known[name] for name in asked], chosen, categories)
