"""The check that nodes form trees. Kernels do no bounds checks, so nothing walks nodes that have not passed."""

from typing import NamedTuple

import numpy as np

from forestql.checks import limits
from forestql.errors import ForestQLError
from forestql.kernels.tree_passes import breadth_first


class Shape(NamedTuple):
    order: np.ndarray  # Rows, breadth first, tree by tree.
    parent: np.ndarray  # -1 for a root.
    depth: np.ndarray


def require(holds: bool | np.bool_, problem: str) -> None:
    """Refuse the model as damaged unless the condition holds."""
    if not holds:
        raise ForestQLError(f"The model's trees are damaged: {problem}. Add it again from a sound copy.")


def checked_shape(
    roots: np.ndarray, left: np.ndarray, right: np.ndarray, feature: np.ndarray, n_features: int
) -> Shape:
    """Refuse nodes that do not form trees. Children are given as indices into these arrays, and -1 at a leaf."""
    require(len(roots) > 0, "there are none")
    limits.enforce("nodes", len(left))
    shape = Shape(*breadth_first(*(np.array(rows, np.int64) for rows in (roots, left, right))))
    require(len(shape.order) == len(left), "a node is missing, out of reach or reached twice")
    limits.enforce("levels in a tree", int(shape.depth.max()))
    used = feature[left >= 0]
    require(((used >= 0) & (used < n_features)).all(), "a split names a feature that the model lacks")
    return shape
