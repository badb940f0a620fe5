"""DuckDB's types in PostgreSQL.

The driver loads tables with binary COPY, in which a value is only its bytes. Where Arrow or the driver cannot carry
every value of a type, DuckDB gives a number or a blob with the bytes that PostgreSQL expects.
"""

import pyarrow as pa

from forestql.duck.quoting import identifier
from forestql.publishing.publication import TableColumn

# Days and microseconds are counted from 2000, and the ends of their ranges are the infinities.
DATE = """
    case when isfinite({0}) then {0} - date '2000-01-01' when {0} = 'infinity' then 2147483647
    when {0} = '-infinity' then -2147483648 end::integer
"""
TIMESTAMP = """
    case when isfinite({0}) then epoch_us({0}) - 946684800000000 when {0} = 'infinity' then 9223372036854775807
    when {0} = '-infinity' then -9223372036854775808 end::bigint
"""
# Microseconds, days and months. Arrow's nanoseconds overflow at 292 years.
INTERVAL = """
    unhex(printf('%016x%08x%08x',
        (((hour({0}) * 60 + minute({0})) * 60000000 + microsecond({0}))::hugeint & 18446744073709551615)::ubigint,
        day({0}) & 4294967295, (year({0}) * 12 + month({0})) & 4294967295))
"""
# DuckDB writes NaN and Infinity bare, which JSON does not allow. Strings are matched whole, so they stay as they are.
JSON = r"""
    array_to_string(list_transform(
        regexp_extract_all(to_json({0})::varchar, '"(?:[^"\\]|\\.)*"|-?Infinity|NaN|[^"NI-]+|.'),
        lambda fql_token: regexp_replace(fql_token, '^(-?Infinity|NaN)$', '"\1"')), '')
"""
# These leave DuckDB as text, since its decimals hold 38 digits and they need up to 39.
LONG_INTEGERS = ["UBIGINT", "HUGEINT", "UHUGEINT"]

# For each of DuckDB's types, PostgreSQL's, and how DuckDB makes a value that loads as one.
TYPES = {
    "BOOLEAN": ("boolean", "{}"),
    **dict.fromkeys(["TINYINT", "UTINYINT", "SMALLINT"], ("smallint", "{}::smallint")),
    **dict.fromkeys(["USMALLINT", "INTEGER"], ("integer", "{}::integer")),
    **dict.fromkeys(["UINTEGER", "BIGINT"], ("bigint", "{}::bigint")),
    **dict.fromkeys(LONG_INTEGERS, ("numeric", "{}::varchar")),
    "DECIMAL": ("numeric", "{}"),
    "FLOAT": ("real", "{}"),
    "DOUBLE": ("double precision", "{}"),
    "DATE": ("date", DATE),
    "TIME": ("time without time zone", "{}"),
    **dict.fromkeys(
        ["TIMESTAMP", "TIMESTAMP_S", "TIMESTAMP_MS", "TIMESTAMP_NS"],
        ("timestamp without time zone", TIMESTAMP.format("{0}::timestamp")),
    ),
    "TIMESTAMP WITH TIME ZONE": ("timestamp with time zone", TIMESTAMP),
    "INTERVAL": ("interval", INTERVAL),
    "UUID": ("uuid", "unhex(replace({}::varchar, '-', ''))"),
    "BLOB": ("bytea", "{}"),
    **dict.fromkeys(["JSON", "LIST", "STRUCT", "MAP"], ("json", JSON)),
}
AS_TEXT = ("text", "{}::varchar")


def postgres_type(column: TableColumn) -> str:
    return _entry(column)[0]


def loadable(column: TableColumn) -> str:
    """SQL for the column's values as the driver must be given them."""
    return _entry(column)[1].format(identifier(column.name))


def with_long_integers(batch: pa.RecordBatch, columns: list[TableColumn]) -> pa.RecordBatch:
    """A batch of `loadable` values, with its long integers turned from text into decimals."""
    arrays = [
        array.cast(pa.decimal256(39, 0)) if column.kind in LONG_INTEGERS else array
        for array, column in zip(batch.columns, columns, strict=True)
    ]
    return pa.record_batch(arrays, names=batch.schema.names)


def _entry(column: TableColumn) -> tuple[str, str]:
    return TYPES.get("LIST" if column.kind.endswith("]") else column.kind.partition("(")[0], AS_TEXT)
