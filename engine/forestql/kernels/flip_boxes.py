"""The boxes that cheapest_flips.py searches. A box gives each of two or three features a range of points."""

from typing import Any, NamedTuple

import numba
import numpy as np

from forestql.kernels.compiler import index
from forestql.kernels.walk import Routes, Trees, next_node

MAX_CUTS = 96  # A range can be halved at most 32 times, for each of three features.

# As compiler.inlined, but Python cannot call them. Compiling that for so many arrays would take most of the time.
_PIECE: dict[str, Any] = {"error_model": "numpy", "_nrt": False, "no_cpython_wrapper": True, "no_cfunc_wrapper": True}
piece: Any = numba.njit(**_PIECE)
inlined_piece: Any = numba.njit(**_PIECE, forceinline=True)


class Grid(NamedTuple):
    """The points with each feature's numbers in rising order, a placeholder among them. A range is of these."""

    points: np.ndarray
    encoded: np.ndarray
    starts: np.ndarray
    codes: np.ndarray  # For each feature, the range of its labels or placeholders.


class Row(NamedTuple):
    """What is known of the row that is being searched."""

    encoded: np.ndarray
    scores: np.ndarray
    signs: np.ndarray  # For each output, the direction in which its score helps to flip.
    leaves: np.ndarray
    entries: np.ndarray  # Features by trees: the first node on the row's path that splits on it, or else the leaf.
    costs: np.ndarray
    ranges: np.ndarray  # For each feature, the points that it can afford.
    nearest: np.ndarray  # And the cheapest of them.


class Search(NamedTuple):
    """The boxes under way. A box has a level, which is one more than that of the box that it was cut from."""

    boxes: np.ndarray  # A stack, by features by start and end.
    levels: np.ndarray
    ends: np.ndarray  # For each feature, the encoded values at both ends of its range, or the row's own twice.
    inner: np.ndarray  # And the range of points that must be looked at besides, since codes have no order.
    forks: np.ndarray  # For each level, the trees that reach several leaves, with the nodes at which they first fork.
    n_forks: np.ndarray
    settled: np.ndarray  # For each level, the row's sums with the other trees' changes added.
    bounds: np.ndarray  # The lowest and highest that each sum can be in the box.
    best_scores: np.ndarray  # The most helpful scores in the box.
    votes: np.ndarray  # For each feature, how many trees first fork on it.
    extremes: np.ndarray
    waiting: np.ndarray


def scratch(trees: Trees, grid: Grid, n_sums: int, n_outputs: int) -> tuple[Row, Search]:
    """The space that one thread's search works in."""
    n_features, n_trees = len(grid.codes), len(trees.depths)
    row = Row(
        encoded=np.empty(n_features, np.uint64),
        scores=np.empty(n_outputs),
        signs=np.empty(n_outputs),
        leaves=np.empty(n_trees, np.uint32),
        entries=np.empty((n_features, n_trees), np.uint32),
        costs=np.empty(len(grid.points)),
        ranges=np.empty((n_features, 2), np.int64),
        nearest=np.empty(n_features, np.int64),
    )
    search = Search(
        boxes=np.empty((MAX_CUTS + 2, 3, 2), np.int64),
        levels=np.empty(MAX_CUTS + 2, np.int64),
        ends=np.empty((n_features, 2), np.uint64),
        inner=np.zeros((n_features, 2), np.int64),
        forks=np.empty((MAX_CUTS + 2, n_trees, 2), np.uint32),
        n_forks=np.empty(MAX_CUTS + 2, np.int64),
        settled=np.empty((MAX_CUTS + 2, n_sums)),
        bounds=np.empty((n_sums, 2)),
        best_scores=np.empty(n_outputs),
        votes=np.zeros(n_features, np.int64),
        extremes=np.empty((n_sums, 2)),
        waiting=np.empty(trees.depths.max() + 2, np.int64),
    )
    return row, search


@inlined_piece
def _advance(steps: np.ndarray, routes: Routes, grid: Grid, search: Search, node: int) -> int:
    """Go down to a leaf, or to a split at which the box goes both ways."""
    ends, inner = search.ends, search.inner
    while steps[node].left != node:
        feature = index(steps[node].feature)
        child = next_node(steps, routes, node, ends[feature, 0])
        if child != next_node(steps, routes, node, ends[feature, 1]):
            return node
        for point in range(inner[feature, 0], inner[feature, 1]):
            if child != next_node(steps, routes, node, grid.encoded[point]):
                return node
        node = child
    return node


@piece
def bound_box(trees: Trees, routes: Routes, grid: Grid, row: Row, search: Search, level: int) -> int:
    """Fill in the next level and the bounds for a box. Returns the number of branches that it followed."""
    steps, value, forks, waiting = trees.steps, trees.value, search.forks, search.waiting
    bounds, extremes, width, n_forks, work = search.bounds, search.extremes, index(value.shape[1]), 0, 0
    for each in range(len(bounds)):
        search.settled[level + 1, each] = search.settled[level, each]
        bounds[each, 0] = bounds[each, 1] = 0
    for entry in range(index(search.n_forks[level])):
        tree = index(forks[level, entry, 0])
        node = _advance(steps, routes, grid, search, index(forks[level, entry, 1]))
        first, own = index(trees.first_output[tree]), index(row.leaves[tree])
        work += 1
        if steps[node].left == node:
            for output in range(width):
                search.settled[level + 1, first + output] += value[node, output] - value[own, output]
            continue
        forks[level + 1, n_forks, 0], forks[level + 1, n_forks, 1] = tree, node
        n_forks += 1
        search.votes[steps[node].feature] += 1
        for output in range(width):
            extremes[output, 0], extremes[output, 1] = np.inf, -np.inf
        waiting[0], waiting[1], count = steps[node].left, steps[node].left + 1, 2
        while count:
            count, work = count - 1, work + 1
            node = _advance(steps, routes, grid, search, index(waiting[count]))
            if steps[node].left == node:
                for output in range(width):
                    extremes[output, 0] = min(extremes[output, 0], value[node, output])
                    extremes[output, 1] = max(extremes[output, 1], value[node, output])
            else:
                waiting[count], waiting[count + 1] = steps[node].left, steps[node].left + 1
                count += 2
        for output in range(width):
            for end in range(2):
                bounds[first + output, end] += extremes[output, end] - value[own, output]
    search.n_forks[level + 1] = n_forks
    for each in range(len(bounds)):
        for end in range(2):
            bounds[each, end] += search.settled[level + 1, each]
    return work


@inlined_piece
def _least_cost(row: Row, feature: int, start: int, end: int) -> float:
    return row.costs[min(max(row.nearest[feature], start), end - 1)]


@piece
def shrink_range(row: Row, span: np.ndarray, limit: float) -> None:
    """Take the points that cost more than the limit off both ends of a range."""
    while span[0] < span[1] and row.costs[span[0]] > limit:
        span[0] += 1
    while span[0] < span[1] and row.costs[span[1] - 1] > limit:
        span[1] -= 1


@piece
def enter_box(grid: Grid, row: Row, search: Search, features: np.ndarray, box: np.ndarray, limit: float) -> bool:
    """Shrink a box to what it can afford and make it the current one, unless nothing is left of it."""
    spare = limit
    for side, feature in enumerate(features):
        spare -= _least_cost(row, feature, box[side, 0], box[side, 1])
    if spare < 0:
        return False
    for side, feature in enumerate(features):
        shrink_range(row, box[side], spare + _least_cost(row, feature, box[side, 0], box[side, 1]))
        start, end = box[side, 0], box[side, 1]
        search.ends[feature, 0], search.ends[feature, 1] = grid.encoded[start], grid.encoded[end - 1]
        search.inner[feature, 0] = max(start + 1, grid.codes[feature, 0])
        search.inner[feature, 1] = min(end - 1, grid.codes[feature, 1])
        search.votes[feature] = 0
    return True


@piece
def first_box(row: Row, search: Search, features: np.ndarray) -> None:
    """Start with the whole ranges, and the trees in which the row meets one of the features."""
    for side, feature in enumerate(features):
        search.boxes[0, side, 0], search.boxes[0, side, 1] = row.ranges[feature, 0], row.ranges[feature, 1]
    search.levels[0], n_forks = 0, 0
    one, another, last = row.entries[features[0]], row.entries[features[len(features) // 2]], row.entries[features[-1]]
    for tree in range(index(len(row.leaves))):
        node = min(one[tree], another[tree], last[tree])
        search.forks[0, n_forks, 0], search.forks[0, n_forks, 1] = tree, node
        n_forks += node != row.leaves[tree]
    search.n_forks[0] = n_forks


@piece
def cut_box(row: Row, search: Search, features: np.ndarray, top: int) -> None:
    """Halve the box on top of the stack where most trees fork, and put the cheaper half on top."""
    boxes, side = search.boxes, 0
    for other, feature in enumerate(features):
        boxes[top + 1, other, 0], boxes[top + 1, other, 1] = boxes[top, other, 0], boxes[top, other, 1]
        side = other if search.votes[feature] > search.votes[features[side]] else side
    middle = (boxes[top, side, 0] + boxes[top, side, 1]) // 2
    is_upper = int(row.nearest[features[side]] >= middle)
    boxes[top, side, is_upper] = boxes[top + 1, side, 1 - is_upper] = middle
    search.levels[top] = search.levels[top + 1] = search.levels[top] + 1


@piece
def cheapest_corner(grid: Grid, row: Row, box: np.ndarray, points: np.ndarray) -> float:
    total = 0.0
    for side in range(len(points)):
        best = box[side, 0]
        for point in range(box[side, 0], box[side, 1]):
            cost, least = np.float32(row.costs[point]), np.float32(row.costs[best])
            best = point if cost < least or (cost == least and grid.points[point] < grid.points[best]) else best
        points[side] = grid.points[best]
        total += row.costs[best]
    return total
