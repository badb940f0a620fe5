"""The lowest and highest predictions of a composite link, from those of the sums. model/links.py defines the steps."""

from typing import NamedTuple

import numpy as np

from forestql.kernels.compiler import inlined, kernel

FUNCTIONS = "identity logistic exp softplus square plain_square log logit curve softmax normalize".split()  # noqa: SIM905
IDENTITY, LOGISTIC, EXP, SOFTPLUS, SQUARE, PLAIN_SQUARE, LOG, LOGIT, CURVE, SOFTMAX, NORMALIZE = range(len(FUNCTIONS))
TERM = np.dtype(
    [(name, float) for name in ("factor", "shift", "weight", "epsilon")]
    + [(name, int) for name in ("function", "group", "next_position", "first_knot", "end_knot")]
)


class Steps(NamedTuple):
    terms: np.ndarray  # TERM records, step after step.
    starts: np.ndarray  # Each step's first term, and then the number of terms.
    knots: np.ndarray  # The curves' x and y.
    noise: float  # A total this small is shared out equally.


@inlined
def _on_curve(knots: np.ndarray, first: int, last: int, x: float) -> tuple[float, int]:
    """The height, and the knot that starts its line."""
    while last - first > 1:
        middle = (first + last) // 2
        first, last = (middle, last) if knots[middle, 0] <= x else (first, middle)
    if x <= knots[first, 0] or x >= knots[last, 0]:
        return knots[first if x <= knots[first, 0] else last, 1], first
    slope = (knots[last, 1] - knots[first, 1]) / (knots[last, 0] - knots[first, 0])
    return knots[first, 1] + slope * (x - knots[first, 0]), first


@inlined
def _rising(function: int, x: float, epsilon: float) -> float:
    if function == LOGISTIC:
        return 1 / (1 + np.exp(-x))
    if function == EXP:
        return np.exp(x)
    if function == SOFTPLUS:
        return np.logaddexp(0.0, x)
    if function == SQUARE:
        return x * abs(x)
    if function == LOG:
        return np.log(max(x, epsilon))
    if function == LOGIT:
        return np.log(max(x, epsilon)) - np.log(max(1 - x, epsilon))
    return x


@inlined
def _share(terms: np.ndarray, inputs: np.ndarray, position: int, end: int, noise: float) -> float:
    """A class's share when its own input is at one end of its range, and the other classes' are at the other."""
    own, total, count = inputs[position, end], 0.0, 0
    is_softmax = terms[position].function == SOFTMAX
    for other in range(len(terms)):
        if terms[other].group == terms[position].group:
            x = own if other == position else inputs[other, 1 - end]
            total, count = total + (np.exp(x - own) if is_softmax else x), count + 1
    if is_softmax:
        return 1 / total
    return own / total if total > noise else 1 / count


@kernel
def bound_link(steps: Steps, bounds: np.ndarray, inputs: np.ndarray) -> None:
    """Replace `bounds`, which is sums by low and high, with those of the predictions. `inputs` is space to work in."""
    knots = steps.knots
    for step in range(len(steps.starts) - 1):
        terms = steps.terms[steps.starts[step] : steps.starts[step + 1]]
        for position, term in enumerate(terms):
            one, other = bounds[position, 0] * term.factor, bounds[position, 1] * term.factor
            inputs[position, 0], inputs[position, 1] = min(one, other) + term.shift, max(one, other) + term.shift
            bounds[position, 0] = bounds[position, 1] = 0
        for position, term in enumerate(terms):
            start, end = inputs[position, 0], inputs[position, 1]
            if term.function >= SOFTMAX:
                low, high = (
                    _share(terms, inputs, position, 0, steps.noise),
                    _share(terms, inputs, position, 1, steps.noise),
                )
            elif term.function == CURVE:
                one, first = _on_curve(knots, term.first_knot, term.end_knot - 1, start)
                other, last = _on_curve(knots, term.first_knot, term.end_knot - 1, end)
                low, high = min(one, other), max(one, other)
                for knot in range(first + 1, last + 1):
                    low, high = min(low, knots[knot, 1]), max(high, knots[knot, 1])
            elif term.function == PLAIN_SQUARE:
                low, high = max(start, -end, 0.0) ** 2, max(-start, end) ** 2
            else:
                low, high = _rising(term.function, start, term.epsilon), _rising(term.function, end, term.epsilon)
            bounds[term.next_position, 0] += min(low * term.weight, high * term.weight)
            bounds[term.next_position, 1] += max(low * term.weight, high * term.weight)
