"""Which importer reads each kind of estimator."""

from importlib import import_module
from typing import Any

from forestql.errors import ForestQLError
from forestql.importers.hints import Hints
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
    ("xgboost", "Booster"): "xgboost_models",
    ("xgboost", "XGBModel"): "xgboost_models",
    ("lightgbm", "Booster"): "lightgbm_models",
    ("lightgbm", "LGBMModel"): "lightgbm_models",
    ("catboost", "CatBoost"): "catboost_models",
}


def import_estimator(model: Any, given: Any, hints: Hints) -> Ensemble:
    """Import an estimator. `given` makes the predictions: the estimator, or a Pipeline or search that ends in it."""
    importer = _module(_importer_name(model))
    require_fitted(model)
    return importer.load(model, given, hints)


def with_missing(model: Any, missing: float) -> Any:
    """A copy of an XGBoost estimator that reads this number as a missing value."""
    if _importer_name(model) != "xgboost_models":
        raise ForestQLError(
            f"missing= is for XGBoost models only, and this {type(model).__name__} is not one. Leave it out."
        )
    return _module("xgboost_models").with_missing(model, missing)


def ancestors(model: Any) -> list[tuple[str, str]]:
    """The package and name of the model's class, and of each class that it inherits from."""
    return [(each.__module__.partition(".")[0], each.__name__) for each in type(model).__mro__]


def _module(name: str) -> Any:
    return import_module(f"{__package__}.{name}")


def _importer_name(model: Any) -> str:
    for ancestor in ancestors(model):
        if name := IMPORTERS.get(ancestor):
            return name
    raise ForestQLError(
        f"forestql cannot import a {type(model).__name__}. It takes scikit-learn's decision trees, random "
        "forests, extra trees and gradient boosting, XGBoost, LightGBM and CatBoost, alone or at the end of a Pipeline."
    )


def require_fitted(model: Any) -> None:
    from sklearn.exceptions import NotFittedError
    from sklearn.utils.validation import check_is_fitted

    try:
        if hasattr(model, "fit"):
            check_is_fitted(model)
    except NotFittedError:
        raise ForestQLError(f"This {type(model).__name__} is not fitted. Call its fit method first.") from None
