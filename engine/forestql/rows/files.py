"""The one reader of data files."""

import glob
import zlib
from pathlib import Path

import duckdb
import pyarrow as pa
from pyarrow import parquet

from forestql.errors import ForestQLError, listed
from forestql.rows import grids
from forestql.rows.file import File
from forestql.rows.source import Expected, Source, from_relation, from_stream
from forestql.rows.untyped import Notation
from forestql.store.session import plain_errors

TEXT = [".csv", ".tsv", ".txt", ".tab", ".data"]
JSON = [".jsonl", ".ndjson", ".json"]
ARROW = [".arrow", ".feather"]


def open_file(file: File, expected: Expected, connection: duckdb.DuckDBPyConnection) -> Source:
    path = Path(file.path).expanduser()
    suffix = Path(path.name.lower().removesuffix(".gz")).suffix
    paths = [str(path)] if path.is_file() else sorted(glob.glob(str(path), recursive=True))  # noqa: PTH207
    if not paths:
        raise ForestQLError(f"There is no table, view or file {str(file.path)!r}.")
    if file.decimal not in (None, ".", ","):
        raise ForestQLError(f"The decimal mark must be '.' or ',', not {file.decimal!r}.")
    if file.labels not in (None, "loose", "exact"):
        raise ForestQLError(f"labels must be 'loose' or 'exact', not {file.labels!r}.")
    try:
        if suffix == ".parquet":
            return _parquet(paths, path.name, connection)
        if not path.is_file():
            raise ForestQLError(f"{path} is not a file. Only Parquet is read from many: 'folder/*.parquet'.")
        if suffix in TEXT:
            return grids.from_text(path, file, expected)
        if suffix == ".xlsx":
            return grids.from_workbook(path, file, expected)
        if suffix in JSON:
            return _json(path, file, connection)
        if suffix in ARROW:
            reader = pa.ipc.open_file(pa.memory_map(str(path)))
            batches = map(reader.get_batch, range(reader.num_record_batches))
            return from_stream(pa.RecordBatchReader.from_batches(reader.schema, batches), path.name)
    except (OSError, EOFError, zlib.error, pa.ArrowException) as error:
        raise ForestQLError(f"Cannot read {path.name} as {suffix}: {error}") from error
    endings = listed([*TEXT, ".parquet", ".xlsx", *JSON, *ARROW], most=20)
    raise ForestQLError(f"Cannot tell what {path.name} is. Data files end in {endings}.")


def _parquet(paths: list[str], description: str, connection: duckdb.DuckDBPyConnection) -> Source:
    """Files are united by name, or the first one's types would round the others' numbers."""
    names = [set(parquet.read_schema(path).names) for path in paths]
    for path, own in zip(paths, names, strict=True):
        if own != names[0]:
            raise ForestQLError(f"{paths[0]} and {path} differ in the columns {listed(sorted(own ^ names[0]))}.")
    with plain_errors():
        return from_relation(connection.read_parquet(list(map(glob.escape, paths)), union_by_name=True), description)


def _json(path: Path, file: File, connection: duckdb.DuckDBPyConnection) -> Source:
    """As text, since DuckDB would turn labels that look like dates into dates."""
    pattern = glob.escape(str(path))
    with plain_errors():
        names = connection.read_json(pattern, sample_size=-1, maximum_depth=1, map_inference_threshold=-1).columns
        source = from_relation(connection.read_json(pattern, columns=dict.fromkeys(names, "VARCHAR")), path.name)
    source.notation = Notation(file.decimal, file.labels)
    return source
