"""Running fitted steps on made-up rows, some of which they may refuse."""

import warnings
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

Values = Any  # A NumPy array or a pandas Index: the values that one of the user's columns is given in turn.
VALUES_AT_ONCE = 8_000_000
SHORT_STRETCH = 128


class TrialError(Exception):
    """The steps did not take the rows."""


@dataclass(frozen=True)
class Trials:
    transform: Callable[[pd.DataFrame], Any]  # Takes a frame of the user's columns, by position.
    usual: list[Values]  # One value for each column. The steps take the row that these make.
    width: int = 1  # About how many columns the steps make.

    def output(self, trials: Mapping[int, Values]) -> Any:
        """What the steps return when these columns have these values, and the others their usual ones."""
        size = max(map(len, trials.values()), default=1)
        frame = self._frame(trials, size)
        try:
            with warnings.catch_warnings(action="ignore"), np.errstate(all="ignore"):
                rows = self.transform(frame)
        except Exception as error:  # A user's own step may raise anything.
            raise TrialError(f"{type(error).__name__}: {str(error).strip().partition(chr(10))[0]}") from error
        if np.shape(rows)[:1] != (size,):
            raise TrialError("it does not return one row for each row that it is given")
        return rows

    def run(self, trials: Mapping[int, Values]) -> np.ndarray:
        """The same, as an array."""
        size = max(map(len, trials.values()), default=1)
        step = max(1, VALUES_AT_ONCE // max(self.width, len(self.usual)))
        parts = (
            {position: own[start : start + step] for position, own in trials.items() if start < len(own)}
            for start in range(0, size, step)
        )
        return np.concatenate([as_array(self.output(part)) for part in parts])

    def takes(self, trials: Mapping[int, Values]) -> bool:
        try:
            self.run(trials)
        except TrialError:
            return False
        return True

    def accepted(self, trials: Mapping[int, Values]) -> dict[int, np.ndarray]:
        """Which values the steps take, in each column on its own."""
        together = self._accepted_rows(trials)
        masks = {position: together[: len(own)].copy() for position, own in trials.items()}
        for position, mask in masks.items():
            if len(trials) > 1 and not mask.all():
                mask[~mask] = self._accepted_rows({position: trials[position][~mask]})
        return masks

    def attempt(self, trials: Mapping[int, Values]) -> tuple[dict[int, np.ndarray], np.ndarray]:
        """Which values the steps take, and the outputs, in which the usual values stand in for the others."""
        try:
            return {position: np.ones(len(own), bool) for position, own in trials.items()}, self.run(trials)
        except TrialError:
            masks = self.accepted(trials)
        return masks, self.run({at: np.where(masks[at], own, self.usual[at][0]) for at, own in trials.items()})

    def _accepted_rows(self, trials: Mapping[int, Values]) -> np.ndarray:
        """An error does not say which row caused it, so the rows are halved until each part passes or fails whole."""
        size = max(map(len, trials.values()), default=0)

        def passes(start: int, stop: int) -> bool:
            return self.takes({position: own[start:stop] for position, own in trials.items() if start < len(own)})

        def is_outside_domain(start: int, stop: int) -> bool:
            """Values come in order, so a short stretch is if its ends and middle are, and no usual value is in it."""
            if stop - start > SHORT_STRETCH:
                return False
            for position, own in trials.items():
                part, usual = own[start:stop], self.usual[position]
                if len(part) and part.dtype == usual.dtype == float and part.min() <= usual[0] <= part.max():
                    return False
            return not any(passes(row, row + 1) for row in {start, (start + stop) // 2, stop - 1})

        accepted, pending = np.zeros(size, bool), [(0, size)] if size else []
        while pending:
            start, stop = pending.pop()
            if passes(start, stop):
                accepted[start:stop] = True
            elif stop - start > 1 and not is_outside_domain(start, stop):
                pending += [(start, (start + stop) // 2), ((start + stop) // 2, stop)]
        return accepted

    def _frame(self, trials: Mapping[int, Values], size: int) -> pd.DataFrame:
        """Doubles are filled in as one block, since a frame of thousands of separate columns is slow to make."""
        block = np.repeat(self._usual_doubles[:, None], size, axis=1)
        others = {}
        for position in sorted({*trials, *np.flatnonzero(np.isnan(self._usual_doubles)).tolist()}):
            values = self._padded(position, trials.get(position, self.usual[position]), size)
            if values.dtype == float:
                block[position] = values
            else:
                others[position] = pd.Series(values, dtype=object) if values.dtype == object else values
        frame = pd.DataFrame(block.T)
        if not others:
            return frame
        return pd.concat([frame.drop(columns=list(others)), pd.DataFrame(others)], axis=1).sort_index(axis=1)

    @cached_property
    def _usual_doubles(self) -> np.ndarray:
        return np.array([own[0] if own.dtype == float else np.nan for own in self.usual])

    def _padded(self, position: int, values: Values, size: int) -> Values:
        usual = self.usual[position]
        if len(values) < size and isinstance(values, np.ndarray) and values.dtype == usual.dtype:
            return np.append(values, np.repeat(usual[:1], size - len(values)))
        return values.take(np.arange(size) % len(values))


def as_frame(rows: Any) -> pd.DataFrame:
    """Whatever a step returns, as a DataFrame."""
    if sparse.issparse(rows):
        rows = rows.toarray()
    return pd.DataFrame(rows.to_pandas() if hasattr(rows, "to_pandas") else rows)


def columns_at(rows: Any, indices: np.ndarray | slice = slice(None)) -> pd.DataFrame:
    """Some columns of a step's output as a DataFrame, named by their indices."""
    names = np.arange(rows.shape[1])[indices]
    frame = as_frame(sparse.csc_array(rows)[:, indices]) if sparse.issparse(rows) else as_frame(rows).iloc[:, indices]
    return frame.set_axis(names, axis=1)


def as_array(rows: Any) -> np.ndarray:
    """Whatever a step returns, as doubles if it can be and as objects otherwise. A missing value is NaN."""
    frame = as_frame(rows)
    if all(dtype.kind in "biuf" for dtype in set(frame.dtypes)):
        return frame.to_numpy(float, na_value=np.nan)
    objects = frame.to_numpy(object)
    return np.where(pd.isna(objects), np.nan, objects)


def same(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Which values are equal, or both missing."""
    return (first == second) | ((first != first) & (second != second))


def objects(values: Any) -> np.ndarray:
    return np.fromiter(values, object)
