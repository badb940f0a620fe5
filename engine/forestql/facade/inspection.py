"""How features and rows relate in a model."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from forestql.execution.sinks import Into
from forestql.facade.base import StoredModel
from forestql.names import Names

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
        into: Into = None,
        replace: bool = False,
    ) -> pd.DataFrame:
        """The mean prediction with a feature set to each of some values, for one feature, several or all.

        Columns: output, feature, value, value_text, score, prediction, n_rows. The gap is the point with neither
        value nor value_text. `grid` maps features to values; the others get up to `points` values from the rows.
        `exact` gives every step of the curve, and adds low and high: it holds for low < x <= high.
        `by` gives a curve for each value of those columns, which come first in the result.
        `ice` gives each row's own curve, with row_key in place of n_rows; a number samples that many rows.
        """
        from forestql.explanations.dependence import partial_dependence

        with self._job("partial_dependence", into, replace) as job:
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
        into: Into = None,
        replace: bool = False,
    ) -> pd.DataFrame:
        """Partial dependence on two features at once.

        Columns: output, feature, value, value_text, other_feature, other_value, other_value_text, score,
        prediction, n_rows.
        """
        from forestql.explanations.dependence import dependence_surface

        with self._job("dependence_surface", into, replace) as job:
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
        into: Into = None,
        replace: bool = False,
    ) -> pd.DataFrame:
        """How much worse a metric gets when a feature is shuffled, the most important first.

        Columns: feature, repeat, metric, importance, baseline (the metric with nothing shuffled).
        `target` is a column's name or an array. `metric` is r2 (the default), mse or mae; or accuracy (the
        default), auc or log_loss. `groups` maps names to features that are shuffled together.
        """
        from forestql.explanations.permutation_importance import permutation_importance

        with self._job("permutation_importance", into, replace) as job:
            return permutation_importance(job, rows, target, repeats, metric, features, groups, seed)

    def feature_correlations(
        self, rows: Any, features: Names = None, *, into: Into = None, replace: bool = False
    ) -> pd.DataFrame:
        """How closely each two features go together in some rows: each pair once, the closest first.

        Columns: feature, other_feature, correlation (NULL for a constant column), measure (spearman for two
        numbers, cramers_v for two categories, correlation_ratio for one of each), n_rows.
        """
        from forestql.explanations.redundancy import feature_correlations

        with self._job("feature_correlations", into, replace) as job:
            return feature_correlations(job, rows, features)

    def feature_dendrogram(
        self, rows: Any, features: Names = None, *, linkage: str = "average", into: Into = None, replace: bool = False
    ) -> pd.DataFrame:
        """Features clustered by 1 - |correlation|: a line for each feature and for each join.

        Columns: node, parent (NULL at the root), feature (NULL for a join), distance (0 for a feature), position
        (where to draw it: features stand at 0, 1, 2 and so on), n_features. `linkage` may be complete or single.
        """
        from forestql.explanations.redundancy import feature_dendrogram

        with self._job("feature_dendrogram", into, replace) as job:
            return feature_dendrogram(job, rows, features, linkage)

    def redundant_features(
        self,
        rows: Any,
        threshold: float = 0.8,
        *,
        features: Names = None,
        linkage: str = "average",
        into: Into = None,
        replace: bool = False,
    ) -> pd.DataFrame:
        """The groups that the dendrogram joins at a correlation of `threshold` or more. Lone features are left out.

        Columns: feature_group, feature, keep (true for the one that the model gains most from), kept_feature,
        correlation and n_rows (with the kept one), importance.
        """
        from forestql.explanations.redundancy import redundant_features

        with self._job("redundant_features", into, replace) as job:
            return redundant_features(job, rows, threshold, features, linkage)

    def similar_rows(
        self,
        rows: Any,
        key: str | None = None,
        k: int = 5,
        *,
        among: Any = None,
        into: Into = None,
        replace: bool = False,
    ) -> pd.DataFrame:
        """For each row, the `k` that share its leaf in the most trees: other rows of `rows`, or rows of `among`.

        Columns: row_key, rank, similar_key, similarity (the share of trees).
        """
        from forestql.explanations.similar_rows import similar_rows

        with self._job("similar_rows", into, replace) as job:
            return similar_rows(job, rows, key, k, among)

    def row_clusters(
        self,
        rows: Any,
        key: str | None = None,
        n_clusters: int | None = None,
        *,
        members: bool = False,
        traits: int = 3,
        seed: int = 0,
        into: Into = None,
        replace: bool = False,
    ) -> pd.DataFrame:
        """Groups of rows that share leaves. Without `n_clusters`: as many as stand clearly apart, which may be one.

        Columns: cluster (1 is the largest), n_rows, cohesion (the share of its rows' leaf-mates that are its own),
        output, mean_prediction; and for each of its `traits` most telling traits: rank, trait (in words), feature,
        value_text, in_cluster and overall (a mean, or a share of rows), difference (in standard deviations).
        With `members`, the columns are row_key and cluster.
        """
        from forestql.explanations.clusters import row_clusters

        with self._job("row_clusters", into, replace) as job:
            return row_clusters(job, rows, key, n_clusters, members, traits, seed)

    def interactions(self, *, into: Into = None, replace: bool = False) -> pd.DataFrame:
        """The pairs of features that share a path in the trees, those with the most gain first.

        Columns: model, feature, other_feature, n_trees, n_splits, gain, share, contrast (small if they only add up).
        """
        sql = "from fql_private.feature_pairs($1::varchar) order by gain desc, feature, other_feature"
        if into is not None:
            with self._job("interactions", into, replace) as job:
                return job.answer(sql, self.name)
        result = self._query(sql)
        result.attrs["kind"] = "interactions"
        return result

    def interaction_strength(
        self,
        rows: Any,
        pairs: int | Sequence[Sequence[str]] = 10,
        *,
        sample: int = 500,
        seed: int = 0,
        into: Into = None,
        replace: bool = False,
    ) -> pd.DataFrame:
        """Friedman's H on a sample of rows, for the given pairs or for that many with the highest contrast.

        Columns: output, feature, other_feature, h_squared (the share of their joint effect that is interaction),
        strength (its root mean square, on the score's scale; the largest comes first), n_rows.
        """
        from forestql.explanations.interactions import interaction_strength

        with self._job("interaction_strength", into, replace) as job:
            return interaction_strength(job, rows, pairs, sample, seed)
