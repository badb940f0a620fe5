"""The user's true outcomes, matched to a model's targets and classes."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from forestql.duck.scalar_macros import spellings
from forestql.errors import ForestQLError, listed
from forestql.model.compiled import CompiledModel
from forestql.rows.values import as_numbers, label_numbers

TIE_SLACK = 1e-12


class Target(NamedTuple):
    """One predicted column, and what it truly held."""

    name: str
    outputs: list[int]
    truth: np.ndarray  # Numbers, or each row's class as an index into `outputs`; if binary, 1 for the output's class.
    wins_ties: bool = False  # Whether a binary output's class is the one predicted at exactly the cutoff.
    cutoff: float = 0.5

    def own(self, predictions: np.ndarray) -> np.ndarray:
        """Versions by rows, if it has one output."""
        return predictions[:, :, self.outputs[0]]

    def classes(self) -> np.ndarray:
        """Each output's class as `truth` numbers it, as a column."""
        return np.arange(len(self.outputs))[:, np.newaxis] + (len(self.outputs) == 1)

    def outcomes(self) -> np.ndarray:
        """Outputs by rows: what each output should have predicted."""
        return self.truth[np.newaxis] if len(self.outputs) == 1 else self.truth == self.classes()

    def predicted(self, predictions: np.ndarray) -> np.ndarray:
        """Versions by rows: the class that the model chooses."""
        if len(self.outputs) > 1:
            return predictions[:, :, self.outputs].argmax(axis=2)
        return (np.greater_equal if self.wins_ties else np.greater)(self.own(predictions), self.cutoff)


def outcomes_of(model: CompiledModel, given: pa.Table, output: str | None) -> np.ndarray:
    """As fql_private.outcomes: what one output should have predicted for each row, or NaN if that is not known."""
    position = 0 if output is None else model.output_names.index(output)
    name = target_of(model, given.column_names, output)
    is_known = ~pc.is_null(given[name], nan_is_null=True).to_numpy()
    outcomes = np.full(len(given), np.nan)
    if is_known.any():
        target = read_target(model, model.outputs["target"][position].as_py(), name, given[name].filter(is_known))
        outcomes[is_known] = target.outcomes()[target.outputs.index(position)]
    return outcomes


def target_of(model: CompiledModel, names: list[str], output: str | None) -> str:
    """Which of the given columns goes with the output: by name if they have the targets' names, or else in order."""
    if len(names) == 1:
        return names[0]
    target_by_output = dict(zip(model.output_names, model.outputs["target"].to_pylist(), strict=True))
    targets = list(dict.fromkeys(target_by_output.values()))
    if len(names) != len(targets):
        raise ForestQLError(f"target has {len(names)} columns. Give one, or one for each target of the model.")
    own = target_by_output.get(output or "", targets[0])
    return own if set(names) == set(targets) else names[targets.index(own)]


def read_targets(model: CompiledModel, given: pa.Table) -> list[Target]:
    """Columns go with the model's targets by name if they have the same names, and otherwise in order."""
    names = model.outputs["target"].unique().to_pylist()
    if given.num_columns != len(names):
        raise ForestQLError(f"The model predicts {len(names)} ({listed(names)}), but target has {given.num_columns}.")
    given = given.select(names) if set(given.column_names) == set(names) else given
    return [read_target(model, *each) for each in zip(names, given.column_names, given.columns, strict=True)]


def read_target(model: CompiledModel, own_name: str, name: str, column: pa.ChunkedArray) -> Target:
    """The model's target `own_name`, from the user's column `name`."""
    own = [output for output in model.outputs.to_pylist() if output["target"] == own_name]
    if pc.any(pc.is_null(column, nan_is_null=True)).as_py():
        raise ForestQLError(f"The target {name!r} has a missing value. Leave out the rows whose target is not known.")
    outputs = [output["position"] for output in own]
    if model.info["task"] == "regression":
        return Target(name, outputs, _finite(name, as_numbers(name, column)))
    labels = [label for output in own for label in (output["other_label"], output["label"]) if label is not None]
    target = Target(name, outputs, _classes(name, column, labels), _sorts_first(labels[-1], labels[0]))
    if (cutoff := own[0]["cutoff"]) is None:
        return target
    # Rounding must not decide a tie, as in fql_private.decision_rule.
    return target._replace(cutoff=cutoff + (-TIE_SLACK if own[0]["cutoff_is_inclusive"] else TIE_SLACK))


def _finite(name: str, numbers: np.ndarray) -> np.ndarray:
    if not np.isfinite(numbers).all():
        raise ForestQLError(f"The target {name!r} has {numbers[~np.isfinite(numbers)][0]}, but must be finite.")
    return numbers


def _classes(name: str, column: pa.ChunkedArray, labels: list[str]) -> np.ndarray:
    """Each row's index among the labels: by its text, or else by its number, so that 1, 1.0 and true agree."""
    encoded = pc.dictionary_encode(column).combine_chunks()
    cast, known = spellings(encoded.dictionary), pa.array(labels, pa.string())
    numbers = pa.array(label_numbers(known, np.zeros(len(labels))), from_pandas=True)
    indexes = pc.coalesce(
        pc.index_in(cast["text"].cast(pa.string()), known), pc.index_in(cast["label_number"], numbers, skip_nulls=True)
    ).take(encoded.indices)
    if indexes.null_count:
        stray = cast["text"].take(encoded.indices).filter(indexes.is_null())[0].as_py()
        raise ForestQLError(f"The target {name!r} has {stray!r}, but the model's classes are {listed(labels)}.")
    return indexes.to_numpy()


def _sorts_first(label: str, other: str) -> bool:
    """Libraries sort their classes, and give a tie to the first."""
    try:
        return float(label) < float(other)
    except ValueError:
        return label < other
