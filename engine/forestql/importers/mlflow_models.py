"""MLflow's models: a folder, a URI that names one, or a loaded pyfunc. Only a URI needs MLflow itself."""

import json
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import yaml

from forestql.errors import ForestQLError, listed
from forestql.importers.loaded import Loaded
from forestql.importers.model_files import import_extra, load_model, short_reason
from forestql.importers.quiet import printing_to_stderr

# A flavour -> its entry that names the model's file.
FLAVOURS = {"sklearn": "pickled_model", "xgboost": "data", "lightgbm": "data", "catboost": "data"}


def from_uri(uri: str, *, trust_pickle: bool, trust: Sequence[str]) -> Loaded:
    mlflow = import_extra("mlflow")
    with TemporaryDirectory() as scratch:
        try:
            with printing_to_stderr():
                source, tags = _resolved(uri)
                folder = mlflow.artifacts.download_artifacts(source, dst_path=scratch)
        except Exception as error:  # Each kind of store has errors of its own.
            raise ForestQLError(
                f"MLflow cannot fetch {uri}. Check the name, and MLFLOW_TRACKING_URI. It says: {short_reason(error)}"
            ) from error
        loaded = from_folder(Path(folder), trust_pickle=trust_pickle, trust=trust, shown=uri)
    return replace(loaded, tags={**loaded.tags, "mlflow_uri": uri, **tags})


def from_folder(folder: Path, *, trust_pickle: bool, trust: Sequence[str], shown: str) -> Loaded:
    """Load the model's own file as any other. What the folder says is safe to load counts for nothing."""
    if not (folder / "MLmodel").is_file():
        raise ForestQLError(f"{shown} is a folder with no MLmodel file. Give a model's file, or its MLflow folder.")
    try:
        description = yaml.safe_load((folder / "MLmodel").read_bytes())
        flavours = description["flavors"]
        flavour = next((name for name in FLAVOURS if name in flavours), None)
        if flavour is None:
            raise _other_flavours(shown, flavours)
        path, code = folder / flavours[flavour][FLAVOURS[flavour]], flavours[flavour].get("code")
        tags, names = _lineage(description), _column_names(description)
    except (yaml.YAMLError, KeyError, TypeError, ValueError, AttributeError) as error:
        raise ForestQLError(f"The MLmodel file of {shown} is damaged. Save the model again.") from error
    with _importing_from([str(folder / code)] if code and trust_pickle else []):
        return Loaded(load_model(path, trust_pickle=trust_pickle, trust=trust), tags, names)


def from_pyfunc(model: Any) -> Loaded:
    description = model.metadata.to_dict()
    if not FLAVOURS.keys() & description["flavors"]:
        raise _other_flavours("This pyfunc model", description["flavors"])
    return Loaded(model.get_raw_model(), _lineage(description), _column_names(description))


def _resolved(uri: str) -> tuple[str, dict[str, str]]:
    """The URI of the version that an alias or a stage means now, and tags that say which it is."""
    from mlflow.store.artifact.models_artifact_repo import ModelsArtifactRepository

    if not uri.startswith("models:/") or not (found := ModelsArtifactRepository(uri)).model_version:
        return uri, {}
    name, version = found.model_name, str(found.model_version)
    return f"models:/{name}/{version}", {"mlflow_name": name, "mlflow_version": version}


def _other_flavours(shown: str, flavours: dict[str, Any]) -> ForestQLError:
    return ForestQLError(
        f"{shown} has the MLflow flavours {listed(flavours)}, whose code forestql cannot follow. Log the model with "
        f"one of {listed(FLAVOURS)}."
    )


def _lineage(description: dict[str, Any]) -> dict[str, str]:
    return {f"mlflow_{name}": str(description[name]) for name in ("run_id", "model_id") if description.get(name)}


def _column_names(description: dict[str, Any]) -> list[str] | None:
    """The names in the model's signature, if it has one of named columns."""
    inputs = json.loads((description.get("signature") or {}).get("inputs") or "[]")
    return [str(each["name"]) for each in inputs if "name" in each and each["type"] != "tensor"] or None


@contextmanager
def _importing_from(folders: list[str]) -> Iterator[None]:
    sys.path[:0] = folders
    try:
        yield
    finally:
        for folder in folders:
            sys.path.remove(folder)
