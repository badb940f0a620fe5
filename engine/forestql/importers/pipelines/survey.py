"""The user's columns that a probed step changes, followed through the whole Pipeline to the estimator."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from forestql.importers.pipelines import refusals
from forestql.importers.pipelines.candidates import distinct, stored_for
from forestql.importers.pipelines.columns import InputColumn, Traced
from forestql.importers.pipelines.crossings import Crossings, CrossingSearch
from forestql.importers.pipelines.curves import Curve, NotMonotone, Output, draw
from forestql.importers.pipelines.labels import FEW_ODD_NUMBERS, LabelSearch
from forestql.importers.pipelines.probing import Prober
from forestql.importers.pipelines.stored_values import Collection, collections_of
from forestql.importers.pipelines.trials import TrialError, columns_at, objects, same
from forestql.model.ensemble import Ensemble, Nodes


class Survey:
    """Settles the labels of each such column or, if it is a number, its curve."""

    def __init__(
        self,
        transform: Callable[[pd.DataFrame], Any],
        prober: Prober,
        sources: Sequence[InputColumn],
        columns: Sequence[Traced],
        final: Ensemble,
    ) -> None:
        self._transform, self._prober = transform, prober
        self._sources, self._columns, self._final = sources, columns, final
        reaching = {column.source for column in columns if not column.is_constant}
        positions = [position for position, source in enumerate(sources) if source.changed_by and position in reaching]
        for position, source in enumerate(sources):
            if source.changed_by and position not in reaching:  # With no output left, nothing can tell its kind.
                source.is_read = False
        self._indices = np.flatnonzero([each.source in positions and not each.is_constant for each in columns])
        self._split_on = set(final.nodes.feature[final.nodes.left >= 0].tolist())
        self._curves: dict[int, Curve] = {}
        for index in sorted(self._split_on):
            if columns[index].is_constant:
                raise self._never_changes(columns[index])
        if positions:
            try:
                self._settle(positions)
            except NotMonotone as error:
                column, name = error.args
                raise refusals.not_monotone(column.changed_by, name, prober.candidates.has_sample) from None
            except TrialError as error:
                step, names = sources[positions[0]].changed_by, [sources[position].name for position in positions]
                raise refusals.cannot_run(step, names, error, prober.candidates.has_sample) from error

    def crossings(self, nodes: Nodes) -> dict[int, Crossings]:
        """By row, the crossings of each split that comes from a number. This also settles the numbers' placeholders."""
        if not self._curves:
            return {}
        usual = self._trials.usual
        floats = [own.astype(np.float32) if self._can_be_float(at) else own for at, own in enumerate(usual)]
        search = CrossingSearch(
            nodes, self._final.features, self._indices, self._trials, replace(self._trials, usual=floats)
        )
        _, missing = self._trials.attempt(dict.fromkeys(self._curves, np.array([np.nan])))
        found: dict[int, Crossings] = {}
        for position, crossings in search.find(self._curves).items():
            placeholder, crossings = _with_placeholder(crossings, self._curves[position].read_as_missing(missing[0]))
            self._sources[position].placeholders = {placeholder} if placeholder else set()
            found |= crossings
        for position, ranges in search.unfollowed(self._curves).items():
            self._sources[position].refused = ranges
        return found

    def _settle(self, positions: list[int]) -> None:
        candidates = self._prober.candidates
        stored = {at: [*_known_values(self._sources[at]), *self._prober.stored[at]] for at in positions}
        every = {id(collection): collection for own in stored.values() for collection in own}
        trials = candidates.start(self._transform, self._sources, positions, list(every.values()))
        is_sparse = sparse.issparse(trials.output({}))
        zero_is_missing = is_sparse and self._final.absent_is_missing
        self._trials = replace(trials, transform=lambda frame: self._numbers(frame, zero_is_missing))
        owners = np.array([self._columns[index].source for index in self._indices.tolist()])
        varying, points = self._varying(positions, owners), {}
        for position in positions:
            source, indices = self._sources[position], np.flatnonzero(owners == position)
            if source.labels or position not in varying:
                LabelSearch(self._trials, position, indices, source, stored[position], candidates).settle()
            if source.labels is None:
                outputs = [self._output(index, is_sparse) for index in indices.tolist()]
                self._curves[position] = Curve(source.name, outputs, zero_is_missing)
                numbers = distinct(stored_for(source.name, stored[position], is_text=False))
                points[position] = candidates.numbers(position, [*numbers, *trials.usual[position]])
        draw(self._trials, self._curves, points)
        for position, curve in self._curves.items():
            source = self._sources[position]
            source.undefined, source.dtype = curve.undefined(), None
            source.typical = curve.ordinary_point(float(trials.usual[position][0]))
        for position in positions:
            self._require_changes(position, np.flatnonzero(owners == position))

    def _varying(self, positions: list[int], owners: np.ndarray) -> set[int]:
        """The columns that are plainly numbers. One run that they all share shows this."""
        numeric = [position for position in positions if self._trials.usual[position].dtype == float]
        _, values = self._trials.attempt(dict.fromkeys(numeric, FEW_ODD_NUMBERS))
        return set(owners[~_never_change(values)].tolist())

    def _output(self, index: int, is_sparse: bool) -> Output:
        column, feature = self._columns[self._indices[index]], self._final.features[self._indices[index]]
        # scikit-learn's forests take missing values in dense rows only.
        allows_missing = feature.allows_missing and (self._final.is_boosted or not is_sparse)
        return Output(index, column, replace(feature, allows_missing=allows_missing))

    def _numbers(self, frame: pd.DataFrame, zero_is_missing: bool) -> np.ndarray:
        """The estimator's columns that these sources lead to, with its labels as codes."""
        outputs = columns_at(self._transform(frame), self._indices)
        for index in self._indices.tolist():
            if (labels := self._final.features[index].labels) is not None:
                codes = pd.Index(labels, dtype=object).get_indexer(outputs[index].astype(object)) % (len(labels) + 1)
                outputs[index] = np.where(outputs[index].isna(), np.nan, codes)
        numbers = outputs.to_numpy(float, na_value=np.nan)
        return np.where(numbers == 0, np.nan, numbers) if zero_is_missing else numbers

    def _require_changes(self, position: int, indices: np.ndarray) -> None:
        """Training rows went both ways at every split. If no value here does, one that matters has been missed."""
        labels = self._sources[position].labels
        tried = list(labels or ())
        if curve := self._curves.get(position):
            if not _never_change(curve.values[curve.accepted]).any():
                return
            tried = curve.points[curve.accepted].tolist()
        values = objects([*tried, np.nan])
        _, outputs = self._trials.attempt({position: values.astype(float) if _are_numbers(tried) else values})
        for index in self._indices[indices[_never_change(outputs[:, indices])]].tolist():
            if index in self._split_on:
                raise self._never_changes(self._columns[index])

    def _never_changes(self, column: Traced) -> Exception:
        positions = self._prober.stored if column.is_constant else [column.source]
        names = [self._sources[position].name for position in positions]
        step = column.changed_by or self._sources[column.source].changed_by
        return refusals.never_changes(step, names, self._prober.candidates.has_sample)

    def _can_be_float(self, position: int) -> bool:
        usual = self._trials.usual[position]
        return usual.dtype == float and (
            self._sources[position].labels is None or usual.astype(np.float32)[0] == usual[0]
        )


def _known_values(source: InputColumn) -> list[Collection]:
    """The labels and markers of the steps that needed no probing."""
    known = [list(source.labels or ()), source.markers, *source.later_values]
    return [each for values in known for each in collections_of(values, source.name)]


def _never_change(outputs: np.ndarray) -> np.ndarray:
    return np.asarray(same(outputs, outputs[:1]).all(axis=0))


def _are_numbers(labels: Any) -> bool:
    return all(isinstance(label, float) for label in labels)


def _with_placeholder(
    crossings: dict[int, Crossings], ranges: list[tuple[float, float]]
) -> tuple[tuple[float, float] | None, dict[int, Crossings]]:
    """The first of the ranges that can be a placeholder and spares some split a crossing, and the crossings left."""
    shared = {id(own): own for own in crossings.values()}
    for placeholder in ranges:
        rest = {key: found for key, own in shared.items() if (found := own.without(*placeholder)) is not None}
        if len(rest) == len(shared) and any(len(rest[key].boundary) < len(own.boundary) for key, own in shared.items()):
            return placeholder, {row: rest[id(own)] for row, own in crossings.items()}
    return None, crossings
