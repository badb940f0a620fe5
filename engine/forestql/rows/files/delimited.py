"""CSV files and spreadsheets. The header is the line that names the columns being looked for."""

import csv
import io
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import reduce
from itertools import islice
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv as arrow_csv

from forestql.errors import ForestQLError, listed
from forestql.names import folded, locate
from forestql.rows.files.date_formats import DateReader
from forestql.rows.files.description import File
from forestql.rows.files.text_values import Notation, decimal_mark
from forestql.rows.source import Expected, Source

SAMPLE_SIZE = 1 << 20
TITLE_LINES = 100  # How far down a header may stand.
SAMPLE_CELLS = 100_000
DELIMITERS = ",;\t|"
ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252"]

Grid = list[list[str]]


def from_text(path: Path, file: File, expected: Expected) -> Source:
    text, encoding = _sample(path, file.encoding)
    readers = {each: csv.reader(io.StringIO(text, newline=None), delimiter=each) for each in DELIMITERS}
    try:
        tops = {each: [(line, own.line_num) for line in islice(own, TITLE_LINES)] for each, own in readers.items()}
        ranks = {each: _header([line for line, _ in top], file, expected) for each, top in tops.items()}
        delimiter = max(DELIMITERS, key=lambda each: ranks[each][0])
        header, top = ranks[delimiter][1], [line for line, _ in tops[delimiter]]
        names = _names(path, top, header, file)
        sample = [*top[header + 1 :], *islice(readers[delimiter], SAMPLE_CELLS // len(names))]
    except csv.Error as error:
        raise ForestQLError(f"Cannot read {path.name} as CSV: {error}. Is a quote left open?") from error
    schema = pa.schema({str(place): pa.string() for place in range(len(names))})
    skipped = tops[delimiter][header][1] if header >= 0 else 0
    is_padded = _is_padded([row for row in [top[max(header, 0)], *sample] if len(row) == len(names) and any(row)])

    def read(wanted: Sequence[int]) -> Iterator[pa.Table]:
        yield _cells(schema.empty_table(), wanted, is_padded)
        layout = arrow_csv.ReadOptions(
            column_names=schema.names, skip_rows=skipped, encoding=encoding, block_size=8 << 20
        )
        parsing = arrow_csv.ParseOptions(
            delimiter=delimiter, newlines_in_values=True, invalid_row_handler=_unless_blank
        )
        try:
            batches = (
                arrow_csv.open_csv(path, layout, parsing, arrow_csv.ConvertOptions(column_types=schema))
                if sample
                else ()
            )
            for batch in batches:
                yield _cells(pa.Table.from_batches([batch]), wanted, is_padded)
        except (OSError, UnicodeError, pa.ArrowException) as error:
            remedy = " Name its encoding with --encoding." * ("UTF8" in str(error) or isinstance(error, UnicodeError))
            raise ForestQLError(f"Cannot read {path.name}: {error}.{remedy}") from error

    _require_header(path, names, file, expected)
    notation = replace(
        _notation(names, sample, read, file, expected, points_are_plain=delimiter != ";"),
        assumes_1252=encoding == "cp1252" and file.encoding is None,
        is_padded=is_padded,
    )
    return Source(path.name, names, len(names), read, notation=notation)


def from_workbook(path: Path, file: File, expected: Expected) -> Source:
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        book = CalamineWorkbook.from_path(path)
        if file.sheet not in (None, *book.sheet_names):
            raise ForestQLError(f"{path.name} has no sheet {file.sheet!r}. It has: {listed(book.sheet_names)}.")
        sheets = {
            name: [list(map(_cell_text, line)) for line in book.get_sheet_by_name(name).to_python()]
            for name in ([file.sheet] if file.sheet else book.sheet_names)
        }
    except CalamineError as error:
        raise ForestQLError(f"Cannot read {path.name} as a workbook: {error}") from error
    ranks = {name: _header(grid[:TITLE_LINES], file, expected) for name, grid in sheets.items()}
    best = max(ranks, key=lambda name: ranks[name][0])
    if len(rivals := [name for name in ranks if ranks[name][0][0] == ranks[best][0][0] > 0]) > 1:
        raise ForestQLError(
            f"The sheets {listed(rivals)} of {path.name} all have the columns. Choose one with --sheet."
        )
    header = ranks[best][1]
    names, lines = _names(path, sheets[best], header, file), sheets[best][header + 1 :]
    table = pa.table(
        {str(place): pa.array([line[place] for line in lines], pa.string()) for place in range(len(names))}
    )

    def read(wanted: Sequence[int]) -> list[pa.Table]:
        return [_cells(table, wanted, is_padded=False)]

    notation = _notation(names, lines[: SAMPLE_CELLS // len(names)], read, file, expected, points_are_plain=True)
    return Source(path.name, names, len(names), read, notation=notation)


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


def _header(top: Grid, file: File, expected: Expected) -> tuple[tuple[int, int], int]:
    """How well the best line does as a header, and its place; -1 if the user has named the columns."""
    if file.columns:
        return (int(any(len(line) == len(file.columns) for line in top)), max(map(len, top), default=0)), -1
    wanted = set(map(folded, expected.names))
    ranks, widest = [], 0
    for row in top:
        found, width = wanted.intersection(map(folded, row)), sum(map(bool, row))
        # Below a full row, cells such as 1 and 2 are data, even if the model's columns have those names.
        is_data = width <= widest and all(map(str.isdigit, found))
        ranks.append((0 if is_data else len(found), width))
        widest = max(widest, width)
    return (max(ranks), ranks.index(max(ranks))) if ranks else ((0, 0), 0)


def _require_header(path: Path, names: list[str], file: File, expected: Expected) -> None:
    present = set(map(folded, names))
    absent = [name for name in expected.names if folded(name) not in present]
    # Names that are numbers may be found in a row of data by chance.
    if absent and not file.columns and all(name in absent or name.isdigit() for name in expected.names):
        raise ForestQLError(
            f"{path.name} has no column {listed(absent, 3)}. It starts: {listed(names, 5)}. If it has no "
            "header, name its columns with --columns (in Python, forestql.File)."
        )


def _is_padded(rows: Grid) -> bool:
    """Whether spaces are the layout of the whole file: one follows or precedes every delimiter, or columns line up."""
    if not rows or len(rows[0]) < 2:
        return False
    return (
        all(cell[:1] in " " for row in rows for cell in row[1:])
        or all(cell[-1:] in " " for row in rows for cell in row[:-1])
        or (len(rows) > 2 and len({tuple(map(len, row[:-1])) for row in rows}) == 1 and " " in "".join(rows[0]))
    )


def _names(path: Path, top: Grid, header: int, file: File) -> list[str]:
    if not any(map(any, top)):
        raise ForestQLError(f"{path.name} is empty.")
    if not file.columns:
        return [name.strip() for name in top[header]]
    first = next(line for line in top if any(line))
    if len(first) != len(file.columns):
        raise ForestQLError(f"--columns has {len(file.columns)} names, but {path.name} has {len(first)} columns.")
    if set(map(folded, first)) == set(map(folded, file.columns)):
        raise ForestQLError(f"{path.name} has a header already. Leave --columns out.")
    return list(file.columns)


def _notation(
    names: list[str],
    sample: Grid,
    read: Callable[[Sequence[int]], Iterable[pa.Table]],
    file: File,
    expected: Expected,
    *,
    points_are_plain: bool,
) -> Notation:
    numbers = set(map(folded, names if expected.numbers is None else expected.numbers))
    columns: dict[str | None, pa.Array] = {
        name: pa.array([row[index] for row in sample if len(row) == len(names)], pa.string())
        for index, name in enumerate(names)
        if folded(name) in numbers
    }
    decimal = file.decimal or decimal_mark(columns, points_are_plain=points_are_plain)
    dates = DateReader(lambda name: pa.concat_tables(read(locate([name], names)))[0])
    return Notation(decimal, file.labels, points_are_plain=points_are_plain, dates=dates)


def _unless_blank(row: Any) -> str:
    """What to do with a line that has too few or too many cells."""
    return "error" if row.text.strip(DELIMITERS + " \x1a") else "skip"


def _cells(table: pa.Table, wanted: Sequence[int], is_padded: bool) -> pa.Table:
    """The wanted columns of the lines that are not blank, with NULL for an empty cell."""

    def filled(column: pa.ChunkedArray) -> pa.ChunkedArray:
        return pc.not_equal(pc.utf8_trim_whitespace(column), "")

    def cell(column: pa.ChunkedArray) -> pa.ChunkedArray:
        column = pc.utf8_trim(column, " ") if is_padded else column
        return pc.if_else(empty, None, column) if pc.any(empty := pc.equal(column, "")).as_py() else column

    if not pc.all(filled(table[0])).as_py():
        table = table.filter(reduce(pc.or_, map(filled, table.columns)))
    _refuse_totals(table)
    return pa.table([cell(table[place]) for place in wanted], [str(number) for number in range(len(wanted))])


def _refuse_totals(table: pa.Table) -> None:
    """A line of sums would pass for a row. It is told from a row labelled Total by its blanks, or by ids above it."""
    for line in table.filter(
        pc.match_substring_regex(table[0], r"(?i)^\s*(grand |sub)?(totals?|sum):?\s*$")
    ).to_pylist():
        if "" in line.values() or table[0][0].as_py().isdigit():
            raise ForestQLError(f"The file has a line of sums, {line['0']!r}, among its rows. Remove it.")


def _cell_text(value: Any) -> str:
    return str(int(value)) if isinstance(value, float) and value.is_integer() else str(value)
