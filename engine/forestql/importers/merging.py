"""The trees of several models as one set, on features that suit them all."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import sklearn

from forestql.errors import ForestQLError
from forestql.importers.joining import join_nodes
from forestql.importers.library_inputs import PartialFeature, as_fitted
from forestql.model.doubles import FLOAT32_MAX
from forestql.model.ensemble import Ensemble, Feature, Nodes

NEARLY_ZERO = 1e-30  # A placeholder that is narrower than this is 0, with what a library rounds to it.


def merged(members: Sequence[Ensemble], names: Sequence[Any] | None) -> Ensemble:
    """The members' trees in order, with their values as they are. What is not about trees or features is the first's.

    `names` are those of the columns that the members were fitted on, if they had any. Either all of their trees
    feed every output, or none does.
    """
    features, first = _features(members, names), members[0]
    has_floats = any(member.float_nodes for member in members)
    is_one_library = all(member.library == first.library for member in members)

    def joined(parts: list[Nodes]) -> Nodes:
        pairs = zip(parts, members, strict=True)
        return join_nodes([_on_features(nodes, member.features, features) for nodes, member in pairs])

    return replace(
        first,
        library=first.library if is_one_library else "scikit-learn",
        library_version=first.library_version if is_one_library else sklearn.__version__,
        estimator=", ".join(dict.fromkeys(member.estimator for member in members)),
        features=features,
        named=names is not None or first.named,
        # A Pipeline whose first step records no names has had them from the user's rows.
        native=first.native if names is None and first.named else lambda frame: as_fitted(frame, features, names),
        nodes=joined([member.nodes for member in members]),
        float_nodes=joined([member.float_nodes or member.nodes for member in members]) if has_floats else None,
        sparse_boundary=np.concatenate([_sparse_boundary(member) for member in members]),
        absent_is_missing=all(member.absent_is_missing for member in members),
        rounds_integer_arrays=all(member.rounds_integer_arrays for member in members),
        predicts_float32=all(member.predicts_float32 for member in members),
        has_probed_steps=any(member.has_probed_steps for member in members),
        is_boosted=any(member.is_boosted for member in members),
        tolerance=max(member.tolerance for member in members),
        tree_outputs=None if first.tree_outputs is None else np.concatenate([each.tree_outputs for each in members]),
        gain_weights=np.concatenate([_gain_weights(member) for member in members]),
    )


def with_one_output_per_tree(ensemble: Ensemble) -> Ensemble:
    """The same model, with a copy for each output of any tree that feeds them all."""
    if ensemble.tree_outputs is not None:
        return ensemble
    n_trees, n_outputs = len(ensemble.nodes.roots), len(ensemble.outputs)

    def copies(nodes: Nodes) -> Nodes:
        return join_nodes([replace(nodes, value=nodes.value[:, [output]]) for output in range(n_outputs)])

    return replace(
        ensemble,
        nodes=copies(ensemble.nodes),
        float_nodes=ensemble.float_nodes and copies(ensemble.float_nodes),
        sparse_boundary=np.tile(_sparse_boundary(ensemble), n_outputs),
        tree_outputs=np.arange(n_outputs).repeat(n_trees),
        tree_members=None if ensemble.tree_members is None else np.tile(ensemble.tree_members, n_outputs),
        gain_weights=np.tile(_gain_weights(ensemble), n_outputs) / n_outputs,
    )


def with_total_gain(ensemble: Ensemble, total: float) -> Ensemble:
    """Libraries measure gain in units of their own, so a member's say in importance has to be set."""
    nodes, weights = ensemble.nodes, _gain_weights(ensemble)
    gain = (nodes.gain * weights[nodes.tree])[nodes.left >= 0].sum()
    return replace(ensemble, gain_weights=weights * (total / gain if gain > 0 else 0))


def _gain_weights(ensemble: Ensemble) -> np.ndarray:
    return np.ones(len(ensemble.nodes.roots)) if ensemble.gain_weights is None else ensemble.gain_weights


def _sparse_boundary(ensemble: Ensemble) -> np.ndarray:
    return ensemble.nodes.boundary if ensemble.sparse_boundary is None else ensemble.sparse_boundary


def _features(members: Sequence[Ensemble], names: Sequence[Any] | None) -> list[Feature]:
    readings: dict[int, list[tuple[Feature, bool]]] = defaultdict(list)
    for member in members:
        split_on = set(np.unique(member.nodes.feature[member.nodes.left >= 0]).tolist())
        for position, feature in enumerate(member.features):
            readings[feature.input_position].append((feature, position in split_on))
    named = {} if names is None else dict(enumerate(map(str, names)))  # Derived features come after these.
    return [_feature(named.get(position, own[0][0].name), own) for position, own in sorted(readings.items())]


def _feature(name: str, readings: list[tuple[Feature, bool]]) -> Feature:
    """One column, from how each member reads it and whether that member splits on it. It takes what they all take."""
    every = [feature for feature, _ in readings]
    labelled = [feature for feature in every if feature.labels is not None]
    if labelled and any(is_split_on and feature.labels is None for feature, is_split_on in readings):
        raise ForestQLError(
            f"One model inside this one reads {name!r} as a number, and another as labels. Give each a copy of the "
            "column under a name of its own, and fit it again."
        )
    placeholders = {feature.placeholder for feature in every if feature.placeholder and not labelled}
    refused = set()
    if len({feature.placeholder for feature in every}) > 1:
        # Only some members read what is beyond float32 as missing, so it is refused.
        refused = {placeholder for placeholder in placeholders if np.abs(placeholder).min() >= FLOAT32_MAX / 2}
        placeholders -= refused
    if len(placeholders) > 1:
        raise _different_missing_values(name)
    alike = labelled or every
    dtypes = [feature.dtype for feature in alike if feature.dtype is not None]
    feature = replace(
        alike[0],
        name=name,
        labels=_labels(labelled) if labelled else None,
        allows_missing=all(feature.allows_missing for feature in every),
        allows_unseen=all(feature.allows_unseen for feature in alike),
        placeholder=next(iter(placeholders), None),
        scaler=next((feature.scaler for feature in alike if feature.scaler), None),
        # Whatever takes objects also takes a categorical, but not the reverse.
        dtype=next((dtype for dtype in dtypes if isinstance(dtype, pd.CategoricalDtype)), next(iter(dtypes), None)),
        missing_is_none=any(feature.missing_is_none for feature in alike),
    )
    partial = [each for each in every if isinstance(each, PartialFeature)]
    if not (partial or refused):
        return feature
    return replace(
        PartialFeature(**vars(feature)),
        undefined=tuple(span for each in partial for span in each.undefined),
        refused=tuple(refused.union(*(each.refused for each in partial))),
    )


def _different_missing_values(name: str) -> ForestQLError:
    return ForestQLError(
        f"The models inside this one read different values of {name!r} as missing. Give them all NaN for a missing "
        "value, and fit it again."
    )


def _labels(features: list[Feature]) -> tuple[Any, ...]:
    """Those that any member knows, and that no member refuses."""
    known = dict.fromkeys(label for feature in features for label in feature.labels or ())
    accepted = set(known).intersection(*(feature.labels or () for feature in features if not feature.allows_unseen))
    return tuple(label for label in known if label in accepted)


def _on_features(nodes: Nodes, own: list[Feature], shared: list[Feature]) -> Nodes:
    """A member's splits, with its `own` features replaced by the `shared` ones."""
    positions = np.searchsorted([each.input_position for each in shared], [each.input_position for each in own])
    feature = np.where(nodes.left >= 0, nodes.feature, -1)
    special_right, codes = nodes.special_side.copy(), {}
    for position, (old, new) in enumerate(zip(own, (shared[each] for each in positions), strict=True)):
        if old.labels is not None:
            code_of = {label: code for code, label in enumerate(old.labels)}
            codes[position] = np.array([code_of.get(label, -1) for label in new.labels or ()], np.int64)
        elif new.placeholder and new.placeholder != old.placeholder:  # To this member, it is an ordinary number.
            is_own, (low, high) = feature == position, new.placeholder
            boundary = nodes.boundary[is_own]
            if high - low > NEARLY_ZERO and ((low <= boundary) & (boundary < high)).any():
                raise _different_missing_values(new.name)
            special_right[is_own] = np.clip(0.0, low, high) > boundary
    # A label that only other members know goes the way of an unseen one.
    right_labels = {
        row: np.append(goes_right, special_right[row])[codes[feature[row]]]
        for row, goes_right in nodes.right_labels.items()
    }
    return replace(nodes, feature=positions[feature], special_right=special_right, right_labels=right_labels)
