"""An analyst's questions. A `run` is a long explain result: its DataFrame, or the name of its table or view."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any

from forestql.checks.argument_types import Scalar
from forestql.errors import ForestQLError
from forestql.execution.sinks import Into
from forestql.facade.base import StoredModel
from forestql.names import Names

if TYPE_CHECKING:
    import pandas as pd

LARGEST_CHANGE_FIRST = "order by output, abs(change) desc, feature"


class Questions(StoredModel):
    def reasons(
        self,
        run: Any,
        k: int = 3,
        *,
        direction: str = "towards",
        row_key: Any = None,
        into: Into = None,
        replace: bool = False,
    ) -> pd.DataFrame:
        """The `k` features that push each row's score, or one row's, furthest towards the output, or "away"."""
        from forestql.explanations.runs import ask

        with self._job("reasons", into, replace) as job:
            sql = "from fql.reasons(?, k := ?, direction := ?, row_key := ?) order by row_key, output, rank"
            return ask(job, [run], sql, k, direction, row_key)

    def drivers(
        self, run: Any, rows: Any, key: str | None = None, *, segment: str, into: Into = None, replace: bool = False
    ) -> pd.DataFrame:
        """What drives the score for each value of the column `segment` of a business table."""
        from forestql.explanations.runs import ask_joined

        with self._job("drivers", into, replace) as job:
            sql = "from fql.drivers(?, ?, ?, ?) order by segment, output, mean_abs desc, feature"
            return ask_joined(job, run, rows, key, segment, sql)

    def drift(self, before: Any, after: Any, *, into: Into = None, replace: bool = False) -> pd.DataFrame:
        """Which features moved the mean score between two runs."""
        from forestql.explanations.runs import ask

        with self._job("drift", into, replace) as job:
            return ask(job, [before, after], f"from fql.drift(?, ?) {LARGEST_CHANGE_FIRST}")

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
        """The same for the rows of one run whose column `period` is `before`, and those where it is `after`."""
        from forestql.explanations.runs import ask_joined

        with self._job("drift_within", into, replace) as job:
            sql = f"from fql.drift_within(?, ?, ?, ?, ?, ?) {LARGEST_CHANGE_FIRST}"
            return ask_joined(job, run, rows, key, period, sql, before, after)

    def compare(self, other: StoredModel | str) -> pd.DataFrame:
        """How importance and dominant cutoffs change from this model to another of the store."""
        sql = "from fql.compare($1, $2) order by abs(importance_change) desc, feature"
        return self._query(sql, self._sibling(other).name)

    def compare_runs(self, before: Any, after: Any, *, into: Into = None, replace: bool = False) -> pd.DataFrame:
        """Why the mean score of the same rows differs between this model's run and another model's."""
        from forestql.explanations.runs import ask

        with self._job("compare_runs", into, replace) as job:
            return ask(job, [before, after], f"from fql.compare_runs(?, ?) {LARGEST_CHANGE_FIRST}", n_models=2)

    def compare_rows(self, before: Any, after: Any, *, into: Into = None, replace: bool = False) -> pd.DataFrame:
        """The same for each row."""
        from forestql.explanations.runs import ask

        with self._job("compare_rows", into, replace) as job:
            sql = "from fql.compare_rows(?, ?) order by row_key, output, abs(change) desc, feature"
            return ask(job, [before, after], sql, n_models=2)

    def compare_decisions(
        self,
        other: StoredModel | str,
        rows: Any,
        key: str | None = None,
        *,
        cutoff: float | None = None,
        output: Scalar = None,
        into: Into = None,
        replace: bool = False,
    ) -> pd.DataFrame:
        """The rows that another model of the store decides differently."""
        from forestql.explanations.runs import compare_decisions

        with self._job("compare_decisions", into, replace) as job, self._sibling(other)._job(job.kind, None) as second:
            return compare_decisions(job, second, rows, key, cutoff, None if output is None else str(output))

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
        """The segments that the model sees, in words and as WHERE clauses, with support and lift on the rows."""
        from forestql.explanations.runs import rules

        with self._job("rules", into, replace) as job:
            return rules(job, rows, target, depth, top, min_support, overlap, None if output is None else str(output))

    def flips(
        self,
        rows: Any,
        key: str | None = None,
        *,
        cutoff: float | None = None,
        output: Scalar = None,
        features: Names = None,
        allowed: Mapping[str, Iterable[Any]] | None = None,
        integers: Names = None,
        into: Into = None,
        replace: bool = False,
    ) -> pd.DataFrame:
        """The smallest change to one feature that changes a row's decision: the model's, not the world's.

        The decision is the most probable class, or whether the prediction for `output` is above `cutoff`. Only
        `features` may change, and those in `allowed` only to the values listed. Integer columns, and any that
        `integers` names, get whole numbers.
        """
        from forestql.explanations.flips import flips

        with self._job("flips", into, replace) as job:
            return flips(job, rows, key, cutoff, output, features, allowed, integers)

    def _sibling(self, other: StoredModel | str) -> StoredModel:
        if isinstance(other, str):
            return StoredModel(other, self._session, self._models, self._progress)
        if not isinstance(other, StoredModel) or other._session is not self._session:
            raise ForestQLError(f"Compare with a model of the same store, or its name, not {other!r}. Add it first.")
        return other
