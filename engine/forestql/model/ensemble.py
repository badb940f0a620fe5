"""What every importer returns. Nothing after it knows which library fitted the model."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from forestql.model.links import COMPOSITE, Link, Step, plain_steps, target_positions

LEAF = -1
BASELINE = "(baseline)"


@dataclass(frozen=True)
class Feature:
    """One of the user's columns."""

    name: str
    input_position: int
    labels: tuple[Any, ...] | None = None  # The Python objects that the user had; None for a number.
    allows_missing: bool = True
    allows_unseen: bool = True
    placeholder: tuple[float, float] | None = None  # Numbers, both ends included, that stand for a missing value.
    typical: float = 1.0  # A number that the model accepts.
    scaler: int | None = None  # As in fql.features.
    value_type: str | None = None  # As in fql.features. None if the labels or the cuts must tell.
    time_unit: str | None = None  # As in fql.features.
    dtype: Any = None  # The pandas dtype that the library needs labels in; None if it takes any.
    missing_is_none: bool = False  # Whether the library met its missing values as None, and not as NaN.
    expression: str | None = None  # These three are as in fql.features.
    is_input: bool = False
    search_range: tuple[float, float] | None = None


@dataclass(frozen=True)
class Output:
    """One number that the model predicts."""

    target: str
    label: Any = None  # The class; None in regression.
    other_label: Any = None  # The negative class of a binary target.
    intercept: float = 0.0
    cutoff: float | None = None  # These two are as in fql.outputs.
    cutoff_is_inclusive: bool | None = None


@dataclass
class Nodes:
    """The nodes of all trees, tree after tree, each tree's root first. Children are rows of these arrays."""

    tree: np.ndarray
    node: np.ndarray  # The library's number for the node within its tree, rising.
    left: np.ndarray  # LEAF for a leaf.
    right: np.ndarray
    feature: np.ndarray
    threshold: np.ndarray
    boundary: np.ndarray  # The largest double that goes left.
    missing_right: np.ndarray
    cover: np.ndarray
    gain: np.ndarray
    value: np.ndarray  # Nodes by outputs, or by 1 where a tree feeds one output. Only the leaves' values are used.
    n_rows: np.ndarray | None = None
    impurity: np.ndarray | None = None
    # The side of a number's placeholder or a category's unseen label; None if always the missing value's.
    special_right: np.ndarray | None = None
    # For each split on a category, by row: which labels go right. Nodes may share an array.
    right_labels: dict[int, np.ndarray] = field(default_factory=dict)

    @property
    def roots(self) -> np.ndarray:
        return np.flatnonzero(np.diff(self.tree, prepend=-1))

    @property
    def ids(self) -> np.ndarray:
        """Numbers across all trees. They skip where a library has pruned nodes away."""
        spans = np.maximum.reduceat(self.node, self.roots) + 1
        return (np.cumsum(spans) - spans)[self.tree] + self.node

    @property
    def special_side(self) -> np.ndarray:
        return self.missing_right if self.special_right is None else self.special_right


@dataclass
class Ensemble:
    """A model whose link takes, for each member, intercept + tree_weight x the sum of its trees' leaf values."""

    library: str
    library_version: str
    estimator: str
    scale: str
    link: str  # One of model.links.PLAIN_LINKS, or COMPOSITE.
    features: list[Feature]
    n_inputs: int  # Columns that the library expects, with any that a Pipeline drops.
    named: bool  # Whether the features' names are the user's own.
    outputs: list[Output]
    nodes: Nodes
    native: Callable[[pd.DataFrame], Any]  # From a frame of all raw inputs, in order, to what `predict` takes.
    predict: Callable[[Any], np.ndarray]  # The given object's own predictions, rows by outputs.
    absent_is_missing: bool = False  # Whether what a sparse matrix leaves out is a missing value, and not zero.
    rounds_integer_arrays: bool = False  # Whether the library reads a NumPy array of integers as float32.
    sparse_boundary: np.ndarray | None = None  # The boundaries for sparse input, if they differ.
    float_nodes: Nodes | None = None  # Where a Pipeline's scalers send float32 columns, if it has any.
    has_probed_steps: bool = False  # Whether a Pipeline step is known only from what it was seen to do.
    sample: pd.DataFrame | None = None  # Real rows to check derived columns on, with one column per input.
    is_boosted: bool = False
    tolerance: float = 1e-9
    tree_weight: float = 1.0
    tree_outputs: np.ndarray | None = None  # The output each tree feeds; None if all feed all.
    gain_weights: np.ndarray | None = None  # What each tree's gains count for in importance; None for 1.
    margin_factor: float = 1.0  # The score divided by what the estimator's decision_function gives, if it has one.
    predicts_float32: bool = False
    composite_steps: tuple[Step, ...] = ()
    tree_members: np.ndarray | None = None  # The member that each tree belongs to; None if there is only one.

    @property
    def n_members(self) -> int:
        return 1 if self.tree_members is None else int(self.tree_members.max()) + 1

    @property
    def steps(self) -> tuple[Step, ...]:
        return self.composite_steps if self.link == COMPOSITE else plain_steps(self.link, len(self.outputs))

    @property
    def link_function(self) -> Link:
        return Link(self.steps, target_positions([output.target for output in self.outputs]))

    def summed(self, by_tree: np.ndarray) -> np.ndarray:
        """The sum for each member and output, from one node's value in each tree."""
        n_outputs, first = len(self.outputs), np.zeros(len(by_tree), np.int64)
        if self.tree_members is not None:
            first += n_outputs * self.tree_members
        if self.tree_outputs is not None:
            first += self.tree_outputs
        positions = np.add.outer(first, np.arange(by_tree.shape[1]))
        totals = np.bincount(positions.ravel(), by_tree.ravel(), self.n_members * n_outputs)
        return np.tile([output.intercept for output in self.outputs], self.n_members) + self.tree_weight * totals

    @property
    def task(self) -> str:
        if self.outputs[0].label is None:
            return "regression"
        return "binary" if all(output.other_label is not None for output in self.outputs) else "multiclass"

    @property
    def output_names(self) -> list[str]:
        if self.task == "regression":
            return [output.target for output in self.outputs]
        several = len({output.target for output in self.outputs}) > 1
        return [f"{output.target}={output.label}" if several else str(output.label) for output in self.outputs]


def input_names(names: Sequence[str] | np.ndarray | None, count: int) -> list[str]:
    """The given column names, or x0, x1 and so on."""
    return [f"x{position}" for position in range(count)] if names is None else [str(name) for name in names]


def target_names(count: int) -> list[str]:
    """Libraries keep no names for targets, so these stand until the user gives some."""
    return ["target"] if count == 1 else [f"target_{position}" for position in range(count)]


def class_outputs(classes: Sequence[Any] | np.ndarray, target: str = "target") -> list[Output]:
    """One output for two classes, and otherwise one per class."""
    labels = np.asarray(classes).tolist()
    if len(labels) == 2:
        return [Output(target, labels[1], other_label=labels[0])]
    return [Output(target, label) for label in labels]


def with_intercepts(outputs: list[Output], intercepts: np.ndarray) -> list[Output]:
    return [replace(output, intercept=float(each)) for output, each in zip(outputs, intercepts, strict=True)]
