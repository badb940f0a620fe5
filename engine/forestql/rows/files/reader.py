"""Opening a data file, by the reader for its ending."""

import glob
import zlib
from pathlib import Path

import duckdb
import pyarrow as pa

from forestql.errors import ForestQLError, listed
from forestql.rows.files.csv_files import from_csv
from forestql.rows.files.description import File
from forestql.rows.files.excel_files import from_workbook
from forestql.rows.files.json_files import from_json
from forestql.rows.files.parquet_files import from_parquet, parquet_files_in
from forestql.rows.source import Expected, Source, from_stream

TEXT = [".csv", ".tsv", ".txt", ".tab", ".data"]
JSON = [".jsonl", ".ndjson", ".json"]
ARROW = [".arrow", ".feather"]


def open_file(file: File, expected: Expected, connection: duckdb.DuckDBPyConnection) -> Source:
    path = Path(file.path).expanduser()
    suffix = Path(path.name.lower().removesuffix(".gz")).suffix
    paths = [str(path)] if path.exists() else sorted(glob.glob(str(path), recursive=True))  # noqa: PTH207
    if not paths:
        raise ForestQLError(f"There is no table, view or file {str(file.path)!r}.")
    if file.decimal not in (None, ".", ","):
        raise ForestQLError(f"The decimal mark must be '.' or ',', not {file.decimal!r}.")
    if file.labels not in (None, "loose", "exact"):
        raise ForestQLError(f"labels must be 'loose' or 'exact', not {file.labels!r}.")
    try:
        if path.is_dir():
            return from_parquet(parquet_files_in(path), path.name, connection, partitioned=True)
        if suffix == ".parquet":
            return from_parquet(paths, path.name, connection, partitioned=not path.is_file())
        if not path.is_file():
            raise ForestQLError(f"{path} is not a file. Only Parquet is read from many: 'folder/*.parquet'.")
        if suffix in TEXT:
            return from_csv(path, file, expected)
        if suffix == ".xlsx":
            return from_workbook(path, file, expected)
        if suffix in JSON:
            return from_json(path, file, connection)
        if suffix in ARROW:
            reader = pa.ipc.open_file(pa.memory_map(str(path)))
            batches = map(reader.get_batch, range(reader.num_record_batches))
            return from_stream(pa.RecordBatchReader.from_batches(reader.schema, batches), path.name)
    except (OSError, EOFError, zlib.error, pa.ArrowException) as error:
        raise ForestQLError(f"Cannot read {path.name} as {suffix or 'a folder'}: {error}") from error
    endings = listed([*TEXT, ".parquet", ".xlsx", *JSON, *ARROW], max_names=20)
    raise ForestQLError(f"Cannot tell what {path.name} is. Data files end in {endings}.")
