"""Derived features, computed from the raw ones. encode.template.sql is the same in SQL."""

import pyarrow as pa

from forestql.duck.quoting import identifier
from forestql.duck.scalar_macros import evaluate
from forestql.errors import ForestQLError
from forestql.model.columns import Column
from forestql.rows.values import Values, read_values


def with_derived(columns: list[Column], raw: list[Values]) -> list[Values]:
    """The values of all features, given those of the raw ones, which come first."""
    inputs = {position: values for position, values in enumerate(raw) if columns[position].is_input}
    if not inputs:
        return raw
    given = {
        f"given_{position}": pa.array(numbers, from_pandas=True) if texts is None else texts.dictionary_decode()
        for position, (numbers, texts) in inputs.items()
    }
    typed = [
        f"{columns[position].as_input(name, name)} as {identifier(columns[position].name)}"
        for position, name in zip(inputs, given, strict=True)
    ]
    table = evaluate(", ".join(typed), **given)
    return raw + [_derived(column, table) for column in columns if column.expression]


def _derived(column: Column, inputs: pa.Table) -> Values:
    try:
        array = evaluate(str(column.expression), **dict(zip(inputs.column_names, inputs.columns, strict=True)))[0]
    except ForestQLError as error:
        raise ForestQLError(f"Cannot compute {column.name!r}, which is {column.expression}: {error}") from None
    return read_values(column, array)
