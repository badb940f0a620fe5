"""The cheapest changes to two or three features that flip a decision, by branch and bound.

A box gives each of these features a range of points. It is dropped if its cheapest corner costs too much, or if the
decision would stand even with every tree at the most helpful leaf that the box reaches. Otherwise it is cut in two,
until every tree reaches only one leaf.
"""

import numpy as np

from forestql.kernels.compiler import index, kernel
from forestql.kernels.flip_boxes import (
    Grid,
    Row,
    Search,
    bound_box,
    cheapest_corner,
    cut_box,
    enter_box,
    first_box,
    piece,
    shrink_range,
)
from forestql.kernels.flip_options import CHEAPER, Options, Prices, cost_of, offer
from forestql.kernels.link_bounds import Steps, bound_link
from forestql.kernels.nearest_flips import Rule, decide
from forestql.kernels.walk import Routes, Trees, next_node


@piece
def _read(trees: Trees, routes: Routes, grid: Grid, prices: Prices, own: np.ndarray, row: Row, limit: float) -> None:
    """Fill in a row's paths and costs."""
    steps = trees.steps
    for tree in range(len(row.leaves)):
        for feature in range(len(row.entries)):
            row.entries[feature, tree] = len(steps)
        node = index(trees.starts[tree])
        while steps[node].left != node:
            split = steps[node].feature
            row.entries[split, tree] = min(row.entries[split, tree], np.uint32(node))
            node = next_node(steps, routes, node, row.encoded[split])
        row.leaves[tree] = node
        for feature in range(len(row.entries)):
            row.entries[feature, tree] = min(row.entries[feature, tree], row.leaves[tree])
    for feature in range(len(row.entries)):
        start, end = grid.starts[feature], grid.starts[feature + 1]
        row.ranges[feature, 0], row.ranges[feature, 1], row.nearest[feature] = start, end, start
        for point in range(start, end):
            row.costs[point] = cost_of(prices, grid.points[point], own[feature])
            if row.costs[point] < row.costs[row.nearest[feature]]:
                row.nearest[feature] = point
        shrink_range(row, row.ranges[feature], limit)


@piece
def _search_features(
    trees: Trees,
    routes: Routes,
    grid: Grid,
    link: Steps,
    rule: Rule,
    row: Row,
    search: Search,
    features: np.ndarray,
    options: Options,
    number: int,
    points: np.ndarray,
    max_work: int,
) -> int:
    """Offer the flips that change just these features, until the work done, which is returned, exceeds `max_work`."""
    for feature in features:
        shrink_range(row, row.ranges[feature], options.costs[number] / CHEAPER)
        if row.ranges[feature, 0] == row.ranges[feature, 1]:
            return 1
    first_box(row, search, features)
    was, top, work = decide(rule, row.scores), np.int64(0), 0
    while top >= 0 and work <= max_work:
        box, level = search.boxes[top], search.levels[top]
        if enter_box(grid, row, search, features, box, options.costs[number] / CHEAPER):
            work += 1 + bound_box(trees, routes, grid, row, search, level)
            if len(link.terms):
                bound_link(link, search.bounds, search.extremes)
                work += len(link.terms)
            for output in range(len(search.best_scores)):
                search.best_scores[output] = search.bounds[output, int(row.signs[output] > 0)]
            now = decide(rule, search.best_scores)
            if now[0] != was[0] or now[1] != was[1]:
                if search.n_forks[level + 1]:
                    cut_box(row, search, features, top)
                    top += 1
                    continue
                if len(features) == len(points):
                    cost = cheapest_corner(grid, row, box, points)
                    offer(options, number, rule, row.scores, search.best_scores, points, cost)
        top -= 1
    for feature in features:
        search.ends[feature, 0] = search.ends[feature, 1] = row.encoded[feature]
        search.inner[feature, 1] = 0
    return work


@kernel
def cheapest_flips(
    trees: Trees,
    routes: Routes,
    encoded: np.ndarray,
    grid: Grid,
    link: Steps,
    rule: Rule,
    prices: Prices,
    own_sums: np.ndarray,
    own_scores: np.ndarray,
    own_numbers: np.ndarray,
    row: Row,
    search: Search,
    options: Options,
    max_work: int,
    is_complete: np.ndarray,
) -> None:
    """Fill `options` for the rows that are marked in `is_complete`, and unmark any whose search had to stop early."""
    n_features, n_changes = len(row.entries), options.points.shape[1]
    features, points = np.empty(3, np.int64), np.empty(n_changes, np.int64)
    order, promises = np.empty(n_features, np.int64), np.empty(n_features)
    once = np.int64(0)  # So little work that only the whole box is bounded.
    for number in range(len(encoded)):
        if not is_complete[number]:
            continue
        output, answer = decide(rule, own_scores[number])
        for each in range(len(row.scores)):
            row.scores[each], row.signs[each] = own_scores[number, each], -1 if (each == output) == answer else 1
        for each in range(own_sums.shape[1]):
            search.settled[0, each] = own_sums[number, each]
        for feature in range(n_features):
            row.encoded[feature] = search.ends[feature, 0] = search.ends[feature, 1] = encoded[number, feature]
        _read(trees, routes, grid, prices, own_numbers[number], row, options.costs[number] / CHEAPER)

        # The features that promise most on their own go first, since a cheap flip rules out most other boxes.
        n_usable = 0
        for feature in range(n_features):
            if row.ranges[feature, 0] < row.ranges[feature, 1]:
                features[0], promise, rank = feature, 0.0, n_usable
                _search_features(
                    trees, routes, grid, link, rule, row, search, features[:1], options, number, points, once
                )
                for each in rule.outputs:
                    promise += row.signs[each] * search.best_scores[each]
                while rank and promises[rank - 1] < promise:
                    order[rank], promises[rank], rank = order[rank - 1], promises[rank - 1], rank - 1
                order[rank], promises[rank], n_usable = feature, promise, n_usable + 1

        work, chosen = 0, features[:n_changes]
        for last in range(n_usable):
            for middle in range(last if work <= max_work else 0):
                for first in range(middle if n_changes == 3 else 1):
                    features[0], features[1], features[2] = order[last], order[middle], order[first]
                    left = max_work - work
                    work += _search_features(
                        trees, routes, grid, link, rule, row, search, chosen, options, number, points, left
                    )
        is_complete[number] = work <= max_work
