"""CSV files as rows, with any common delimiter."""

import csv
import io
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

import pyarrow as pa
from pyarrow import csv as arrow_csv

from forestql.errors import ForestQLError
from forestql.rows.files.data_rows import SAMPLE_FIELDS, find_notation, select_fields
from forestql.rows.files.description import File
from forestql.rows.files.headers import MAX_TITLE_ROWS, TextRows, column_names, find_header, require_header
from forestql.rows.source import Expected, Source

SAMPLE_SIZE = 1 << 20
BLOCK_BYTES = 8 << 20
DELIMITERS = ",;\t|"
ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252"]


class Layout(NamedTuple):
    """What the start of a file shows about the whole of it."""

    delimiter: str
    names: list[str]
    skipped_lines: int  # The header and any titles above it. A quoted field may span several lines.
    sample: TextRows  # The first rows of data.
    is_padded: bool


def from_csv(path: Path, file: File, expected: Expected) -> Source:
    text, encoding = _sample(path, file.encoding)
    try:
        layout = _find_layout(path, text, file, expected)
    except csv.Error as error:
        raise ForestQLError(f"Cannot read {path.name} as CSV: {error}. Is a quote left open?") from error
    require_header(path, layout.names, file, expected)

    def read(indices: Sequence[int]) -> Iterator[pa.Table]:
        for table in _tables(path, encoding, layout):
            yield select_fields(table, indices, is_padded=layout.is_padded)

    notation = replace(
        find_notation(layout.names, layout.sample, read, file, expected, points_are_plain=layout.delimiter != ";"),
        assumes_1252=encoding == "cp1252" and file.encoding is None,
        is_padded=layout.is_padded,
    )
    return Source(path.name, layout.names, len(layout.names), read, notation=notation)


def _sample(path: Path, encoding: str | None) -> tuple[str, str]:
    """The start of the file as text, and its encoding."""
    import chardet

    if encoding is None:
        with pa.input_stream(path) as stream:
            start = stream.read(SAMPLE_SIZE)
        found = chardet.detect(start, max_bytes=SAMPLE_SIZE, include_encodings=ENCODINGS, compat_names=False)
        if (encoding := found["encoding"]) is None:
            raise ForestQLError(f"{path.name} does not look like text. If it is, name its encoding with --encoding.")
    try:
        with io.TextIOWrapper(pa.input_stream(path), encoding) as text:
            return (text.read(SAMPLE_SIZE) + text.readline(SAMPLE_SIZE)).removeprefix("\ufeff"), encoding
    except (UnicodeError, LookupError):
        raise ForestQLError(f"{path.name} is not text in {encoding}. Name its encoding with --encoding.") from None


def _find_layout(path: Path, text: str, file: File, expected: Expected) -> Layout:
    """Choose the delimiter that gives the best header."""

    def rows_by(delimiter: str) -> Any:
        return csv.reader(io.StringIO(text, newline=None), delimiter=delimiter)

    tops = {each: list(islice(rows_by(each), MAX_TITLE_ROWS)) for each in DELIMITERS}
    headers = {each: find_header(top, file, expected) for each, top in tops.items()}
    delimiter = max(DELIMITERS, key=lambda each: headers[each].score)
    top, header = tops[delimiter], headers[delimiter]
    names = column_names(path, top, header, file)

    reader = rows_by(delimiter)
    n_skipped_rows = len(list(islice(reader, header.row + 1)))
    skipped_lines = reader.line_num
    sample = list(islice(reader, len(top) - n_skipped_rows + SAMPLE_FIELDS // len(names)))
    full_rows = [row for row in [top[max(header.row, 0)], *sample] if len(row) == len(names) and any(row)]
    return Layout(delimiter, names, skipped_lines, sample, _is_padded(full_rows))


def _is_padded(rows: TextRows) -> bool:
    """Whether spaces are the layout of the whole file: one follows or precedes every delimiter, or columns line up."""
    if not rows or len(rows[0]) < 2:
        return False
    space_follows = all(field[:1] in ("", " ") for row in rows for field in row[1:])
    space_precedes = all(field[-1:] in ("", " ") for row in rows for field in row[:-1])
    widths = {tuple(map(len, row[:-1])) for row in rows}
    is_aligned = len(rows) > 2 and len(widths) == 1 and " " in "".join(rows[0])
    return space_follows or space_precedes or is_aligned


def _tables(path: Path, encoding: str, layout: Layout) -> Iterator[pa.Table]:
    """The file's rows in batches of text, after an empty one that gives the types."""
    schema = pa.schema({str(index): pa.string() for index in range(len(layout.names))})
    yield schema.empty_table()
    if not layout.sample:
        return
    reading = arrow_csv.ReadOptions(
        column_names=schema.names, skip_rows=layout.skipped_lines, encoding=encoding, block_size=BLOCK_BYTES
    )
    parsing = arrow_csv.ParseOptions(
        delimiter=layout.delimiter, newlines_in_values=True, invalid_row_handler=_skip_if_blank
    )
    try:
        for batch in arrow_csv.open_csv(path, reading, parsing, arrow_csv.ConvertOptions(column_types=schema)):
            yield pa.Table.from_batches([batch])
    except (OSError, UnicodeError, pa.ArrowException) as error:
        is_undecoded = "UTF8" in str(error) or isinstance(error, UnicodeError)
        remedy = " Name its encoding with --encoding." if is_undecoded else ""
        raise ForestQLError(f"Cannot read {path.name}: {error}.{remedy}") from error


def _skip_if_blank(row: Any) -> str:
    """Tell Arrow what to do with a row that has too few or too many fields."""
    return "error" if row.text.strip(DELIMITERS + " \x1a") else "skip"
