"""How well predictions match a target, for many versions of the predictions at once."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from forestql.duck.scalar_macros import spellings
from forestql.errors import ForestQLError, listed
from forestql.model.compiled import CompiledModel
from forestql.rows.values import as_numbers, label_numbers

EPSILON = np.finfo(float).eps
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


class Metric(NamedTuple):
    # From predictions, as versions by rows by outputs, to a number for each version.
    measure: Callable[[np.ndarray, Sequence[Target]], np.ndarray]
    higher_is_better: bool
    for_regression: bool


def _mean_over_targets(measure: Callable[[np.ndarray, Target], np.ndarray]) -> Callable[..., np.ndarray]:
    return lambda predictions, targets: np.mean([measure(predictions, target) for target in targets], axis=0)


def _mse(predictions: np.ndarray, target: Target) -> np.ndarray:
    return np.square(target.own(predictions) - target.truth).mean(axis=1)


def _mae(predictions: np.ndarray, target: Target) -> np.ndarray:
    return np.abs(target.own(predictions) - target.truth).mean(axis=1)


def _r2(predictions: np.ndarray, target: Target) -> np.ndarray:
    if np.ptp(target.truth) == 0:
        raise ForestQLError(f"The target {target.name!r} never varies in these rows, so it has no r2. Use mse or mae.")
    return 1 - _mse(predictions, target) / target.truth.var()


def _accuracy(predictions: np.ndarray, targets: Sequence[Target]) -> np.ndarray:
    """With several targets, a row counts if all are right."""

    def predicted(target: Target) -> np.ndarray:
        if len(target.outputs) > 1:
            return predictions[:, :, target.outputs].argmax(axis=2)
        return (np.greater_equal if target.wins_ties else np.greater)(target.own(predictions), target.cutoff)

    return np.all([predicted(target) == target.truth for target in targets], axis=0).mean(axis=1)


def _log_loss(predictions: np.ndarray, target: Target) -> np.ndarray:
    if len(target.outputs) > 1:
        given = predictions[:, np.arange(len(target.truth)), np.take(target.outputs, target.truth)]
    else:
        given = np.where(target.truth, target.own(predictions), 1 - target.own(predictions))
    return -np.log(given.clip(EPSILON, 1 - EPSILON)).mean(axis=1)


def _auc(predictions: np.ndarray, target: Target) -> np.ndarray:
    """With several classes, the mean over those that occur, each against the rest."""
    classes = np.unique(target.truth)
    if len(classes) < 2:
        raise ForestQLError(f"The target {target.name!r} has only one class in these rows, so it has no auc.")

    def area(shares: np.ndarray, is_member: np.ndarray) -> float:
        members, others = np.sort(shares[is_member]), np.sort(shares[~is_member])
        beaten = others.searchsorted(members, "left").sum() + others.searchsorted(members, "right").sum()
        return beaten / (2 * len(members) * len(others))

    outputs = {1: target.outputs[0]} if len(target.outputs) == 1 else {each: target.outputs[each] for each in classes}
    areas = [[area(own[:, output], target.truth == each) for each, output in outputs.items()] for own in predictions]
    return np.mean(areas, axis=1)


# The first of each kind is what scikit-learn's `score` uses.
METRICS = {
    "r2": Metric(_mean_over_targets(_r2), True, True),
    "mse": Metric(_mean_over_targets(_mse), False, True),
    "mae": Metric(_mean_over_targets(_mae), False, True),
    "accuracy": Metric(_accuracy, True, False),
    "auc": Metric(_mean_over_targets(_auc), True, False),
    "log_loss": Metric(_mean_over_targets(_log_loss), False, False),
}


def chosen_metrics(model: CompiledModel, names: Sequence[str]) -> dict[str, Metric]:
    is_regression = model.info["task"] == "regression"
    fitting = [name for name, metric in METRICS.items() if metric.for_regression == is_regression]
    names = [str(name).lower().replace(" ", "_") for name in names] or fitting[:1]
    if unknown := [name for name in names if name not in fitting]:
        kind = "regression model" if is_regression else "classifier"
        raise ForestQLError(f"There is no metric {listed(unknown)} for a {kind}. The metrics are: {listed(fitting)}.")
    return {name: METRICS[name] for name in names}


def read_targets(model: CompiledModel, given: pa.Table) -> list[Target]:
    """Columns go with the model's targets by name if they have the same names, and otherwise in order."""
    described = model.outputs.to_pylist()
    names = list(dict.fromkeys(output["target"] for output in described))
    if given.num_columns != len(names):
        raise ForestQLError(f"The model predicts {len(names)} ({listed(names)}), but target has {given.num_columns}.")
    given = given.select(names) if set(given.column_names) == set(names) else given
    targets = []
    for own_name, name, column in zip(names, given.column_names, given.columns, strict=True):
        own = [output for output in described if output["target"] == own_name]
        if pc.any(pc.is_null(column, nan_is_null=True)).as_py():
            raise ForestQLError(
                f"The target {name!r} has a missing value. Leave out the rows whose target is not known."
            )
        outputs = [output["position"] for output in own]
        if model.info["task"] == "regression":
            targets.append(Target(name, outputs, _finite(name, as_numbers(name, column))))
            continue
        labels = [label for output in own for label in (output["other_label"], output["label"]) if label is not None]
        target = Target(name, outputs, _classes(name, column, labels), _sorts_first(labels[-1], labels[0]))
        if (cutoff := own[0]["cutoff"]) is not None:
            # Rounding must not decide a tie, as in fql_private.decision_rule.
            target = target._replace(cutoff=cutoff + (-TIE_SLACK if own[0]["cutoff_is_inclusive"] else TIE_SLACK))
        targets.append(target)
    return targets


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
