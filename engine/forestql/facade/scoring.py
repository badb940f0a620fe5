"""Scores for rows, and the reasons for them."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from forestql.execution.sinks import Into
from forestql.facade.base import StoredModel
from forestql.facade.spark_dispatch import takes_spark
from forestql.names import Names

if TYPE_CHECKING:
    import pandas as pd


class Scoring(StoredModel):
    @takes_spark
    def predict(
        self, rows: Any, key: str | None = None, *, keep: Names = None, into: Into = None, replace: bool = False
    ) -> pd.DataFrame:
        """Each row's score and prediction. `keep` copies columns of the rows into the result."""
        from forestql.explanations.predictions import predict

        with self._job("predict", into, replace) as job:
            return predict(job, rows, key, keep)

    @takes_spark
    def explain(
        self,
        rows: Any,
        key: str | None = None,
        *,
        method: str = "path",
        background: Any = None,
        scale: str = "score",
        keep: Names = None,
        wide: bool = False,
        into: Into = None,
        replace: bool = False,
    ) -> pd.DataFrame:
        """Why each row got its score. `wide` gives a column for each feature instead of a line.

        `method="shap"` gives exact Shapley values, against the training data or against the rows of `background`.
        `scale="prediction"` rescales contributions to add up to the prediction, such as a booster's probability.
        """
        from forestql.explanations.contributions import Recipe, explain

        with self._job("explain", into, replace) as job:
            return explain(job, rows, key, Recipe(method, background, scale), keep, wide)

    def average_contributions(
        self,
        rows: Any,
        *,
        method: str = "path",
        background: Any = None,
        scale: str = "score",
        by: Names = None,
        into: Into = None,
        replace: bool = False,
    ) -> pd.DataFrame:
        """Each feature's mean contribution, over all rows or for each value of the columns `by`."""
        from forestql.explanations.contributions import Recipe, average_contributions

        with self._job("average_contributions", into, replace) as job:
            return average_contributions(job, rows, Recipe(method, background, scale), by)

    @takes_spark
    def shap_interactions(
        self,
        rows: Any,
        key: str | None = None,
        *,
        min_abs: float = 0.0,
        keep: Names = None,
        into: Into = None,
        replace: bool = False,
    ) -> pd.DataFrame:
        """Each row's score, split among single features and pairs. Lines no larger than `min_abs` are left out."""
        from forestql.explanations.shap_interactions import shap_interactions

        with self._job("shap_interactions", into, replace) as job:
            return shap_interactions(job, rows, key, min_abs, keep)

    def leaves(self, rows: Any, key: str | None = None, *, into: Into = None, replace: bool = False) -> pd.DataFrame:
        """The leaf that each row reaches in each tree."""
        from forestql.explanations.leaves import leaves

        with self._job("leaves", into, replace) as job:
            return leaves(job, rows, key)
