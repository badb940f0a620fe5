"""Whatever the user calls a model: an object, a file, or something of MLflow's."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from forestql.importers import mlflow_models
from forestql.importers.loaded import Loaded
from forestql.importers.model_files import load_model
from forestql.importers.registry import ancestors


def open_model(model: Any, *, trust_pickle: bool, trust: Sequence[str]) -> Loaded:
    if ("mlflow", "PyFuncModel") in ancestors(model):
        return mlflow_models.from_pyfunc(model)
    if not isinstance(model, str | os.PathLike):
        return Loaded(model)
    if os.fspath(model).startswith(("models:/", "runs:/")):
        return mlflow_models.from_uri(os.fspath(model), trust_pickle=trust_pickle, trust=trust)
    path = Path(model).expanduser()
    if path.is_dir():
        return mlflow_models.from_folder(path, trust_pickle=trust_pickle, trust=trust, shown=str(path))
    return Loaded(load_model(path, trust_pickle=trust_pickle, trust=trust))
