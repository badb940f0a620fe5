"""What shap.template.sql reads, beyond what the walk does."""

from typing import Any

import numpy as np
import pyarrow as pa
import scipy  # It imports scipy.special on first use, which the path method never needs.

from forestql.kernels.tree_passes import last_turns
from forestql.model.compiled import CompiledModel
from forestql.store.walk_tables import NUMBER_ROUTES, Nodes, boundaries_of, list_per_tree, nodes_of, right_codes

NEGATIVE_COVER = "SHAP needs every node's cover to be 0 or more. Fit without negative weights."


class Steps:
    """How each node is reached from its parent. What this says of a root is never read."""

    def __init__(self, nodes: Nodes) -> None:
        self.is_right = np.arange(len(nodes.parent)) != nodes.left[nodes.parent]
        self.earlier = np.full(len(nodes.parent), -1)  # The nearest step above on the same feature.
        splits = np.flatnonzero(~nodes.is_leaf)
        left = nodes.left[splits]
        self.earlier[left] = self.earlier[left + 1] = last_turns(splits, nodes.parent, nodes.feature)

    def accumulated(self, combine: np.ufunc, own: np.ndarray) -> np.ndarray:
        """Each step's own value, combined with those of all the earlier steps on its feature."""
        totals, later = own.copy(), np.flatnonzero(self.earlier >= 0)
        earlier = self.earlier[later]
        while len(later):
            totals[later] = combine(totals[later], own[earlier])
            earlier = self.earlier[earlier]
            later, earlier = later[earlier >= 0], earlier[earlier >= 0]
        return totals


def shap_tables(model: CompiledModel, root_ids: np.ndarray) -> dict[str, pa.Table]:
    """By the names that the template uses."""
    max_conditions = min(int(model.trees.depths.max()), len(model.columns))
    return {"conditions": _conditions(model, root_ids), "quadrature": _quadrature(max_conditions // 2 + 1)}


def shap_context(model: CompiledModel, tables: dict[str, pa.Table]) -> dict[str, Any]:
    """Why the model has no SHAP values, if it has none. Its other macros still work."""
    return {"shap_error": None if (model.trees.cover >= 0).all() else NEGATIVE_COVER}


def _quadrature(max_points: int) -> pa.Table:
    """One row for each Gauss-Legendre rule on 0 to 1."""
    counts = range(1, max_points + 1)
    points, weights = zip(*map(scipy.special.roots_sh_legendre, counts), strict=True)
    return pa.table({"n_points": counts, "points": points, "weights": weights})


def _conditions(model: CompiledModel, root_ids: np.ndarray) -> pa.Table:
    """One row per tree, with lists that have an entry for each step, in the order of the walk's lists.

    A step's condition is what all the splits on its feature, down to the step, ask of a row. So this is fql.paths, with
    each condition stored once for all the leaves that have it.
    """
    nodes, n_trees = nodes_of(model, root_ids), len(root_ids)
    steps = Steps(nodes)
    allowed_codes, labels_start = _label_conditions(model, nodes, steps)
    lists = {"share": steps.accumulated(np.multiply, _shares(model, nodes))}
    variants = {"": model}
    if scaled := tuple(position for position, column in enumerate(model.columns) if column.scaler):
        variants["float_"] = model.given_floats(scaled)
    for prefix, variant in variants.items():
        lists[f"{prefix}low"], lists[f"{prefix}high"], codes_start = _number_conditions(variant, nodes, steps)
        lists[f"{prefix}codes_start"] = np.where(labels_start > 0, labels_start, codes_start)
    columns = {name: list_per_tree(values, nodes.tree, n_trees) for name, values in lists.items()}
    return pa.table({"tree": np.arange(n_trees, dtype=np.int32), "allowed_codes": allowed_codes} | columns)


def _shares(model: CompiledModel, nodes: Nodes) -> np.ndarray:
    """Each node's part of the cover that it and its sibling have. They get half each if that is none."""
    cover, left = model.trees.cover, nodes.left[nodes.parent]
    total = cover[left] + cover[left + ~nodes.is_leaf[nodes.parent]]
    return np.divide(cover, total, out=np.full(len(cover), 0.5), where=total > 0)


def _number_conditions(model: CompiledModel, nodes: Nodes, steps: Steps) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The lowest and highest numbers that pass, and the start in NUMBER_ROUTES of the bits for codes."""
    boundary, codes_right = boundaries_of(model)[nodes.parent], model.routes.offsets[nodes.parent].astype(np.int32)
    above = np.where(boundary < np.inf, np.nextafter(boundary, np.inf), np.nan)  # DuckDB sorts NaN above infinity.
    return (
        steps.accumulated(np.maximum, np.where(steps.is_right, above, -np.inf)),
        steps.accumulated(np.minimum, np.where(steps.is_right, np.inf, boundary)),
        2 * steps.accumulated(np.bitwise_and, np.where(steps.is_right, codes_right, ~codes_right) & 0b11),
    )


def _label_conditions(model: CompiledModel, nodes: Nodes, steps: Steps) -> tuple[pa.Array, np.ndarray]:
    """Each tree's bits, which say for each code whether it passes, and where those of each step on a category start."""
    allowed, starts = dict[int, np.ndarray](), np.zeros(len(nodes.tree), np.int32)
    bits = [[NUMBER_ROUTES] for _ in model.trees.depths]
    sizes = [len(NUMBER_ROUTES)] * len(bits)
    for split in np.flatnonzero(np.append(model.coding.n_labels, -1)[nodes.feature] >= 0).tolist():
        tree, left, goes_right = nodes.tree[split], nodes.left[split], right_codes(model, split)
        for step, codes in ((left, 1 - goes_right), (left + 1, goes_right)):
            allowed[step], starts[step] = codes & allowed.get(steps.earlier[step], 1), sizes[tree]
            bits[tree].append(allowed[step])
            sizes[tree] += len(codes)
    return pa.array([np.packbits(np.concatenate(own)).tobytes() for own in bits], pa.large_binary()), starts
