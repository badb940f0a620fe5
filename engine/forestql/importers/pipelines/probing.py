"""Finding, by trial, which of the user's columns each output of a step depends on."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import product
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from forestql.importers.library_inputs import labels_as_fitted
from forestql.importers.pipelines import refusals
from forestql.importers.pipelines.candidates import ODD_TEXTS, Candidates, distinct, stored_for, taken_from
from forestql.importers.pipelines.columns import InputColumn, Step, Traced, in_one_array
from forestql.importers.pipelines.scalers import undo_all
from forestql.importers.pipelines.stored_values import Collection, stored_values
from forestql.importers.pipelines.trials import TrialError, Trials, Values, as_frame, objects, same

FEW_ROWS, MIN_ROWS = 200, 600
MISSING_SHARE = 0.15
SINGLE_ROWS = np.arange(1, 5)[:, None]
Rows = dict[int, Values]  # By position, the user's columns that reach the step.


@dataclass(frozen=True)
class Findings:
    """For each output of a step: its source, the input that it equals, and whether it is float64 whatever comes in."""

    sources: list[int | None]
    copies: list[int | None]
    are_doubles: list[bool]
    is_sparse: bool
    is_frame: bool


class Prober:
    def __init__(self, candidates: Candidates) -> None:
        self.candidates = candidates
        self.stored: dict[int, list[Collection]] = {}  # By position, what is held by the probed steps that it enters.
        self._findings: dict[tuple[int, ...], Findings] = {}
        self._random = np.random.default_rng(0)

    def follow(self, step: Step, columns: list[Traced], sources: Sequence[InputColumn]) -> list[Traced]:
        """The step's outputs. Refuses a step that mixes columns or rows."""
        key = (id(step.fitted), *(column.source for column in columns))
        if key not in self._findings:
            self._findings[key] = self._probe(step, columns, sources)
        found = self._findings[key]
        inputs = {column.source: column for column in columns}
        raw = _still_raw(columns)
        any_source = next((source for source in found.sources if source is not None), columns[0].source)
        result = []
        for source, copied, is_double in zip(found.sources, found.copies, found.are_doubles, strict=True):
            if source is None:
                column = Traced(any_source, keeps_numbers=False, changed_by=step, is_constant=True)
            elif copied is not None:
                column = columns[copied]
            else:
                column = replace(inputs[source], scalers=(), keeps_numbers=False, is_constant=False)
                column = replace(column, changed_by=step) if source in raw else column
            result.append(replace(column, is_sparse=found.is_sparse, is_double=is_double))
        return result if found.is_frame else in_one_array(result)

    def _probe(self, step: Step, columns: list[Traced], sources: Sequence[InputColumn]) -> Findings:
        positions = sorted({column.source for column in columns})
        names = [sources[position].name for position in positions]
        refusals.refuse_free_text(step, names)
        stored = stored_values(step.fitted, [source.name for source in sources])
        for position in positions:
            self.stored.setdefault(position, []).extend(stored)
        for column in columns:
            if column.keeps_numbers and column.scalers:  # The step holds its numbers in the scalers' units.
                numbers = np.array(distinct(each.values for each in stored if not each.is_text), float)
                self.stored[column.source].append(Collection([0.0, *undo_all(column.scalers, numbers).tolist()]))
        try:
            trials = self.candidates.start(step.output, sources, sorted(_still_raw(columns)), stored)
        except TrialError as error:
            raise refusals.cannot_run(step, names, error, self.candidates.has_sample) from error
        rounds = [self._shuffled(pools) for pools in self._pools(trials, columns, sources)]
        try:
            return _Study(step, trials, columns, sources).findings(rounds)
        except TrialError as error:
            raise refusals.fails_on_combinations(step, names, error) from error

    def _pools(self, trials: Trials, columns: list[Traced], sources: Sequence[InputColumn]) -> list[Rows]:
        """The values that the step takes in each column: once with numbers, and again with text if any takes both."""
        raw, positions = _still_raw(columns), sorted({column.source for column in columns})
        fixed: Rows = {}
        for position in positions:
            if position not in raw and sources[position].labels:
                fixed[position] = labels_as_fitted(sources[position].feature(position))
            elif trials.usual[position].dtype not in (float, object):
                fixed[position] = pd.Index(self.candidates.sample.get(position, trials.usual[position]))
        free = [position for position in positions if position not in fixed]
        numeric = [position for position in free if trials.usual[position].dtype == float]
        maybe_text = [position for position in free if not self.candidates.seen(position, is_text=False)]
        lenient = trials.accepted(dict.fromkeys(maybe_text, objects(ODD_TEXTS[:1])))
        texts = {
            position: self._texts(trials, position, sources[position], is_lenient=lenient[position][0])
            for position in maybe_text
            if lenient[position][0] or position not in numeric
        }
        numbers = self._numbers(trials, {position: sources[position] for position in numeric})
        rounds = [fixed | texts | numbers] + [fixed | numbers | texts] * bool(texts.keys() & numbers.keys())
        return [_with_missing_first(trials, pools) for pools in rounds]

    def _texts(self, trials: Trials, position: int, source: InputColumn, *, is_lenient: bool) -> Values:
        seen = [*trials.usual[position][: trials.usual[position].dtype == object]]
        seen += self.candidates.seen(position, is_text=True)
        stored = [*stored_for(source.name, self.stored[position], is_text=True), seen]
        if not is_lenient:
            return objects(distinct([seen[:1], taken_from(trials, position, stored, objects)]))
        values = objects(distinct([*stored, ODD_TEXTS]))
        return values[trials.accepted({position: values})[position]]

    def _numbers(self, trials: Trials, sources: dict[int, InputColumn]) -> Rows:
        stored = {at: stored_for(source.name, self.stored[at], is_text=False) for at, source in sources.items()}
        lenient = trials.accepted({position: trials.usual[position] + 0.0137 for position in sources})
        values = {at: self.candidates.numbers(at, distinct(stored[at])) for at in sources if lenient[at][0]}
        pools = {position: values[position][mask] for position, mask in trials.accepted(values).items()}
        for position in sources.keys() - pools.keys():
            known = [*stored[position], self.candidates.seen(position, is_text=False)]
            pools[position] = np.array(taken_from(trials, position, known, np.array), float)
        return {position: np.append(own, trials.usual[position]) for position, own in pools.items()}

    def _shuffled(self, pools: Rows) -> Rows:
        """Rows that have every value at least once, in random company. Each column's first value comes often."""
        size = max(MIN_ROWS, *map(len, pools.values()))
        extra = np.zeros(int(size * MISSING_SHARE), int)
        orders = {
            at: self._random.permutation(np.append(np.arange(size) % len(own), extra)) for at, own in pools.items()
        }
        return {position: own.take(np.append(0, orders[position])) for position, own in pools.items()}


class _Study:
    """One step, run on rows in which all of its columns vary."""

    def __init__(self, step: Step, trials: Trials, columns: list[Traced], sources: Sequence[InputColumn]) -> None:
        self._step, self._trials, self._columns, self._sources = step, trials, columns, sources
        self._positions = np.array(sorted({column.source for column in columns}))

    def findings(self, rounds: list[Rows]) -> Findings:
        # A few rows show most mixing, and steps that mix, such as KNNImputer, are often slow.
        few = [{position: own[:FEW_ROWS] for position, own in rows.items()} for rows in rounds]
        outputs = [self._trials.run(rows) for rows in few]
        self._refuse_other_rows(few, outputs, [np.arange(FEW_ROWS // 2)[::-1], *SINGLE_ROWS])
        self._find_sources(few, outputs)
        # The first row has only missing values. Imputers that mix columns treat that specially, so it comes after.
        self._refuse_other_rows(few, outputs, [np.array([0])])
        outputs = [self._trials.run(rows) for rows in rounds]
        sources = self._find_sources(rounds, outputs)
        copies = self._find_copies(rounds, outputs, sources)
        copies = self._also_at_infinity(copies, sources, rounds[0])
        self._refuse_date_parts(sources, copies, outputs[0])
        output = self._trials.output({})
        return Findings(sources, copies, self._find_doubles(), sparse.issparse(output), hasattr(output, "columns"))

    def _refuse_other_rows(self, rounds: list[Rows], every_output: list[np.ndarray], subsets: list[np.ndarray]) -> None:
        """A row must come out the same alone, among fewer rows, and in another order."""
        for (rows, outputs), chosen in product(zip(rounds, every_output, strict=True), subsets):
            try:
                again = self._trials.run({position: own.take(chosen) for position, own in rows.items()})
            except TrialError:
                again = outputs[:0, :0]
            if again.shape != outputs[chosen].shape:
                raise refusals.reads_other_rows(self._step, self._names(self._positions))
            if (differs := ~_nearly_same(again, outputs[chosen]).all(axis=0)).any():
                inputs = self._inputs_of([rows], [outputs])[differs].any(axis=0)
                raise refusals.reads_other_rows(self._step, self._names(self._positions[inputs | ~inputs.any()]))

    def _changed(self, rounds: list[Rows], outputs: list[np.ndarray], group: Iterable[int]) -> np.ndarray:
        """Which outputs change when the columns in the group have their values in other rows."""
        changed = np.zeros(outputs[0].shape[1], bool)
        for rows, before in zip(rounds, outputs, strict=True):
            moved = {position: rows[position].take(np.roll(np.arange(len(before)), 1)) for position in group}
            changed |= ~same(self._trials.run(rows | moved), before).all(axis=0)
        return changed

    def _find_sources(self, rounds: list[Rows], outputs: list[np.ndarray]) -> list[int | None]:
        """Each bit of the columns' numbers divides them in two. An output with one source follows just one half."""
        numbers = np.arange(len(self._positions))
        if len(numbers) == 1:
            return [int(self._positions[0])] * outputs[0].shape[1]
        halves = np.array(
            [
                [
                    self._changed(rounds, outputs, self._positions[numbers >> bit & 1 == side].tolist())
                    for side in (0, 1)
                ]
                for bit in range(int(numbers[-1]).bit_length())
            ]
        )
        varies = np.any([~same(own, own[:1]).all(axis=0) for own in outputs], axis=0) | halves.any(axis=(0, 1))
        if (mixed := varies & (halves.sum(axis=1) != 1).any(axis=0)).any():
            self._refuse_outputs(np.flatnonzero(mixed), self._inputs_of(rounds, outputs))
        found = 2 ** np.arange(len(halves)) @ halves[:, 1]
        return [int(self._positions[each]) if own else None for each, own in zip(found, varies, strict=True)]

    def _find_copies(
        self, rounds: list[Rows], outputs: list[np.ndarray], sources: list[int | None]
    ) -> list[int | None]:
        """The input that each output equals, wherever that is not missing."""
        inputs = [replace(self._trials, transform=self._step.feed).run(rows) for rows in rounds]
        by_source: dict[int | None, list[int]] = {}
        for index, column in enumerate(self._columns):
            by_source.setdefault(column.source, []).append(index)

        def is_copy(output: int, index: int) -> bool:
            pairs = ((after[:, output], before[:, index]) for after, before in zip(outputs, inputs, strict=True))
            return all(((after == before) | (before != before)).all() for after, before in pairs)

        return [
            next((index for index in by_source.get(source, ()) if is_copy(output, index)), None)
            for output, source in enumerate(sources)
        ]

    def _also_at_infinity(self, copies: list[int | None], sources: list[int | None], rows: Rows) -> list[int | None]:
        """Without the outputs that are copies only of finite numbers, as when a step replaces infinity with NaN."""
        copied = {source for source, copy in zip(sources, copies, strict=True) if copy is not None}
        ends = np.array([-np.inf, np.inf])
        numbers = {at: ends for at in rows if at in copied and rows[at].dtype == float and not self._sources[at].labels}
        if not numbers:
            return copies
        taken = {
            at: np.where(mask, ends, self._trials.usual[at][0]) for at, mask in self._trials.accepted(numbers).items()
        }
        still = self._find_copies([taken], [self._trials.run(taken)], sources)
        return [None if again is None else copy for copy, again in zip(copies, still, strict=True)]

    def _find_doubles(self) -> list[bool]:
        """Which outputs are too wide for float32 even when the user's numbers are float32."""
        usual = self._trials.usual
        floats = {position: own.astype(np.float32) for position, own in enumerate(usual) if own.dtype == float}
        dtypes = as_frame(self._trials.output(floats if self._trials.takes(floats) else {})).dtypes
        return [not (isinstance(dtype, np.dtype) and np.can_cast(dtype, np.float32)) for dtype in dtypes]

    def _refuse_date_parts(self, sources: list[int | None], copies: list[int | None], outputs: np.ndarray) -> None:
        dates = [
            at for at in self._positions if self._trials.usual[at].dtype.kind in "mM" and not self._sources[at].labels
        ]
        varying = np.flatnonzero(~same(outputs, outputs[:1]).all(axis=0)).tolist()
        if parts := [output for output in varying if sources[output] in dates and copies[output] is None]:
            self._refuse_outputs(parts, np.array(sources)[:, None] == self._positions)

    def _inputs_of(self, rounds: list[Rows], outputs: list[np.ndarray]) -> np.ndarray:
        """Whether each output depends on each column. This takes a run for each column."""
        return np.column_stack([self._changed(rounds, outputs, [position]) for position in self._positions.tolist()])

    def _refuse_outputs(self, outputs: Iterable[int], inputs: np.ndarray) -> None:
        names = refusals.output_names(self._step.fitted, self._trials.output({}))
        sources = {int(each): self._names(self._positions[inputs[each]]) for each in outputs}
        raise refusals.Derives(self._step, names, sources)

    def _names(self, positions: Iterable[int]) -> list[str]:
        return [self._sources[position].name for position in positions]


def _still_raw(columns: list[Traced]) -> set[int]:
    """The sources whose values have not all been read by an encoder or an indicator whose workings are known."""
    return {column.source for column in columns if column.keeps_numbers or column.changed_by}


def _with_missing_first(trials: Trials, pools: Rows) -> Rows:
    longer: dict[int, Any] = {
        position: np.append(np.array([np.nan], own.dtype), own)
        if isinstance(own, np.ndarray)
        else own.insert(0, np.nan)
        for position, own in pools.items()
    }
    # Beside another value, since a step that fills in from other rows may fail with none.
    takes = trials.accepted({position: own[:1] for position, own in longer.items()})
    return {at: own if takes[at][0] or trials.takes({at: own[:2]}) else pools[at] for at, own in longer.items()}


def _nearly_same(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Sums of many numbers round differently as the number of rows changes."""
    if first.dtype == second.dtype == float:
        return np.isclose(first, second, rtol=1e-6, atol=1e-12, equal_nan=True)
    return same(first, second)
