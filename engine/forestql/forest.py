"""One model in a store, and everything that can be asked of it.

Each method imports its explanation when it is called, which keeps pandas and numba out of `import forestql`.
"""

from __future__ import annotations

import os
import sys
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import AbstractContextManager
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, Concatenate, NamedTuple, ParamSpec

from forestql.checks.argument_types import Scalar, checked_methods
from forestql.duck.session import Session
from forestql.errors import ForestQLError
from forestql.execution.context import Context, open_context
from forestql.execution.result_files import Into
from forestql.names import Names, names_of
from forestql.store.model_repository import Models

if TYPE_CHECKING:
    import pandas as pd

    from forestql.execution.results import PerRow, Result
    from forestql.model.compiled import CompiledModel

Options = ParamSpec("Options")
ABOUT_RUNS = {"reasons", "waterfall", "drivers", "drift", "drift_within", "compare_runs", "compare_rows"}


class Sink(NamedTuple):
    """Where a result goes, and what identifies its rows there."""

    into: Into = None
    replace: bool = False
    append: bool = False
    period: str | None = None


@checked_methods
class Forest:
    """A model in a store. Get one from `db.add(...)` or `db[name]`.

    Methods return DataFrames. The SQL reference, docs/sql.md, describes each column under the name given here.

    A Forest stands for one version of its model. Once that is replaced, only the questions about runs still answer.

    Parameters that many methods share:
        rows: A pandas or polars frame, an Arrow table or stream, a NumPy array, a DuckDB relation, a table's name
            or a file's path. `predict`, `explain` and `shap_interactions` also take and return Spark DataFrames.
        key: The column that identifies each row. By default, a DataFrame's index, or else the row's position.
        run: A long result of `explain`: its DataFrame, or the name of its table or view.
        into: A table's name, or a Path for a file. The result is streamed there, and the method returns one row
            that describes it.
        replace: Whether `into` may replace an earlier result or an existing file.
        period: The column that holds each row's period, such as its month. The result has it as `period`, and a key
            need only be unique within one period.
        append: Whether to add to the table `into`. A key and period that it has already are refused. With `replace` as
            well, the periods that the rows have are replaced, and the others stay.
    """

    def __init__(self, name: str, session: Session, models: Models, progress: bool | None) -> None:
        self.name = name
        self._session, self._models, self._progress = session, models, progress
        self._model_id = models.identity(name)

    def __repr__(self) -> str:
        return f"<forestql.Forest {self.name!r}>"

    def _repr_html_(self) -> str:
        from forestql.report.notebook import forest_html

        return forest_html(self._session, self.name, self._model_id)

    # What the trees answer alone.

    def features(self) -> pd.DataFrame:
        """List the columns that the model reads, and what it accepts in each.

        Returns:
            The columns of fql.features.

        Example:
            forest.features()
        """
        from forestql.explanations.trees import features

        return self._run(Sink(), features)

    def splits(self, feature: str | None = None) -> pd.DataFrame:
        """List the splits, each with its threshold, sample size, chirality (its direction) and gain.

        Parameters:
            feature: List only the splits on this feature.

        Returns:
            The columns of fql.splits.

        Example:
            forest.splits("tenure_months")
        """
        from forestql.explanations.trees import splits

        return self._run(Sink(), splits, feature=feature)

    def split_stats(self) -> pd.DataFrame:
        """Summarise how much and how early the model uses each feature.

        Returns:
            The columns of fql.split_stats, the most important feature first.

        Example:
            forest.split_stats()
        """
        from forestql.explanations.trees import split_stats

        return self._run(Sink(), split_stats)

    def threshold_histograms(self) -> pd.DataFrame:
        """Give the default threshold histogram of every numeric feature.

        Returns:
            The columns of fql.threshold_histograms.

        Example:
            forest.threshold_histograms()
        """
        from forestql.explanations.trees import threshold_histograms

        return self._run(Sink(), threshold_histograms)

    def threshold_histogram(
        self, feature: str, bins: int = 20, *, rule: str = "rate", low: float | None = None, high: float | None = None
    ) -> pd.DataFrame:
        """Show where the model splits a numeric feature, weighted by gain and separated by direction.

        Parameters:
            feature: A numeric feature.
            bins: The number of bins.
            rule: "rate" takes each split's direction from its chirality, and "majority" from its majority_side.
            low, high: The range that the bins cover. By default, about the 1st to the 99th percentile of the weight.

        Returns:
            The columns of fql.threshold_histogram.

        Example:
            forest.threshold_histogram("monthly_fee", bins=10)
        """
        from forestql.explanations.trees import threshold_histogram

        return self._run(Sink(), threshold_histogram, feature=feature, bins=bins, rule=rule, low=low, high=high)

    def label_histogram(self, feature: str) -> pd.DataFrame:
        """Show each label's weight towards and away from the output.

        Parameters:
            feature: A categorical feature.

        Returns:
            The columns of fql.label_histogram.

        Example:
            forest.label_histogram("plan")
        """
        from forestql.explanations.trees import label_histogram

        return self._run(Sink(), label_histogram, feature=feature)

    def interactions(self, *, into: Into = None, replace: bool = False) -> pd.DataFrame:
        """List the pairs of features that share a path in the trees.

        Returns:
            The columns of fql.interactions, the pair with the most gain first.

        Example:
            forest.interactions()
        """
        from forestql.explanations.trees import interactions

        return self._run(Sink(into, replace), interactions)

    # Scores, and the reasons for them.

    def predict(
        self,
        rows: Any,
        key: str | None = None,
        *,
        keep: Names = None,
        period: str | None = None,
        into: Into = None,
        replace: bool = False,
        append: bool = False,
    ) -> pd.DataFrame:
        """Compute each row's score and prediction.

        Parameters:
            keep: Columns of the rows to copy into the result.

        Returns:
            The columns of fql.predict, and then those in `keep`.

        Example:
            forest.predict(customers, "customer_id", keep="plan")
        """
        from forestql.explanations.predictions import predict

        return self._run_here_or_on_spark(Sink(into, replace, append, period), predict, rows, key=key, keep=keep)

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
        period: str | None = None,
        into: Into = None,
        replace: bool = False,
        append: bool = False,
    ) -> pd.DataFrame:
        """Split each row's score into a baseline and one contribution per feature.

        Parameters:
            method: "path" credits each split on the row's path to its feature. "shap" gives exact Shapley values.
            background: Rows for SHAP to compare against. By default, it uses the training counts in the trees.
            scale: "score", or "prediction" to rescale the contributions so that they add up to the prediction,
                such as a booster's probability.
            keep: Columns of the rows to copy into the result.
            wide: Return one column per feature instead of one row per feature.

        Returns:
            The columns of fql.explain, and then those in `keep`.

        Example:
            forest.explain(customers[:100], "customer_id", method="shap")
        """
        from forestql.explanations.contributions import explain

        return self._run_here_or_on_spark(
            Sink(into, replace, append, period),
            explain,
            rows,
            key=key,
            method=method,
            background=background,
            scale=scale,
            keep=keep,
            wide=wide,
        )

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
        """Average each feature's contributions over the rows.

        Parameters:
            method, background, scale: As in `explain`.
            by: Columns of the rows. Each combination of their values gets its own averages.

        Returns:
            The columns in `by`, and then those of fql.average_contributions.

        Example:
            forest.average_contributions(customers, by="plan")
        """
        from forestql.explanations.contributions import average_contributions

        return self._run(
            Sink(into, replace), average_contributions, rows, method=method, background=background, scale=scale, by=by
        )

    def shap_interactions(
        self,
        rows: Any,
        key: str | None = None,
        *,
        min_abs: float = 0.0,
        keep: Names = None,
        period: str | None = None,
        into: Into = None,
        replace: bool = False,
        append: bool = False,
    ) -> pd.DataFrame:
        """Split each row's score among single features and pairs of features.

        Parameters:
            min_abs: Leave out contributions whose absolute value is no larger than this.
            keep: Columns of the rows to copy into the result.

        Returns:
            The columns of shap_interactions, and then those in `keep`.

        Example:
            forest.shap_interactions(customers[:10], "customer_id", min_abs=0.01)
        """
        from forestql.explanations.shap_interactions import shap_interactions

        return self._run_here_or_on_spark(
            Sink(into, replace, append, period), shap_interactions, rows, key=key, min_abs=min_abs, keep=keep
        )

    def leaves(
        self,
        rows: Any,
        key: str | None = None,
        *,
        period: str | None = None,
        into: Into = None,
        replace: bool = False,
        append: bool = False,
    ) -> pd.DataFrame:
        """Find the leaf that each row reaches in each tree.

        Returns:
            The columns of fql.leaves.

        Example:
            forest.leaves(customers[:10], "customer_id")
        """
        from forestql.explanations.leaves import leaves

        return self._run(Sink(into, replace, append, period), leaves, rows, key=key)

    # How features and rows relate.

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
        """Compute the mean prediction with a feature set to each of some values.

        Parameters:
            features: One feature or several, each with its own curve. By default, all.
            grid: A dict from features to the values to try, or just the values if there is one feature.
            points: The maximum number of values taken from the rows, for a feature that is not in `grid`.
            exact: Give every step of the curve, with columns low and high: a step holds for low < x <= high.
            by: Columns of the rows. Each combination of their values gets its own curve.
            ice: Give each row's own curve, with row_key instead of n_rows. A number samples that many rows.

        Returns:
            The columns in `by`, and then those of fql.partial_dependence. The point for a missing value has
            neither value nor value_text.

        Example:
            forest.partial_dependence(customers, "support_calls", by="plan")
        """
        from forestql.explanations.dependence import partial_dependence

        return self._run(
            Sink(into, replace),
            partial_dependence,
            rows,
            features=features,
            grid=grid,
            points=points,
            exact=exact,
            by=by,
            ice=ice,
            key=key,
        )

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
        """Compute partial dependence on two features at once.

        Parameters:
            feature, other_feature: Two different features.
            grid, points, by: As in `partial_dependence`.

        Returns:
            The columns in `by`, and then those of dependence_surface.

        Example:
            forest.dependence_surface(customers[:500], "support_calls", "tenure_months")
        """
        from forestql.explanations.dependence import dependence_surface

        return self._run(
            Sink(into, replace),
            dependence_surface,
            rows,
            feature=feature,
            other_feature=other_feature,
            grid=grid,
            points=points,
            by=by,
        )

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
        """Measure how much worse a metric gets when a feature is shuffled.

        Parameters:
            target: The true values: a column's name, or an array.
            repeats: How many times each feature is shuffled.
            metric: One or more names, as in `performance`. By default, r2, or accuracy for a classifier.
            features: The features to shuffle one at a time. By default, all that are in no group.
            groups: A dict from names to lists of features that are shuffled together.
            seed: Seeds the shuffles, which match scikit-learn's for the same seed.

        Returns:
            The columns of permutation_importance, the most important feature first.

        Example:
            forest.permutation_importance("new_customers", "churned", metric="auc")
        """
        from forestql.explanations.permutation_importance import permutation_importance

        return self._run(
            Sink(into, replace),
            permutation_importance,
            rows,
            target=target,
            repeats=repeats,
            metric=metric,
            features=features,
            groups=groups,
            seed=seed,
        )

    def feature_correlations(
        self, rows: Any, features: Names = None, *, into: Into = None, replace: bool = False
    ) -> pd.DataFrame:
        """Measure how closely each pair of features goes together in the rows.

        The measure is Spearman's correlation for two numeric features, Cramer's V for two categorical ones, and
        the correlation ratio for one of each.

        Parameters:
            features: The features to compare. By default, all.

        Returns:
            The columns of feature_correlations, with each pair once and the closest first.

        Example:
            forest.feature_correlations(customers)
        """
        from forestql.explanations.redundancy import feature_correlations

        return self._run(Sink(into, replace), feature_correlations, rows, features=features)

    def feature_dendrogram(
        self, rows: Any, features: Names = None, *, linkage: str = "average", into: Into = None, replace: bool = False
    ) -> pd.DataFrame:
        """Cluster the features by 1 - |correlation|.

        Parameters:
            features: The features to cluster. By default, all.
            linkage: "average", "complete" or "single".

        Returns:
            The columns of feature_dendrogram, with one row per feature and one per join.

        Example:
            forest.feature_dendrogram(customers)
        """
        from forestql.explanations.redundancy import feature_dendrogram

        return self._run(Sink(into, replace), feature_dendrogram, rows, features=features, linkage=linkage)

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
        """Find groups of features that carry the same information, and the one to keep from each.

        Parameters:
            threshold: The minimum correlation at which the dendrogram joins a group.
            features, linkage: As in `feature_dendrogram`.

        Returns:
            The columns of redundant_features. Features in no group are left out.

        Example:
            forest.redundant_features(customers, threshold=0.7)
        """
        from forestql.explanations.redundancy import redundant_features

        return self._run(
            Sink(into, replace), redundant_features, rows, threshold=threshold, features=features, linkage=linkage
        )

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
        """Compute Friedman's H: the share of two features' joint effect that is interaction.

        Parameters:
            pairs: A list of pairs of features, or how many to take of those with the highest contrast in
                `interactions`.
            sample: The maximum number of rows to use.
            seed: Seeds the sample.

        Returns:
            The columns of interaction_strength, the strongest pair first.

        Example:
            forest.interaction_strength(customers, pairs=3, sample=100)
        """
        from forestql.explanations.interactions import interaction_strength

        return self._run(Sink(into, replace), interaction_strength, rows, pairs=pairs, sample=sample, seed=seed)

    def similar_rows(
        self,
        rows: Any,
        key: str | None = None,
        k: int = 5,
        *,
        among: Any = None,
        period: str | None = None,
        into: Into = None,
        replace: bool = False,
        append: bool = False,
    ) -> pd.DataFrame:
        """For each row, find the rows that share its leaf in the most trees.

        Parameters:
            k: How many to find for each row.
            among: The rows to search. By default, the other rows of `rows`.

        Returns:
            The columns of fql.similar_rows.

        Example:
            forest.similar_rows(customers[:10], "customer_id", among=customers)
        """
        from forestql.explanations.similar_rows import similar_rows

        return self._run(Sink(into, replace, append, period), similar_rows, rows, key=key, k=k, among=among)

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
        """Cluster the rows by the leaves that they share, and describe what sets each cluster apart.

        Parameters:
            n_clusters: The number of clusters. By default, as many as stand clearly apart, which may be one.
            members: Return each row's cluster instead, in the columns row_key and cluster.
            traits: How many of each cluster's most distinctive traits to give.
            seed: Seeds the clustering.

        Returns:
            The columns of row_clusters. Cluster 1 is the largest.

        Example:
            forest.row_clusters(customers[:500], "customer_id", n_clusters=3)
        """
        from forestql.explanations.clusters import row_clusters

        return self._run(
            Sink(into, replace),
            row_clusters,
            rows,
            key=key,
            n_clusters=n_clusters,
            members=members,
            traits=traits,
            seed=seed,
        )

    # A review against what happened.

    def performance(
        self,
        rows: Any,
        target: Any,
        by: Names = None,
        *,
        metric: Names = None,
        cutoff: float | None = None,
        others: Sequence[Forest | str] = (),
        into: Into = None,
        replace: bool = False,
    ) -> pd.DataFrame:
        """Measure the predictions against the true values, overall or for each segment or period.

        Parameters:
            rows: Rows with the model's features, or a result of `predict` that is joined to the outcomes. Such
                predictions are measured as they stand, and each version of the model on its own.
            target: The true values: a column's name, or an array. Missing ones are counted in n_unknown.
            by: The columns whose values form the segments.
            metric: The metrics to compute, by forestql's names or scikit-learn's. By default, all that suit the model.
            cutoff: The probability above which a row is selected. By default, the model's own decision.
            others: More models of the same store, which are measured on the same rows.

        Returns:
            The columns of fql.performance: one row per model, segment, output and metric.

        Example:
            forest.performance("new_customers", "churned", by="plan")
        """
        from forestql.explanations.performance import performance

        names = [self._name_of(other) for other in others]
        return self._run(
            Sink(into, replace), performance, rows, target=target, by=by, metric=metric, cutoff=cutoff, others=names
        )

    def weak_segments(
        self,
        rows: Any,
        target: Any,
        *,
        depth: int = 3,
        top: int = 10,
        min_support: float = 0.01,
        output: Scalar = None,
        into: Into = None,
        replace: bool = False,
    ) -> pd.DataFrame:
        """Find the rules under which the model's loss is highest, chosen on some rows and confirmed on the rest.

        Parameters:
            target: The true values: a column's name, or an array.
            depth, top, min_support, output: As in `rules`.

        Returns:
            The columns of fql.weak_segments, the largest excess loss first.

        Example:
            forest.weak_segments("new_customers", "churned")
        """
        from forestql.explanations.weak_segments import weak_segments

        return self._run(
            Sink(into, replace),
            weak_segments,
            rows,
            target=target,
            depth=depth,
            top=top,
            min_support=min_support,
            output=output,
        )

    def stability(
        self, before: Any, after: Any, *, bins: int = 10, into: Into = None, replace: bool = False
    ) -> pd.DataFrame:
        """Measure how each feature's distribution moved between two sets of rows, binned on the model's own cuts.

        Parameters:
            before, after: The two sets of rows.
            bins: The maximum number of bins for a feature, besides those of missing values and unseen labels.

        Returns:
            The columns of fql.stability, the feature that moved most first.

        Example:
            forest.stability("customers", "new_customers")
        """
        from forestql.explanations.stability import stability

        return self._run(Sink(into, replace), stability, before, after, bins=bins)

    # Questions about runs.

    def annotate(self, rows: Any) -> pd.DataFrame:
        """Give features, labels and the target the words that reasons and waterfalls use. They survive a retrain.

        Parameters:
            rows: The column `feature`, and any of `title`, `unit`, `format`, `group` and `reason`. With `label`, a
                row is about one label or class. The feature "(target)" stands for what the model predicts. Other
                rows and columns stay as they were.

        Returns:
            The model's rows of fql.annotations.

        Example:
            forest.annotate(db.sql("select 'monthly_fee' as feature, 'Price' as title, '$' as unit"))
        """
        from forestql.explanations.annotations import annotate

        with self._context("annotate") as context:
            return annotate(context, rows)

    def reasons(
        self,
        run: Any,
        k: int = 3,
        *,
        direction: str = "towards",
        row_key: Any = None,
        period: Scalar = None,
        into: Into = None,
        replace: bool = False,
        append: bool = False,
    ) -> pd.DataFrame:
        """Find the features, or groups of features, that push each row's score the furthest.

        Parameters:
            k: How many reasons to give for each row.
            direction: "towards" the output, or "away" from it.
            row_key, period: Give the reasons for this key only, or for this one of the run's periods.

        Returns:
            The columns of fql.reasons.

        Example:
            forest.reasons("churn_why", row_key=1042)
        """
        from forestql.explanations.runs import reasons

        sink = Sink(into, replace, append)
        return self._run(sink, reasons, run, k=k, direction=direction, row_key=row_key, period=period)

    def waterfall(
        self,
        run: Any,
        top: int = 8,
        *,
        row_key: Any = None,
        period: Scalar = None,
        into: Into = None,
        replace: bool = False,
        append: bool = False,
    ) -> pd.DataFrame:
        """List the steps from the baseline to each row's score.

        Parameters:
            top: How many features get a step of their own. The rest share one.
            row_key, period: As in `reasons`.

        Returns:
            The columns of fql.waterfall.

        Example:
            forest.waterfall("churn_why", row_key=1042)
        """
        from forestql.explanations.runs import waterfall

        return self._run(Sink(into, replace, append), waterfall, run, top=top, row_key=row_key, period=period)

    def drivers(
        self,
        run: Any,
        rows: Any = None,
        key: str | None = None,
        *,
        segment: str,
        into: Into = None,
        replace: bool = False,
    ) -> pd.DataFrame:
        """Find what drives the score in each segment, and in each period.

        Parameters:
            rows: A business table, which does not need the model's features. Leave it out if the run has kept the
                column `segment`.
            key: Its column that holds the run's row_key. By default, a DataFrame's index.
            segment: The column to group by.

        Returns:
            The columns of fql.drivers.

        Example:
            forest.drivers("churn_why", "accounts", "customer_id", segment="region")
        """
        from forestql.explanations.runs import drivers

        return self._run(Sink(into, replace), drivers, run, rows, key=key, segment=segment)

    def drift(self, before: Any, after: Any = None, *, into: Into = None, replace: bool = False) -> pd.DataFrame:
        """Find which features moved the mean score from each period to the next, or between two runs.

        Across a retrain, either model splits the change between the rows and the model, if it is still in the store.

        Parameters:
            before: A run with periods, or the first of two runs.
            after: The second run.

        Returns:
            The columns of fql.drift, period by period, the largest change first.

        Example:
            forest.drift("churn_why", forest.explain("new_customers", "customer_id"))
        """
        from forestql.explanations.drift import drift

        return self._run(Sink(into, replace), drift, before, after)

    def drift_within(
        self,
        run: Any,
        rows: Any,
        key: str | None = None,
        *,
        period: str,
        before: Scalar,
        after: Scalar,
        into: Into = None,
        replace: bool = False,
    ) -> pd.DataFrame:
        """Find which features moved the mean score between two periods of one run.

        Parameters:
            rows, key: As in `drivers`.
            period: The column of `rows` that holds each row's period.
            before, after: The two values of that column to compare.

        Returns:
            The columns of fql.drift_within, the largest change first.

        Example:
            forest.drift_within("churn_why", "accounts", "customer_id", period="region", before="South", after="North")
        """
        from forestql.explanations.runs import drift_within

        return self._run(
            Sink(into, replace), drift_within, run, rows, key=key, period=period, before=before, after=after
        )

    # Two models.

    def compare(self, other: Forest | str) -> pd.DataFrame:
        """Show how importance and the dominant cutoffs change from this model to another.

        Parameters:
            other: A model of the same store, or its name.

        Returns:
            The columns of fql.compare, the largest change first.

        Example:
            forest.compare("challenger")
        """
        from forestql.explanations.comparisons import compare

        return self._run(Sink(), compare, other=self._name_of(other))

    def compare_runs(self, before: Any, after: Any, *, into: Into = None, replace: bool = False) -> pd.DataFrame:
        """Show why the mean score of the same rows differs between two models.

        Parameters:
            before, after: Two runs on the same rows, one of this model and one of another.

        Returns:
            The columns of fql.compare_runs, the largest change first.

        Example:
            runs = [db[name].explain(customers, "customer_id", scale="prediction") for name in ("churn", "challenger")]
            forest.compare_runs(*runs)
        """
        from forestql.explanations.comparisons import compare_runs

        return self._run(Sink(into, replace), compare_runs, before, after)

    def compare_rows(self, before: Any, after: Any, *, into: Into = None, replace: bool = False) -> pd.DataFrame:
        """Show why each row's score differs between two models.

        Parameters:
            before, after: As in `compare_runs`.

        Returns:
            The columns of fql.compare_rows.

        Example:
            runs = [db[name].explain(customers, "customer_id", scale="prediction") for name in ("churn", "challenger")]
            forest.compare_rows(*runs)
        """
        from forestql.explanations.comparisons import compare_rows

        return self._run(Sink(into, replace), compare_rows, before, after)

    def compare_decisions(
        self,
        other: Forest | str,
        rows: Any,
        key: str | None = None,
        *,
        cutoff: float | Sequence[Any] | None = None,
        output: Scalar | Sequence[Any] = None,
        period: str | None = None,
        into: Into = None,
        replace: bool = False,
        append: bool = False,
    ) -> pd.DataFrame:
        """Find the rows that another model decides differently.

        Parameters:
            other: A model of the same store, or its name.
            cutoff, output: As in `flips`. Each may be a pair, with one for this model and one for the other.

        Returns:
            The columns of fql.compare_decisions.

        Example:
            forest.compare_decisions("challenger", customers, "customer_id", cutoff=(0.35, 0.3))
        """
        from forestql.explanations.changed_decisions import compare_decisions

        return self._run(
            Sink(into, replace, append, period),
            compare_decisions,
            rows,
            other=self._name_of(other),
            key=key,
            cutoff=cutoff,
            output=output,
        )

    # Rules, flips and the report.

    def rules(
        self,
        rows: Any,
        target: Any = None,
        *,
        depth: int = 3,
        top: int = 20,
        min_support: float = 0.01,
        overlap: float = 0.7,
        output: Scalar = None,
        into: Into = None,
        replace: bool = False,
    ) -> pd.DataFrame:
        """Find the segments that the model sees, in words and as WHERE clauses, with their support and lift.

        Parameters:
            target: The true values: a column's name, or an array. Without them, there is no lift.
            depth: How many splits deep a rule may go.
            top: The maximum number of rules.
            min_support: The minimum share of the rows that a rule must select.
            overlap: Two rules are merged when this share of the rows in either is in both.
            output: The class or target that the rules are for, if the model has several.

        Returns:
            The columns of fql.rules, the best rule first.

        Example:
            forest.rules("new_customers", "churned", top=5)
        """
        from forestql.explanations.rules import rules

        return self._run(
            Sink(into, replace),
            rules,
            rows,
            target=target,
            depth=depth,
            top=top,
            min_support=min_support,
            overlap=overlap,
            output=output,
        )

    def flips(
        self,
        rows: Any,
        key: str | None = None,
        *,
        cutoff: float | None = None,
        output: Scalar = None,
        features: Names = None,
        allowed: Mapping[str, Iterable[Any]] | None = None,
        directions: Mapping[str, str] | None = None,
        max_changes: int = 1,
        costs: Mapping[str, float] | None = None,
        integers: Names = None,
        period: str | None = None,
        into: Into = None,
        replace: bool = False,
        append: bool = False,
    ) -> pd.DataFrame:
        """Find the smallest changes that change the model's decision for each row.

        This describes the model. It does not say that the change would have that effect in the world.

        Parameters:
            cutoff, output: The decision is whether the prediction for `output` is above `cutoff`. By default, it is
                the model's own: by its threshold if it has one, and otherwise the most probable class.
            features: The features that may change. By default, all.
            allowed: A dict from features to the only values that they may take: a list, or a range such as
                `{"min": 0, "max": 60000}` or the tuple `(0, 60000)`.
            directions: A dict from numeric features to "up" or "down", the only way in which they may move.
            max_changes: How many features one option may change, up to 3.
            costs: A dict from features to how hard they are to change. A feature that is left out has 1.
            integers: Features that must get whole numbers, besides those in integer columns.

        Returns:
            The columns of fql.flips: one row per row_key, option and changed feature. A row with no flip is left out,
            and one whose search was cut short before it found any has `n_changes` 0.

        Example:
            forest.flips(customers[:10], "customer_id", features=["plan", "monthly_fee"], max_changes=2)
        """
        from forestql.explanations.flips import flips

        return self._run(
            Sink(into, replace, append, period),
            flips,
            rows,
            key=key,
            cutoff=cutoff,
            output=output,
            features=features,
            allowed=allowed,
            directions=directions,
            max_changes=max_changes,
            costs=costs,
            integers=integers,
        )

    def monotonicity(
        self, features: Names = None, rows: Any = None, *, into: Into = None, replace: bool = False
    ) -> pd.DataFrame:
        """Find whether the prediction only rises, or only falls, as each numeric feature grows.

        The verdict is `increasing` or `decreasing` only if the trees prove it for every possible row. It is `neither`
        if pairs of rows show both, `unused` if no tree splits on the feature, and otherwise `unknown`.

        Parameters:
            features: The features to examine. By default, all numeric ones.
            rows: With rows, also the share of them that a reversal affects, and the largest reversal.

        Returns:
            The columns of fql.monotonicity.

        Example:
            forest.monotonicity("support_calls")
        """
        from forestql.explanations.monotonicity import monotonicity

        return self._run(Sink(into, replace), monotonicity, rows, features=features)

    def report(
        self,
        path: str | os.PathLike[str],
        rows: Any = None,
        target: Any = None,
        *,
        key: str | None = None,
        include: Iterable[Any] | None = None,
        method: str = "path",
        sample: int | None = None,
        features: Names = None,
        outputs: Names = None,
        title: str | None = None,
        by: str | None = None,
        reference: Any = None,
        save_data: str | os.PathLike[str] | None = None,
    ) -> Path:
        """Write one HTML file that explains the model and needs no network.

        Parameters:
            path: The file to write. Its name must end in .html, or in .png or .svg for a picture of the waterfall of
                the one row in `include`.
            rows: With rows, the report also shows contributions and dependence.
            target: A column's name, or an array. It adds a review against what happened, and the worst predictions.
            include: The keys of rows that the reader must be able to find. Others are added as far as they fit.
            by: A column by whose values the review is broken down.
            reference: Earlier rows, such as the training rows. The report then shows which features have moved.
            method: As in `explain`.
            sample: How many rows averages are taken over. By default, 10,000, or 2,000 for SHAP.
            features, outputs: Those that the reader can pick. By default, as many as fit.
            title: The page's heading.
            save_data: A folder in which to save the rows and results that the report's SQL reads.

        Returns:
            The file's path.

        Example:
            forest.report("churn.html", "new_customers", "churned", key="customer_id", include=[6042])
        """
        from forestql.report.page import Request, write_report

        request = Request(
            rows, target, key, method, sample, features, outputs, title, include, by, reference, save_data
        )
        with self._context("report") as context:
            return write_report(context, Path(path).expanduser(), request)

    # In a warehouse.

    def to_sql(
        self,
        query: str,
        table: str | None = None,
        key: str | None = None,
        *,
        dialect: str = "duckdb",
        scale: str = "score",
        keep: Names = None,
        columns: Mapping[str, str] | None = None,
        schema: str = "fql",
        inline: bool | None = None,
    ) -> str:
        """Write one SELECT that scores or explains a table inside a warehouse.

        Parameters:
            query: "predict" or "explain", which give the columns of fql.predict and fql.explain. "check" needs no
                table, and returns no rows if the engine scores some made-up rows as forestql does.
            table: The table's name in the warehouse, such as "public.flights".
            key: Its column that identifies each row.
            dialect: "postgres", "spark", "clickhouse", "duckdb", "snowflake" or "bigquery".
            scale, keep: As in `explain`.
            columns: For each feature that the table names otherwise, the column's name.
            schema: Where the published tables walk_splits and walk_values are.
            inline: Whether the trees are written into the query, or read from those tables. By default, they are
                written into it if the model is small enough for the dialect.

        Returns:
            The query's text.

        Example:
            forest.to_sql("explain", "public.customers", "customer_id", dialect="postgres")
        """
        from forestql.warehouse.to_sql import to_sql

        with self._context("to_sql") as context:
            return to_sql(
                context,
                query,
                table,
                key,
                dialect=dialect,
                scale=scale,
                keep=keep,
                columns=columns,
                schema=schema,
                inline=inline,
            )

    def export(
        self,
        folder: str | os.PathLike[str],
        table: str,
        key: str,
        *,
        dialect: str,
        scale: str = "score",
        keep: Names = None,
        columns: Mapping[str, str] | None = None,
    ) -> pd.DataFrame:
        """Write a dbt package with models for a table's scores, explanations and reasons.

        Parameters:
            folder: Where to write it. An earlier export of this model there is replaced.
            table, key, dialect, scale, keep, columns: As in `to_sql`.

        Returns:
            One row per file.

        Example:
            forest.export("churn_dbt", "public.customers", "customer_id", dialect="postgres")
        """
        from forestql.publishing.dbt_export import export
        from forestql.warehouse.queries import Rows

        with self._context("export") as context:
            rows = Rows(table, key, names_of(keep), columns or {})
            return export(context, Path(folder).expanduser(), rows, dialect, scale)

    def _run(
        self,
        sink: Sink,
        explanation: Callable[Concatenate[Context, Options], Result],
        /,
        *args: Options.args,
        **kwargs: Options.kwargs,
    ) -> pd.DataFrame:
        """Call an explanation, and send its result to the sink."""
        from forestql.execution import sinks

        with self._context(explanation.__name__, sink.period) as context:
            writer = sinks.open_sink(self._session, sink.into, sink.replace, sink.append)
            result = explanation(context, *args, **kwargs)
            if writer is None:
                return sinks.to_frame(self._session, result)
            return sinks.write(self._session, result, writer)

    def _run_here_or_on_spark(
        self,
        sink: Sink,
        explanation: Callable[Concatenate[Context, Any, Options], PerRow],
        rows: Any,
        /,
        *args: Options.args,
        **kwargs: Options.kwargs,
    ) -> pd.DataFrame:
        """As `_run`, except that a Spark DataFrame is explained on its executors and gives a Spark DataFrame."""
        spark = sys.modules.get("pyspark.sql")  # Nobody has a Spark DataFrame without having imported pyspark.
        if spark is None or not isinstance(rows, spark.DataFrame):
            return self._run(sink, explanation, rows, *args, **kwargs)
        from forestql.spark import on_executors

        with self._context(explanation.__name__, sink.period) as context:
            return on_executors(context, explanation, rows, sink.into, kwargs)

    def _context(self, kind: str, period: str | None = None) -> AbstractContextManager[Context]:
        load_model: Callable[[str], CompiledModel] = self._models.compiled
        if kind not in ABOUT_RUNS:
            self._models.require_current(self.name, self._model_id)
            load_model = partial(self._models.compiled, current_id=self._model_id)
        return open_context(self._session, self.name, kind, load_model, self._progress, period)

    def _name_of(self, other: Forest | str) -> str:
        if isinstance(other, str):
            return other
        if not isinstance(other, Forest) or other._session is not self._session:
            raise ForestQLError(f"Compare with a model of the same store, or its name, not {other!r}. Add it first.")
        self._models.require_current(other.name, other._model_id)
        return other.name
