"""Publishing to a DuckDB file: a store of its own, built aside and renamed into place."""

import subprocess
import sys
from pathlib import Path

import duckdb

from forestql.duck.opening import InUseError, attached
from forestql.errors import ForestQLError, listed
from forestql.publishing import store_copy
from forestql.publishing.permissions import make_ready
from forestql.publishing.publication import Counts, Publication
from forestql.publishing.receipts import Receipts
from forestql.store import schema
from forestql_sql import OWN_NAME, relations

# Marks a file as a snapshot, and lists what it was published with.
RECORD = "fql_private.published"

# Everything in the database `other` that somebody could have put there, and when if it can be replaced.
INVENTORY = f"""
    select schema_name || '.' || table_name as name, '' as version from duckdb_tables()
        where database_name = 'other' and not regexp_full_match(name, '{OWN_NAME.pattern}')
    union select schema_name || '.' || view_name, '' from duckdb_views() where database_name = 'other'
    union select schema_name || '.' || function_name, '' from duckdb_functions()
        where database_name = 'other' and schema_name <> 'fql_private'
    union select 'model ' || model, model_id from other.fql.models
    union select 'main.' || table_name, created_at::varchar from other.fql.runs
"""


def publish(publication: Publication, target: Path) -> dict[str, Counts]:
    with store_copy.staging_beside(publication, target) as work:
        target = target.resolve()  # A link stays a link.
        _require_replaceable(target, work, publication.left_out)
        row_counts = store_copy.write(publication, new := work / "new")
        with store_copy.opened(new) as session:
            schema.summarise_all(session)
            models = dict(session.run("select model, model_id from fql.models"))
            Receipts(session, publication).record(models, publication.other_tables)  # For a later install.
        with attached(new, read_only=False) as scratch:
            scratch.execute(f"create table other.{RECORD} as {INVENTORY}; checkpoint other")
        make_ready(new, target, publication.store_path)
        _require_no_log(target)
        try:
            new.replace(target)
        except PermissionError as error:
            raise ForestQLError(f"Cannot replace {target}: {error.strerror}. On Windows, close its readers.") from error
    return row_counts


def _require_replaceable(target: Path, work: Path, left_out: list[str]) -> None:
    _require_no_log(target)
    if not target.exists():
        return
    try:
        contents = _contents(target)
    except InUseError:
        # Many BI tools lock a file as if to write. Another process copies it, since the lock may be this one's,
        # and closing the file here would drop it.
        copy = "import shutil, sys; shutil.copyfile(*sys.argv[1:])"
        if subprocess.run([sys.executable, "-I", "-c", copy, target, work / "old"], capture_output=True).returncode:
            raise
        contents = _contents(work / "old")
    if contents is None:
        raise ForestQLError(
            f"{target} is not a snapshot that forestql published. Choose another file, or pass install=True "
            "(--install) to put the models beside what it has."
        )
    added, results = contents
    if added:
        raise ForestQLError(
            f"{target} has gained {listed(added)} since it was published, which publishing again would destroy. "
            "Pass install=True (--install) to keep that, or choose another file."
        )
    if lost := [name for name in left_out if name in results]:
        raise ForestQLError(
            f"{target} has the result {listed(lost)}, which a snapshot without results would lose. Pass install=True "
            "(--install) to refresh the models and keep that, or delete the file first."
        )


def _contents(path: Path) -> tuple[list[str], set[str]] | None:
    """What a snapshot holds that was not published, and the names of its results. None if it is no snapshot."""
    with attached(path, read_only=True) as scratch:
        try:
            added = scratch.execute(f"from ({INVENTORY}) except from other.{RECORD}").fetchall()
        except duckdb.CatalogException:
            return None
        results = {name for (name,) in scratch.execute("select table_name from other.fql.runs").fetchall()}
    return sorted({name for name, _ in added} - {RECORD, *(relation.name for relation in relations())}), results


def _require_no_log(target: Path) -> None:
    """Refuse a target that has a write-ahead log, which DuckDB would apply to the new file."""
    if (log := target.with_name(f"{target.name}.wal")).exists():
        raise ForestQLError(
            f"{log} holds changes that a program has made to {target.name}. "
            "Close that program; if it has ended, delete both files or choose another."
        )
