"""An Ensemble as Arrow tables, named and shaped as in the store but for the `model` column."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from forestql.checks import limits
from forestql.errors import ForestQLError, listed
from forestql.importers.label_spelling import has_numeric_labels, label_texts
from forestql.kernels.tree_passes import fill_inner_values, last_turns, leaf_paths
from forestql.model.ensemble import BASELINE, Ensemble, Feature, Nodes
from forestql.model.shape import Shape, checked_shape, require
from forestql.model.stored_links import link_tables
from forestql.names import folded
from forestql.rows.values import label_numbers

Tables = dict[str, pa.Table]
SIDES = ["left", "right"]


def to_tables(ensemble: Ensemble) -> Tables:
    _check_names(ensemble)
    nodes = ensemble.nodes
    shape = checked_shape(nodes.roots, nodes.left, nodes.right, nodes.feature, len(ensemble.features))
    fill_inner_values(shape.order, nodes.left, nodes.right, nodes.cover, nodes.value)
    require(np.isfinite(nodes.value).all(), "a leaf's value is not a number")
    return {
        "fql.models": _model(ensemble),
        "fql.outputs": _outputs(ensemble),
        "fql.features": _features(ensemble.features),
        "fql.labels": _labels(ensemble.features),
        "fql.trees": _trees(ensemble, shape),
        "fql.nodes": _nodes(ensemble, shape),
        "fql.node_values": _node_values(ensemble),
        "fql.paths": _paths(ensemble, shape),
        "fql_private.label_sets": _label_sets(nodes, shape),
        **_float_tables(ensemble, shape),
        **link_tables(ensemble.composite_steps, ensemble.output_names),
    }


def _check_names(ensemble: Ensemble) -> None:
    limits.enforce("features", len(ensemble.features))
    limits.enforce("outputs", len(ensemble.outputs))
    limits.enforce("outputs in all members", ensemble.n_members * len(ensemble.outputs))
    names = [feature.name for feature in ensemble.features]
    if BASELINE in names:
        raise ForestQLError(f"{BASELINE!r} cannot name a feature. Rename it with feature_names=.")
    if clashes := _clashing(names, [folded(name) for name in names]):
        raise ForestQLError(
            f"The features {listed(clashes)} differ only in case, spaces or underscores, if at all, so a table could "
            "not tell them apart. Give them other names, with feature_names= and in the rows."
        )
    if clashes := _clashing(ensemble.output_names, ensemble.output_names):
        raise ForestQLError(f"The outputs {listed(clashes)} share a name.")
    for feature in ensemble.features:
        texts = label_texts(feature.labels or ())
        limits.enforce("labels in a column", len(texts))
        if clashes := _clashing(texts, texts):
            raise ForestQLError(f"Labels of {feature.name!r} are written alike: {listed(clashes)}.")


def _clashing(names: Sequence[str], keys: Sequence[str]) -> list[str]:
    _, group, counts = np.unique(np.array(keys, object), return_inverse=True, return_counts=True)
    return [name for name, count in zip(names, counts[group], strict=True) if count > 1]


def _named(codes: np.ndarray, names: Sequence[str], null: np.ndarray | None = None) -> pa.Array:
    indices = pa.array(codes.astype(np.int32, copy=False), mask=null)
    return pa.DictionaryArray.from_arrays(indices, pa.array(names, pa.string()), safe=False)


def _optional(values: np.ndarray | None, size: int) -> pa.Array:
    return pa.nulls(size, pa.float64()) if values is None else pa.array(values, from_pandas=True)


def _is_category(ensemble: Ensemble) -> np.ndarray:
    return np.array([feature.labels is not None for feature in ensemble.features])


def _has_placeholder(ensemble: Ensemble) -> np.ndarray:
    return np.array([feature.placeholder is not None for feature in ensemble.features])


def _model(ensemble: Ensemble) -> pa.Table:
    copied = ["library", "library_version", "estimator", "task", "scale", "link", "is_boosted", "tree_weight"]
    copied += ["absent_is_missing", "rounds_integer_arrays", "n_members"]
    row = {name: getattr(ensemble, name) for name in copied}
    sizes = {"n_trees": len(ensemble.nodes.roots), "n_nodes": len(ensemble.nodes.tree), "n_inputs": ensemble.n_inputs}
    return pa.Table.from_pylist(
        [row | sizes | {"n_features": len(ensemble.features), "n_outputs": len(ensemble.outputs)}]
    )


def _outputs(ensemble: Ensemble) -> pa.Table:
    baselines = ensemble.summed(ensemble.nodes.value[ensemble.nodes.roots])
    if ensemble.n_members > 1:
        baselines = ensemble.link_function(baselines)
    return pa.Table.from_pylist(
        [
            {
                "output": name,
                "position": position,
                "target": output.target,
                "label": None if output.label is None else str(output.label),
                "other_label": None if output.other_label is None else str(output.other_label),
                "intercept": float(output.intercept),
                "baseline": baselines[position],
                "cutoff": output.cutoff,
                "cutoff_is_inclusive": output.cutoff_is_inclusive,
            }
            for position, (name, output) in enumerate(zip(ensemble.output_names, ensemble.outputs, strict=True))
        ]
    )


def _features(features: list[Feature]) -> pa.Table:
    def row(position: int, feature: Feature) -> dict[str, object]:
        is_number = feature.labels is None
        low, high = feature.placeholder or (None, None)
        return {
            "feature": feature.name,
            "position": position,
            "kind": "number" if is_number else "category",
            "input_position": feature.input_position,
            "allows_missing": feature.allows_missing,
            "allows_unseen": None if is_number else feature.allows_unseen,
            "text_labels": None if is_number else not has_numeric_labels(feature.labels or ()),
            "placeholder_low": low,
            "placeholder_high": high,
            "scaler": feature.scaler,
            "value_type": feature.value_type,
            "time_unit": feature.time_unit,
            "allows_float32": not feature.is_input,
            "allows_short_integers": not feature.is_input,
            "expression": feature.expression,
            "is_input": feature.is_input,
            **dict(zip(["search_low", "search_high"], feature.search_range or (None, None), strict=True)),
        }

    return pa.Table.from_pylist([row(position, feature) for position, feature in enumerate(features)])


def _labels(features: list[Feature]) -> pa.Table:
    counts = [len(feature.labels or ()) for feature in features]
    owner = np.repeat(np.arange(len(features)), counts)
    texts = pa.array([text for feature in features for text in label_texts(feature.labels or ())], pa.string())
    return pa.table(
        {
            "feature": _named(owner, [feature.name for feature in features]),
            "code": np.concatenate([np.arange(count) for count in counts]),
            "label": texts,
            "number": pa.array(label_numbers(texts, owner), from_pandas=True),
        }
    )


def _trees(ensemble: Ensemble, shape: Shape) -> pa.Table:
    roots, outputs = ensemble.nodes.roots, ensemble.tree_outputs
    return pa.table(
        {
            "tree": np.arange(len(roots)),
            "root_id": ensemble.nodes.ids[roots],
            "output": pa.nulls(len(roots)) if outputs is None else _named(outputs, ensemble.output_names),
            "n_nodes": np.bincount(ensemble.nodes.tree),
            "depth": np.maximum.reduceat(shape.depth, roots),
            "gain_weight": np.ones(len(roots)) if ensemble.gain_weights is None else ensemble.gain_weights,
            "member": np.zeros(len(roots), np.int64) if ensemble.tree_members is None else ensemble.tree_members,
        }
    )


def _nodes(ensemble: Ensemble, shape: Shape) -> pa.Table:
    nodes, size = ensemble.nodes, len(ensemble.nodes.tree)
    leaf = nodes.left < 0
    feature = np.where(leaf, 0, nodes.feature)
    category = _is_category(ensemble)[feature] & ~leaf
    has_placeholder = _has_placeholder(ensemble)[feature]
    only_missing = (nodes.boundary == np.inf) & ~category
    split_kind = np.select([category, only_missing], [1, 2], 0)
    with np.errstate(divide="ignore", invalid="ignore"):
        decrease = None if nodes.impurity is None else np.where(leaf, np.nan, nodes.gain / nodes.cover)
    return pa.table(
        {
            "tree": nodes.tree,
            "node": nodes.node,
            "node_id": nodes.ids,
            "parent": pa.array(nodes.node[shape.parent], mask=shape.parent < 0),
            "depth": shape.depth,
            "is_leaf": leaf,
            "split_kind": _named(split_kind, ["number", "category", "missing"], leaf),
            "feature": _named(feature, [each.name for each in ensemble.features], leaf),
            "feature_position": pa.array(feature, mask=leaf),
            "threshold": pa.array(nodes.threshold, mask=leaf | category | only_missing),
            "boundary": pa.array(nodes.boundary, mask=leaf | category),
            "missing_side": _named(nodes.missing_right, SIDES, leaf),
            "unseen_side": _named(nodes.special_side, SIDES, ~category),
            "placeholder_side": _named(nodes.special_side, SIDES, leaf | ~has_placeholder),
            "left_node": pa.array(nodes.node[nodes.left], mask=leaf),
            "right_node": pa.array(nodes.node[nodes.right], mask=leaf),
            "n_rows": _optional(nodes.n_rows, size),
            "cover": nodes.cover,
            "impurity": _optional(nodes.impurity, size),
            "impurity_decrease": _optional(decrease, size),
            "gain": pa.array(nodes.gain, mask=leaf),
        }
    )


def _node_values(ensemble: Ensemble) -> pa.Table:
    nodes, (size, width) = ensemble.nodes, ensemble.nodes.value.shape
    outputs = ensemble.tree_outputs
    output = np.tile(np.arange(width), size) if outputs is None else outputs[nodes.tree]
    return pa.table(
        {
            "tree": nodes.tree.repeat(width),
            "node": nodes.node.repeat(width),
            "node_id": nodes.ids.repeat(width),
            "output": _named(output, ensemble.output_names),
            "output_position": output,
            "value": nodes.value.ravel(),
        }
    )


def _paths(ensemble: Ensemble, shape: Shape) -> pa.Table:
    nodes, n_features = ensemble.nodes, len(ensemble.features)
    leaves = np.flatnonzero(nodes.left < 0)
    max_conditions = int(np.minimum(shape.depth[leaves], n_features).sum())
    splits = nodes.right, nodes.feature, nodes.boundary, nodes.missing_right, nodes.special_side
    leaf, last_child, low, high, missing, special = leaf_paths(
        leaves, shape.parent, *splits, n_features, max_conditions
    )
    feature = nodes.feature[shape.parent].astype(np.int32)[last_child]
    category = _is_category(ensemble)[feature]
    has_placeholder = _has_placeholder(ensemble)[feature]
    tree, node = nodes.tree.astype(np.int32), nodes.node.astype(np.int32)
    return pa.table(
        {
            "tree": tree[leaf],
            "leaf": node[leaf],
            "feature": _named(feature, [each.name for each in ensemble.features]),
            "low": pa.array(low, mask=category),
            "high": pa.array(high, mask=category),
            "allows_missing": missing,
            "allows_unseen": pa.array(special, mask=~category),
            "allows_placeholder": pa.array(special, mask=~has_placeholder),
            "labels_node": pa.array(node[last_child], mask=~category),
        }
    )


def _float_tables(ensemble: Ensemble, shape: Shape) -> Tables:
    """The splits and paths on scaled numbers again, as they are for float32 columns."""
    if ensemble.float_nodes is None:
        return {}
    with_floats = replace(ensemble, nodes=ensemble.float_nodes)
    names = [feature.name for feature in ensemble.features if feature.scaler]
    is_scaled = pc.field("feature").isin(pa.array(names, pa.string()))
    splits = ["tree", "node", "feature_position", "boundary", "missing_side", "placeholder_side"]
    return {
        "fql_private.float_splits": _nodes(with_floats, shape)
        .select([*splits, "feature"])
        .filter(is_scaled)
        .select(splits),
        "fql_private.float_paths": _paths(with_floats, shape)
        .drop_columns(["allows_unseen", "labels_node"])
        .filter(is_scaled),
    }


def _label_sets(nodes: Nodes, shape: Shape) -> pa.Table:
    """For both children of each split on a category, the labels that can get there, as bits."""
    splits = np.array(sorted(nodes.right_labels, key=shape.depth.__getitem__), np.int64)
    arriving: dict[int, np.ndarray] = {}
    for split, turn in zip(splits.tolist(), last_turns(splits, shape.parent, nodes.feature).tolist(), strict=True):
        # The extra bit keeps a set from being empty, which DuckDB's BIT cannot be.
        goes_right = np.append(nodes.right_labels[split], False)
        here = arriving[turn] if turn >= 0 else np.packbits(np.arange(len(goes_right)) < len(goes_right) - 1)
        goes_right = np.packbits(goes_right)
        arriving[nodes.left[split]], arriving[nodes.right[split]] = here & ~goes_right, here & goes_right
    children = np.array(sorted(arriving), np.int64)
    labels = pa.array([arriving[child].tobytes() for child in children], pa.large_binary())
    return pa.table({"tree": nodes.tree[children], "node": nodes.node[children], "labels": labels})
