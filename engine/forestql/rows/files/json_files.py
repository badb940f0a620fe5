"""JSON files as rows."""

import glob
from dataclasses import replace
from pathlib import Path

import duckdb

from forestql.errors import plain_errors
from forestql.rows.files.description import File
from forestql.rows.files.text_values import Notation
from forestql.rows.source import Source, from_relation


def from_json(path: Path, file: File, connection: duckdb.DuckDBPyConnection) -> Source:
    """Read JSON values as text, since DuckDB would turn labels that look like dates into dates."""
    pattern = glob.escape(str(path))
    with plain_errors():
        names = connection.read_json(pattern, sample_size=-1, maximum_depth=1, map_inference_threshold=-1).columns
        source = from_relation(connection.read_json(pattern, columns=dict.fromkeys(names, "VARCHAR")), path.name)
    return replace(source, notation=Notation(file.decimal, file.labels))
