"""From sums of trees to predictions. explain/link_steps.template.sql is the same in SQL.

A model has one or more members, each with a sum of trees for every output. On the last axis of an array, a sum's
position is its member times the number of outputs, plus its output. A link takes the sums through a series of steps.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import scipy  # It imports scipy.special on first use, which few models need.

COMPOSITE = "composite"  # What fql.models calls a link that is not one plain function.
MIN_WIDTH = 1e-5  # Over a shorter stretch of scores, rounding would swamp a smooth function's slope.
MIN_KINKED_WIDTH = 1e-9  # Widening a stretch could take in a kink, so this is done only as a last resort.
NOISE = 1e-13  # The most that the order of adding up trees is taken to change a probability by.


def logistic(x: np.ndarray) -> np.ndarray:
    """Several times quicker than SciPy's expit, since NumPy's exp uses vector instructions."""
    result = np.negative(x, out=np.empty_like(x, dtype=float))
    with np.errstate(over="ignore"):
        np.exp(result, out=result)
    result += 1
    return np.reciprocal(result, out=result)


SMOOTH: dict[str, Callable[[np.ndarray], np.ndarray]] = {  # fql_private.link
    "identity": lambda x: x,
    "logistic": logistic,
    "exp": np.exp,
    "softplus": lambda x: np.logaddexp(0, x),
    "square": lambda x: x * np.abs(x),
    "plain_square": np.square,
}
KINKED = ("log", "logit", "curve")
JOINT = ("softmax", "normalize")  # These take all the classes of one member and target together.
PLAIN_LINKS = ("identity", "logistic", "softmax", "exp", "softplus", "square")  # Each rises with the score.


class Term(NamedTuple):
    """What a step does to one value: weight * function(factor * value + shift)."""

    function: str = "identity"
    factor: float = 1.0
    shift: float = 0.0
    weight: float = 1.0
    epsilon: float = 0.0  # The smallest number that log and logit take the logarithm of.
    knots: tuple[tuple[float, ...], tuple[float, ...]] = ((), ())  # A curve's x and y.


class Step(NamedTuple):
    terms: tuple[Term, ...]  # By position.
    next_members: tuple[int, ...] = (0,)  # For each member, the member of the next step that it is added to.

    @property
    def pools(self) -> bool:
        return len(set(self.next_members)) < len(self.next_members)


def plain_steps(link: str, n_outputs: int) -> tuple[Step, ...]:
    return () if link == "identity" else (Step((Term(link),) * n_outputs),)


class Part(NamedTuple):
    """Positions that one call of a function serves."""

    term: Term
    positions: slice | list[int]


class Stage:
    """A step, laid out for arrays. Its `inputs` are what its functions take, and its `results` what they give."""

    def __init__(self, step: Step, targets: tuple[int, ...]) -> None:
        self.terms, n_outputs = step.terms, len(targets)
        self.factors, self.shifts, self.weights = np.array([term[1:4] for term in step.terms], float).T.copy()
        member, output = np.divmod(np.arange(len(step.terms)), n_outputs)
        self.groups = member * n_outputs + np.take(targets, output)
        self.next_positions = np.take(step.next_members, member) * n_outputs + output
        self.is_scaled = bool((self.factors != 1).any() or self.shifts.any())
        self.is_weighted, self.pools = bool((self.weights != 1).any()), step.pools
        self._parts = list(self._split())

    def _split(self) -> Iterator[Part]:
        shared: dict[tuple[Term, int], list[int]] = {}
        for position, term in enumerate(self.terms):
            function = Term(term.function, epsilon=term.epsilon, knots=term.knots)
            shared.setdefault((function, self.groups[position] if term.function in JOINT else 0), []).append(position)
        for (function, _), positions in shared.items():
            is_run = positions[-1] - positions[0] == len(positions) - 1
            yield Part(function, slice(positions[0], positions[-1] + 1) if is_run else positions)

    def inputs(self, values: np.ndarray) -> np.ndarray:
        return values * self.factors + self.shifts if self.is_scaled else values

    def results(self, inputs: np.ndarray) -> np.ndarray:
        if len(self._parts) == 1:
            return evaluate(self._parts[0].term, inputs)
        results = np.empty_like(inputs)
        for term, positions in self._parts:
            results[..., positions] = evaluate(term, inputs[..., positions])
        return results

    def passed_on(self, results: np.ndarray) -> np.ndarray:
        """The values of the next step."""
        if self.pools:
            return results @ self._pooling.T
        return results * self.weights if self.is_weighted else results

    def moved(self, moves: np.ndarray, before: np.ndarray, after: np.ndarray) -> np.ndarray:
        """Turn moves that take the inputs from `before` to `after` into moves of the next step's values.

        `moves` is rows by positions by features, and is overwritten.
        """
        if self.is_scaled:
            moves *= self.factors[:, np.newaxis]
        for term, positions in self._parts:
            if term.function == "identity":
                continue
            own, ends = moves[:, positions], (before[..., positions], after[..., positions])
            if term.function in JOINT:
                _exchange(term, own, *ends)
            else:
                own *= slope(term, *ends)[..., np.newaxis]
            if isinstance(positions, list):  # Indexing made a copy.
                moves[:, positions] = own
        if self.pools:
            return self._pooling @ moves
        if self.is_weighted:
            moves *= self.weights[:, np.newaxis]
        return moves

    @cached_property
    def _pooling(self) -> np.ndarray:
        return np.equal.outer(np.arange(self.next_positions.max() + 1), self.next_positions) * self.weights


@dataclass(frozen=True)
class Link:
    steps: tuple[Step, ...]
    targets: tuple[int, ...]  # For each output, the position of its target's first output.

    @cached_property
    def stages(self) -> list[Stage]:
        return [Stage(step, self.targets) for step in self.steps]

    def __call__(self, sums: np.ndarray) -> np.ndarray:
        for stage in self.stages:
            sums = stage.passed_on(stage.results(stage.inputs(sums)))
        return sums

    def rescaled(self, moves: np.ndarray, before: np.ndarray, after: np.ndarray) -> np.ndarray:
        """Stretch moves that take the sums from `before` to `after`, so that they add up to the prediction's move.

        `moves` is rows by sums by features, and is overwritten. The result is rows by outputs by features.
        """
        for stage in self.stages:
            ends = stage.inputs(before), stage.inputs(after)
            moves = stage.moved(moves, *ends)
            if stage is not self.stages[-1]:
                before, after = (stage.passed_on(stage.results(end)) for end in ends)
        return moves

    def error_bound(self, sums: np.ndarray, rounding: float) -> np.ndarray:
        """How far the predictions can move, if what goes into each step is off by this proportion of its size."""
        # A result rises with its own input, and can only fall with those of the other classes.
        directions = 2 * np.eye(len(self.targets)) - 1
        error = np.zeros_like(sums)
        for stage in self.stages:
            inputs = stage.inputs(sums)
            error = np.abs(stage.factors) * (error + rounding * np.abs(sums)) + rounding * np.abs(stage.shifts)
            results, moved = stage.results(inputs), np.zeros_like(error)
            for direction in (*directions, *-directions):
                nudged = stage.results(inputs + error * np.resize(direction, error.shape[-1]))
                moved = np.maximum(moved, np.abs(nudged - results))
            sums, error = stage.passed_on(results), np.abs(stage.passed_on(moved))
        return error


def rescaled_name(task: str) -> str:
    """The scale of contributions that have been stretched to add up to the prediction."""
    return "rescaled_target" if task == "regression" else "rescaled_probability"


def target_positions(targets: list[str]) -> tuple[int, ...]:
    """Link.targets, from the name of each output's target."""
    return tuple(map(targets.index, targets))


def evaluate(term: Term, x: np.ndarray) -> np.ndarray:
    """The term's function alone."""
    match term.function:
        case "log":
            return np.log(np.maximum(x, term.epsilon))
        case "logit":
            return np.log(np.maximum(x, term.epsilon)) - np.log(np.maximum(1 - x, term.epsilon))
        case "curve":
            return np.interp(x, *term.knots)
        case "softmax":
            return scipy.special.softmax(x, axis=-1)
        case "normalize":
            total = x.sum(axis=-1, keepdims=True)
            return np.divide(x, total, out=np.full_like(x, 1 / x.shape[-1]), where=total > NOISE)
    return SMOOTH[term.function](x)


def slope(term: Term, before: np.ndarray, after: np.ndarray) -> np.ndarray:
    """How far a function of one number moves for each unit of it, between two numbers."""
    if term.function in SMOOTH:
        middle, width = (after + before) / 2, np.maximum(np.abs(after - before), MIN_WIDTH)
        low, high = middle - width / 2, middle + width / 2
    else:
        is_narrow = np.abs(after - before) <= MIN_KINKED_WIDTH
        low, high = before - is_narrow * MIN_KINKED_WIDTH, np.where(is_narrow, before + MIN_KINKED_WIDTH, after)
        width = high - low
    return (evaluate(term, high) - evaluate(term, low)) / width


def _exchange(term: Term, moves: np.ndarray, before: np.ndarray, after: np.ndarray) -> None:
    """In place, for a joint function: each feature gives some classes what it takes from the others."""
    if term.function == "softmax":
        # A probability moves by its logarithmic mean times the move of its log, which is the move of its score minus a
        # mean of all classes' moves.
        before, after = scipy.special.log_softmax(before, axis=-1), scipy.special.log_softmax(after, axis=-1)
        slopes = shares = np.exp(np.maximum(before, after)) * scipy.special.exprel(-np.abs(after - before))
    else:
        # An input is its result times the total, and the move of a product is each factor's times the other's mean.
        totals = (before + after).sum(axis=-1, keepdims=True)
        slopes = np.divide(2, totals, out=np.zeros_like(totals), where=totals > NOISE)
        shares = evaluate(term, before) + evaluate(term, after)
    moves *= slopes[..., np.newaxis]
    moves -= (shares / shares.sum(axis=-1, keepdims=True))[..., np.newaxis] * moves.sum(axis=1, keepdims=True)
