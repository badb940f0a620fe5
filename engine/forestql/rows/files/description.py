"""`File`: a data file, with the options for reading it. `import forestql` loads this, so it imports little."""

import os
from collections.abc import Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class File:
    """Pass this as `rows` when a plain path is refused as ambiguous. The error says which option settles it."""

    path: str | os.PathLike[str]
    encoding: str | None = None  # Such as cp1250 or shift_jis.
    decimal: str | None = None  # "." or ",".
    columns: Sequence[str] | None = None  # The names of all columns, for a file with no header.
    sheet: str | None = None
    labels: str | None = None  # "loose" reads ev, or EV and a space, as the label EV; "exact" reads it as unseen.
