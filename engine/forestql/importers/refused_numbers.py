"""The numbers that a model has no prediction for, found by asking it."""

import warnings
from collections.abc import Callable, Iterable

import numpy as np

from forestql.importers.library_inputs import PartialFeature, values_within
from forestql.model.columns import is_within
from forestql.model.ensemble import Feature

Range = tuple[float, float]  # Both ends are included.


def refused_ranges(feature: Feature, predict: Callable[[float], object], doubted: Iterable[Range] = ()) -> list[Range]:
    """The ranges that must be an error. `predict` scores a row in which the feature has a given number.

    Whether a step's infinity is an error depends on the estimator, so each range that may be undefined is tried.
    """

    def is_refused(number: float) -> bool:
        try:
            with warnings.catch_warnings(action="ignore"), np.errstate(all="ignore"):
                predict(number)
        except Exception:  # Each library has classes of its own.
            return True
        return False

    def is_all_refused(low: float, high: float) -> bool:
        numbers = np.array([low] if low == high else values_within(low, high))
        numbers = numbers[~is_within(numbers, filter(None, [feature.placeholder]))]
        return len(numbers) > 0 and all(map(is_refused, numbers))

    undefined, refused = (feature.undefined, feature.refused) if isinstance(feature, PartialFeature) else ((), ())
    return sorted({*refused, *(ends for ends in {*undefined, *doubted} if is_all_refused(*ends))})
