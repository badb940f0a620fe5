"""From a fitted model to the one model form. Each library's quirks stay in its importer."""

from importlib import import_module
from numbers import Real
from typing import Any

from forestql.errors import ForestQLError
from forestql.model.ensemble import Ensemble

# A class, or an ancestor, by package and name -> the module whose `load` imports it. Going by name keeps
# libraries that the model does not use from being imported, or needed.
IMPORTERS = {
    ("sklearn", "BaseDecisionTree"): "sklearn_forests",
    ("sklearn", "RandomForestClassifier"): "sklearn_forests",
    ("sklearn", "RandomForestRegressor"): "sklearn_forests",
    ("sklearn", "ExtraTreesClassifier"): "sklearn_forests",
    ("sklearn", "ExtraTreesRegressor"): "sklearn_forests",
    ("sklearn", "BaseGradientBoosting"): "sklearn_boosting",
    ("sklearn", "BaseHistGradientBoosting"): "sklearn_boosting",
    ("sklearn", "Pipeline"): "pipelines",
    ("sklearn", "BaseSearchCV"): "pipelines",
    ("xgboost", "Booster"): "xgboost_models",
    ("xgboost", "XGBModel"): "xgboost_models",
    ("lightgbm", "Booster"): "lightgbm_models",
    ("lightgbm", "LGBMModel"): "lightgbm_models",
}


def import_model(model: Any, missing: float | None = None) -> Ensemble:
    """`missing` is a number that an XGBoost model reads as a missing value."""
    if missing is not None:
        if not isinstance(missing, Real) or isinstance(missing, bool):
            raise ForestQLError(f"missing= must be a number, such as -999, not {missing!r}.")
        _require_fitted(model)
        model = _module("pipelines").with_final(model, lambda final: _with_missing(final, float(missing)))
    return import_estimator(model, model)


def import_estimator(model: Any, given: Any) -> Ensemble:
    """`given` is the object whose predictions count: the model itself, or a Pipeline or search that ends in it."""
    importer = _module(_importer_name(model))
    _require_fitted(model)
    return importer.load(model, given)


def _with_missing(model: Any, missing: float) -> Any:
    if _importer_name(model) != "xgboost_models":
        raise ForestQLError(
            f"missing= is for XGBoost models only, and this {type(model).__name__} is not one. Leave it out."
        )
    return _module("xgboost_models").with_missing(model, missing)


def _module(name: str) -> Any:
    return import_module(f"{__name__}.{name}")


def _importer_name(model: Any) -> str:
    for ancestor in type(model).__mro__:
        if name := IMPORTERS.get((ancestor.__module__.partition(".")[0], ancestor.__name__)):
            return name
    raise ForestQLError(
        f"forestql cannot import a {type(model).__name__}. It takes scikit-learn's decision trees, random "
        "forests, extra trees and gradient boosting, XGBoost and LightGBM, alone or at the end of a Pipeline."
    )


def _require_fitted(model: Any) -> None:
    from sklearn.exceptions import NotFittedError
    from sklearn.utils.validation import check_is_fitted

    try:
        if hasattr(model, "fit"):
            check_is_fitted(model)
    except NotFittedError:
        raise ForestQLError(f"This {type(model).__name__} is not fitted. Call its fit method first.") from None
