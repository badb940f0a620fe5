"""Following each of the user's columns through fitted steps, to the columns that the trees split on.

scikit-learn's containers, scalers, imputers and encoders state what they do, so they are read. Others are probed.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from sklearn import compose, impute, pipeline, preprocessing
from sklearn.feature_selection import SelectorMixin
from sklearn.utils import _safe_indexing
from sklearn.utils._set_output import _get_output_config

from forestql.importers.pipelines.candidates import FARTHEST
from forestql.importers.pipelines.columns import InputColumn, Step, Traced, in_one_array
from forestql.importers.pipelines.derived import Intake, Supplied
from forestql.importers.pipelines.probing import Prober
from forestql.importers.pipelines.refusals import Unfoldable
from forestql.importers.pipelines.scalers import ScaledColumn, preimage, undo_all
from forestql.importers.sklearn_trees import encoder_dtype, encoder_labels
from forestql.model.doubles import FLOAT32_MAX
from forestql.model.ensemble import Feature

Columns = list[Traced]
Feed = Callable[[pd.DataFrame], Any]  # As in Step.


class Tracer:
    def __init__(self, names: Sequence[str], prober: Prober) -> None:
        self.sources = [InputColumn(name) for name in names]
        self._prober, self._n_scalers = prober, 0
        self._inputs: Columns = []

    def through(self, step: Step, columns: Columns) -> Columns:
        fitted = step.fitted
        if fitted is None or isinstance(fitted, str):
            return [] if fitted == "drop" else columns
        if type(fitted) is preprocessing.FunctionTransformer and fitted.func is None:  # How passthrough is fitted.
            return columns
        if isinstance(fitted, Intake):
            self._inputs = columns
            return columns[: len(fitted.raw_names)]
        if isinstance(fitted, Supplied):
            result = self.probe(step, columns)
            for index, name in fitted.outputs.items():
                result[index] = self._inputs[fitted.intake.feature_names_in_.index(name)]
            return result
        if _is_selector(fitted):
            return self.select(fitted, columns)
        # By exact class, since a subclass may transform in any way.
        if type(fitted) in CONTAINERS and not getattr(fitted, "transformer_weights", None):
            return CONTAINERS[type(fitted)](self, fitted, columns, step.feed)
        if type(fitted) in RULES:
            return RULES[type(fitted)](self, fitted, columns)
        return self.probe(step, columns)

    def probe(self, step: Step, columns: Columns) -> Columns:
        result = self._prober.follow(step, columns, self.sources)
        for column in result:
            if column.changed_by is step and not column.is_constant:
                self.sources[column.source].changed_by = self.sources[column.source].changed_by or step
                self._note_precision(column.typed_by | {column.source})
        return result

    def label(self, column: Traced, labels: Sequence[Any], dtype: Any) -> None:
        """Note that a column is read as a category. Only the first reader sees the user's own labels."""
        source = self.sources[column.source]
        source.is_read = True
        if column.changed_by:
            source.later_values.append(list(labels))
        if not column.keeps_numbers:
            return
        if column.scalers:
            raise Unfoldable(f"The Pipeline reads {source.name!r} as labels after scaling it.")
        source.missing_kinds |= {"None" if label is None else "NaN" for label in labels if pd.isna(label)}
        source.labels = (source.labels or {}) | dict.fromkeys(label for label in labels if not pd.isna(label))
        source.dtype = source.dtype if dtype is None else dtype

    def finish(self, column: Traced, feature: Feature) -> None:
        """Note how the final estimator reads a column."""
        source = self.sources[column.source]
        source.is_read = True
        if feature.labels is not None:
            self.label(column, [*feature.labels, None] if feature.missing_is_none else feature.labels, feature.dtype)
            if column.keeps_numbers:
                source.value_type = feature.value_type

    def set_aside(self, column: Traced, low: float, high: float) -> None:
        """Note that these values of a column are read as a missing value."""
        if column.keeps_numbers and (numbers := preimage(column.scalers, low, high)):
            self.sources[column.source].placeholders.add(numbers)

    def chain(self, steps: Sequence[tuple[str | None, Any]], columns: Columns, feed: Feed) -> Columns:
        for name, member in steps:
            step = Step(member, feed, name)
            columns, feed = self.through(step, columns), step.output
        return columns

    def unite(self, step: pipeline.FeatureUnion, columns: Columns, feed: Feed) -> Columns:
        members = [Step(member, feed, name) for name, member in step.transformer_list]
        result = [column for member in members for column in self.through(member, columns)]
        return [replace(column, is_sparse=any(each.is_sparse for each in result)) for column in _stacked(step, result)]

    def transform_columns(self, step: compose.ColumnTransformer, columns: Columns, feed: Feed) -> Columns:
        result = []
        for name, member, key in step.transformers_:
            if indices := step._transformer_to_input_indices[name]:
                own = Step(member, partial(_selected, feed, key), name)
                result += self.through(own, [columns[index] for index in indices])
        return [replace(column, is_sparse=step.sparse_output_) for column in _stacked(step, result)]

    def select(self, step: Any, columns: Columns) -> Columns:
        for column in columns:
            self.sources[column.source].is_read = True
        columns = _stacked(step, columns)
        return [columns[index] for index in step.get_support(indices=True)]

    def scale(self, step: Any, columns: Columns) -> Columns:
        result = []
        columns = in_one_array(columns)
        self._note_precision(columns[0].typed_by)
        for index, column in enumerate(columns):
            source = self.sources[column.source]
            scaler = ScaledColumn(step, index, column.is_sparse, column.is_double)
            source.is_read = True
            if scaler.needs_positive and column.keeps_numbers:
                positive = preimage(column.scalers, 1e-3, 1e3)
                source.typical = positive[0] if positive else 1.0
                source.undefined += tuple(filter(None, [preimage(column.scalers, -np.inf, 0.0)]))
            if isinstance(step, preprocessing.PowerTransformer) and column.keeps_numbers:
                _note_overflow(source, (*column.scalers, scaler))
            result.append(replace(column, scalers=(*column.scalers, scaler)))
        return result

    def fill(self, step: impute.SimpleImputer, columns: Columns) -> Columns:
        self._note_marker(step, columns)
        columns = in_one_array(columns, is_double=step._fit_dtype.kind == "O")
        empty = pd.isna(step.statistics_) & (not step.keep_empty_features)
        kept = [column for column, is_empty in zip(columns, empty, strict=True) if not is_empty]
        return in_one_array(kept + self.indicate(step.indicator_, columns)) if step.add_indicator else kept

    def indicate(self, step: impute.MissingIndicator, columns: Columns) -> Columns:
        self._note_marker(step, columns)
        return [_replaced(columns[index]) for index in step.features_]

    def encode(self, step: Any, columns: Columns) -> Columns:
        for column, labels in zip(columns, step.categories_, strict=True):
            self.label(column, encoder_labels(labels), encoder_dtype(labels))
            if column.keeps_numbers and not np.can_cast(labels.dtype, np.float32):
                self.sources[column.source].has_wide_labels = True
        if isinstance(step, preprocessing.OneHotEncoder):
            widths = step._n_features_outs
        else:
            widths = [len(step.classes_) if getattr(step, "target_type_", "") == "multiclass" else 1] * len(columns)
        is_double = np.result_type(getattr(step, "dtype", float), np.float32) != np.float32
        return [
            _replaced(column, is_double=is_double)
            for column, width in zip(columns, widths, strict=True)
            for _ in range(width)
        ]

    def _note_precision(self, positions: frozenset[int]) -> None:
        """Note that a step computes in a precision that the types of these columns decide together."""
        self._n_scalers += 1
        for position in positions:
            self.sources[position].scaler = self.sources[position].scaler or self._n_scalers

    def _note_marker(self, step: Any, columns: Columns) -> None:
        marker = step.missing_values
        for column in columns:
            if marker is None:
                self.sources[column.source].missing_kinds.add("None")
            elif column.changed_by:
                self.sources[column.source].later_values.append([marker])
            elif not pd.isna(marker) and column.keeps_numbers:
                self.sources[column.source].markers.append(marker)
                if not isinstance(marker, str):
                    self.set_aside(column, marker, marker)


def trace(steps: Sequence[Any], feed: Feed, names: Sequence[str], prober: Prober) -> tuple[Tracer, Columns]:
    """Follow every input through the steps, to the estimator's columns.

    A first pass finds the labels that widen any array they share with numbers, which the second needs to know.
    """
    sources = [InputColumn(name) for name in names]
    for _ in range(2):
        tracer = Tracer(names, prober)
        columns = [
            Traced(position, is_double=source.has_wide_labels, typed_by=frozenset([position]))
            for position, source in enumerate(sources)
        ]
        columns = tracer.chain([(None, step) for step in steps], columns, feed)
        sources = tracer.sources
    return tracer, columns


def _note_overflow(source: InputColumn, scalers: Sequence[ScaledColumn]) -> None:
    """A very narrow column is raised to so high a power that ordinary numbers overflow."""
    low, middle, high = undo_all(scalers, np.array([-FLOAT32_MAX, 0.5, FLOAT32_MAX])).tolist()
    source.undefined += ((-np.inf, low),) * (abs(low) < FARTHEST) + ((high, np.inf),) * (abs(high) < FARTHEST)
    if not low < source.typical < high and np.isfinite(middle):
        source.typical = middle


def _is_selector(step: Any) -> bool:
    """Whether a step keeps some columns as they are, by scikit-learn's own code."""
    owners = (each.__module__ for each in type(step).__mro__ if "transform" in vars(each))
    return isinstance(step, SelectorMixin) and next(owners).startswith("sklearn.")


def _selected(feed: Feed, key: Any, frame: pd.DataFrame) -> Any:
    return _safe_indexing(feed(frame), key, axis=1)


def _replaced(column: Traced, *, is_double: bool = False) -> Traced:
    """A column that an encoder or an indicator makes from this one."""
    return replace(column, scalers=(), keeps_numbers=False, is_sparse=False, is_double=is_double, typed_by=frozenset())


def _stacked(step: Any, columns: Columns) -> Columns:
    """Columns that a step puts side by side. They keep their own types only in a DataFrame."""
    return in_one_array(columns) if _get_output_config("transform", step)["dense"] == "default" else columns


CONTAINERS: dict[type, Callable[[Tracer, Any, Columns, Feed], Columns]] = {
    pipeline.Pipeline: lambda tracer, step, columns, feed: tracer.chain(step.steps, columns, feed),
    pipeline.FeatureUnion: Tracer.unite,
    compose.ColumnTransformer: Tracer.transform_columns,
}
RULES: dict[type, Callable[[Tracer, Any, Columns], Columns]] = {
    impute.SimpleImputer: Tracer.fill,
    impute.MissingIndicator: Tracer.indicate,
    preprocessing.StandardScaler: Tracer.scale,
    preprocessing.MinMaxScaler: Tracer.scale,
    preprocessing.MaxAbsScaler: Tracer.scale,
    preprocessing.RobustScaler: Tracer.scale,
    preprocessing.PowerTransformer: Tracer.scale,
    preprocessing.QuantileTransformer: Tracer.scale,
    preprocessing.OneHotEncoder: Tracer.encode,
    preprocessing.OrdinalEncoder: Tracer.encode,
    preprocessing.TargetEncoder: Tracer.encode,
}
