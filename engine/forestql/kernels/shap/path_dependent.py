"""Exact SHAP values and interactions, where a feature that is left out follows the training cover.

Let each feature be known with chance t. A feature's Shapley value is the integral, over t from 0 to 1, of how fast
the expected score grows with that feature's own chance; an interaction is the same with a second derivative. The
integrand is a polynomial of lower degree than a path has distinct features, so Gauss-Legendre quadrature with half
as many points is exact.

At a split, a row takes the first child with chance `share + known * pull`. `pull` is how far knowing the feature
moves that chance. `known` is the chance that the feature is known, given that the row got past the splits on it
above. One pass carries the chance of reaching each split down, and the expected value below it up. All of these
are chances and weighted means, so rounding errors stay small at any depth.
"""

from typing import Any, NamedTuple

import numpy as np

from forestql.kernels.compiler import index, inlined, kernel
from forestql.kernels.shap.simd import WIDTH, broadcast, vectors_at, where_above, where_among
from forestql.kernels.shap.split_order import SplitOrder
from forestql.kernels.walk import Routes, next_node


class Quadrature(NamedTuple):
    """Row n has the n points of a rule on 0 to 1, and their weights."""

    points: np.ndarray
    weights: np.ndarray


class Batch(NamedTuple):
    """WIDTH rows that go through the splits together. The first six arrays hold SIMD vectors, one element per row."""

    encoded: np.ndarray  # Features.
    sums: np.ndarray  # Outputs by terms: the features, then any pairs, then the baseline.
    follows: np.ndarray  # Levels by sides: 1 if the row's value leads there at all splits on the feature.
    pull: np.ndarray  # Levels.
    reach: np.ndarray  # Levels by points: the chance of getting to the split.
    below: np.ndarray  # Outputs by levels by sides by points: the child's expected value.
    known: np.ndarray  # Levels by points. Level 0 serves every first split on a feature.
    growth: np.ndarray  # Likewise: the derivative of `known`, times the point's weight.
    path: np.ndarray  # The split at each level.


class Pairs(NamedTuple):
    """The further arrays that interactions need."""

    term: np.ndarray  # Features by features: the pair's index in Batch.sums.
    latest: np.ndarray  # For each distinct feature on the path: that feature, and the level and side of its last split.
    scarcity: np.ndarray  # Levels by points: 1 over the chance that the feature lets a row through, if it follows.
    slopes: np.ndarray  # Points, as SIMD vectors.


@inlined
def set_rule(batch: Batch, rule: Quadrature, n_points: int) -> None:
    for point in range(n_points):
        batch.known[0, point], batch.growth[0, point] = rule.points[n_points, point], rule.weights[n_points, point]


@inlined
def own_level(split: Any) -> int:
    """The row of `known` and `growth` that a split reads."""
    return index(split.level) if split.earlier_level else index(0)


@inlined
def route(batch: Batch, split: Any, steps: np.ndarray, routes: Routes, coded: bool, n_points: int) -> None:
    """Fill in what depends on a split alone: follows, pull, known and growth."""
    level, right_side = index(split.level), index(split.right_side)
    pull, follows = vectors_at(batch.pull, ()), vectors_at(batch.follows, ())
    arrives = follows[index(2) * split.earlier_level + split.earlier_side]
    encoded = vectors_at(batch.encoded, ())[split.feature]
    right = where_above(encoded, split.bound, arrives)
    if split.many_codes:
        for row in range(WIDTH):
            child = next_node(steps, routes, split.node, batch.encoded[split.feature, row])
            batch.pull[level, row] = child - steps[split.node].left
        right = arrives * pull[level]
    elif coded:
        right += where_among(encoded, split.codes, arrives)
    follows[index(2) * level + right_side] = right
    follows[index(2) * level + index(1) - right_side] = arrives - right
    pull[level] = follows[index(2) * level] - arrives * split.share
    if split.earlier_level:
        passed = split.passed
        for point in range(n_points):
            chance = batch.known[0, point]
            inverse = 1 / (chance + passed * (1 - chance))
            batch.known[level, point] = chance * inverse
            batch.growth[level, point] = batch.growth[0, point] * passed * inverse * inverse


@inlined
def descend(batch: Batch, split: Any, parent: Any, n_points: int) -> None:
    """The chance of reaching a split. A second child gets what the first, which it overwrites, has left."""
    level, share, known = index(split.level), parent.share, batch.known[own_level(parent)]
    above, reach = vectors_at(batch.reach, (level - index(1),)), vectors_at(batch.reach, (level,))
    if split.side:
        for point in range(n_points):
            reach[point] = above[point] - reach[point]
    else:
        pull = vectors_at(batch.pull, ())[level - index(1)]
        for point in range(n_points):
            reach[point] = above[point] * (share + pull * known[point])


@inlined
def ascend(batch: Batch, split: Any, values: np.ndarray, first_output: int, n_points: int) -> None:
    """Credit a split's feature, and hand the expected value up, once all below it is done."""
    level, share = index(split.level), split.share
    known, growth = batch.known[own_level(split)], batch.growth[own_level(split)]
    pull, reach = vectors_at(batch.pull, ())[level], vectors_at(batch.reach, (level,))
    for output in range(index(values.shape[1])):
        first, second = vectors_at(batch.below, (output, level, 0)), vectors_at(batch.below, (output, level, 1))
        expected = vectors_at(batch.below, (output, level - index(1), split.side))
        total, leaf = broadcast(0.0), values[1, output]
        if split.n_inner == 0:
            difference = values[0, output] - leaf
            mean, moved = leaf + share * difference, pull * difference
            for point in range(n_points):
                total += reach[point] * growth[point]
                expected[point] = mean + moved * known[point]
            total *= difference
        elif split.n_inner == 1:
            for point in range(n_points):
                differences = first[point] - leaf
                total += reach[point] * differences * growth[point]
                expected[point] = leaf + (share + pull * known[point]) * differences
        else:
            for point in range(n_points):
                differences = first[point] - second[point]
                total += reach[point] * differences * growth[point]
                expected[point] = second[point] + (share + pull * known[point]) * differences
        vectors_at(batch.sums, (first_output + output,))[split.feature] += total * pull


@inlined
def note_turn(batch: Batch, pairs: Pairs, split: Any, parent: Any, n_points: int) -> None:
    """Record the step from a parent to a split, for the pairs below it."""
    latest, scarcity = pairs.latest[parent.position], pairs.scarcity[parent.level]
    latest[0], latest[1], latest[2] = parent.feature, parent.level, split.side
    passed = parent.passed * (1 - parent.share if split.side else parent.share)
    for point in range(n_points):
        scarcity[point] = 1 / (batch.known[0, point] + passed * (1 - batch.known[0, point]))


@inlined
def credit_pairs(batch: Batch, pairs: Pairs, split: Any, values: np.ndarray, first_output: int, n_points: int) -> None:
    """Credit the pairs of a split's feature with each other one above it.

    The chance of reaching the split grows with the other's chance t at the rate (follows * scarcity - 1) / (1 - t).
    """
    level, growth, term = index(split.level), batch.growth[own_level(split)], pairs.term[split.feature]
    pull, reach, slopes = (
        vectors_at(batch.pull, ())[level],
        vectors_at(batch.reach, (level,)),
        vectors_at(pairs.slopes, ()),
    )
    for output in range(index(values.shape[1])):
        first, second = vectors_at(batch.below, (output, level, 0)), vectors_at(batch.below, (output, level, 1))
        sums, total = vectors_at(batch.sums, (first_output + output,)), broadcast(0.0)
        for point in range(n_points):
            differences = first[point] if split.n_inner > 0 else broadcast(values[0, output])
            differences -= second[point] if split.n_inner > 1 else broadcast(values[1, output])
            slopes[point] = reach[point] * differences * pull * (growth[point] / (1 - batch.known[0, point]))
            total += slopes[point]
        for position in range(index(split.n_positions)):
            if position != split.position:
                feature, turn, side = pairs.latest[position, 0], pairs.latest[position, 1], pairs.latest[position, 2]
                scarcity, followed = pairs.scarcity[turn], broadcast(0.0)
                for point in range(n_points):
                    followed += slopes[point] * scarcity[point]
                sums[term[feature]] += vectors_at(batch.follows, (turn,))[side] * followed - total
    pairs.latest[split.position, 1], pairs.latest[split.position, 2] = split.earlier_level, split.earlier_side


@kernel
def add_shap(
    order: SplitOrder,
    rule: Quadrature,
    routes: Routes,
    coded: bool,
    encoded: np.ndarray,
    batch: Batch,
    pairs: Pairs | None,
    out: np.ndarray,
) -> None:
    """Fill `out`, rows by outputs by terms, with SHAP values and, if there are `pairs`, whole interactions."""
    splits, path = order.splits, batch.path
    for start in range(0, len(encoded), WIDTH):
        for row in range(index(min(WIDTH, len(encoded) - start))):
            for feature in range(index(encoded.shape[1])):
                batch.encoded[feature, row] = encoded[index(start) + row, feature]
        for tree in range(len(order.max_path_features)):
            n_points, first_output = index((order.max_path_features[tree] + 1) // 2), index(order.first_output[tree])
            set_rule(batch, rule, n_points)
            for number in range(index(order.starts[tree]), index(order.starts[tree + 1])):
                split = splits[number]
                level = index(split.level)
                path[level] = number
                route(batch, split, order.steps, routes, coded, n_points)
                if level > 1:
                    descend(batch, split, splits[path[level - index(1)]], n_points)
                    if pairs is not None:
                        note_turn(batch, pairs, split, splits[path[level - index(1)]], n_points)
                is_done = split.n_inner == 0
                while is_done:
                    split, values = splits[path[level]], order.values[path[level]]
                    if pairs is not None:
                        credit_pairs(batch, pairs, split, values, first_output, n_points)
                    ascend(batch, split, values, first_output, n_points)
                    level -= index(1)
                    is_done = level > 0 and split.side + 1 == splits[path[level]].n_inner
        for output in range(index(out.shape[1])):
            for term in range(index(out.shape[2])):
                for row in range(index(min(WIDTH, len(encoded) - start))):
                    out[index(start) + row, output, term] = batch.sums[output, term, row]
                vectors_at(batch.sums, (output,))[term] = broadcast(0.0)
