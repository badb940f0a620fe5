"""The rows and results that the report's SQL reads but the store lacks, and the one command that saves them."""

import os
import shlex
from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from forestql.duck.atomic_files import written_aside
from forestql.duck.quoting import literal
from forestql.errors import ForestQLError
from forestql.execution.context import Context
from forestql.report.request import Request
from forestql.rows.any_rows import find_table
from forestql.rows.files.description import File
from forestql.rows.targets import target_columns

FOLDER = "report_data"
MARKER = ".forestql-report"  # Files are replaced only in a folder that has this one.
SINGULARS = {"features": "feature", "outputs": "output"}  # The command line repeats these for each value.


class SavedData:
    def __init__(self, folder: Any) -> None:
        """With no folder, the files are only named."""
        self._folder = None if folder is None else Path(folder).expanduser()
        self._tables: dict[str, pa.Table | pd.DataFrame] = {}
        if self._folder is not None:
            _require_own(self._folder)

    @property
    def name(self) -> str:
        return FOLDER if self._folder is None else self._folder.resolve().name

    def keep(self, name: str, table: pa.Table | pd.DataFrame) -> str:
        """Returns SQL for the file."""
        if self._folder is not None:
            self._tables[name] = table
        return literal(f"{self.name}/{name}.parquet")

    def is_read_by(self, sql: str) -> bool:
        return f"from {literal(self.name + '/')[:-1]}" in sql

    def write(self) -> None:
        if self._folder is None:
            return
        self._folder.mkdir(exist_ok=True)
        (self._folder / MARKER).touch()
        for name, table in self._tables.items():
            if isinstance(table, pd.DataFrame):
                table = pa.Table.from_pandas(table, preserve_index=False)
            with written_aside(self._folder / f"{name}.parquet") as new:
                pq.write_table(table, new)


def command(context: Context, request: Request, keys: list[str], folder: str) -> str:
    """What makes the same report again and saves its data: a command line if that can name the rows, or else Python.

    Files are named without their folders, which are none of the reader's business.
    """
    data, reference = (_file_or_table(context, each) for each in (request.rows, request.reference))
    targets = [] if request.target is None else target_columns(context.model, request.target)[0]
    method = None if request.method == "path" else request.method
    options: dict[str, Any] = {"key": request.key, "include": keys or None, "method": method, "sample": request.sample}
    options |= {"features": request.features, "outputs": request.outputs, "by": request.by}
    page = f"{folder}/report.html"
    needed = [(request.rows, data), (request.target, targets), (request.reference, reference)]
    if context.session.path and all(name for given, name in needed if given is not None):
        options |= {"target": targets, "reference": reference, "save-data": folder, "out": page}
        if isinstance(request.rows, File):
            options |= asdict(request.rows) | {"path": None, "columns": ",".join(request.rows.columns or ()) or None}
        words = ["forestql", "report", Path(context.session.path).name, data or "", "--model", context.name]
        return shlex.join([*words, *_flags(options)])
    arguments = [repr(page), "rows", *[repr(request.target) if targets else "target"] * (request.target is not None)]
    arguments += [f"{name}={value!r}" for name, value in options.items() if value is not None]
    arguments += ["reference=reference"] * (request.reference is not None)
    return f"db[{context.name!r}].report({', '.join(arguments)}, save_data={folder!r})"


def _flags(options: dict[str, Any]) -> Iterator[str]:
    for name, values in options.items():
        for value in values if isinstance(values, list) else [values]:
            if value is not None:
                yield from (f"--{SINGULARS.get(name, name)}", str(value))


def _file_or_table(context: Context, rows: Any) -> str | None:
    """How a command line names these rows, if it can."""
    if isinstance(rows, str) and (table := find_table(rows, context.session)):
        return rows if table[0] == context.session.catalog else None
    path = rows.path if isinstance(rows, File) else rows
    return Path(path).name if isinstance(path, str | os.PathLike) else None


def _require_own(folder: Path) -> None:
    if not folder.resolve().parent.is_dir():
        raise ForestQLError(f"Cannot make {folder}: there is no folder {folder.parent}.")
    if folder.exists() and not (folder / MARKER).exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise ForestQLError(f"{folder} exists already, and does not hold a report's data. Name a new or empty folder.")
