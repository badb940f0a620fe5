"""`Forest.export`: writing a dbt package to a folder, over an earlier export but over nothing else."""

import hashlib
import json
from collections.abc import Mapping
from pathlib import Path

import pandas as pd

from forestql.errors import ForestQLError, listed
from forestql.execution.context import Context
from forestql.publishing.dbt_package import Package
from forestql.publishing.permissions import make_folder, make_ready
from forestql.publishing.staging import staging
from forestql.warehouse.dialects import dialect_named
from forestql.warehouse.queries import Rows

MANIFEST = "_forestql_export.json"
PROJECT = "dbt_project.yml"  # The user's own settings go here, so it is written only if there is none.

Digests = dict[str, list[str]]  # By path, those of the contents that forestql may have written there.


def export(context: Context, folder: Path, rows: Rows, dialect: str, scale: str) -> pd.DataFrame:
    # As a source, it would be built in no set order, and rebuilding it would drop the views.
    name = rows.table.rpartition(".")[2].strip('"`')
    if any(path.stem == name for part in ("models", "seeds") for path in (folder / part).rglob("*.*")):
        raise ForestQLError(f"""This dbt project builds {name!r} itself, so give the table as "ref('{name}')".""")
    files = Package(context, dialect_named(dialect), rows, scale).files()
    try:
        _write(folder, {name: text.encode() for name, text in files.items()}, context.name, context.session.path)
    except OSError as error:
        raise ForestQLError(f"Cannot write {error.filename or folder}: {error.strerror}.") from error
    return pd.DataFrame({"file": [str(folder / name) for name in files]})


def _write(folder: Path, files: dict[str, bytes], model: str, store_path: str | None) -> None:
    make_folder(folder, store_path)
    with staging(folder / ".exporting", folder) as work:
        manifest = _manifest(folder)
        previous = manifest.get(model, {})
        project = {} if (folder / PROJECT).exists() else {PROJECT: files[PROJECT]}
        files = {name: content for name, content in files.items() if name != PROJECT}
        if changed := [
            name for name in [*files, *previous] if not _is_replaceable(folder / name, previous.get(name, []))
        ]:
            raise ForestQLError(
                f"{folder} has {listed(dict.fromkeys(changed))}, which forestql did not write or which has been "
                "edited. Move or delete that, or choose another folder."
            )

        def put(contents: Mapping[str, bytes]) -> None:
            for number, (name, content) in enumerate(contents.items()):
                make_folder((folder / name).parent, store_path)
                (work / str(number)).write_bytes(content)
                make_ready(work / str(number), folder / name, store_path)
            for number, name in enumerate(contents):
                (work / str(number)).replace(folder / name)

        def record(digests: Digests) -> None:
            put({MANIFEST: json.dumps(manifest | {model: digests}, indent=2).encode()})

        new = {name: [_digest(content)] for name, content in files.items()}
        # Should this be cut short, the next export must know the files of both.
        record({name: previous.get(name, []) + new.get(name, []) for name in previous | new})
        put(project | files)
        for name in previous.keys() - new.keys():
            (folder / name).unlink(missing_ok=True)
        record(new)


def _manifest(folder: Path) -> dict[str, Digests]:
    """For each model that has been exported here."""
    if not (path := folder / MANIFEST).exists():
        return {}
    try:
        manifest = {model: dict(digests) for model, digests in json.loads(path.read_bytes()).items()}
    except (ValueError, TypeError, AttributeError):
        raise ForestQLError(f"{path} is damaged, so the files to replace are unknown. Use a new folder.") from None
    return {
        model: {
            name: own for name, own in digests.items() if (folder / name).resolve().is_relative_to(folder.resolve())
        }
        for model, digests in manifest.items()
    }


def _is_replaceable(path: Path, digests: list[str]) -> bool:
    return not path.exists() or _digest(path.read_bytes()) in digests


def _digest(content: bytes) -> str:
    """Git may change the ends of lines, which is not an edit."""
    return hashlib.sha256(content.replace(b"\r\n", b"\n")).hexdigest()
