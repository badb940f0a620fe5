"""What changes cost, and which of two options is the better. fql.flips is the same in SQL."""

from typing import NamedTuple

import numpy as np

from forestql.kernels.compiler import index, inlined, kernel
from forestql.kernels.nearest_flips import Rule, decide

CHEAPER = 1 - 1e-6  # More changes must cost at most this share of fewer, so that rounding never decides.


class Prices(NamedTuple):
    """For each point that a feature may be changed to."""

    positions: np.ndarray
    numbers: np.ndarray  # NaN for a label.
    spans: np.ndarray
    weights: np.ndarray
    directions: np.ndarray


class Options(NamedTuple):
    """The best option so far for each row, among those with the same number of changes."""

    points: np.ndarray  # Rows by changes, rising. They are -1 until one is found.
    costs: np.ndarray  # Until then, the most that one may cost.
    moves: np.ndarray  # How far the score moves.
    decisions: np.ndarray  # The output and the answer.
    scores: np.ndarray


def no_options(n_changes: int, limits: np.ndarray, n_outputs: int) -> Options:
    n_rows = len(limits)
    points, decisions = np.full((n_rows, n_changes), -1), np.zeros((n_rows, 2), np.int32)
    costs = np.minimum(limits * CHEAPER, np.finfo(np.float32).max)
    return Options(points, costs, np.full(n_rows, np.inf), decisions, np.zeros((n_rows, n_outputs)))


@inlined
def cost_of(prices: Prices, point: int, own: float) -> float:
    """The same as fql_private.change_cost, but infinite for a change in the wrong direction."""
    step = prices.numbers[point] - own
    if prices.directions[point] * step < 0:
        return np.inf
    return prices.weights[point] * (abs(step) / prices.spans[point] if np.isfinite(step) else 1.0)


@kernel
def costs_of(prices: Prices, points: np.ndarray, own: np.ndarray) -> np.ndarray:
    costs = np.empty(len(points))
    for entry in range(len(points)):
        costs[entry] = cost_of(prices, points[entry], own[entry])
    return costs


@inlined
def offer(
    options: Options, row: int, rule: Rule, own_scores: np.ndarray, scores: np.ndarray, points: np.ndarray, cost: float
) -> None:
    """Keep an option that flips if it costs less, or else moves the score less, or else has lower points."""
    output, answer = decide(rule, scores)
    move = np.float32(abs(scores[output] - own_scores[output]))
    for _ in range(len(points)):
        for entry in range(len(points) - 1):
            if points[entry] > points[entry + 1]:
                points[entry], points[entry + 1] = points[entry + 1], points[entry]
    entry = 0
    while entry < len(points) - 1 and points[entry] == options.points[row, entry]:
        entry += 1
    rounded, least = np.float32(cost), np.float32(options.costs[row])
    is_gentler = move < options.moves[row] or (
        move == options.moves[row] and points[entry] < options.points[row, entry]
    )
    if rounded < least or (rounded == least and is_gentler):
        options.costs[row], options.moves[row] = cost, move
        options.decisions[row, 0], options.decisions[row, 1] = output, answer
        for entry in range(len(points)):
            options.points[row, entry] = points[entry]
        for entry in range(len(scores)):
            options.scores[row, entry] = scores[entry]


@kernel
def offer_last_changes(
    options: Options,
    row: int,
    rule: Rule,
    own_scores: np.ndarray,
    prices: Prices,
    costs: np.ndarray,
    first_changes: np.ndarray,
    scores: np.ndarray,
) -> None:
    """Offer each flip that adds one change to others. `costs` has the row's own for each point.

    `first_changes` is cases by their points, and `scores` is cases by outputs by the last change's point.
    """
    was, n_first = decide(rule, own_scores), first_changes.shape[1]
    points, new_scores = np.empty(n_first + 1, np.int64), np.empty(len(own_scores))
    for case in range(len(first_changes)):
        one, other = first_changes[case, 0], first_changes[case, -1]
        spent = costs[one] + (costs[other] if n_first > 1 else 0)
        for point in range(index(len(costs))):
            position = prices.positions[point]
            is_new = position != prices.positions[one] and position != prices.positions[other]
            if is_new and (spent + costs[point]) * CHEAPER <= options.costs[row]:
                for output in range(len(new_scores)):
                    new_scores[output] = scores[case, output, point]
                now = decide(rule, new_scores)
                if now[0] != was[0] or now[1] != was[1]:
                    points[0], points[n_first - 1], points[n_first] = one, other, point
                    offer(options, row, rule, own_scores, new_scores, points, spent + costs[point])
