"""Publishing to a folder: a Parquet file for each table or period, and a manifest that says which files are ours."""

import hashlib
import json
import re
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path
from typing import Any
from urllib.parse import quote

import pyarrow.parquet

from forestql.duck.clock import now
from forestql.duck.exporting import exported
from forestql.duck.quoting import identifier, literal
from forestql.errors import ForestQLError, listed
from forestql.publishing.parts import Part, parts_of, period_column, source_of
from forestql.publishing.permissions import is_restricted, make_folder, make_ready
from forestql.publishing.publication import Counts, Publication, Table, TableColumn
from forestql.publishing.staging import staging

MANIFEST = "_forestql.json"  # Spark and Arrow pass over names that start with an underscore or a dot.
RUNS = "runs.parquet"
OUR_PATHS = re.compile(r"([\w %-]+/)?[\w %-]+\.parquet")
MAX_PERIOD_CHARACTERS = 60  # In a file's name.

Entries = dict[str, dict[str, Any]]  # What the manifest says of each file, by its path within the folder.


def publish(publication: Publication, folder: Path) -> dict[str, Counts]:
    publication.require_distinct_names()
    make_folder(folder, publication.store_path)
    with staging(folder / ".publishing", folder) as work:
        previous, was_complete = _previous(folder)
        kept = {path: entry for path, entry in previous.items() if entry["table"] in publication.left_out}
        if kept and RUNS in previous:
            results = [entry["table"] for entry in kept.values()]
            publication = publication.with_earlier_runs(pyarrow.parquet.read_table(folder / RUNS), results)
        parts = {
            _path(table, part): (table, part)
            for table in publication.tables
            for part in parts_of(publication.cursor, table)
        }
        _require_free(folder, parts, previous)

        entries, staged = {}, dict[str, Path]()
        for path, (table, part) in parts.items():
            if path in previous and _holds(folder / path, previous[path], part, publication.store_path):
                entries[path] = previous[path] | _description(table)
            else:
                # Unfinished files have no ending, so that no search for *.parquet finds them.
                staged[path] = work / str(len(staged))
                entries[path] = _description(table) | _write(publication, table, part, staged[path])
                make_ready(staged[path], folder / path, publication.store_path)
        entries = kept | entries

        # Should the renaming be cut short, the next publish must know the files of both.
        _record(publication, folder, work, entries | previous, complete=False)
        for path, new in staged.items():
            make_folder((folder / path).parent, publication.store_path)
            new.replace(folder / path)
        _remove(folder, previous.keys() - entries.keys(), entries)
        # A result that an interrupted publish left half renamed is not mended by leaving it out.
        _record(publication, folder, work, entries, complete=was_complete or not kept)
    return _counts(entries, staged)


def _path(table: Table, part: Part) -> str:
    """A safe path for a table, whose own name may hold anything, even a path."""
    name = re.sub(r"[^\w -]", lambda found: quote(found[0], safe="").replace(".", "%2E"), table.name)
    return f"{name}/{_period_name(part.period)}.parquet" if period_column(table) else f"{name}.parquet"


def _period_name(period: str | None) -> str:
    """A name that no other period has, even where file names ignore case."""
    if period is None:
        return "no-period"
    plain = re.sub(r"[^a-z0-9]+", "-", period.lower())[:MAX_PERIOD_CHARACTERS]
    return f"period-{plain}" + ("" if plain == period else f"_{hashlib.sha256(period.encode()).hexdigest()[:12]}")


def _require_free(folder: Path, paths: Collection[str], previous: Entries) -> None:
    """Refuse to replace a stranger's file, or to leave one where it would be read as a result's rows."""
    present = [path for path in paths if "/" not in path and (folder / path).exists()]
    for name in sorted({path.partition("/")[0] for path in paths if "/" in path}):
        if (folder / name).is_dir():
            present += [f"{name}/{each.name}" for each in sorted((folder / name).glob("[!._]*"))]
        elif (folder / name).exists():
            present.append(name)
    if taken := [path for path in present if path not in previous]:
        raise ForestQLError(
            f"{folder} has {listed(taken)}, which forestql did not publish. Choose another folder, or move that."
        )


def _holds(file: Path, entry: dict[str, Any], part: Part, store_path: str | None) -> bool:
    """Whether a file was written from these very rows, and has not been changed since."""
    is_same = part.digest is not None and entry.get("digest") == part.digest
    return is_same and is_restricted(file, store_path) and entry.get("sha256") == _checksum(file)


def _write(publication: Publication, table: Table, part: Part, file: Path) -> dict[str, Any]:
    columns = ", ".join(f"{_values(column)} as {identifier(column.name)}" for column in table.columns)
    [(n_rows,)] = publication.cursor.execute(
        f"copy (select {columns} from {source_of(table, [part])}) to {literal(str(file.absolute()))} (format parquet)"
    ).fetchall()
    return {"period": part.period, "n_lines": n_rows, "digest": part.digest, "sha256": _checksum(file)}


def _values(column: TableColumn) -> str:
    if column.kind == "UHUGEINT":  # Mostly hashes, whose 39 digits are one more than readers' decimals hold.
        return f"{identifier(column.name)}::varchar"
    return exported(identifier(column.name), column.kind.lower(), "parquet")


def _checksum(file: Path) -> str:
    with file.open("rb") as content:
        return hashlib.file_digest(content, "sha256").hexdigest()


def _description(table: Table) -> dict[str, Any]:
    comments = {column.name: column.comment for column in table.columns}
    return {"table": table.name, "comment": table.comment, "columns": comments}


def _remove(folder: Path, paths: Collection[str], staying: Collection[str]) -> None:
    for path in paths:
        if not any((folder / path).samefile(folder / other) for other in staying if other.lower() == path.lower()):
            (folder / path).unlink()
        if "/" in path:
            with suppress(OSError):  # It still has other files.
                (folder / path).parent.rmdir()


def _counts(entries: Entries, sent: Collection[str]) -> dict[str, Counts]:
    """For each table, by the name of its file or folder."""
    totals: dict[str, tuple[int, int]] = {}
    for path, entry in entries.items():
        name, slash, _ = path.partition("/")
        n_rows, n_sent = totals.get(name + slash, (0, 0))
        totals[name + slash] = n_rows + entry["n_lines"], n_sent + (entry["n_lines"] if path in sent else 0)
    return {name: Counts(*total) for name, total in totals.items()}


def _previous(folder: Path) -> tuple[Entries, bool]:
    """The files of the last publication that are still there, and whether it was completed."""
    if not (file := folder / MANIFEST).exists():
        return {}, True
    try:
        manifest = json.loads(file.read_bytes())
        entries = {path: {"table": None, **entry} for path, entry in manifest["files"].items()}
        is_complete = manifest["complete"]
    except (ValueError, KeyError, TypeError, AttributeError):
        raise ForestQLError(f"{file} is damaged, so the files to replace are unknown. Use a new folder.") from None
    paths = [path for path in entries if OUR_PATHS.fullmatch(path) and (folder / path).is_file()]
    return {path: entries[path] for path in paths}, is_complete


def _record(publication: Publication, folder: Path, work: Path, files: Entries, *, complete: bool) -> None:
    manifest = {"complete": complete, "published_at": f"{now().isoformat()}Z", "files": files}
    new = work / "manifest"
    new.write_text(json.dumps(manifest, indent=2, ensure_ascii=False), encoding="utf-8")
    make_ready(new, folder / MANIFEST, publication.store_path)
    new.replace(folder / MANIFEST)
