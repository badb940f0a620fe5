"""A Pipeline's fitted steps, run for real on made-up rows to see what becomes of labels and missing values."""

import math
import warnings
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from forestql.importers.hints import Hints
from forestql.importers.library_inputs import as_fitted, input_frame
from forestql.importers.pipelines.candidates import Candidates
from forestql.importers.pipelines.columns import InputColumn, Traced
from forestql.importers.pipelines.probing import Prober
from forestql.importers.pipelines.refusals import PASS_ROWS, Unfoldable
from forestql.importers.pipelines.sample import pipeline_inputs
from forestql.importers.pipelines.survey import Survey
from forestql.importers.pipelines.tracing import trace
from forestql.importers.pipelines.trials import columns_at
from forestql.model.ensemble import Ensemble, Feature, input_names

ROWS_AT_ONCE = 1_000  # Thousands of labels, one-hot encoded, would not fit in memory together.


class Preprocessing:
    """`features` are the user's columns; `columns` says where each of the estimator's own comes from."""

    def __init__(self, steps: Sequence[Any], final: Ensemble, estimator: Any, hints: Hints) -> None:
        self._steps, self._final = steps, final
        self.names, self.n_inputs = pipeline_inputs(steps, estimator, hints)
        prober = Prober(Candidates(self.names or hints.feature_names, self.n_inputs, hints))
        tracer, self.columns = trace(steps, self._named, input_names(self.names, self.n_inputs), prober)
        if len(self.columns) != final.n_inputs:
            mismatch = "The Pipeline's steps do not give the columns that its estimator takes."
            raise Unfoldable(mismatch if prober.candidates.has_sample else f"{mismatch} {PASS_ROWS}.")
        for column, feature in zip(self.columns, final.features, strict=True):
            tracer.finish(column, feature)
        self.sources = tracer.sources
        survey = Survey(
            lambda frame: self._through_steps(self._named(frame)), prober, self.sources, self.columns, final
        )
        self.features = [source.feature(position) for position, source in enumerate(self.sources) if source.is_read]
        # A probed step may need a value of the right kind even in a column that is then dropped.
        self._dropped = {at: own for at, own in prober.candidates.usual.items() if not self.sources[at].is_read}
        self._usual = np.array([each.typical if each.labels is None else _first_label(each) for each in self.features])
        self.is_sparse = sparse.issparse(self.transform(self.usual_row()))
        # A sparse matrix leaves zeros out, and XGBoost takes what is left out for a missing value.
        self.zero_is_missing = self.is_sparse and final.absent_is_missing
        for column, feature in zip(self.columns, final.features, strict=True):
            if feature.placeholder and self._reaches(column, feature.placeholder):
                tracer.set_aside(column, *feature.placeholder)
            low, high = feature.placeholder or (np.nan, np.nan)
            if self.zero_is_missing and not low <= 0 <= high:
                tracer.set_aside(column, 0.0, 0.0)
        self.nodes = final.nodes  # The estimator's, as it reads what these steps give it.
        if self.is_sparse and final.sparse_boundary is not None:
            self.nodes = replace(final.nodes, boundary=final.sparse_boundary)
        self.crossings = survey.crossings(self.nodes)
        self.features = [
            _with_placeholder(self.sources[each.input_position], each.input_position) for each in self.features
        ]

    def usual_row(self) -> pd.DataFrame:
        """A row that the steps take, with one column per input."""
        return input_frame(self.features, self.n_inputs, self._usual[:, None])

    def native(self, frame: pd.DataFrame) -> Any:
        """What the Pipeline takes for these rows."""
        frame = frame.set_axis(range(self.n_inputs), axis=1)
        for position, usual in self._dropped.items():
            frame[position] = pd.Series(usual.repeat(len(frame)), frame.index, usual.dtype)
        return as_fitted(frame, self.features, self.names)

    def _reaches(self, column: Traced, placeholder: tuple[float, float]) -> bool:
        """Whether the estimator's placeholder can get through the steps. Most of them refuse CatBoost's, infinity."""
        if np.isfinite(placeholder).all() or not column.keeps_numbers:
            return True
        position = [each.input_position for each in self.features].index(column.source)
        return not column.scalers and bool(self.accepts({position: max(placeholder, key=abs)}))

    def _named(self, frame: pd.DataFrame) -> Any:
        return as_fitted(frame, [], self.names)

    def transform(self, frame: pd.DataFrame) -> Any:
        return self._through_steps(self.native(frame))

    def keeps_absent_entries(self) -> bool:
        """Whether what the user's own sparse matrix leaves out reaches the estimator as NaN would: unchanged."""
        absent = self._given_array(sparse.csr_matrix((1, self.n_inputs)))
        missing = self._given_array(np.full((1, self.n_inputs), np.nan))
        return sparse.issparse(absent) and missing is not None and bool(columns_at(missing).isna().all(axis=None))

    def keeps_integers(self) -> bool:
        """Whether the user's own array of integers reaches the estimator as one."""
        rows = self._given_array(np.ones((1, self.n_inputs), np.int64))
        return isinstance(rows, np.ndarray) and rows.dtype.kind == "i"

    def _given_array(self, rows: Any) -> Any:
        """What the steps make of an array, or None if they refuse it."""
        try:
            return self._through_steps(rows)
        except Exception:  # A user's own step may raise anything.
            return None

    def _through_steps(self, rows: Any) -> Any:
        with warnings.catch_warnings(action="ignore"):  # Of the odd values that are sent on purpose.
            for step in self._steps:
                rows = step.transform(rows)
        return rows

    def outcomes(self, trials: dict[int, np.ndarray], indices: np.ndarray, *, floats: bool = False) -> pd.DataFrame:
        """The estimator's columns at `indices`, with each feature in `trials` set in turn to each of its values."""
        values = np.repeat(self._usual[:, None], max(map(len, trials.values()), default=1), axis=1)
        for feature, own in trials.items():
            values[feature, : len(own)] = own
        parts = np.array_split(values, math.ceil(values.shape[1] / ROWS_AT_ONCE), axis=1)
        frames = (input_frame(self.features, self.n_inputs, part, floats=floats) for part in parts)
        return pd.concat([columns_at(self.transform(frame), indices) for frame in frames], ignore_index=True)

    def accepts(self, trials: dict[int, float]) -> set[int]:
        """The features whose trial value gets through the steps and is then taken by the estimator."""
        try:
            row = self.outcomes(
                {feature: np.array([value]) for feature, value in trials.items()},
                np.arange(len(self.columns)),
            )
        except Exception:  # However the steps refuse a missing value or a label.
            if len(trials) == 1:
                return set()
            return {feature for feature, value in trials.items() if self.accepts({feature: value})}
        # scikit-learn's forests take missing values in dense rows only.
        refused = {
            column.source
            for column, feature, value in zip(self.columns, self._final.features, row.iloc[0], strict=True)
            if not _takes(feature, value) or (pd.isna(value) and self.is_sparse and not self._final.is_boosted)
        }
        return {feature for feature in trials if self.features[feature].input_position not in refused}


def _takes(feature: Feature, value: Any) -> bool:
    if pd.isna(value):
        return feature.allows_missing
    return feature.labels is None or feature.allows_unseen or value in feature.labels


def _first_label(feature: Feature) -> float:
    return 0.0 if feature.labels else np.nan


def _with_placeholder(source: InputColumn, position: int) -> Feature:
    feature = source.feature(position)
    if feature.labels is not None or not source.placeholders:
        return feature
    if len(source.placeholders) > 1:
        raise Unfoldable(f"The Pipeline reads more than one value of {feature.name!r} as missing.")
    return replace(feature, placeholder=next(iter(source.placeholders)))
