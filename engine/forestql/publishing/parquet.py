"""Publishing to a folder: a Parquet file for each table, and a manifest that says which files are ours."""

import json
import re
from pathlib import Path
from typing import Any
from urllib.parse import quote

from forestql.duck.clock import now
from forestql.duck.exporting import exported
from forestql.duck.quoting import identifier, literal
from forestql.errors import ForestQLError, listed
from forestql.publishing.permissions import make_folder, make_ready
from forestql.publishing.publication import Publication, Table, TableColumn
from forestql.publishing.staging import staging

MANIFEST = "_forestql.json"  # Spark and Arrow pass over names that start with an underscore or a dot.


def publish(publication: Publication, folder: Path) -> dict[str, int]:
    publication.require_distinct_names()
    tables = {_file_name(table.name): table for table in publication.tables}
    make_folder(folder, publication.store_path)
    with staging(folder / ".publishing", folder) as work:
        previous = _previous(folder)
        if taken := [name for name in tables if name not in previous and (folder / name).exists()]:
            raise ForestQLError(
                f"{folder} has {listed(taken)}, which forestql did not publish. Choose another folder, or move that."
            )
        # Unfinished files have no ending, so that no search for *.parquet finds them.
        staged = {name: work / str(number) for number, name in enumerate(tables)}
        described = {name: _write(publication, table, staged[name]) for name, table in tables.items()}
        for name, path in staged.items():
            make_ready(path, folder / name, publication.store_path)

        # Should the renaming be cut short, the next publish must know the files of both.
        _record(publication, folder, work, {name: {} for name in [*previous, *tables]}, complete=False)
        for name, path in staged.items():
            path.replace(folder / name)
        for name in previous - set(tables):
            if not any((folder / name).samefile(folder / new) for new in tables if new.lower() == name.lower()):
                (folder / name).unlink()
        _record(publication, folder, work, described, complete=True)
    return {name: each["n_lines"] for name, each in described.items()}


def _file_name(table: str) -> str:
    """A safe file name for a table, whose own name may hold anything, even a path."""
    return re.sub(r"[^\w -]", lambda found: quote(found[0], safe="").replace(".", "%2E"), table) + ".parquet"


def _write(publication: Publication, table: Table, path: Path) -> dict[str, Any]:
    columns = ", ".join(f"{_values(column)} as {identifier(column.name)}" for column in table.columns)
    [(n_rows,)] = publication.cursor.execute(
        f"copy (select {columns} from {table.source}) to {literal(str(path.absolute()))} (format parquet)"
    ).fetchall()
    comments = {column.name: column.comment for column in table.columns}
    return {"table": table.name, "n_lines": n_rows, "comment": table.comment, "columns": comments}


def _values(column: TableColumn) -> str:
    if column.kind == "UHUGEINT":  # Mostly hashes, whose 39 digits are one more than readers' decimals hold.
        return f"{identifier(column.name)}::varchar"
    return exported(identifier(column.name), column.kind.lower(), "parquet")


def _previous(folder: Path) -> set[str]:
    """The files of the last publication that are still there."""
    if not (manifest := folder / MANIFEST).exists():
        return set()
    try:
        return set(json.loads(manifest.read_bytes())["files"]) & {path.name for path in folder.glob("*.parquet")}
    except (ValueError, KeyError, TypeError):
        raise ForestQLError(f"{manifest} is damaged, so the files to replace are unknown. Use a new folder.") from None


def _record(publication: Publication, folder: Path, work: Path, files: dict[str, Any], *, complete: bool) -> None:
    manifest = {"complete": complete, "published_at": f"{now().isoformat()}Z", "files": files}
    new = work / "manifest"
    new.write_text(json.dumps(manifest, indent=2, ensure_ascii=False), encoding="utf-8")
    make_ready(new, folder / MANIFEST, publication.store_path)
    new.replace(folder / MANIFEST)
