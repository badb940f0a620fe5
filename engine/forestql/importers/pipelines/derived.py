"""Derived columns as inputs of their own.

A copy of the steps is made that takes each derived column beside the user's, and puts it in place of the output that
the step computes. No output of that copy mixes columns, so it folds like any other Pipeline.
"""

import copy
import warnings
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from forestql.duck.expressions import Expression, parse, require_equal
from forestql.importers.pipelines.columns import Step
from forestql.importers.pipelines.trials import as_frame

ODD_ROWS = 20


class Intake:
    """The first step. It sets the derived columns aside, and passes on the user's own."""

    def __init__(self, names: Sequence[str]) -> None:
        self.raw_names, self.feature_names_in_ = list(names), list(names)
        self.rows = pd.DataFrame()

    @property
    def n_features_in_(self) -> int:
        return len(self.feature_names_in_)

    def transform(self, rows: pd.DataFrame) -> pd.DataFrame:
        self.rows = rows
        return rows[self.raw_names]


class Supplied:
    """A step, with some outputs taken from the intake. `outputs` has their names, by index."""

    def __init__(self, step: Any, outputs: dict[int, str], intake: Intake) -> None:
        self.step, self.outputs, self.intake = step, outputs, intake

    def transform(self, rows: Any) -> Any:
        result = self.step.transform(rows)
        frame = as_frame(result).copy()
        for index, name in self.outputs.items():
            frame.isetitem(index, self.intake.rows[name].array)
        return frame if isinstance(result, pd.DataFrame) else frame.to_numpy()


@dataclass
class Derivation:
    """The copy of the steps, and the sample with the derived columns that have been met so far."""

    steps: list[Any]
    rows: pd.DataFrame
    expressions: list[Expression] = field(default_factory=list)

    def supply(self, step: Step, outputs: dict[int, str], texts: dict[str, str]) -> None:
        """Check the SQL for some of a step's outputs against the step itself, and then make inputs of them."""
        if not isinstance(self.steps[0], Intake):
            self.steps = [Intake(self.rows.columns), *self.steps]
        intake = self.steps[0]
        expected = _output(step, self.rows)
        for index, name in outputs.items():
            expression = parse(name, texts[name], intake.raw_names)
            require_equal(expression, self.rows, expected.iloc[:, index])
            for rows, odd_output in _odd_rows(step, self.rows, expression):
                require_equal(expression, rows, odd_output.iloc[:, index])
            self.rows = self.rows.assign(**{name: expression.values(self.rows)})
            self.expressions.append(expression)
        intake.feature_names_in_ = list(self.rows.columns)
        # Whatever is in the memo is put in the copy as it is.
        memo = {id(step.fitted): Supplied(step.fitted, outputs, intake), id(intake): intake}
        self.steps = copy.deepcopy(self.steps, memo)


def _output(step: Step, rows: pd.DataFrame) -> pd.DataFrame:
    with warnings.catch_warnings(action="ignore"), np.errstate(all="ignore"):
        return as_frame(step.output(rows.set_axis(range(rows.shape[1]), axis=1)))


def _odd_rows(step: Step, sample: pd.DataFrame, expression: Expression) -> Iterator[tuple[pd.DataFrame, pd.DataFrame]]:
    """Rows with a missing, zero or negative input, which a sample may lack, and the step's output for them.

    Those on which either side raises an error are left out, since they can never be scored wrongly in silence.
    """
    few = sample.head(ODD_ROWS)
    for name in expression.inputs:
        column = few[name]
        variants = [column.mask(np.ones(len(few), bool))]
        if pd.api.types.is_numeric_dtype(column) and not pd.api.types.is_bool_dtype(column):
            variants += [column * 0, -column]
        for variant in variants:
            rows = few.assign(**{name: variant})
            try:
                expression.values(rows)
                output = _output(step, rows)
            except Exception:  # A user's own step may raise anything.
                continue
            yield rows, output
