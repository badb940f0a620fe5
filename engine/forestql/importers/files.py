"""Models in files."""

import warnings
from importlib import import_module
from pathlib import Path
from typing import Any

from forestql.errors import ForestQLError, listed

PICKLES = {".pkl", ".pickle", ".joblib"}
# skops leaves it to its caller to trust these. They hold data and run none of the file's; their indices are
# validated on import, before anything walks them.
TRUSTED = (
    "sklearn.tree._tree.Tree",
    "sklearn.ensemble._hist_gradient_boosting.",
    "sklearn.compose._column_transformer._RemainderColsList",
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
    suffix = path.suffix.lower()
    if not path.is_file():
        raise ForestQLError(f"There is no model file {path}.")
    if suffix in PICKLES and not trust_pickle:
        raise ForestQLError(
            f"{path.name} is a pickle, which runs code when it is loaded. If you trust whoever made it, pass "
            "--trust-pickle (trust_pickle=True). A .skops file needs no such trust."
        )
    if suffix not in READERS:
        raise ForestQLError(f"Cannot tell what {path.name} is. Model files end in {listed(READERS)}.")
    from sklearn.exceptions import InconsistentVersionWarning

    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", InconsistentVersionWarning)
        try:
            model, failure = READERS[suffix](path), None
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
        raise ForestQLError(f"Cannot load {path.name}: {str(failure).partition('Stack trace')[0].strip()}") from failure
    return model


def _extra(name: str) -> Any:
    try:
        return import_module(name)
    except ImportError:
        raise ForestQLError(
            f"This file needs {name}. Install forestql with its extra: pip install '.[{name}]'."
        ) from None


def _read_skops(path: Path) -> Any:
    import skops.io

    types = skops.io.get_untrusted_types(file=path)
    if unknown := [name for name in types if not name.startswith(TRUSTED)]:
        raise ForestQLError(f"{path.name} holds {listed(unknown)}, which forestql does not load from a file.")
    return skops.io.load(path, trusted=types)


def _read_xgboost(path: Path) -> Any:
    xgboost = _extra("xgboost")
    booster = xgboost.Booster(model_file=str(path))
    # A wrapper's file is read back as that wrapper, which predicts with the best round of early stopping.
    saved_by = booster.attr("scikit_learn") or ""
    if "classifier" not in saved_by and "regressor" not in saved_by:
        return booster
    wrapper = xgboost.XGBClassifier() if "classifier" in saved_by else xgboost.XGBRegressor()
    wrapper.load_model(str(path))
    return wrapper


def _read_lightgbm(path: Path) -> Any:
    # LightGBM loads what there is of a file that was cut short, or crashes on it.
    if b"\nend of parameters" not in path.read_bytes():
        raise ForestQLError(f"Cannot load {path.name}: it is not a whole LightGBM model.")
    return _extra("lightgbm").Booster(model_file=str(path))


READERS = {
    ".skops": _read_skops,
    ".json": _read_xgboost,
    ".ubj": _read_xgboost,
    ".txt": _read_lightgbm,
    **dict.fromkeys(sorted(PICKLES), lambda path: import_module("joblib").load(path)),
}
