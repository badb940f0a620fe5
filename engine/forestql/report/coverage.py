"""What the report covers: which outputs and features, and how many marks each chart can afford."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product
from typing import Any

import pandas as pd

from forestql.errors import ForestQLError, listed
from forestql.execution.job import Job
from forestql.execution.row_samples import positions_of
from forestql.names import Names, names_of

# These keep the file under 5 MB. A panel is one feature's three charts for one output.
MAX_OUTPUTS, MAX_PANELS, ROOMY_PANELS = 30, 600, 200
CATEGORIES = "select feature from fql.features where model = ? and kind = 'category'"


@dataclass(frozen=True)
class Contents:
    info: dict[str, Any]  # The model's line of fql.models.
    stats: pd.DataFrame  # Its lines of fql.split_stats, the most important first.
    outputs: list[dict[str, Any]]  # The lines of fql.outputs that the reader can pick.
    features: list[str]  # Those that the reader can pick.
    categories: list[str]  # All of the model's features that hold labels.

    @property
    def model(self) -> str:
        return self.info["model"]

    @property
    def output_names(self) -> list[str]:
        return [line["output"] for line in self.outputs]

    @property
    def withheld(self) -> list[str]:
        """The categories that the reader cannot pick. The file holds none of their labels."""
        return [name for name in self.categories if name not in self.features]

    def panels(self) -> Iterator[tuple[tuple[int, int], str, str]]:
        """The values of the two pickers, and the output and feature that they stand for."""
        for (place, output), (feature_place, feature) in product(
            enumerate(self.output_names), enumerate(self.features)
        ):
            yield (place, feature_place), output, feature

    @property
    def n_dots(self) -> int:
        return 400 if self._is_roomy else 150

    @property
    def n_ice_lines(self) -> int:
        return 25 if self._is_roomy else 8

    @property
    def _is_roomy(self) -> bool:
        return len(self.outputs) * max(len(self.features), 25) <= ROOMY_PANELS


def choose(job: Job, stats: pd.DataFrame, features: Names, outputs: Names) -> Contents:
    known = {line["output"]: line for line in job.model.outputs.to_pylist()}
    asked = list(dict.fromkeys(map(str, names_of(outputs)))) or list(known)[:MAX_OUTPUTS]
    if unknown := [name for name in asked if name not in known]:
        raise ForestQLError(f"The model has no output {listed(unknown)}. It has: {listed(known)}.")
    if len(asked) > MAX_OUTPUTS:
        raise ForestQLError(f"A report holds at most {MAX_OUTPUTS} outputs, not {len(asked)}.")
    room = MAX_PANELS // len(asked)
    if features is None:
        chosen = list(stats["feature"][:room])
    elif len(chosen := [job.model.feature_names[position] for position in positions_of(job, features)]) > room:
        raise ForestQLError(f"A report on these outputs holds at most {room} features, not {len(chosen)}.")
    categories = [name for (name,) in job.session.run(CATEGORIES, job.name)]
    return Contents(job.model.info, stats, [known[name] for name in asked], chosen, categories)
