"""Questions that the trees answer alone."""

from __future__ import annotations

from typing import TYPE_CHECKING

from forestql.facade.base import StoredModel

if TYPE_CHECKING:
    import pandas as pd


class Structure(StoredModel):
    def features(self) -> pd.DataFrame:
        """The columns that the model reads, and what it accepts in each."""
        return self._query("from fql.features where model = $1 order by position")

    def splits(self, feature: str | None = None) -> pd.DataFrame:
        """Every split, or those on one feature, with its threshold, sample size, chirality and gain."""
        if feature is not None:
            self._require_feature(feature)
        return self._query(
            "from fql.splits where model = $1 and ($2 is null or feature = $2) order by tree, node, output",
            feature,
        )

    def split_stats(self) -> pd.DataFrame:
        """How much and how early the model uses each feature, the most important first."""
        return self._query("from fql.split_stats where model = $1 order by importance desc, feature")

    def threshold_histograms(self) -> pd.DataFrame:
        """The default threshold histogram of every number."""
        return self._query("from fql.threshold_histograms where model = $1 order by output, feature, chirality, bin")

    def threshold_histogram(
        self,
        feature: str,
        bins: int = 20,
        *,
        rule: str = "rate",
        low: float | None = None,
        high: float | None = None,
    ) -> pd.DataFrame:
        """Where the model cuts one number, weighted by gain and told apart by direction."""
        return self._query(
            "from fql.threshold_histogram($1, $2, bins := $3, rule := $4, low := $5::double, high := $6::double)"
            " order by output, chirality, bin",
            *(feature, bins, rule, low, high),
        )

    def label_histogram(self, feature: str) -> pd.DataFrame:
        """Each label's weight towards and away from the output, for one category."""
        return self._query("from fql.label_histogram($1, $2) order by output, net desc, label", feature)
