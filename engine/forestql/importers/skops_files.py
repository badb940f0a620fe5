"""Files from skops, which name each class and function that they need, so that these can be checked before loading."""

from collections.abc import Sequence
from importlib import import_module
from pathlib import Path
from typing import Any

import skops.io
from sklearn import metrics
from sklearn.base import BaseEstimator

from forestql.errors import ForestQLError, listed

# Every estimator that these packages define is trusted, as skops trusts scikit-learn's public ones.
PACKAGES = {"sklearn", "xgboost", "lightgbm", "imblearn", "category_encoders", "feature_engine"}
# The other parts of models, by how their names start. They hold data and run none of the file's. Trees' indices are
# validated on import, before anything walks them.
PARTS = (
    "sklearn.tree._tree.Tree",
    "sklearn.ensemble._hist_gradient_boosting.",
    "sklearn.calibration._CalibratedClassifier",
    "sklearn.compose._column_transformer._RemainderColsList",
    "sklearn.compose._column_transformer.make_column_selector",
    "sklearn.neighbors._kd_tree.KDTree",  # These three are in samplers, such as SMOTE.
    "sklearn.neighbors._ball_tree.BallTree",
    "sklearn.metrics._dist_metrics.",
    "sklearn._loss.",
    "_loss.Cy",
    "numpy.dtype",
    "scipy.interpolate._interpolate.interp1d",
    "xgboost.core.Booster",
    "lightgbm.basic.Booster",
    "catboost.core.CatBoost",
    "collections.OrderedDict",
    "collections.defaultdict",
    "functools.partial",
    "sklearn.utils.validation.check_array",
    "sklearn.utils._bunch.Bunch",
    "sklearn.utils._metadata_requests.MetadataRequest",
    "sklearn.utils._metadata_requests.MethodMetadataRequest",
    "sklearn.metrics._scorer._",
    "sklearn.model_selection._split.",
    "sklearn.feature_selection._univariate_selection.",
    "sklearn.feature_selection._mutual_info.mutual_info_",
)
# Functions that only do arithmetic. A search keeps the one that it scored with.
SCORES = [getattr(metrics, name) for name in metrics.__all__ if name.endswith(("_score", "_error", "_loss"))]
FUNCTIONS = {f"{score.__module__}.{score.__name__}" for score in SCORES}
FUNCTIONS |= {f"numpy.{name}" for name in ("clip", "round", "around", "nan_to_num", "asarray")}


def read(path: Path, *, trust_all: bool, trust: Sequence[str]) -> Any:
    names = skops.io.get_untrusted_types(file=path)
    if not trust_all and (unknown := [name for name in names if name not in trust and not is_trusted(name)]):
        raise ForestQLError(
            f"{path.name} holds {listed(unknown)}, which could run code when it is loaded. If you trust that code, "
            f"pass trust={unknown!r} (--trust for each name)."
        )
    return skops.io.load(path, trusted=names)


def is_trusted(name: str) -> bool:
    package, is_part = name.partition(".")[0], name.startswith(PARTS)
    if name in FUNCTIONS:
        return True
    if not is_part and package not in PACKAGES:
        return False
    import_module(package)  # Its error says what to install.
    module, _, member = name.rpartition(".")
    try:
        found = getattr(import_module(module), member, None)
    except ImportError:  # The name is that of a method.
        return False
    is_estimator = isinstance(found, type) and issubclass(found, BaseEstimator)
    # A module also has whatever it imports.
    return getattr(found, "__module__", None) == module and (is_part or is_estimator)
