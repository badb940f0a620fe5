"""Models in files, which are told apart by their content."""

import json
import re
import subprocess
import sys
import warnings
from collections.abc import Callable, Sequence
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import Any

from forestql.errors import ForestQLError
from forestql.importers.quiet import printing_to_stderr

HEAD_BYTES = 1024
MAX_REASON = 300  # Characters of a library's own error.
# A pickle, or one in any of joblib's kinds of compression: zlib, gzip, bz2, xz, lzma and lz4.
PICKLE = rb"\x80[\x02-\x05]|ccopy_?reg|\x78[\x01\x5e\x9c\xda]|\x1f\x8b|BZh|\xfd7zXZ|\x5d\x00\x00|\x04\x22\x4d\x18"
SKOPS = rb"PK\x03\x04"
LIGHTGBM = rb"(\xef\xbb\xbf)?tree\r?\n"
DUMP = rb'\{\s*"name":\s*"tree"|\[\s*\{\s*"nodeid"|booster\[0\]'
CATBOOST = rb"CBM1"
CATBOOST_JSON = rb'\s*\{\s*"(ctr_data|features_info|model_info|oblivious_trees)"'
XGBOOST = rb"\s*\{"  # JSON or UBJSON.
OLD_XGBOOST = rb"(?s).*\x00(gbtree|dart|gblinear)"


def load_model(path: Path, *, trust_pickle: bool, trust: Sequence[str] = ()) -> Any:
    if not path.is_file():
        raise ForestQLError(f"There is no model file {path}.")
    from sklearn.exceptions import InconsistentVersionWarning

    with printing_to_stderr(), warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", InconsistentVersionWarning)
        try:
            model, failure = _reader(path, trust_pickle=trust_pickle, trust=trust)(path), None
        except ForestQLError:
            raise
        except Exception as error:  # Each library has errors of its own for a file that it cannot read.
            model, failure = None, error
    for warning in caught:
        if isinstance(other := warning.message, InconsistentVersionWarning):
            raise ForestQLError(
                f"{path.name} was saved by scikit-learn {other.original_sklearn_version}, and this is "
                f"{other.current_sklearn_version}. The versions differ, so add the model from where it was fitted."
            ) from failure
    if failure is not None:
        raise ForestQLError(f"Cannot load {path.name}: {short_reason(failure)}") from failure
    return model


def short_reason(error: Exception) -> str:
    """The start of a library's error. XGBoost goes on to quote the file, and its own stack."""
    return str(error).strip().partition("\n")[0][:MAX_REASON] or type(error).__name__


def _reader(path: Path, *, trust_pickle: bool, trust: Sequence[str]) -> Callable[[Path], Any]:
    with path.open("rb") as file:
        head = file.read(HEAD_BYTES)
    if re.match(PICKLE, head):
        if not trust_pickle:
            raise ForestQLError(
                f"{path.name} looks like a pickle, which runs code when it is loaded. If you trust whoever made it, "
                "pass --trust-pickle (trust_pickle=True). A .skops file needs no such trust."
            )
        return import_module("joblib").load
    if re.match(SKOPS, head):
        from forestql.importers import skops_files  # It loads all of scikit-learn.

        return partial(skops_files.read, trust_all=trust_pickle, trust=trust)
    if re.match(CATBOOST, head):
        return partial(_read_catboost, form="cbm")
    if re.match(CATBOOST_JSON, head):
        return partial(_read_catboost, form="json")
    if re.match(LIGHTGBM, head):
        return _read_lightgbm
    if re.match(DUMP, head):
        raise ForestQLError(
            f"{path.name} was written by dump_model, which describes trees but cannot be loaded as a model. Save the "
            "model with save_model."
        )
    if re.match(XGBOOST, head):
        return _read_xgboost
    if re.match(OLD_XGBOOST, head):
        raise ForestQLError(
            f"{path.name} is in XGBoost's old binary format, which it no longer reads. Load it in XGBoost 3.0 or "
            "earlier, and save it again with save_model('model.json')."
        )
    raise ForestQLError(
        f"Cannot tell what {path.name} is. forestql reads files from skops, joblib and pickle, and from the "
        "save_model of XGBoost, LightGBM and CatBoost."
    )


def import_extra(name: str) -> Any:
    try:
        return import_module(name)
    except ImportError:
        raise ForestQLError(
            f"This model needs {name}. Install forestql with its extra: pip install '.[{name}]'."
        ) from None


def _read_catboost(path: Path, form: str) -> Any:
    catboost = import_extra("catboost")
    from forestql.importers.catboost_models.categories import keep_saved_labels

    loading = f"catboost.CatBoost().load_model({str(path)!r}, {form!r})"
    _require_no_crash(path, f"import catboost, os; {loading}.save_model(os.devnull, 'json')", b"")
    model = catboost.CatBoost().load_model(str(path), form)
    if form == "json":
        keep_saved_labels(model, json.loads(path.read_bytes()))
    return model


def _read_xgboost(path: Path) -> Any:
    xgboost, content = import_extra("xgboost"), bytearray(path.read_bytes())  # Given a path, it goes by the ending.
    from forestql.importers.xgboost_models import require_whole_labels

    _require_no_crash(path, "import xgboost; xgboost.Booster(model_file=bytearray(content)).save_raw('json')", content)
    booster = xgboost.Booster(model_file=content)
    require_whole_labels(booster, _xgboost_version(content))
    # A wrapper's file is read back as that wrapper, which predicts with the best round of early stopping.
    wrappers = {"classifier": xgboost.XGBClassifier, "regressor": xgboost.XGBRegressor, "ranker": xgboost.XGBRanker}
    for kind, make in wrappers.items():
        if kind in (booster.attr("scikit_learn") or ""):
            wrapper = make()
            wrapper.load_model(content)
            return wrapper
    return booster


def _xgboost_version(content: bytearray) -> tuple[int, ...]:
    """The version that saved a file, which a loaded Booster does not remember. UBJSON ends with it."""
    if found := re.search(rb"(?s)version\[#L.{8}i(.)i(.)i.\}$", content[-64:]):
        return ord(found[1]), ord(found[2])
    found = re.search(rb'"version"\s*:\s*\[\s*(\d+)\s*,\s*(\d+)', content)
    return (int(found[1]), int(found[2])) if found else ()


def _read_lightgbm(path: Path) -> Any:
    """Load a LightGBM model. The text is checked first, since LightGBM loads part of a file that was cut short."""
    lightgbm, text = import_extra("lightgbm"), path.read_text("utf-8-sig")
    from forestql.importers.lightgbm_models import is_whole

    if not is_whole(text):
        raise ForestQLError(
            f"Cannot load {path.name}: it is not a whole LightGBM model. It was cut short or edited, so save it again."
        )
    # With the trees' sizes in bytes, it reads them in threads where any error aborts.
    text = re.sub(r"(?m)^tree_sizes=.*\n", "", text)
    trial = "import lightgbm; lightgbm.Booster(model_str=content.decode()).model_to_string()"
    _require_no_crash(path, trial, text.encode())
    return lightgbm.Booster(model_str=text)


def _require_no_crash(path: Path, trial: str, content: bytes | bytearray) -> None:
    """Try loading a file in another process, since boosters trust its indices and crash on bad ones."""
    program = f"import sys; content = sys.stdin.buffer.read(); {trial}"
    status = subprocess.run([sys.executable, "-P", "-c", program], input=content, capture_output=True).returncode
    if status not in (0, 1):  # 1 is an ordinary exception, which loading it here will raise too.
        raise ForestQLError(f"Cannot load {path.name}: it is damaged, and its library crashes on it. Save it again.")
