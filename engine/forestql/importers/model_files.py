"""Models in files, which are told apart by their content."""

import re
import subprocess
import sys
import warnings
from collections.abc import Callable
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import Any

from forestql.errors import ForestQLError, listed
from forestql.importers.quiet import printing_to_stderr

HEAD_BYTES = 1024
MAX_REASON = 300  # Characters of a library's own error.
# A pickle, or one in any of joblib's kinds of compression: zlib, gzip, bz2, xz, lzma and lz4.
PICKLE = rb"\x80[\x02-\x05]|ccopy_?reg|\x78[\x01\x5e\x9c\xda]|\x1f\x8b|BZh|\xfd7zXZ|\x5d\x00\x00|\x04\x22\x4d\x18"
SKOPS = rb"PK\x03\x04"
LIGHTGBM = rb"(\xef\xbb\xbf)?tree\r?\n"
DUMP = rb'\{\s*"name":\s*"tree"|\[\s*\{\s*"nodeid"|booster\[0\]'
XGBOOST = rb"\s*\{"  # JSON or UBJSON.
OLD_XGBOOST = rb"(?s).*\x00(gbtree|dart|gblinear)"
# skops leaves it to its caller to trust these. They hold data and run none of the file's; their indices are
# validated on import, before anything walks them.
TRUSTED = (
    "sklearn.tree._tree.Tree",
    "sklearn.ensemble._hist_gradient_boosting.",
    "sklearn.compose._column_transformer._RemainderColsList",
    "sklearn.compose._column_transformer.make_column_selector",
    "sklearn._loss.",
    "_loss.Cy",
    "numpy.dtype",
    "xgboost.core.Booster",
    "xgboost.sklearn.XGB",
    "lightgbm.basic.Booster",
    "lightgbm.sklearn.LGBM",
    "collections.OrderedDict",
    "collections.defaultdict",
    "functools.partial",
    "sklearn.utils.validation.check_array",
    "sklearn.utils._metadata_requests.MetadataRequest",
    "sklearn.utils._metadata_requests.MethodMetadataRequest",
    "sklearn.metrics._scorer._",
    "sklearn.model_selection._split.",
    "sklearn.feature_selection._univariate_selection.",
)


def load_model(path: Path, *, trust_pickle: bool) -> Any:
    if not path.is_file():
        raise ForestQLError(f"There is no model file {path}.")
    from sklearn.exceptions import InconsistentVersionWarning

    with printing_to_stderr(), warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", InconsistentVersionWarning)
        try:
            model, failure = _reader(path, trust_pickle=trust_pickle)(path), None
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
        # XGBoost goes on to quote the file, and its own stack.
        reason = str(failure).strip().partition("\n")[0][:MAX_REASON] or type(failure).__name__
        raise ForestQLError(f"Cannot load {path.name}: {reason}") from failure
    return model


def _reader(path: Path, *, trust_pickle: bool) -> Callable[[Path], Any]:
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
        return partial(_read_skops, trust_all=trust_pickle)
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
        f"Cannot tell what {path.name} is. forestql reads files from skops, joblib and pickle, and from XGBoost's "
        "and LightGBM's save_model."
    )


def _extra(name: str) -> Any:
    try:
        return import_module(name)
    except ImportError:
        raise ForestQLError(
            f"This file needs {name}. Install forestql with its extra: pip install '.[{name}]'."
        ) from None


def _read_skops(path: Path, *, trust_all: bool) -> Any:
    import skops.io
    from sklearn import metrics

    # A search keeps the function that it scored with.
    scores = [getattr(metrics, name) for name in metrics.__all__ if name.endswith(("_score", "_error", "_loss"))]
    known = {f"{score.__module__}.{score.__name__}" for score in scores}
    types = skops.io.get_untrusted_types(file=path)
    unknown = [name for name in types if name not in known and not name.startswith(TRUSTED)]
    if unknown and not trust_all:
        raise ForestQLError(
            f"{path.name} holds {listed(unknown)}, which could run code when it is loaded. If you trust whoever made "
            "it, pass --trust-pickle (trust_pickle=True)."
        )
    return skops.io.load(path, trusted=types)


def _read_xgboost(path: Path) -> Any:
    xgboost, content = _extra("xgboost"), bytearray(path.read_bytes())  # Given a path, it goes by the ending.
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
    lightgbm, text = _extra("lightgbm"), path.read_text("utf-8-sig")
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
    """Try loading a file in another process, since both boosters trust its indices and crash on bad ones."""
    program = f"import sys; content = sys.stdin.buffer.read(); {trial}"
    status = subprocess.run([sys.executable, "-P", "-c", program], input=content, capture_output=True).returncode
    if status not in (0, 1):  # 1 is an ordinary exception, which loading it here will raise too.
        raise ForestQLError(f"Cannot load {path.name}: it is damaged, and its library crashes on it. Save it again.")
