"""What the user can tell an importer that the model itself does not."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from forestql.duck.session import Session


@dataclass(frozen=True)
class Hints:
    missing: float | None = None  # A number that XGBoost reads as a missing value.
    rows: Any = None  # A sample of real rows, in any form that forestql reads.
    session: Session | None = None  # Where `rows` is, if it is the name of a table.
    feature_names: Sequence[str] | None = None  # Names for the columns of a model that was fitted on an array.
    steps: Sequence[Any] = ()  # The fitted steps that `rows` go through on their way to the estimator.
    derived: Mapping[str, str] | None = None  # SQL for the outputs of a step that mixes columns, by their names.


NO_HINTS = Hints()
