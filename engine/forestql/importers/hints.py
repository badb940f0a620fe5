"""What the user can tell an importer that the model itself does not."""

from dataclasses import dataclass
from typing import Any

from forestql.duck.session import Session


@dataclass(frozen=True)
class Hints:
    missing: float | None = None  # A number that XGBoost reads as a missing value.
    rows: Any = None  # A sample of real rows, in any form that forestql reads.
    session: Session | None = None  # Where `rows` is, if it is the name of a table.


NO_HINTS = Hints()
