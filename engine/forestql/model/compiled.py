"""A stored model, validated and laid out for the kernels."""

import math
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from forestql.kernels import small_trees, walk
from forestql.kernels.encoding import FIRST_LABEL, MISSING, NEVER, SPECIAL, Coding, encode_numbers, encode_values
from forestql.model.columns import Column, number_ranges, raw_columns
from forestql.model.links import Link, rescaled_name
from forestql.model.shape import checked_shape, require
from forestql.model.stored_links import read_link

# What compile_model reads of each table, and the order that it needs the rows in.
NEEDED = {
    "fql.models": ("*", "model asc"),
    "fql.outputs": ("*", "position asc"),
    "fql.link_steps": ("*", "step asc"),
    "fql.link_knots": ("*", "step asc, member asc, output asc, x asc"),
    "fql.features": ("*", "position asc"),
    "fql.labels": ("*", "feature asc, code asc"),
    "fql.trees": ("*", "tree asc"),
    "fql.nodes": (
        "tree, node, feature_position, boundary, left_node, right_node, cover, "
        "missing_side, coalesce(unseen_side, placeholder_side) as special_side",
        "tree asc, node asc",
    ),
    "fql.node_values": ("tree, node, value", "tree asc, node asc, output_position asc"),
    "fql_private.label_sets": ("tree, node, labels::blob as labels", "tree asc, node asc"),
    "fql_private.float_splits": (
        "tree, node, boundary, missing_side, placeholder_side as special_side",
        "tree asc, node asc",
    ),
}


class FloatSplits(NamedTuple):
    """fql_private.float_splits, as changes to `Trees.steps` and `Routes.offsets`."""

    nodes: np.ndarray
    bounds: np.ndarray
    offsets: np.ndarray


@dataclass(frozen=True, eq=False)
class CompiledModel:
    info: dict[str, Any]  # Its row of fql.models.
    outputs: pa.Table  # Its rows of fql.outputs.
    columns: list[Column]
    coding: Coding
    trees: walk.Trees
    routes: walk.Routes
    unweighted: np.ndarray  # trees.value before the tree weight.
    float_splits: FloatSplits
    steps: Link  # From the sums of trees to the predictions.
    floats: tuple[int, ...] = ()  # The features that are scaled in float32.
    _float_variants: dict[tuple[int, ...], Self] = field(default_factory=dict, init=False)

    @property
    def feature_names(self) -> list[str]:
        return [column.name for column in self.columns]

    @property
    def raw_names(self) -> list[str]:
        """The features that rows must have."""
        return [column.name for column in raw_columns(self.columns)]

    @property
    def output_names(self) -> list[str]:
        return self.outputs["output"].to_pylist()

    @property
    def baselines(self) -> np.ndarray:
        return self.outputs["baseline"].to_numpy()

    @property
    def is_pooled(self) -> bool:
        """Whether it has several members. Their trees add up on scales of their own, so its score is its prediction."""
        return self.info["n_members"] > 1

    @property
    def n_sums(self) -> int:
        """The kernels add up trees for each member and output, and know these sums as their outputs."""
        return self.info["n_members"] * len(self.outputs)

    @property
    def intercepts(self) -> np.ndarray:
        """For each sum."""
        return np.tile(self.outputs["intercept"].to_numpy(), self.info["n_members"])

    @cached_property
    def sum_baselines(self) -> np.ndarray:
        if not self.is_pooled:
            return self.baselines
        at_roots = self.trees.value[self.trees.starts[:-1]]
        positions = np.add.outer(self.trees.first_output, np.arange(at_roots.shape[1]))
        return self.intercepts + np.bincount(positions.ravel(), at_roots.ravel(), self.n_sums)

    @property
    def prediction_scale(self) -> str:
        """What fql.runs calls the scale of contributions that add up to the prediction."""
        if self.info["link"] == "identity":
            return self.info["scale"]
        return rescaled_name(self.info["task"])

    def given_floats(self, floats: tuple[int, ...]) -> Self:
        """The model as it is when these features are scaled in float32."""
        if floats and floats not in self._float_variants:
            chosen = np.isin(self.trees.steps["feature"][self.float_splits.nodes], floats)
            nodes, bounds, sides = (part[chosen] for part in self.float_splits)
            steps, offsets = self.trees.steps.copy(), self.routes.offsets.copy()
            steps["bound"][nodes], offsets[nodes] = bounds, sides
            trees, routes = self.trees._replace(steps=steps), self.routes._replace(offsets=offsets)
            self._float_variants[floats] = replace(self, trees=trees, routes=routes, floats=floats)
        return self._float_variants[floats] if floats else self

    def walkable(self, values: np.ndarray) -> tuple[walk.Trees, walk.Routes | None, np.ndarray]:
        """The first three arguments of a kernel, for values that are features by rows."""
        encoded, coded = encode_values(values, self.coding)
        return self.trees, self.routes if coded else None, encoded

    @cached_property
    def small_trees(self) -> small_trees.SmallTrees | None:
        return small_trees.lay_out(self.trees._replace(value=self.unweighted), self.routes, self.coding)

    def sums(self, values: np.ndarray) -> np.ndarray:
        """Rows by sums. Dividing last, as libraries do, makes 50 votes of 100 exactly a half."""
        if self.small_trees is None:
            trees, routes, encoded = self.walkable(values)
            totals = np.zeros((len(encoded), self.n_sums))
            walk.add_scores(trees._replace(value=self.unweighted), routes, encoded, totals)
        else:
            by_sum = np.zeros((self.n_sums, values.shape[1]))
            small_trees.add_scores(self.small_trees, self.coding, values, by_sum)
            totals = np.ascontiguousarray(by_sum.T)
        return self.intercepts + totals / round(1 / self.info["tree_weight"])

    def scores(self, values: np.ndarray) -> np.ndarray:
        """Rows by outputs."""
        return self.scores_from(self.sums(values))

    def scores_from(self, sums: np.ndarray) -> np.ndarray:
        return self.steps(sums) if self.is_pooled else sums

    def link(self, scores: np.ndarray) -> np.ndarray:
        """Predictions, from scores with outputs on the last axis."""
        return scores if self.is_pooled else self.steps(scores)


def compile_model(tables: dict[str, pa.Table]) -> CompiledModel:
    """Lay out a model's tables for the kernels. Users can edit a store, so every index is checked first."""
    info, nodes = tables["fql.models"].to_pylist()[0], tables["fql.nodes"]
    columns = _columns(info, tables["fql.features"], tables["fql.labels"])
    require(len(columns) == info["n_features"] and len(nodes) == info["n_nodes"], "rows are missing")
    ids = _ids(nodes, "node")
    require((np.diff(ids) > 0).all(), "a node is listed twice")
    left, right = (_rows_of(ids, _ids(nodes, side)) for side in ("left_node", "right_node"))
    roots = np.flatnonzero(np.diff(ids >> 32, prepend=-1))
    feature = _filled(nodes["feature_position"], -1)
    order, parent, depth = checked_shape(roots, left, right, feature, len(columns))

    coding = Coding(
        n_labels=np.array([-1 if column.labels is None else len(column.labels) for column in columns]),
        placeholder_low=np.array([column.placeholder[0] for column in columns], float),
        placeholder_high=np.array([column.placeholder[1] for column in columns], float),
    )
    is_leaf = left < 0
    on_number = ~is_leaf & (coding.n_labels[np.where(is_leaf, 0, feature)] < 0)
    boundary = _filled(nodes["boundary"], np.nan)
    require(not np.isnan(boundary[on_number]).any(), "a split has no boundary")
    new_index = np.empty(len(order), np.int64)
    new_index[order] = np.arange(len(order))
    steps = np.empty(len(order), walk.STEP)
    steps["bound"] = np.where(on_number, encode_numbers(boundary), NEVER)[order]
    steps["left"] = np.where(is_leaf, new_index, new_index[left])[order]
    steps["feature"] = np.where(is_leaf, len(columns), feature)[order]

    first_output, unweighted = _values(tables, ids, len(roots), info["n_members"])
    value = unweighted * info["tree_weight"]
    trees = walk.Trees(
        steps=steps,
        starts=np.append(roots, len(order)),
        depths=np.maximum.reduceat(depth, roots),
        first_output=first_output,
        value=value[order],
        change=(value - value[parent])[order],
        cover=_filled(nodes["cover"], np.nan)[order],
        node=_filled(nodes["node"], -1)[order].astype(np.int32),
    )
    on_category = np.flatnonzero(~is_leaf & ~on_number)
    offsets, words = _routes(tables, on_category, ids[right[on_category]], coding.n_labels[feature[on_category]])
    routes = walk.Routes(offsets[order], words)
    scaled = tables["fql_private.float_splits"]
    rows = _rows_of(ids, _ids(scaled, "node"))
    require(on_number[rows].all(), "a scaled split is not on a number")
    floats = FloatSplits(new_index[rows], encode_numbers(_filled(scaled["boundary"], np.inf)), _code_sides(scaled))
    link = read_link(info, tables)
    return CompiledModel(info, tables["fql.outputs"], columns, coding, trees, routes, unweighted[order], floats, link)


def _filled(column: pa.ChunkedArray, fill: float) -> np.ndarray:
    return np.array(pc.fill_null(column, fill))


def _ids(table: pa.Table, column: str) -> np.ndarray:
    """Tree and node as one number that sorts like the pair, and -1 for NULL."""
    tree, node = (pc.cast(table[name], pa.int64()) for name in ("tree", column))
    return _filled(pc.add(pc.multiply(tree, 1 << 32), node), -1)


def _rows_of(ids: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    rows = np.searchsorted(ids, wanted).clip(max=len(ids) - 1)
    require(((ids[rows] == wanted) | (wanted == -1)).all(), "a split leads to a node that does not exist")
    return np.where(wanted == -1, -1, rows)


def _columns(info: dict[str, Any], features: pa.Table, labels: pa.Table) -> list[Column]:
    owner = labels["feature"].cast(pa.string())

    def column(row: dict[str, Any]) -> Column:
        own = labels.filter(pc.equal(owner, row["feature"])) if row["kind"] == "category" else None
        return Column(
            name=row["feature"],
            input_position=row["input_position"],
            allows_missing=row["allows_missing"],
            allows_unseen=bool(row["allows_unseen"]),
            placeholder=(row["placeholder_low"], row["placeholder_high"]),
            labels=None if own is None else own["label"].combine_chunks(),
            label_numbers=None if own is None else own["number"].combine_chunks(),
            text_labels=bool(row["text_labels"]),
            scaler=row["scaler"],
            allows_float32=row["allows_float32"],
            allows_none=row["allows_none"],
            value_type=row["value_type"],
            time_unit=row["time_unit"],
            allows_short_integers=row["allows_short_integers"],
            allows_booleans=row["allows_booleans"],
            expression=row["expression"],
            is_input=row["is_input"],
            refused_numbers=number_ranges(row["refused_numbers"]),
            has_hidden_labels=row["has_hidden_labels"],
            absent_is_missing=info["absent_is_missing"],
            rounds_integer_arrays=info["rounds_integer_arrays"],
            arrow_precision=info["arrow_precision"],
        )

    return [column(row) for row in features.to_pylist()]


def _values(
    tables: dict[str, pa.Table], ids: np.ndarray, n_trees: int, n_members: int
) -> tuple[np.ndarray, np.ndarray]:
    """The first sum that each tree feeds, and values as nodes by the outputs that a tree feeds."""
    outputs, values = tables["fql.outputs"]["output"], tables["fql.node_values"]
    fed = tables["fql.trees"]["output"].cast(pa.string())
    feeds_all = fed.null_count == len(fed)
    first_output = _filled(pc.index_in(fed, outputs), 0 if feeds_all else -1).astype(np.uint32)
    require(len(fed) == n_trees and (first_output < len(outputs)).all(), "a tree feeds no output")
    width = len(outputs) if feeds_all else 1
    require(np.array_equal(_ids(values, "node"), ids.repeat(width)), "nodes and values do not match")
    member = _filled(tables["fql.trees"]["member"], -1)
    require(n_members <= n_trees and set(member.tolist()) == set(range(n_members)), "a tree belongs to no member")
    return (member * len(outputs) + first_output).astype(np.uint32), _filled(values["value"], np.nan).reshape(-1, width)


def _code_sides(splits: pa.Table) -> np.ndarray:
    """1 where a missing value goes right, plus 2 where a special value does."""
    missing, special = (_filled(pc.equal(splits[side], "right"), False) for side in ("missing_side", "special_side"))
    return (missing + 2 * special).astype(np.uint32)


def _routes(
    tables: dict[str, pa.Table], splits: np.ndarray, right_ids: np.ndarray, n_labels: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The arrays of walk.Routes. A number's only codes are missing and special, so words 0 to 3 serve all numbers."""
    offsets, sets = _code_sides(tables["fql.nodes"]), tables["fql_private.label_sets"]
    labels_of = dict(zip(_ids(sets, "node").tolist(), sets["labels"].to_pylist(), strict=True))
    words, size = [np.arange(4, dtype=np.uint64)], 4
    known: dict[tuple[int, int, bytes], int] = {}
    for split, right, count in zip(splits.tolist(), right_ids.tolist(), n_labels.tolist(), strict=True):
        require(right in labels_of, "a split on a category has no labels")
        sides, labels = int(offsets[split]), labels_of[right]
        route = (sides, count, labels)
        if route not in known:
            bits = np.zeros(64 * math.ceil((FIRST_LABEL + count) / 64), np.uint8)
            bits[MISSING], bits[SPECIAL] = sides & 1, sides >> 1
            bits[FIRST_LABEL : FIRST_LABEL + count] = np.unpackbits(np.frombuffer(labels, np.uint8), count=count)
            words.append(np.packbits(bits, bitorder="little").view("<u8"))
            known[route] = size
            size += len(words[-1])
        offsets[split] = known[route]
    return offsets, np.concatenate(words)
