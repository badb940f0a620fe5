"""Features that carry the same information: their correlations, the dendrogram of those, and its groups."""

from numbers import Real
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from scipy.cluster import hierarchy
from scipy.spatial.distance import squareform

from forestql.errors import ForestQLError, listed
from forestql.execution.job import Job
from forestql.execution.row_samples import all_rows, positions_of
from forestql.explanations.associations import MEASURES, Associations, associations
from forestql.names import Names

LINKAGES = ["average", "complete", "single"]
MAX_FEATURES = 5_000


def feature_correlations(job: Job, rows: Any, features: Names) -> pd.DataFrame:
    names, found = _associations(job, rows, features)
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
    return job.summary(pa.table(table))


def feature_dendrogram(job: Job, rows: Any, features: Names, linkage: str) -> pd.DataFrame:
    _require_linkage(linkage)
    names, found = _associations(job, rows, features)
    joins, n_leaves = _joins(found, linkage), len(names)
    children = joins[:, :2].astype(int)
    nodes = np.arange(n_leaves + len(joins), dtype=np.int32)
    parent, position = np.full(len(nodes), -1, np.int32), np.zeros(len(nodes))
    position[hierarchy.leaves_list(joins) if len(joins) else 0] = np.arange(n_leaves) if len(joins) else 0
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
    return job.summary(pa.table(table))


def redundant_features(job: Job, rows: Any, threshold: float, features: Names, linkage: str) -> pd.DataFrame:
    _require_linkage(linkage)
    if not isinstance(threshold, Real) or not 0 < threshold <= 1:
        raise ForestQLError(f"threshold must be a correlation above 0 and at most 1, not {threshold!r}.")
    names, found = _associations(job, rows, features)
    joins = _joins(found, linkage)
    group = hierarchy.fcluster(joins, 1 - float(threshold) + 1e-12, "distance") if len(joins) else np.ones(1, int)
    importances = dict(job.session.run("select feature, importance from fql.split_stats where model = ?", job.name))
    importance = np.array([importances[name] for name in names.to_pylist()])
    ranked = np.argsort(-importance, kind="stable")
    ranked = ranked[np.bincount(group)[group[ranked]] > 1]
    _, leaders, member_of = np.unique(group[ranked], return_index=True, return_inverse=True)
    order = np.argsort(leaders[member_of], kind="stable")
    member, kept = ranked[order], ranked[leaders[member_of]][order]
    table = {
        "feature_group": (member == kept).cumsum(dtype=np.int32),
        "feature": names.take(member),
        "keep": member == kept,
        "kept_feature": names.take(kept),
        "correlation": pa.array(found.strength[member, kept], from_pandas=True),
        "n_rows": found.n_rows[member, kept],
        "importance": importance[member],
    }
    return job.summary(pa.table(table))


def _require_linkage(linkage: str) -> None:
    if linkage not in LINKAGES:
        raise ForestQLError(f"There is no linkage {linkage!r}. The linkages are: {listed(LINKAGES)}.")


def _associations(job: Job, rows: Any, features: Names) -> tuple[pa.Array, Associations]:
    positions = positions_of(job, features)
    if len(positions) > MAX_FEATURES:
        raise ForestQLError(
            f"{len(positions):,} features is past forestql's limit of {MAX_FEATURES:,} to correlate. "
            "Choose some with features= (--feature)."
        )
    chunk = all_rows(job, rows)
    names = pa.array(job.model.feature_names, pa.string()).take(positions)
    return names, associations([chunk.features[position] for position in positions])


def _joins(found: Associations, linkage: str) -> np.ndarray:
    """scipy's linkage matrix. Columns whose correlation is unknown count as unrelated."""
    if len(found.strength) < 2:
        return np.empty((0, 4))
    return hierarchy.linkage(squareform(1 - np.abs(np.nan_to_num(found.strength)), checks=False), linkage)
