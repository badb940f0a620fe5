"""One model twice: rows go through forestql's own reader and trees, and through the object that the user gave."""

import warnings
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from forestql.errors import ForestQLError
from forestql.importers.library_inputs import input_frame
from forestql.model.columns import raw_columns
from forestql.model.compiled import CompiledModel
from forestql.model.ensemble import Ensemble, Feature
from forestql.rows.binding import BoundRows
from forestql.rows.frames import from_pandas
from forestql.rows.source import Source


class Predicted(NamedTuple):
    """Predictions, rows by outputs, and how far a composite link may have magnified the library's rounding in each."""

    values: np.ndarray
    slack: np.ndarray | float


@dataclass(frozen=True)
class Comparison:
    ensemble: Ensemble
    model: CompiledModel

    def frame(self, probes: np.ndarray, *, floats: bool = False) -> pd.DataFrame:
        """One column per input. Made-up values might fail in the SQL of derived columns, so that gets real ones."""
        ensemble = self.ensemble
        frame = input_frame(ensemble.features, ensemble.n_inputs, probes, floats=floats)
        if ensemble.sample is not None:
            real = ensemble.sample.sample(len(frame), replace=True, random_state=0, ignore_index=True)
            made_up = {feature.input_position for feature in ensemble.features if not feature.is_input}
            for position in set(range(ensemble.n_inputs)) - made_up:
                frame[position] = real.iloc[:, position]
        return frame

    def source(self, frame: pd.DataFrame) -> Source:
        """Such a frame as rows that forestql reads."""
        positions = [column.input_position for column in raw_columns(self.model.columns)]
        return from_pandas(frame[positions].set_axis(self.model.raw_names, axis=1))

    def predicted(self, source: Source) -> Predicted:
        bound = BoundRows(source, self.model.columns, self.ensemble.n_inputs, keyed=False)
        return self.linked(self.model.given_floats(bound.floats()), bound.whole().values())

    def linked(self, model: CompiledModel, values: np.ndarray) -> Predicted:
        """XGBoost rounds to float32, and a steep stretch of an isotonic curve makes much more of that."""
        sums = model.sums(values)
        if not self.ensemble.composite_steps:
            return Predicted(model.steps(sums), 0.0)
        return Predicted(model.steps(sums), model.steps.error_bound(sums, self.ensemble.tolerance))

    def disagreement(self, rows: Any, predicted: Predicted | None = None) -> str | None:
        """Say how the library's predictions differ from forestql's, if they do.

        `rows` is a frame of the model's inputs by position. With `predicted`, it may be whatever the library takes.
        """
        ensemble, (found, slack) = self.ensemble, predicted or self.predicted(self.source(rows))
        try:
            with warnings.catch_warnings(action="ignore"):  # Of the unseen labels and missing values among the probes.
                native = ensemble.native(rows) if isinstance(rows, pd.DataFrame) else rows
                expected = np.asarray(ensemble.predict(native), float).reshape(len(found), -1)
        except Exception as error:  # Each library has classes of its own.
            raise ForestQLError(
                f"This {ensemble.estimator} was not added: it could not predict the rows that it was checked on. "
                f"{ensemble.library} says: {error}"
            ) from error
        if expected.shape != found.shape:
            return f"{found.shape[1]} outputs against {expected.shape[1]}"
        wrong = ~(np.abs(found - expected) <= slack + ensemble.tolerance * max(1.0, np.abs(expected).max()))
        if wrong.any():
            return f"{found[wrong][0]} against {expected[wrong][0]}, on {wrong.any(axis=1).sum()} of {len(found)} rows"
        return None


def raw_features(ensemble: Ensemble) -> list[Feature]:
    return [feature for feature in ensemble.features if feature.expression is None]
