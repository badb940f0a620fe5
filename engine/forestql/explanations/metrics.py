"""How well predictions match a target, for many versions of the predictions at once.

fql_private.metric_values is the same in SQL, and fql_private.metrics names the metrics for both.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from forestql.errors import ForestQLError
from forestql.execution.context import Context
from forestql.explanations.targets import Target

EPSILON = np.finfo(float).eps

# From predictions, as versions by rows by outputs, to a number for each version.
Measure = Callable[[np.ndarray, Target], np.ndarray]


class Metric(NamedTuple):
    measure: Callable[[np.ndarray, Sequence[Target]], np.ndarray]
    higher_is_better: bool


def _mean_over_targets(measure: Measure) -> Callable[..., np.ndarray]:
    return lambda predictions, targets: np.mean([measure(predictions, target) for target in targets], axis=0)


def _errors(predictions: np.ndarray, target: Target) -> np.ndarray:
    """Versions by outputs by rows."""
    return np.moveaxis(predictions[:, :, target.outputs], 2, 1) - target.outcomes()


def _mse(predictions: np.ndarray, target: Target) -> np.ndarray:
    """For classes, this is the Brier score."""
    return np.square(_errors(predictions, target)).mean(axis=2).sum(axis=1)


def _rmse(predictions: np.ndarray, target: Target) -> np.ndarray:
    return np.sqrt(_mse(predictions, target))


def _mae(predictions: np.ndarray, target: Target) -> np.ndarray:
    return np.abs(_errors(predictions, target)).mean(axis=(1, 2))


def _size_of_bias(predictions: np.ndarray, target: Target) -> np.ndarray:
    return np.abs(_errors(predictions, target).mean(axis=2)).mean(axis=1)


def _r2(predictions: np.ndarray, target: Target) -> np.ndarray:
    if np.ptp(target.truth) == 0:
        raise ForestQLError(f"The target {target.name!r} never varies in these rows, so it has no r2. Use mse or mae.")
    return 1 - _mse(predictions, target) / target.truth.var()


def _log_loss(predictions: np.ndarray, target: Target) -> np.ndarray:
    if len(target.outputs) > 1:
        given = predictions[:, np.arange(len(target.truth)), np.take(target.outputs, target.truth)]
    else:
        given = np.where(target.truth, target.own(predictions), 1 - target.own(predictions))
    return -np.log(given.clip(EPSILON, 1 - EPSILON)).mean(axis=1)


def _accuracy(predictions: np.ndarray, targets: Sequence[Target]) -> np.ndarray:
    """With several targets, a row counts if all are right."""
    return np.all([target.predicted(predictions) == target.truth for target in targets], axis=0).mean(axis=1)


def _balanced_accuracy(predictions: np.ndarray, target: Target) -> np.ndarray:
    predicted = target.predicted(predictions)
    recalls = [(predicted[:, target.truth == each] == each).mean(axis=1) for each in np.unique(target.truth)]
    return np.mean(recalls, axis=0)


def _rate(fraction: Callable[..., tuple[np.ndarray, np.ndarray]]) -> Measure:
    """A rate, from its numerator and denominator in terms of a class's hits, selected rows, members and other rows.

    As in scikit-learn, it is the mean over the classes that occur or are selected, with 0 where it is undefined.
    """

    def measure(predictions: np.ndarray, target: Target) -> np.ndarray:
        is_selected, is_member = target.predicted(predictions)[:, np.newaxis] == target.classes(), target.outcomes()
        hits, selected, members = (is_selected & (is_member > 0)).sum(axis=2), is_selected.sum(axis=2), is_member.sum(1)
        numerator, denominator = fraction(hits, selected, members, len(target.truth) - members)
        return (numerator / np.maximum(denominator, 1)).sum(axis=1) / np.maximum((selected + members > 0).sum(1), 1)

    return measure


def _of_ranking(measure: Callable[[np.ndarray, np.ndarray], float], name: str | None = None) -> Measure:
    """The mean of a measure of each class's probabilities, given those of its members and of the others, sorted.

    One with a `name` needs rows of both kinds, so classes that do not occur are left out.
    """

    def mean(predictions: np.ndarray, target: Target) -> np.ndarray:
        members = dict(zip(target.outputs, target.outcomes() > 0, strict=True))
        members = {output: own for output, own in members.items() if name is None or 0 < own.sum() < len(own)}
        if not members:
            raise ForestQLError(f"The target {target.name!r} has only one class in these rows, so it has no {name}.")
        found = [
            [measure(np.sort(shares[own, output]), np.sort(shares[~own, output])) for output, own in members.items()]
            for shares in predictions
        ]
        return np.mean(found, axis=1)

    return mean


def _auc(members: np.ndarray, others: np.ndarray) -> float:
    beaten = others.searchsorted(members, "left").sum() + others.searchsorted(members, "right").sum()
    return beaten / (2 * len(members) * len(others))


def _average_precision(members: np.ndarray, others: np.ndarray) -> float:
    hits, misses = (len(each) - each.searchsorted(members) for each in (members, others))
    return (hits / (hits + misses)).mean()


def _calibration_error(members: np.ndarray, others: np.ndarray) -> float:
    shares = np.concatenate([members, others])
    bins = np.ceil(10 * np.sort(shares).searchsorted(shares) / max(len(shares) - 1, 1)).clip(1).astype(int)
    return np.abs(np.bincount(bins, shares - (np.arange(len(shares)) < len(members)))).sum() / len(shares)


MEASURES: dict[str, Measure] = {
    "r2": _r2,
    "mae": _mae,
    "mse": _mse,
    "rmse": _rmse,
    "bias": _size_of_bias,
    "auc": _of_ranking(_auc, "auc"),
    "average_precision": _of_ranking(_average_precision, "average_precision"),
    "calibration_error": _of_ranking(_calibration_error),
    "log_loss": _log_loss,
    "brier": _mse,
    "balanced_accuracy": _balanced_accuracy,
    "precision": _rate(lambda hits, selected, members, others: (hits, selected)),
    "recall": _rate(lambda hits, selected, members, others: (hits, members)),
    "f1": _rate(lambda hits, selected, members, others: (2 * hits, selected + members)),
    "false_positive_rate": _rate(lambda hits, selected, members, others: (selected - hits, others)),
}


def chosen_metrics(context: Context, names: Sequence[str]) -> dict[str, Metric]:
    """By forestql's names, in the order given. The default is what scikit-learn's `score` uses."""
    task = context.model.info["task"]
    names = list(names) or ["r2" if task == "regression" else "accuracy"]
    sql = "select metric, best, error_message from fql_private.chosen_metrics($1) where task = $2"
    chosen = {}
    for metric, best, error in context.session.run(f"{sql} order by list_position($1, name)", names, task):
        if error or not best:
            raise ForestQLError(error or f"No value of {metric} is better than another, so it cannot rank features.")
        measure = _accuracy if metric == "accuracy" else _mean_over_targets(MEASURES[metric])
        chosen[metric] = Metric(measure, best == "high")
    return chosen
