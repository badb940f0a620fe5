"""`File`: a data file, with the options for reading it. `import forestql` loads this, so it imports little."""

import os
from collections.abc import Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class File:
    """Pass this as `rows` when a plain path is refused as ambiguous. The error says which option settles it.

    Parameters:
        path: The file.
        encoding: Its encoding, such as cp1250 or shift_jis.
        decimal: Its decimal mark, "." or ",".
        columns: The names of all its columns, if it has no header.
        sheet: The sheet of a workbook.
        labels: "loose" reads ev, or EV and a space, as the label EV. "exact" reads it as unseen.

    Example:
        customers.to_csv("customers.csv", sep=";", decimal=",", index=False)
        forest.predict(forestql.File("customers.csv", decimal=","))
    """

    path: str | os.PathLike[str]
    encoding: str | None = None
    decimal: str | None = None
    columns: Sequence[str] | None = None
    sheet: str | None = None
    labels: str | None = None
