"""Excel workbooks as rows."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pyarrow as pa

from forestql.errors import ForestQLError, listed
from forestql.rows.files.data_rows import SAMPLE_FIELDS, find_notation, select_fields
from forestql.rows.files.description import File
from forestql.rows.files.headers import MAX_TITLE_ROWS, TextRows, column_names, find_header
from forestql.rows.source import Expected, Source


def from_workbook(path: Path, file: File, expected: Expected) -> Source:
    """The sheet that the user has named, or else the one that has the wanted columns."""
    sheets = _read_sheets(path, file.sheet)
    headers = {name: find_header(rows[:MAX_TITLE_ROWS], file, expected) for name, rows in sheets.items()}
    best = max(headers, key=lambda name: headers[name].score)
    header = headers[best]
    tied = [name for name in headers if headers[name].n_found == header.n_found]
    if header.n_found and len(tied) > 1:
        raise ForestQLError(f"The sheets {listed(tied)} of {path.name} all have the columns. Choose one with --sheet.")
    names, rows = column_names(path, sheets[best], header, file), sheets[best][header.row + 1 :]
    table = pa.table({str(index): pa.array([row[index] for row in rows], pa.string()) for index in range(len(names))})

    def read(indices: Sequence[int]) -> list[pa.Table]:
        return [select_fields(table, indices, is_padded=False)]

    notation = find_notation(names, rows[: SAMPLE_FIELDS // len(names)], read, file, expected, points_are_plain=True)
    return Source(path.name, names, len(names), read, notation=notation)


def _read_sheets(path: Path, sheet: str | None) -> dict[str, TextRows]:
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        book = CalamineWorkbook.from_path(path)
        if sheet not in (None, *book.sheet_names):
            raise ForestQLError(f"{path.name} has no sheet {sheet!r}. It has: {listed(book.sheet_names)}.")
        return {
            name: [list(map(_text, row)) for row in book.get_sheet_by_name(name, load_merged_cells=False).to_python()]
            for name in ([sheet] if sheet else book.sheet_names)
        }
    except CalamineError as error:
        raise ForestQLError(f"Cannot read {path.name} as a workbook: {error}") from error


def _text(value: Any) -> str:
    return str(int(value)) if isinstance(value, float) and value.is_integer() else str(value)
