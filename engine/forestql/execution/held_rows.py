"""Rows that are read more than once, and must be the same each time."""

from collections.abc import Iterable
from dataclasses import replace

import pyarrow as pa

from forestql.names import folded
from forestql.rows.source import Source


def held(source: Source, names: Iterable[str]) -> Source:
    """The source with these columns kept in memory, if it is a stream, or a query that may sample or reorder rows."""
    if source.notation or source.n_rows is not None or not source.names:
        return source
    needed = set(map(folded, names))
    indexes = [index for index, name in enumerate(source.names) if folded(name) in needed]
    if not indexes:  # Binding them will say what is wrong.
        return source
    table = pa.concat_tables(source.read(indexes))
    return replace(source, read=lambda wanted: [table.select([indexes.index(index) for index in wanted])])
