"""The values that are tried in the user's columns."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import product
from typing import Any

import numpy as np
import pandas as pd

from forestql.importers.hints import Hints
from forestql.importers.library_inputs import labels_as_fitted
from forestql.importers.pipelines.columns import InputColumn
from forestql.importers.pipelines.sample import columns_of, read_sample
from forestql.importers.pipelines.stored_values import Collection
from forestql.importers.pipelines.trials import Trials, Values, as_array, objects

FARTHEST = 1e18  # Every double up to here can be cast to an integer.
_SIZES = np.geomspace(1.0137e-9, 0.9871 * FARTHEST, 650)
ODD_NUMBERS = np.concatenate([-_SIZES[::-1], _SIZES])  # No step has reason to single out any of these.
_ROUND_NUMBERS = np.concatenate([np.arange(-2.0, 101), np.nextafter([-1.0, 0, 1], -9), np.nextafter([-1.0, 0, 1], 9)])
GRID = np.union1d(ODD_NUMBERS, _ROUND_NUMBERS)
ODD_TEXTS = ["qzx", "Qz Xv", " QZX ", "9071", "q-z_x.v/7,(é)", "zq" * 40, "Aqz", "~"]
MAX_SAMPLE_NUMBERS = 2_000
MAX_FILED = 10
MAX_SINGLES = 30  # A refused collection up to this size is tried a value at a time.


class Candidates:
    """Values from the user's sample, from what the steps hold, and made up."""

    def __init__(self, names: Sequence[str] | None, n_inputs: int, hints: Hints) -> None:
        self._names, self._n_inputs, self._hints = names, n_inputs, hints
        self.usual: dict[int, Values] = {}  # By position, a value that the probed steps have taken.

    @cached_property
    def sample(self) -> dict[int, pd.Series]:
        """By position, the distinct values in the user's rows. They are read only if a step needs probing."""
        rows = read_sample(self._hints)
        columns = {} if rows is None else columns_of(rows, self._names, self._n_inputs)
        distinct = {position: column.dropna().drop_duplicates() for position, column in columns.items()}
        return {position: _plain(column) for position, column in distinct.items() if len(column)}

    @property
    def has_sample(self) -> bool:
        return self._hints.rows is not None

    def seen(self, position: int, *, is_text: bool) -> list[Any]:
        """The sample's labels, or else its numbers."""
        column = self.sample.get(position)
        return column.tolist() if column is not None and column.dtype == (object if is_text else float) else []

    def start(
        self,
        transform: Callable[[pd.DataFrame], Any],
        sources: Sequence[InputColumn],
        positions: Sequence[int],
        stored: Sequence[Collection],
    ) -> Trials:
        """Find a row that the steps take, by changing the columns at `positions`. Raises TrialError if none is."""
        usual = [self._first_guess(position, source) for position, source in enumerate(sources)]
        free = {position: sources[position].name for position in positions if position not in self.sample}
        trials = Trials(transform, usual)
        changes = next((each for each in _other_guesses(free, stored) if trials.takes(each)), {})
        for position in list(changes):  # A column that takes its first guess may well be a number.
            if trials.takes(fewer := {at: own for at, own in changes.items() if at != position}):
                changes = fewer
        trials = replace(trials, usual=[changes.get(position, own) for position, own in enumerate(usual)])
        self.usual |= {position: trials.usual[position] for position in positions}
        return replace(trials, width=as_array(trials.output({})).shape[1])

    def _first_guess(self, position: int, source: InputColumn) -> Values:
        if source.labels and not (source.changed_by and position in self.usual):
            first = labels_as_fitted(source.feature(position))[:1]
            return first.to_numpy() if first.dtype in (float, object) else first
        if position in self.usual and not (source.typical != 1 and self.usual[position].dtype == float):
            return self.usual[position]
        if position in self.sample:
            first = self.sample[position].iloc[:1]
            return first.to_numpy() if first.dtype in (float, object) else pd.Index(first)
        return np.array([source.typical])

    def numbers(self, position: int, stored: Iterable[float]) -> np.ndarray:
        """GRID, and then the sample's numbers, and the stored ones with their neighbours."""
        seen = np.sort(self.seen(position, is_text=False))
        seen = seen[np.linspace(0, len(seen) - 1, min(len(seen), MAX_SAMPLE_NUMBERS)).astype(int)]
        own = np.fromiter(stored, float)
        own = np.concatenate([seen, own, np.nextafter(own, -np.inf), np.nextafter(own, np.inf)])
        return np.concatenate([GRID, np.setdiff1d(own[np.abs(own) <= FARTHEST], GRID)])


def taken_from(
    trials: Trials, position: int, collections: Iterable[list[Any]], as_values: Callable[..., Values]
) -> list[Any]:
    """The values that are taken by steps that refuse whatever they have not seen."""
    taken: dict[Any, None] = {}
    for values in dict.fromkeys(map(tuple, collections)):
        if not (new := [value for value in values if value not in taken]):
            continue
        if trials.takes({position: as_values(new)}):
            taken |= dict.fromkeys(new)
        elif 1 < len(new) <= MAX_SINGLES:
            taken |= dict.fromkeys(value for value in new if trials.takes({position: as_values([value])}))
    return list(taken)


def stored_for(name: str, stored: Iterable[Collection], *, is_text: bool) -> list[list[Any]]:
    """The collections of one kind, with those that are filed under this column's name first."""
    return [each.values for each in sorted(stored, key=lambda each: each.column != name) if each.is_text == is_text]


def distinct(collections: Iterable[Iterable[Any]]) -> list[Any]:
    return list(dict.fromkeys(value for values in collections for value in values))


def _plain(column: pd.Series) -> pd.Series:
    """Numbers as doubles, times as they are, and anything else as objects."""
    column = column.astype(object).infer_objects()
    if column.dtype.kind in "biuf":
        return column.astype(float)
    return column if column.dtype.kind in "mM" else column.astype(object)


def _other_guesses(names: dict[int, str], stored: Sequence[Collection]) -> Iterator[dict[int, Values]]:
    """Changes to the first guess at a row, starting with none."""

    def one(value: Any) -> Values:
        return objects([value]) if isinstance(value, str) else np.array([value])

    yield {}
    filed = {}
    for position, name in names.items():
        own = [each for each in stored if each.column == name and each.values != [name]]
        filed[position] = [each for each in own if each.is_text] or own
    # Encoders keep several collections for each column, in one order for text and in another for numbers.
    count = min(MAX_FILED, max(map(len, filed.values()), default=0))
    for choices in product(range(count), repeat=2):
        yield {at: one(own[choices[own[0].is_text] % len(own)].values[-1]) for at, own in filed.items() if own}
    if names:
        firsts = [each.values[0] for each in stored][:100] if len(names) == 1 else []
        for value in (0.5, 100.0, 1e4, ODD_TEXTS[0], *firsts):
            yield dict.fromkeys(names, one(value))
