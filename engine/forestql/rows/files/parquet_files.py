"""Parquet files as rows: one file, a pattern or a folder."""

import glob
from pathlib import Path

import duckdb
from pyarrow import parquet

from forestql.errors import ForestQLError, listed, plain_errors
from forestql.names import folded
from forestql.rows.source import Source, from_relation


def parquet_files_in(folder: Path) -> list[str]:
    """A folder's data files. Spark and others keep unfinished work and logs under names that start with . or _."""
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


def from_parquet(
    paths: list[str], description: str, connection: duckdb.DuckDBPyConnection, *, partitioned: bool
) -> Source:
    """Read Parquet files, united by name, or the first one's types would round the others' numbers."""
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
