"""IsolationForest. The score is the mean path length, and the prediction is score_samples: both fall for an anomaly."""

import math
from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.ensemble._iforest import _average_path_length

from forestql.errors import ForestQLError
from forestql.importers.hints import Hints
from forestql.importers.joining import join_trees
from forestql.importers.sklearn_trees import read_features, read_tree, shared_fields
from forestql.kernels.tree_passes import fill_inner_values
from forestql.model.ensemble import Ensemble, Nodes, Output
from forestql.model.links import COMPOSITE, Step, Term
from forestql.model.shape import checked_shape


def load(forest: Any, given: Any, _: Hints) -> Ensemble:
    [usual_length] = _average_path_length([forest._max_samples])
    if usual_length == 0:
        raise ForestQLError("Each tree of this IsolationForest saw only one row, so it has nothing to explain.")
    features, trees = read_features(forest), []
    for member, columns in zip(forest.estimators_, forest.estimators_features_, strict=True):
        # A leaf adds the length that a tree of its own rows would be expected to need.
        tree = read_tree(member.tree_, _average_path_length(member.tree_.n_node_samples), features)
        if forest._max_features != len(features):
            tree["feature"] = columns[tree["feature"].clip(0)]
        trees.append(tree)
    return Ensemble(
        **shared_fields(forest, features),
        scale="path_length",
        link=COMPOSITE,
        composite_steps=(Step((Term("exp", -math.log(2) / usual_length, weight=-1.0),)),),
        outputs=[Output("score_samples", cutoff=float(forest.offset_), cutoff_is_inclusive=True)],
        nodes=_with_path_lengths(join_trees(trees), len(features)),
        predict=lambda rows: given.score_samples(rows),
        tree_weight=1 / len(trees),
    )


def _with_path_lengths(nodes: Nodes, n_features: int) -> Nodes:
    """The trees were fitted to noise, so a split's gain is instead the spread of path lengths that it explains."""
    shape = checked_shape(nodes.roots, nodes.left, nodes.right, nodes.feature, n_features)
    value = nodes.value + shape.depth[:, np.newaxis]
    fill_inner_values(shape.order, nodes.left, nodes.right, nodes.cover, value)
    spreads = (nodes.cover[side] * np.square(value[side] - value)[:, 0] for side in (nodes.left, nodes.right))
    return replace(nodes, value=value, gain=np.add(*spreads), impurity=None)
