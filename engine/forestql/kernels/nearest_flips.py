"""The nearest value that changes a decision. fql.flips is the same in SQL."""

from typing import NamedTuple

import numpy as np

from forestql.kernels.compiler import index, inlined, kernel

KINDS = ["above", "odds", "top"]
ABOVE, ODDS, TOP = range(len(KINDS))


class Rule(NamedTuple):
    """A model's fql_private.decision_rule."""

    kind: int
    outputs: np.ndarray  # The positions of those that take part.
    chosen: int  # A position, or -1 for whichever class wins.
    bar: float
    slack: float


@inlined
def decide(rule: Rule, scores: np.ndarray) -> tuple[int, bool]:
    """The output that the decision is about, and whether it is chosen. The same as fql_private.decisions."""
    if rule.kind == ABOVE:
        return rule.chosen, scores[rule.chosen] > rule.bar
    top = -np.inf
    for entry in range(len(rule.outputs)):
        top = max(top, scores[rule.outputs[entry]])
    if rule.kind == ODDS:
        others = 0.0
        for entry in range(len(rule.outputs)):
            if rule.outputs[entry] != rule.chosen:
                others += np.exp(scores[rule.outputs[entry]] - top)
        return rule.chosen, np.exp(scores[rule.chosen] - top - rule.bar) > others
    winner = 0
    for entry in range(len(rule.outputs) - 1, -1, -1):
        if scores[rule.outputs[entry]] >= top - rule.slack:
            winner = rule.outputs[entry]
    shown = winner if rule.chosen < 0 else rule.chosen
    return shown, winner == shown


@kernel
def nearest_flips(
    rule: Rule,
    own_scores: np.ndarray,
    own_numbers: np.ndarray,
    directions: np.ndarray,
    intercepts: np.ndarray,
    jumps: np.ndarray,
    starts: np.ndarray,
    numbers: np.ndarray,
    decisions: np.ndarray,
    found: np.ndarray,
    new_scores: np.ndarray,
) -> None:
    """Fill `decisions` with each row's (output, answer), and `found`: rows by features by (point, output, answer).

    `jumps` is what add_curves gives. Feature f may take numbers[starts[f]:starts[f + 1]]; these, and the rows'
    own, are NaN for a label or a missing value. Its direction is 1 if it may only go up, -1 if only down, and else 0.
    The point stays as it was where nothing flips.
    """
    n_outputs = index(len(intercepts))
    scores = np.empty(n_outputs)
    for row in range(index(len(jumps))):
        was = decide(rule, own_scores[row])
        decisions[row, 0], decisions[row, 1] = was
        for output in range(n_outputs):
            scores[output] = intercepts[output]
        for feature in range(len(starts) - 1):
            own, least, best = own_numbers[row, feature], np.inf, np.nan
            for point in range(index(starts[feature]), index(starts[feature + 1])):
                for output in range(n_outputs):
                    scores[output] += jumps[row, output, point]
                now = decide(rule, scores)
                number = numbers[point]
                if (now[0] == was[0] and now[1] == was[1]) or directions[feature] * (number - own) < 0:
                    continue
                distance = abs(number - own)
                if np.isnan(distance):
                    distance = np.float64(np.float32(abs(scores[now[0]] - own_scores[row, now[0]])))
                # In a tie, the lower wins, unless they are on one side and only rounding made them so.
                is_nearer = (number < own and not number < best < own) or own < number < best
                if distance < least or (distance == least and (is_nearer or found[row, feature, 0] < 0)):
                    least, best = distance, number
                    found[row, feature, 0] = point
                    found[row, feature, 1], found[row, feature, 2] = now
                    for output in range(n_outputs):
                        new_scores[row, feature, output] = scores[output]
