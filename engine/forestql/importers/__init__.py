"""From a fitted model to the one model form. Each library's quirks stay in its importer."""

from importlib import import_module
from typing import Any

from forestql.errors import ForestQLError
from forestql.model.form import Ensemble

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
    for ancestor in type(model).__mro__:
        if module := IMPORTERS.get((ancestor.__module__.partition(".")[0], ancestor.__name__)):
            _require_fitted(model)
            return import_module(f"{__name__}.{module}").load(model)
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
