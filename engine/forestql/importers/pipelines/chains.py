"""Splits that change sides more than once along a number, as one on a middle bin does.

Such a split becomes a chain of plain ones, with a copy of a subtree for each range that leads to it. The copies share
the subtree's cover, and are whole even where no number can reach a part. So every contribution and SHAP value stays
what it is for the original tree.
"""

from bisect import bisect_left, bisect_right
from dataclasses import fields, replace

import numpy as np

from forestql.importers.pipelines.crossings import Crossings
from forestql.model.ensemble import LEAF, Nodes

MAX_ADDED_NODES = 2_000_000
Ranges = dict[int, tuple[float, float]]  # By feature, the numbers that can get to a node: above one, up to the other.
EVERY_NUMBER = (-np.inf, np.inf)


class TooManyCopies(Exception):
    pass


def with_chains(nodes: Nodes, float_nodes: Nodes, crossings: dict[int, Crossings]) -> tuple[Nodes, Nodes]:
    """The nodes for doubles and for float32, with these splits as chains. Each sends its lowest numbers left."""
    copier = _Copier(nodes, crossings)
    for root in nodes.roots.tolist():
        copier.copy_tree(root)
    return copier.result(nodes, floats=False), copier.result(float_nodes, floats=True)


class _Copier:
    def __init__(self, nodes: Nodes, crossings: dict[int, Crossings]) -> None:
        self._crossings, self._max_nodes = crossings, len(nodes.tree) + MAX_ADDED_NODES
        self._old_children = np.column_stack([nodes.left, nodes.right]).tolist()
        self._feature, self._boundary = nodes.feature.tolist(), nodes.boundary.tolist()
        self._chained = {self._feature[row] for row in crossings}
        self._boundaries = {row: own.boundary.tolist() for row, own in crossings.items()}
        # For each new node:
        self._origins: list[int] = []
        self._shares: list[float] = []
        self._children: list[list[int]] = []
        self._links: dict[int, tuple[int, int, int]] = {}  # A chain's first crossing, its own, and one past its last.

    def copy_tree(self, root: int) -> None:
        pending: list[tuple[int, float, Ranges, list[int], int]] = [(root, 1.0, {}, [LEAF], 0)]
        while pending:
            row, share, ranges, siblings, side = pending.pop()
            siblings[side] = len(self._origins)
            children, feature = self._old_children[row], self._feature[row]
            if row in self._crossings:
                pending += reversed(self._chain(row, share, ranges))
                continue
            new = self._add(row, share)
            if children[0] != LEAF:
                left, right = (
                    _divided(ranges, feature, [self._boundary[row]]) if feature in self._chained else (ranges, ranges)
                )
                pending += [(children[1], share, right, new, 1), (children[0], share, left, new, 0)]

    def _chain(self, row: int, share: float, ranges: Ranges) -> list[tuple[int, float, Ranges, list[int], int]]:
        """Add a split's chain, and return the subtrees to copy. Only crossings within the range need a link."""
        feature, boundaries = self._feature[row], self._boundaries[row]
        low, high = ranges.get(feature, EVERY_NUMBER)
        first = min(bisect_right(boundaries, low), len(boundaries) - 1)
        stop = max(bisect_left(boundaries, high), first + 1)
        hooks = []
        for crossing in range(first, stop):
            self._links[len(self._origins)] = first, crossing, stop
            new = self._add(row, share)
            new[1] = len(self._origins)
            hooks.append((new, 0))
        hooks.append((new, 1))
        sides = [crossing % 2 for crossing in range(first, stop + 1)]
        parts = _divided(ranges, feature, boundaries[first:stop])
        return [
            (self._old_children[row][side], share / sides.count(side), part, *hook)
            for side, part, hook in zip(sides, parts, hooks, strict=True)
        ]

    def _add(self, row: int, share: float) -> list[int]:
        if len(self._origins) == self._max_nodes:
            raise TooManyCopies
        self._origins.append(row)
        self._shares.append(share)
        self._children.append([LEAF, LEAF])
        return self._children[-1]

    def result(self, old: Nodes, *, floats: bool) -> Nodes:
        origin, share = np.array(self._origins), np.array(self._shares)
        arrays = {each.name: getattr(old, each.name) for each in fields(old)}
        new = replace(old, **{name: own[origin] for name, own in arrays.items() if isinstance(own, np.ndarray)})
        new.left, new.right = np.array(self._children).T.copy()
        new.node = np.arange(len(origin)) - new.roots[new.tree]
        new.cover, new.gain, new.special_right = new.cover * share, new.gain * share, new.special_side.copy()
        new.right_labels = {
            at: old.right_labels[row] for at, row in enumerate(self._origins) if row in old.right_labels
        }
        is_whole = share == 1
        for index, (first, crossing, stop) in reversed(self._links.items()):
            own = self._crossings[self._origins[index]]
            new.boundary[index] = (own.float_boundary if floats else own.boundary)[crossing]
            new.threshold[index] = own.threshold[crossing]
            new.gain[index] /= stop - first
            for side in (new.missing_right, new.special_right):  # To the first copy of their side.
                side[index] ^= bool(crossing % 2)
            if crossing > first:
                new.cover[index], is_whole[index] = new.cover[new.left[index]] + new.cover[new.right[index]], False
        if new.n_rows is not None:
            new.n_rows = np.where(is_whole, new.n_rows, np.nan)
        return new


def _divided(ranges: Ranges, feature: int, boundaries: list[float]) -> list[Ranges]:
    """The ranges on each side of some boundaries."""
    low, high = ranges.get(feature, EVERY_NUMBER)
    ends = zip([low, *boundaries], [*boundaries, high], strict=True)
    return [ranges | {feature: (max(start, low), min(stop, high))} for start, stop in ends]
