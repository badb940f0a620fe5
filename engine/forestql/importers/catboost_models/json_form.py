"""Between a CatBoost model and its JSON form, which CatBoost reads and writes only as a file."""

import json
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import catboost

Stored = dict[str, Any]
SEVERAL_TARGETS = {"MultiRMSE", "MultiRMSEWithMissingValues", "MultiLogloss", "MultiCrossEntropy"}


def export(model: catboost.CatBoost, pool: catboost.Pool | None) -> Stored:
    """The model as JSON, with the hash of each label in the pool."""
    with TemporaryDirectory() as folder:
        path = Path(folder) / "model.json"
        model.save_model(str(path), format="json", pool=pool)
        return json.loads(path.read_bytes())


def restore(stored: Stored) -> catboost.CatBoost:
    with TemporaryDirectory() as folder:
        path = Path(folder) / "model.json"
        path.write_text(json.dumps(stored, ensure_ascii=False), "utf-8")
        return catboost.CatBoost().load_model(str(path), format="json")


def has_lost_statistics(stored: Stored) -> bool:
    """Whether the model has statistics of labels for several targets. The JSON form keeps only one target's."""
    loss = stored.get("model_info", {}).get("params", {}).get("loss_function", {}).get("type")
    return loss in SEVERAL_TARGETS and any(
        each["ctr_type"] != "Counter" for each in stored["features_info"].get("ctrs", ())
    )


def saved_hashes(stored: Stored) -> dict[str, int]:
    """The 32-bit hash of each label, if the model was saved with a pool."""
    return {each["value"]: each["hash"] for each in stored["features_info"].get("cat_features_hash") or ()}
