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
from forestql.importers.pipelines.trials import TrialError, as_frame, objects, same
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
        self._transform, self._prober, self._sources, self._columns, self._final = (
            transform,
            prober,
            sources,
            columns,
            final,
        )
        positions = sorted({each.source for each in columns if each.changed_by and not each.is_constant})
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
        return found

    def _settle(self, positions: list[int]) -> None:
        candidates, stored = self._prober.candidates, self._prober.stored
        later = [_known_values(self._sources[position]) for position in positions]
        every = [
            *(each for own in later for each in own),
            *{id(each): each for at in positions for each in stored[at]}.values(),
        ]
        trials = candidates.start(self._transform, self._sources, positions, every)
        is_sparse = sparse.issparse(trials.output({}))
        zero_is_missing = is_sparse and self._final.absent_is_missing
        self._trials = replace(trials, transform=lambda frame: self._numbers(frame, zero_is_missing))
        owners = np.array([self._columns[index].source for index in self._indices.tolist()])
        # Most numbers show what they are at once, in a run that they all share.
        numeric = [position for position in positions if trials.usual[position].dtype == float]
        _, values = self._trials.attempt(dict.fromkeys(numeric, FEW_ODD_NUMBERS))
        plain_numbers = set(owners[~same(values, values[:1]).all(axis=0)].tolist()) - {
            position for position in positions if self._sources[position].labels
        }
        points = {}
        for position, own in zip(positions, later, strict=True):
            source, indices = self._sources[position], np.flatnonzero(owners == position)
            collections = [*own, *stored[position]]
            if position not in plain_numbers:
                LabelSearch(self._trials, position, indices, source, collections, candidates).settle()
            if source.labels is None:
                source.typical, source.dtype = float(trials.usual[position][0]), None
                outputs = [self._output(index, is_sparse) for index in indices.tolist()]
                self._curves[position] = Curve(source.name, outputs, zero_is_missing)
                points[position] = candidates.numbers(
                    position, distinct(stored_for(source.name, collections, is_text=False))
                )
        draw(self._trials, self._curves, points)
        for position, curve in self._curves.items():
            self._sources[position].undefined = curve.undefined()
        for position in positions:
            self._require_changes(position, np.flatnonzero(owners == position))

    def _output(self, index: int, is_sparse: bool) -> Output:
        column, feature = self._columns[self._indices[index]], self._final.features[self._indices[index]]
        # scikit-learn's forests take missing values in dense rows only.
        allows_missing = feature.allows_missing and (self._final.is_boosted or not is_sparse)
        return Output(index, column, replace(feature, allows_missing=allows_missing))

    def _numbers(self, frame: pd.DataFrame, zero_is_missing: bool) -> np.ndarray:
        """The estimator's columns that these sources lead to, with its labels as codes."""
        rows = self._transform(frame)
        if sparse.issparse(rows):
            outputs = as_frame(sparse.csc_array(rows)[:, self._indices])
        else:
            outputs = as_frame(rows).iloc[:, self._indices]
        outputs = outputs.set_axis(self._indices, axis=1)
        for index in self._indices.tolist():
            if (labels := self._final.features[index].labels) is not None:
                codes = pd.Index(labels, dtype=object).get_indexer(outputs[index].astype(object)) % (len(labels) + 1)
                outputs[index] = np.where(outputs[index].isna(), np.nan, codes)
        numbers = outputs.to_numpy(float, na_value=np.nan)
        return np.where(numbers == 0, np.nan, numbers) if zero_is_missing else numbers

    def _require_changes(self, position: int, indices: np.ndarray) -> None:
        """Training rows went both ways at every split. If no value here does, one that matters has been missed."""
        labels = self._sources[position].labels
        if labels is None:
            values, others = self._curves[position].values, np.array([np.nan])
        else:
            others = objects([*labels, np.nan]).astype(
                self._trials.usual[position].dtype if _are_numbers(labels) else object
            )
            values = np.empty((0, len(indices)))
        if len(values) and not same(values, values[:1]).all(axis=0).any():
            return
        values = np.concatenate([values, self._trials.attempt({position: others})[1][:, indices]])
        for index in self._indices[indices[same(values, values[:1]).all(axis=0)]].tolist():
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
