"""What the report covers: which outputs and features, and how many marks each chart can afford."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product
from typing import Any

import pandas as pd

from forestql.errors import ForestQLError, listed
from forestql.methods.arguments import positions_of
from forestql.methods.job import Job
from forestql.rows.names import Names, names_of

# These keep the file under 5 MB. A panel is one feature's three charts for one output.
MOST_OUTPUTS, MOST_PANELS, ROOMY_PANELS = 30, 600, 200


@dataclass(frozen=True)
class Contents:
    info: dict[str, Any]  # The model's line of fql.models.
    stats: pd.DataFrame  # Its lines of fql.split_stats, the most important first.
    outputs: list[dict[str, Any]]  # The lines of fql.outputs that the reader can pick.
    features: list[str]  # Those that the reader can pick.

    @property
    def model(self) -> str:
        return self.info["model"]

    @property
    def output_names(self) -> list[str]:
        return [line["output"] for line in self.outputs]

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
    asked = list(dict.fromkeys(map(str, names_of(outputs)))) or list(known)[:MOST_OUTPUTS]
    if unknown := [name for name in asked if name not in known]:
        raise ForestQLError(f"The model has no output {listed(unknown)}. It has: {listed(known)}.")
    if len(asked) > MOST_OUTPUTS:
        raise ForestQLError(f"A report holds at most {MOST_OUTPUTS} outputs, not {len(asked)}.")
    room = MOST_PANELS // len(asked)
    if features is None:
        chosen = list(stats["feature"][:room])
    elif len(chosen := [job.model.feature_names[position] for position in positions_of(job, features)]) > room:
        raise ForestQLError(f"A report on these outputs holds at most {room} features, not {len(chosen)}.")
    return Contents(job.model.info, stats, [known[name] for name in asked], chosen)
