"""The one reader of data files."""

import glob
import zlib
from pathlib import Path

import duckdb
import pyarrow as pa
from pyarrow import parquet

from forestql.errors import ForestQLError, listed, plain_errors
from forestql.names import folded
from forestql.rows.files import delimited
from forestql.rows.files.description import File
from forestql.rows.files.text_values import Notation
from forestql.rows.source import Expected, Source, from_relation, from_stream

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
            return _parquet(_parquet_files(path), path.name, connection, partitioned=True)
        if suffix == ".parquet":
            return _parquet(paths, path.name, connection, partitioned=not path.is_file())
        if not path.is_file():
            raise ForestQLError(f"{path} is not a file. Only Parquet is read from many: 'folder/*.parquet'.")
        if suffix in TEXT:
            return delimited.from_text(path, file, expected)
        if suffix == ".xlsx":
            return delimited.from_workbook(path, file, expected)
        if suffix in JSON:
            return _json(path, file, connection)
        if suffix in ARROW:
            reader = pa.ipc.open_file(pa.memory_map(str(path)))
            batches = map(reader.get_batch, range(reader.num_record_batches))
            return from_stream(pa.RecordBatchReader.from_batches(reader.schema, batches), path.name)
    except (OSError, EOFError, zlib.error, pa.ArrowException) as error:
        raise ForestQLError(f"Cannot read {path.name} as {suffix}: {error}") from error
    endings = listed([*TEXT, ".parquet", ".xlsx", *JSON, *ARROW], max_names=20)
    raise ForestQLError(f"Cannot tell what {path.name} is. Data files end in {endings}.")


def _parquet_files(folder: Path) -> list[str]:
    """Writers such as Spark keep unfinished work and logs under names that start with a dot or an underscore."""
    if (folder / "_delta_log").exists():
        raise ForestQLError(f"{folder} is a Delta table, whose files include deleted rows. Pass its rows as a frame.")
    paths = [
        str(path)
        for path in folder.rglob("*.parquet")
        if path.is_file() and not any(part.startswith((".", "_")) for part in path.relative_to(folder).parts)
    ]
    if not paths:
        raise ForestQLError(f"{folder} is a folder with no .parquet files. Name a data file in it.")
    return sorted(paths)


def _parquet(paths: list[str], description: str, connection: duckdb.DuckDBPyConnection, *, partitioned: bool) -> Source:
    """Files are united by name, or the first one's types would round the others' numbers."""
    names = [set(parquet.read_schema(path).names) for path in paths]
    for path, own in zip(paths, names, strict=True):
        if own != names[0]:
            raise ForestQLError(f"{paths[0]} and {path} differ in the columns {listed(sorted(own ^ names[0]))}.")
    # Hive's folders, such as year=2024, are columns too. DuckDB would let them replace the files' own.
    keys = {part.partition("=")[0] for path in paths for part in Path(path).parent.parts if "=" in part}
    is_hive = partitioned and bool(keys) and not set(map(folded, keys)) & set(map(folded, names[0]))
    with plain_errors():
        relation = connection.read_parquet(list(map(glob.escape, paths)), union_by_name=True, hive_partitioning=is_hive)
        return from_relation(relation, description)


def _json(path: Path, file: File, connection: duckdb.DuckDBPyConnection) -> Source:
    """As text, since DuckDB would turn labels that look like dates into dates."""
    pattern = glob.escape(str(path))
    with plain_errors():
        names = connection.read_json(pattern, sample_size=-1, maximum_depth=1, map_inference_threshold=-1).columns
        source = from_relation(connection.read_json(pattern, columns=dict.fromkeys(names, "VARCHAR")), path.name)
    source.notation = Notation(file.decimal, file.labels)
    return source
