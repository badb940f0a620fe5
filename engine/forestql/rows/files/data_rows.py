"""The rows below the header of a CSV file or a sheet, as columns of text."""

from collections.abc import Callable, Iterable, Sequence
from functools import reduce

import pyarrow as pa
import pyarrow.compute as pc

from forestql.errors import ForestQLError
from forestql.names import folded, locate
from forestql.rows.files.date_formats import DateReader
from forestql.rows.files.description import File
from forestql.rows.files.headers import TextRows
from forestql.rows.files.text_values import Notation, decimal_mark
from forestql.rows.source import Expected

SAMPLE_FIELDS = 100_000  # How many fields are looked at to find the notation.
TOTALS_LABEL = r"(?i)^\s*(grand |sub)?(totals?|sum):?\s*$"


def find_notation(
    names: list[str],
    sample: TextRows,
    read: Callable[[Sequence[int]], Iterable[pa.Table]],
    file: File,
    expected: Expected,
    *,
    points_are_plain: bool,
) -> Notation:
    """How the file writes numbers and dates, from a sample of its rows."""
    numbers = set(map(folded, names if expected.numbers is None else expected.numbers))
    columns: dict[str | None, pa.Array] = {
        name: pa.array([row[index] for row in sample if len(row) == len(names)], pa.string())
        for index, name in enumerate(names)
        if folded(name) in numbers
    }
    decimal = file.decimal or decimal_mark(columns, points_are_plain=points_are_plain)
    dates = DateReader(lambda name: pa.concat_tables(read(locate([name], names)))[0])
    return Notation(decimal, file.labels, points_are_plain=points_are_plain, dates=dates)


def select_fields(table: pa.Table, indices: Sequence[int], *, is_padded: bool) -> pa.Table:
    """Some columns of the rows that are not blank, with NULL for an empty field."""
    if not pc.all(_is_filled(table[0])).as_py():
        table = table.filter(reduce(pc.or_, map(_is_filled, table.columns)))
    _refuse_totals(table)
    columns = [_cleaned(table[index], is_padded=is_padded) for index in indices]
    return pa.table(columns, [str(number) for number in range(len(columns))])


def _is_filled(column: pa.ChunkedArray) -> pa.ChunkedArray:
    return pc.not_equal(pc.utf8_trim_whitespace(column), "")


def _cleaned(column: pa.ChunkedArray, *, is_padded: bool) -> pa.ChunkedArray:
    if is_padded:
        column = pc.utf8_trim(column, " ")
    is_empty = pc.equal(column, "")
    return pc.if_else(is_empty, None, column) if pc.any(is_empty).as_py() else column


def _refuse_totals(table: pa.Table) -> None:
    """Refuse a row of totals. Its empty fields, or the ids above it, tell it from data that is labelled Total."""
    labelled = table.filter(pc.match_substring_regex(table[0], TOTALS_LABEL))
    for row in labelled.to_pylist():
        if "" in row.values() or table[0][0].as_py().isdigit():
            raise ForestQLError(f"The file has a row of totals, {row['0']!r}, among its rows. Remove it.")
