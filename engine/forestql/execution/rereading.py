"""For explanations that need their rows twice, although a stream can be read only once."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import chain
from typing import Any

import pyarrow as pa

from forestql.execution.context import Context
from forestql.execution.job import Job, bind, bind_source, source_of
from forestql.model.columns import raw_columns
from forestql.model.compiled import CompiledModel
from forestql.names import folded, locate, names_of
from forestql.rows.binding import names_for
from forestql.rows.source import Source

WIDE_INTEGERS = {"HUGEINT", "UHUGEINT"}  # These are read as text.


def read_columns(source: Source, model: CompiledModel, extras: Sequence[str]) -> pa.Table:
    """All rows of the model's features and of some other columns, under the source's own names."""
    names, indexes = _names(source, model), _indexes(source, model, extras=extras)
    features = dict(zip(locate(model.raw_names, names), raw_columns(model.columns), strict=True))
    table = source.whole(indexes, [features.get(index) for index in indexes])
    return table.rename_columns([names[index] for index in indexes])


def bind_with_types(context: Context, rows: Any, key: str | None, *, keyed: bool = True) -> tuple[Job, pa.Table]:
    """A job, and its features as a table with no rows."""
    model, source = context.model, source_of(context, rows)
    if source.notation:  # Only all the rows of a text file can tell, and a file can be read again.
        return bind_source(context, source, key=key, keyed=keyed), read_columns(source, model, []).slice(0, 0)
    indexes = _indexes(source, model, extras=names_of(context.period), key=key)
    tables = iter(source.read(indexes))
    first = next(tables)
    job = bind_source(context, _replaying(source, indexes, chain([first], tables)), key=key, keyed=keyed)
    originals = map(source.original_type, indexes[: len(model.raw_names)])
    columns = [
        pa.array([], pa.int64()) if original and original.sql_type in WIDE_INTEGERS else column[:0]
        for column, original in zip(first.columns, originals, strict=False)
    ]
    return job, pa.table(columns, model.raw_names)


def bind_both(first: Context, second: Context, rows: Any, key: str | None) -> tuple[Job, Job]:
    """Give two models the same rows, even if those are a sample or a stream, or come in no fixed order."""
    source = source_of(first, rows)
    if _is_repeatable(source):  # Each model reads a text file or an array in its own way.
        return bind_source(first, source, key=key), bind(second, rows, key=key)
    source = held(source, [*first.model.raw_names, *second.model.raw_names, *names_of(first.period), *names_of(key)])
    return bind_source(first, source, key=key), bind_source(second, source, key=key)


def held(source: Source, names: Iterable[str]) -> Source:
    """The source with these columns kept in memory, if it is a stream, or a query that may sample or reorder rows."""
    needed = set(map(folded, names))
    indexes = [index for index, name in enumerate(source.names or []) if folded(name) in needed]
    if _is_repeatable(source) or not indexes:  # With no such columns, binding them will say what is wrong.
        return source
    return _replaying(source, indexes, [pa.concat_tables(source.read(indexes))])


def _is_repeatable(source: Source) -> bool:
    return bool(source.notation) or source.n_rows is not None


def _names(source: Source, model: CompiledModel) -> list[str]:
    return names_for(source, raw_columns(model.columns), model.info["n_inputs"])


def _indexes(source: Source, model: CompiledModel, *, extras: Sequence[str] = (), key: str | None = None) -> list[int]:
    """Where the source has the features, and then the other columns."""
    names = _names(source, model)
    indexes = locate([*model.raw_names, *extras], names) + locate(names_of(key), names, "key column")
    return list(dict.fromkeys(indexes))


def _replaying(source: Source, indexes: list[int], tables: Iterable[pa.Table]) -> Source:
    """A source that gives these tables, which have the original's columns at `indexes`."""

    def read(wanted: Sequence[int]) -> Iterator[pa.Table]:
        return (table.select([indexes.index(index) for index in wanted]) for table in tables)

    return replace(source, read=read)
