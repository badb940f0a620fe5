"""Which importer reads each kind of estimator."""

from dataclasses import replace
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
    ("sklearn", "IsolationForest"): "sklearn_isolation",
    ("sklearn", "BaggingClassifier"): "sklearn_bagging",
    ("sklearn", "BaggingRegressor"): "sklearn_bagging",
    ("sklearn", "AdaBoostClassifier"): "sklearn_adaboost",
    ("xgboost", "Booster"): "xgboost_models",
    ("xgboost", "XGBModel"): "xgboost_models",
    ("lightgbm", "Booster"): "lightgbm_models",
    ("lightgbm", "LGBMModel"): "lightgbm_models",
    ("catboost", "CatBoost"): "catboost_models",
}
# The same for what hands its rows unchanged to the models inside it, or after steps that it adds to `hints.steps`.
WRAPPERS = {
    ("sklearn", "Pipeline"): "pipelines",
    ("sklearn", "BaseSearchCV"): "pipelines",
    ("sklearn", "FrozenEstimator"): "pipelines",
    ("sklearn", "CalibratedClassifierCV"): "sklearn_calibration",
    ("sklearn", "BaseThresholdClassifier"): "sklearn_thresholds",
    ("sklearn", "TransformedTargetRegressor"): "sklearn_targets",
    ("sklearn", "_BaseVoting"): "sklearn_voting",
    ("sklearn", "_MultiOutputEstimator"): "sklearn_multioutput",
    ("sklearn", "_BaseStacking"): "refusals",
    ("sklearn", "AdaBoostRegressor"): "refusals",
}


class UnknownModelError(ForestQLError):
    """No importer reads this class."""

    kind: str


def import_estimator(model: Any, given: Any, hints: Hints) -> Ensemble:
    """Import an estimator, as a model of the columns that go into `hints.steps`.

    `given` makes the predictions: the estimator, or whatever the user gave that has it inside.
    """
    if wrapper := _listed(model, WRAPPERS):
        return _module(wrapper).load(model, given, hints)
    importer = _module(_importer_name(model))
    require_fitted(model)
    ensemble = importer.load(model, given, hints)
    if not hints.steps:
        return ensemble
    # It loads much of scikit-learn.
    folded = _module("pipelines.folding").fold(ensemble, hints.steps, model, replace(hints, steps=()))
    return replace(folded, sparse_boundary=None)  # Those were for the estimator's own columns.


def with_missing(model: Any, missing: float) -> Any:
    """A copy of an XGBoost estimator that reads this number as a missing value."""
    if _listed(model, WRAPPERS) == "pipelines":
        return _module("pipelines").with_final(model, lambda final: with_missing(final, missing))
    if _listed(model, WRAPPERS) or _importer_name(model) != "xgboost_models":
        raise ForestQLError(
            f"missing= is for XGBoost models only, and this {type(model).__name__} is not one. Leave it out."
        )
    return _module("xgboost_models").with_missing(model, missing)


def ancestors(model: Any) -> list[tuple[str, str]]:
    """The package and name of the model's class, and of each class that it inherits from."""
    return [(each.__module__.partition(".")[0], each.__name__) for each in type(model).__mro__]


def _module(name: str) -> Any:
    return import_module(f"{__package__}.{name}")


def _listed(model: Any, modules: dict[tuple[str, str], str]) -> str | None:
    return next((modules[ancestor] for ancestor in ancestors(model) if ancestor in modules), None)


def _importer_name(model: Any) -> str:
    if name := _listed(model, IMPORTERS):
        return name
    error = UnknownModelError(
        f"forestql cannot import a {type(model).__name__}. It takes scikit-learn's decision trees, random forests, "
        "extra trees, isolation forests, gradient boosting and AdaBoostClassifier, XGBoost, LightGBM and CatBoost. "
        "They may be inside Pipelines, searches, calibrators, thresholds, target transforms, bagging, soft voting and "
        "MultiOutput wrappers."
    )
    error.kind = type(model).__name__
    raise error


def require_fitted(model: Any) -> None:
    from sklearn.exceptions import NotFittedError
    from sklearn.utils.validation import check_is_fitted

    try:
        # CatBoost says so itself, and a sum of its models has none of the attributes that scikit-learn looks for.
        if hasattr(model, "fit") and not (callable(getattr(model, "is_fitted", None)) and model.is_fitted()):
            check_is_fitted(model)
    except NotFittedError:
        raise ForestQLError(f"This {type(model).__name__} is not fitted. Call its fit method first.") from None
