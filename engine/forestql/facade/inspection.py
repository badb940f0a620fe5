"""How features and rows relate in a model."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from forestql.facade.base import Names, StoredModel

if TYPE_CHECKING:
    import pandas as pd


class Inspection(StoredModel):
    def partial_dependence(
        self,
        rows: Any,
        features: Names = None,
        grid: Any = None,
        *,
        points: int = 50,
        exact: bool = False,
        by: Names = None,
        ice: bool | int = False,
        key: str | None = None,
        into: str | None = None,
    ) -> pd.DataFrame:
        """The mean prediction with a feature set to each of some values, for one feature, several or all.

        Columns: output, feature, value, value_text, score, prediction, n_rows. The gap is the point with neither
        value nor value_text. `grid` maps features to values; the others get up to `points` values from the rows.
        `exact` gives every step of the curve, and adds low and high: it holds for low < x <= high.
        `by` gives a curve for each value of those columns, which come first in the result.
        `ice` gives each row's own curve, with row_key in place of n_rows; a number samples that many rows.
        """
        from forestql.methods.dependence import partial_dependence

        with self._job("partial_dependence", into) as job:
            return partial_dependence(job, rows, features, grid, points, exact, by, ice, key)

    def dependence_surface(
        self,
        rows: Any,
        feature: str,
        other_feature: str,
        grid: Any = None,
        *,
        points: int = 20,
        by: Names = None,
        into: str | None = None,
    ) -> pd.DataFrame:
        """Partial dependence on two features at once.

        Columns: output, feature, value, value_text, other_feature, other_value, other_value_text, score,
        prediction, n_rows.
        """
        from forestql.methods.dependence import dependence_surface

        with self._job("dependence_surface", into) as job:
            return dependence_surface(job, rows, feature, other_feature, grid, points, by)

    def permutation_importance(
        self,
        rows: Any,
        target: Any,
        repeats: int = 5,
        *,
        metric: Names = None,
        features: Names = None,
        groups: Mapping[str, Names] | None = None,
        seed: int = 0,
        into: str | None = None,
    ) -> pd.DataFrame:
        """How much worse a metric gets when a feature is shuffled, the most important first.

        Columns: feature, repeat, metric, importance, baseline (the metric with nothing shuffled).
        `target` is a column's name or an array. `metric` is r2 (the default), mse or mae; or accuracy (the
        default), auc or log_loss. `groups` maps names to features that are shuffled together.
        """
        from forestql.methods.permutation import permutation_importance

        with self._job("permutation_importance", into) as job:
            return permutation_importance(job, rows, target, repeats, metric, features, groups, seed)
