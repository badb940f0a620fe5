"""Parquet files as rows: one file, a pattern or a folder."""

import glob
from collections.abc import Iterator
from pathlib import Path

import duckdb
from pyarrow import ArrowException, parquet

from forestql.errors import ForestQLError, listed, plain_errors
from forestql.names import folded
from forestql.rows.source import Source, from_relation

# What shows that a folder is more than its Parquet files.
TABLE_FORMATS = {"a Delta": "_delta_log", "an Iceberg": "metadata/*.metadata.json", "a Hudi": ".hoodie"}


def parquet_files_in(folder: Path) -> list[str]:
    """A folder's data files. Spark and others keep unfinished work and logs under names that start with . or _."""
    for kind, sign in TABLE_FORMATS.items():
        if any(folder.glob(sign)):
            raise ForestQLError(
                f"{folder} is {kind} table, whose files include deleted rows. Pass its rows as a frame."
            )
    # By where they lead, so that links give no file twice.
    paths = {path.resolve(): str(path) for path in _files_in(folder, {folder.resolve()}) if _is_parquet(path)}
    if not paths:
        raise ForestQLError(f"{folder} is a folder with no .parquet files. Name a data file in it.")
    return sorted(paths.values())


def _files_in(folder: Path, above: set[Path]) -> Iterator[Path]:
    """Path.rglob would pass over links to folders, and folders that cannot be read, and so lose rows."""
    for path in sorted(folder.iterdir()):
        if path.name.startswith((".", "_")) or path.resolve() in above:
            continue
        yield from _files_in(path, above | {path.resolve()}) if path.is_dir() else [path]


def _is_parquet(path: Path) -> bool:
    """Hive and Athena give their files no ending, and leaving those out would lose rows."""
    if path.suffix == ".parquet":
        return True
    # Closing a database's file would drop this process's lock on it.
    if not path.is_file() or path.suffix.lower() in {".duckdb", ".ddb", ".db", ".wal"}:
        return False
    with path.open("rb") as file:
        return file.read(4) == b"PAR1"


def _column_names(path: str, shown: str) -> set[str]:
    try:
        return set(parquet.read_schema(path).names)
    except (OSError, ArrowException) as error:
        raise ForestQLError(f"Cannot read {shown} as .parquet: {error}") from error


def from_parquet(
    paths: list[str], description: str, connection: duckdb.DuckDBPyConnection, *, partitioned: bool
) -> Source:
    """Read Parquet files, united by name, or the first one's types would round the others' numbers."""
    names = [_column_names(path, description if len(paths) == 1 else path) for path in paths]
    for path, own in zip(paths, names, strict=True):
        if own != names[0]:
            raise ForestQLError(f"{paths[0]} and {path} differ in the columns {listed(sorted(own ^ names[0]))}.")
    # Hive's folders, such as year=2024, are columns too. DuckDB would let them replace the files' own.
    keys = {part.partition("=")[0] for path in paths for part in Path(path).parent.parts if "=" in part}
    is_hive = partitioned and bool(keys) and not set(map(folded, keys)) & set(map(folded, names[0]))
    with plain_errors():
        relation = connection.read_parquet(list(map(glob.escape, paths)), union_by_name=True, hive_partitioning=is_hive)
        return from_relation(relation, description)
