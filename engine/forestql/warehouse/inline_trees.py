"""A small model's trees, as inline_walk.template.sql writes them into a query."""

from __future__ import annotations

from collections import defaultdict
from dataclasses import dataclass, field
from typing import NamedTuple

from forestql.duck.session import Session


@dataclass
class Node:
    """A split has the fields of its row in fql.walk_splits. A leaf has no children."""

    left: Node | None = None
    right: Node | None = None
    feature_position: int = 0
    boundary: float | None = None
    codes: list[int] = field(default_factory=list)
    codes_go_right: bool = True
    float_boundary: float | None = None
    float_codes: list[int] = field(default_factory=list)
    values: dict[int, float] = field(default_factory=dict)  # By the position of each sum that the tree feeds.
    steps: dict[int, float] = field(default_factory=dict)  # Likewise, the move from the parent.
    leaf_number: int = 0


class Move(NamedTuple):
    feature: int
    sum: int
    size: float


class InlineTrees:
    """Leaf n makes the `moves` from first_moves[n] to before first_moves[n + 1].

    Leaf 0 is in no tree. Every row reaches it, and it moves each feature and the baseline by 0.
    """

    def __init__(self, session: Session, model_id: str, root_ids: list[int], n_features: int) -> None:
        nodes = _read_nodes(session, model_id)
        self.roots = [nodes[root_id] for root_id in root_ids]
        self.feeding = defaultdict[int, list[Node]](list)  # For each sum, the roots of its trees.
        self.moves = [Move(feature, 0, 0.0) for feature in range(n_features + 1)]
        self.first_moves = [0, len(self.moves)]
        for root in self.roots:
            for position in root.values:
                self.feeding[position].append(root)
            self._add_leaves(root, {})

    def _add_leaves(self, node: Node, totals: dict[tuple[int, int], float]) -> None:
        if node.left is None or node.right is None:
            node.leaf_number = len(self.first_moves) - 1
            # A tree with no split still gets a move, since Spark has no empty ranges.
            self.moves += [Move(*term, size) for term, size in totals.items()] or [Move(0, 0, 0.0)]
            self.first_moves.append(len(self.moves))
            return
        for child in (node.left, node.right):
            steps = {(node.feature_position, position): size for position, size in child.steps.items()}
            self._add_leaves(child, totals | {term: totals.get(term, 0.0) + size for term, size in steps.items()})


def _read_nodes(session: Session, model_id: str) -> dict[int, Node]:
    nodes = defaultdict[int, Node](Node)
    values = "select node_id, sum_position, value, contribution from fql.walk_values where model_id = ? order by 1, 2"
    for node_id, position, value, contribution in session.run(values, model_id):
        nodes[node_id].values[position], nodes[node_id].steps[position] = value, contribution
    for split in session.arrow("from fql.walk_splits where model_id = ?", model_id).to_pylist():
        node = nodes[split["node_id"]]
        node.left, node.right = nodes[split["left_id"]], nodes[split["right_id"]]
        node.feature_position, node.codes_go_right = split["feature_position"], split["codes_go_right"]
        node.boundary, node.codes = split["boundary"], _codes(split["codes"])
        node.float_boundary, node.float_codes = split["float_boundary"], _codes(split["float_codes"] or "")
    return nodes


def _codes(text: str) -> list[int]:
    return [int(code) for code in text.split(",") if code]
