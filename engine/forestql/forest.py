"""One model in a store, and the questions that it answers. Heavy modules load only when rows come in."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

from forestql.store.models import Models
from forestql.store.session import Session

if TYPE_CHECKING:
    import pandas as pd

    from forestql.methods.job import Job

Names = str | Sequence[str] | None


class Forest:
    """Methods return DataFrames with the columns of the SQL relation of the same name.

    `rows` is a pandas or polars frame, an Arrow table or stream, a numpy array, a DuckDB relation, a table's
    name or a file's path. `key` names its column that tells rows apart. `into` streams the result to a table
    of that name in the store, and the method then returns the table's line of fql.runs.
    """

    def __init__(self, name: str, session: Session, models: Models, progress: bool | None) -> None:
        self.name = name
        self._session, self._models, self._progress = session, models, progress

    def splits(self, feature: str | None = None) -> pd.DataFrame:
        """Every split, or those on one feature, with its threshold, sample size, chirality and gain."""
        if feature is not None:
            self._query("from fql_private.guard(fql_private.feature_fault($1, $2, null))", feature)
        return self._query(
            "from fql.splits where model = $1 and ($2 is null or feature = $2) order by tree, node, output", feature
        )

    def split_stats(self) -> pd.DataFrame:
        """How much and how early the model uses each feature, the most important first."""
        return self._query("from fql.split_stats where model = $1 order by importance desc, feature")

    def threshold_histograms(self) -> pd.DataFrame:
        """The default threshold histogram of every number."""
        return self._query("from fql.threshold_histograms where model = $1 order by output, feature, chirality, bin")

    def threshold_histogram(
        self, feature: str, bins: int = 20, *, rule: str = "rate", low: float | None = None, high: float | None = None
    ) -> pd.DataFrame:
        """Where the model cuts one number, weighted by gain and told apart by direction."""
        return self._query(
            "from fql.threshold_histogram($1, $2, bins := $3, rule := $4, low := $5::double, high := $6::double)"
            " order by output, chirality, bin",
            *(feature, bins, rule, low, high),
        )

    def predict(self, rows: Any, key: str | None = None, *, keep: Names = None, into: str | None = None) -> pd.DataFrame:
        """Each row's score and prediction. `keep` copies columns of the rows into the result."""
        from forestql.methods.predictions import predict

        with self._job("predict", into) as job:
            return predict(job, rows, key, keep)

    def explain(
        self,
        rows: Any,
        key: str | None = None,
        *,
        method: str = "path",
        keep: Names = None,
        wide: bool = False,
        into: str | None = None,
    ) -> pd.DataFrame:
        """Why each row got its score. `wide` gives a column for each feature instead of a line."""
        from forestql.methods.contributions import explain

        with self._job("explain", into) as job:
            return explain(job, rows, key, method, keep, wide)

    def average_contributions(
        self, rows: Any, *, method: str = "path", by: Names = None, into: str | None = None
    ) -> pd.DataFrame:
        """Each feature's mean contribution, over all rows or for each value of the columns `by`."""
        from forestql.methods.contributions import average_contributions

        with self._job("average_contributions", into) as job:
            return average_contributions(job, rows, method, by)

    def _query(self, sql: str, *values: Any) -> pd.DataFrame:
        """`$1` is the model's name."""
        with self._session.lock:
            self._models.identity(self.name)
            return self._session.frame(sql, self.name, *values)

    @contextmanager
    def _job(self, kind: str, into: str | None) -> Iterator[Job]:
        from forestql.methods.job import Job

        with self._session.lock:
            model = self._models.compiled(self.name)
            with Job(self._session, model, kind, into=into, progress=self._progress) as job:
                yield job

    def __repr__(self) -> str:
        return f"<forestql.Forest {self.name!r}>"
