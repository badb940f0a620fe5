"""TransformedTargetRegressor. Its transform is found by running it, so any way of writing one will do."""

import warnings
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import zip_longest
from typing import Any

import numpy as np
from scipy import optimize, special

from forestql.errors import ForestQLError
from forestql.importers.composing import followed_by
from forestql.importers.hints import Hints
from forestql.importers.refusals import adding
from forestql.importers.registry import import_estimator, require_fitted
from forestql.importers.sklearn_members import as_predicted_by
from forestql.model.ensemble import Ensemble
from forestql.model.links import Link, Step, Term

Chain = tuple[Term, ...]  # One output's steps.
N_POINTS = 65
PRECISION = 1e-11
FOLDED_SCALES = {"identity": "target", "exp": "log", "logistic": "log_odds"}
NAMED_SCALES: dict[Chain, str] = {(Term("exp"), Term(shift=-1.0)): "log1p", (Term("plain_square"),): "sqrt"}


def load(wrapper: Any, given: Any, hints: Hints) -> Ensemble:
    require_fitted(wrapper)
    member = import_estimator(wrapper.regressor_, given, hints)
    points = _reachable(member)
    with warnings.catch_warnings(action="ignore"), np.errstate(all="ignore"):
        targets = np.asarray(wrapper.transformer_.inverse_transform(points.copy()), float).reshape(points.shape)
        chains = [_chain(x, y) for x, y in zip(points.T, targets.T, strict=True)]
    if not all(chains):
        raise ForestQLError(
            "forestql cannot follow this TransformedTargetRegressor: over the range of its model's predictions, its "
            "transform is not a scaling, a logarithm, a logit or one power. To explain the transformed target "
            f"instead, add {adding('wrapper.regressor_', wrapper, hints)}. Its predictions, contributions "
            "and cutoffs are then in transformed units, and so must be any target that you give it. "
            "wrapper.transformer_.inverse_transform turns its predictions into the wrapper's, but not its "
            "contributions."
        )
    whole = followed_by(member, *zip_longest(*chains, fillvalue=Term()))
    scale = member.scale
    if not whole.composite_steps and not member.steps:
        scale = FOLDED_SCALES[whole.link]
    elif whole.n_members == 1 and whole.steps != member.steps:
        is_one_named = not member.steps and len(set(chains)) == 1 and chains[0] in NAMED_SCALES
        scale = NAMED_SCALES[chains[0]] if is_one_named else "transformed_target"
    outputs = [replace(output, cutoff=None, cutoff_is_inclusive=None) for output in whole.outputs]
    return replace(as_predicted_by(whole, wrapper, given), scale=scale, outputs=outputs)


def _reachable(member: Ensemble) -> np.ndarray:
    """Evenly spaced points by outputs, from the lowest prediction that the leaves could add up to, to the highest."""
    nodes = member.nodes
    leaves = np.where((nodes.left < 0)[:, np.newaxis], nodes.value, np.nan)
    lowest, highest = [member.summed(extreme.reduceat(leaves, nodes.roots)) for extreme in (np.fmin, np.fmax)]
    predictions = member.link_function(np.linspace(lowest, highest, N_POINTS))
    low, high = predictions.min(axis=0), predictions.max(axis=0)
    return np.linspace(low, np.where(high > low, high, low + 1), N_POINTS)


def _chain(x: np.ndarray, y: np.ndarray) -> Chain:
    """The simplest steps that take x to y, or none. Round numbers are tried first."""
    for chain in _candidates(x[:: N_POINTS // 2], y[:: N_POINTS // 2]):
        rounded = tuple(term._replace(factor=_tidied(term.factor), shift=_tidied(term.shift)) for term in chain)
        for each in (rounded, chain):
            found = Link(tuple(Step((term,)) for term in each), (0,))(x[:, np.newaxis])[:, 0]
            if np.isfinite(y).all() and np.allclose(found, y, PRECISION, PRECISION * np.median(np.abs(y))):
                return each[:1] + tuple(term for term in each[1:] if term != Term())
    return ()


def _tidied(number: float) -> float:
    rounded = round(number, 4) + 0.0
    return rounded if abs(rounded - number) < 1e-8 else number


def _candidates(x: np.ndarray, y: np.ndarray) -> Iterator[Chain]:
    """For each family of functions, the one that goes through three evenly spaced points."""
    yield (_line("identity", x, y),)
    rises = np.diff(y)
    sign = float(np.sign(rises[1] - rises[0]))

    asymptote = y[0] - rises[0] ** 2 / (rises[1] - rises[0])
    yield _line("exp", x, np.log(sign * (y - asymptote)))._replace(weight=sign), Term(shift=float(asymptote))

    curvature = (rises[1] - rises[0]) / (2 * (x[1] - x[0]) ** 2)
    vertex = x[1] - (y[2] - y[0]) / (x[2] - x[0]) / (2 * curvature)
    root, lowest = float(np.sqrt(abs(curvature))), float(y[0] - curvature * (x[0] - vertex) ** 2)
    yield Term("plain_square", root, float(-root * vertex), weight=sign), Term(shift=lowest)

    yield (_line("logistic", x, special.logit(y)),)

    for offset in (0.0, 1.0):  # Box-Cox, and Yeo-Johnson on a target that is not negative.
        with suppress(ValueError):  # No power makes a line of them.
            power = optimize.brentq(_bend, -5, 5, args=(y + offset,), xtol=1e-15)
            base = _line("log", x, (y + offset) ** power)._replace(epsilon=float(np.finfo(float).tiny))
            yield base, Term("exp", float(np.divide(1, power))), Term(shift=-offset)


def _line(function: str, x: np.ndarray, y: np.ndarray) -> Term:
    factor = (y[-1] - y[0]) / (x[-1] - x[0])
    return Term(function, float(factor), float(y[0] - factor * x[0]))


def _bend(power: float, y: np.ndarray) -> float:
    return float(np.diff(special.boxcox(y / y[1], power), 2)[0])
