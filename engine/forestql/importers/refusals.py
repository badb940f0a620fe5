"""Why some ensembles of trees cannot be explained, and what can be explained in their place."""

from typing import Any, NoReturn

from forestql.errors import ForestQLError
from forestql.importers.hints import Hints
from forestql.importers.registry import UnknownModelError, import_estimator, require_fitted


def load(wrapper: Any, given: Any, hints: Hints) -> NoReturn:
    """Refuse a stack or an AdaBoostRegressor."""
    require_fitted(wrapper)
    if hasattr(wrapper, "final_estimator_"):
        reason = "feeds its models' predictions to another model, whose inputs are not your columns"
    else:
        reason = (
            "predicts the weighted median of its trees, and a median is not a sum of contributions. To explain a whole "
            "boosted model, fit a GradientBoostingRegressor instead"
        )
    raise ForestQLError(f"This {type(wrapper).__name__} {reason}. {one_member_alone(wrapper, given, hints)}")


def one_member_alone(wrapper: Any, given: Any, hints: Hints) -> str:
    """How to add the first tree model among the wrapper's estimators_, and what that would explain."""
    for index, estimator in enumerate(wrapper.estimators_):
        try:
            member = import_estimator(estimator, given, hints)
        except UnknownModelError:
            continue
        codes = " Its classes are numbered from 0, in the order of wrapper.classes_."
        names = "" if member.named else " Name its columns with feature_names=."
        return (
            f"To explain its {member.estimator} alone, add {adding(f'wrapper.estimators_[{index}]', wrapper, hints)}. "
            f"That gives that one model's predictions and reasons, which are not those of the {type(wrapper).__name__}."
            f"{codes if hasattr(wrapper, 'classes_') else ''}{names}"
        )
    return "None of its models is made of trees."


def adding(expression: str, wrapper: Any, hints: Hints) -> str:
    """What to add so that a model inside the wrapper takes the user's own columns."""
    meaning = f"where wrapper is the fitted {type(wrapper).__name__}"
    if hints.steps:
        return f"make_pipeline(pipeline[:-1], {expression}), {meaning} and pipeline is the Pipeline that leads to it"
    return f"{expression}, {meaning}"
