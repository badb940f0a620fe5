"""Finding the header of a CSV file or a sheet: the row that names the columns being looked for."""

from pathlib import Path
from typing import NamedTuple

from forestql.errors import ForestQLError, listed
from forestql.names import folded
from forestql.rows.files.description import File
from forestql.rows.source import Expected

MAX_TITLE_ROWS = 100  # How far down a header may be.

TextRows = list[list[str]]


class Header(NamedTuple):
    """The row that does best as a header."""

    n_found: int  # How many of the wanted names it has.
    width: int  # How many of its fields are filled.
    row: int  # -1 if the user has named the columns.

    @property
    def score(self) -> tuple[int, int]:
        return self.n_found, self.width


def find_header(top: TextRows, file: File, expected: Expected) -> Header:
    """The first of the rows that have the most wanted names, and then the most fields."""
    if file.columns:
        has_their_width = any(len(row) == len(file.columns) for row in top)
        return Header(int(has_their_width), max(map(len, top), default=0), row=-1)
    wanted = set(map(folded, expected.names))
    candidates, widest = [], 0
    for index, row in enumerate(top):
        found, width = wanted.intersection(map(folded, row)), sum(map(bool, row))
        # Below a full row, fields such as 1 and 2 are data, even if the model's columns have those names.
        is_data = width <= widest and all(map(str.isdigit, found))
        candidates.append(Header(0 if is_data else len(found), width, index))
        widest = max(widest, width)
    return max(candidates, key=lambda each: each.score, default=Header(0, 0, 0))


def column_names(path: Path, top: TextRows, header: Header, file: File) -> list[str]:
    """The names in the header, or those that the user has given if they fit the file."""
    if not any(map(any, top)):
        raise ForestQLError(f"{path.name} is empty.")
    if not file.columns:
        return [name.strip() for name in top[header.row]]
    first = next(row for row in top if any(row))
    if len(first) != len(file.columns):
        raise ForestQLError(f"--columns has {len(file.columns)} names, but {path.name} has {len(first)} columns.")
    if set(map(folded, first)) == set(map(folded, file.columns)):
        raise ForestQLError(f"{path.name} has a header already. Leave --columns out.")
    return list(file.columns)


def require_header(path: Path, names: list[str], file: File, expected: Expected) -> None:
    """Refuse a file that seems to have no header."""
    present = set(map(folded, names))
    absent = [name for name in expected.names if folded(name) not in present]
    # Names that are numbers may be found in a row of data by chance.
    if absent and not file.columns and all(name in absent or name.isdigit() for name in expected.names):
        raise ForestQLError(
            f"{path.name} has no column {listed(absent, 3)}. It starts: {listed(names, 5)}. If it has no "
            "header, name its columns with --columns (in Python, forestql.File)."
        )
