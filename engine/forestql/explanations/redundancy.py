"""Features that carry the same information: their correlations, the dendrogram of those, and its groups."""

from numbers import Real
from typing import Any

import numpy as np
import pyarrow as pa
from scipy.cluster import hierarchy
from scipy.spatial.distance import squareform

from forestql.checks import limits
from forestql.checks.argument_values import require_choice
from forestql.errors import ForestQLError
from forestql.execution.context import Context
from forestql.execution.feature_names import positions_of
from forestql.execution.job import Job, bind
from forestql.execution.results import Summary
from forestql.execution.row_samples import all_rows
from forestql.explanations.associations import MEASURES, Associations, associations
from forestql.names import Names

LINKAGES = ["average", "complete", "single"]


def feature_correlations(context: Context, rows: Any, *, features: Names) -> Summary:
    job, names, found = _associations(context, rows, features)
    one, other = np.triu_indices(len(names), 1)
    order = np.argsort(-np.abs(found.strength[one, other]), kind="stable")
    one, other = one[order], other[order]
    table = {
        "feature": names.take(one),
        "other_feature": names.take(other),
        "correlation": pa.array(found.strength[one, other], from_pandas=True),
        "measure": pa.array(MEASURES).take(found.n_categories[one, other]),
        "n_rows": found.n_rows[one, other],
    }
    return Summary(job.provenance(), pa.table(table))


def feature_dendrogram(context: Context, rows: Any, *, features: Names = None, linkage: str = "average") -> Summary:
    require_choice("linkage", linkage, LINKAGES)
    job, names, found = _associations(context, rows, features)
    joins, n_leaves = _joins(found, linkage), len(names)
    children = joins[:, :2].astype(int)
    nodes = np.arange(n_leaves + len(joins), dtype=np.int32)
    parent, position = np.full(len(nodes), -1, np.int32), np.zeros(len(nodes))
    if len(joins):
        position[hierarchy.leaves_list(joins)] = np.arange(n_leaves)
    for node, pair in enumerate(children, n_leaves):
        parent[pair], position[node] = node, position[pair].mean()
    table = {
        "node": nodes,
        "parent": pa.array(parent, mask=parent < 0),
        "feature": pa.concat_arrays([names, pa.nulls(len(joins), pa.string())]),
        "distance": np.append(np.zeros(n_leaves), joins[:, 2]),
        "position": position,
        "n_features": np.append(np.ones(n_leaves), joins[:, 3]).astype(np.int32),
    }
    return Summary(job.provenance(), pa.table(table))


def redundant_features(context: Context, rows: Any, *, threshold: float, features: Names, linkage: str) -> Summary:
    require_choice("linkage", linkage, LINKAGES)
    if not isinstance(threshold, Real) or not 0 < threshold <= 1:
        raise ForestQLError(f"threshold must be a correlation above 0 and at most 1, not {threshold!r}.")
    job, names, found = _associations(context, rows, features)
    joins = _joins(found, linkage)
    group = hierarchy.fcluster(joins, 1 - float(threshold) + 1e-12, "distance") if len(joins) else np.ones(1, int)
    importances = dict(job.session.run("select feature, importance from fql.split_stats where model = ?", job.name))
    importance = np.array([importances[name] for name in names.to_pylist()])
    member, kept = _members_and_kept(group, importance)
    table = {
        "feature_group": (member == kept).cumsum(dtype=np.int32),
        "feature": names.take(member),
        "keep": member == kept,
        "kept_feature": names.take(kept),
        "correlation": pa.array(found.strength[member, kept], from_pandas=True),
        "n_rows": found.n_rows[member, kept],
        "importance": importance[member],
    }
    return Summary(job.provenance(), pa.table(table))


def _members_and_kept(group: np.ndarray, importance: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The features in groups of two or more, and for each the most important feature of its group.

    Groups are in the order of that feature's importance, and their members in the order of their own.
    """
    by_group: dict[int, list[int]] = {}
    for feature in np.argsort(-importance, kind="stable"):
        by_group.setdefault(group[feature], []).append(feature)
    pairs = [(member, members[0]) for members in by_group.values() if len(members) > 1 for member in members]
    member, kept = np.array(pairs, np.int64).reshape(-1, 2).T
    return member, kept


def _associations(context: Context, rows: Any, features: Names) -> tuple[Job, pa.Array, Associations]:
    positions = positions_of(context, features)
    if len(positions) > limits.MAX_CORRELATED_FEATURES:
        raise ForestQLError(
            f"{len(positions):,} features is past forestql's limit of {limits.MAX_CORRELATED_FEATURES:,} to correlate. "
            "Choose some with features= (--feature)."
        )
    job = bind(context, rows, keyed=False)
    chunk = all_rows(job)
    names = pa.array(job.model.feature_names, pa.string()).take(positions)
    return job, names, associations([chunk.features[position] for position in positions])


def _joins(found: Associations, linkage: str) -> np.ndarray:
    """scipy's linkage matrix. Columns whose correlation is unknown count as unrelated."""
    if len(found.strength) < 2:
        return np.empty((0, 4))
    return hierarchy.linkage(squareform(1 - np.abs(np.nan_to_num(found.strength)), checks=False), linkage)
