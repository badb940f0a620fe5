"""The groups of rows that a model keeps together, and what sets each apart."""

from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
import pyarrow as pa

from forestql.checks import limits
from forestql.checks.argument_values import require_count, require_seed
from forestql.execution.context import Context
from forestql.execution.job import Job, bind
from forestql.execution.results import Query, Summary
from forestql.execution.row_samples import all_rows
from forestql.explanations import spectral
from forestql.explanations.leaves import leaves_by_tree
from forestql.explanations.predictions import scores_of
from forestql.kernels.proximity import sum_leaf_neighbours
from forestql.rows.binding import Chunk

MAX_HELD_VALUES = 2_000_000


def row_clusters(
    context: Context, rows: Any, *, key: str | None, n_clusters: int | None, members: bool, traits: int, seed: int
) -> Summary | Query:
    if n_clusters is not None:
        require_count("n_clusters", n_clusters, maximum=limits.MAX_CLUSTERS)
    require_count("traits", traits)
    require_seed(seed)
    job = bind(context, rows, key=key, keyed=members)
    chunk = all_rows(job)
    job.progress.total = len(chunk) * (1 if members else 2)
    leaves, starts = leaves_by_tree(job, chunk), job.model.trees.starts
    tree_groups = np.array_split(np.arange(len(leaves)), min(job.threads, len(leaves), 4))  # Each needs its own sums.
    with ThreadPoolExecutor(len(tree_groups)) as pool:

        def apply_affinity(vectors: np.ndarray) -> np.ndarray:
            vectors = np.ascontiguousarray(vectors, float)
            parts = [
                pool.submit(sum_leaf_neighbours, leaves[own[0] : own[-1] + 1], starts[own[0] :], vectors)
                for own in tree_groups
            ]
            return np.sum([part.result() for part in parts], axis=0)

        cluster = spectral.cluster(apply_affinity, len(chunk), n_clusters, seed)
        if members:
            return Summary(job.provenance(), pa.table({"row_key": chunk.keys, "cluster": cluster + 1}))
        affinity = apply_affinity(cluster[:, np.newaxis] == np.arange(cluster.max() + 1))
    inputs = {"fql_sizes": _sizes(job, chunk, cluster, affinity), "fql_traits": _traits(job, chunk, cluster)}
    sql = "from fql_private.cluster_profiles(?, 'fql_sizes', 'fql_traits', ?)"
    return Query(job.provenance(), sql, (job.name, traits), inputs)


def _sizes(job: Job, chunk: Chunk, cluster: np.ndarray, affinity: np.ndarray) -> pa.Table:
    """`affinity` is rows by clusters: how much of each row's leaves each cluster's other rows fill."""
    model, sizes = job.model, np.bincount(cluster)
    predictions = model.link(scores_of(job, chunk))
    means = np.column_stack([np.bincount(cluster, column) / sizes for column in predictions.T])
    own, everyone = (np.bincount(cluster, each) for each in (affinity[np.arange(len(chunk)), cluster], affinity.sum(1)))
    cohesion = np.divide(own, everyone, out=np.full(len(sizes), np.nan), where=everyone > 0)
    which, output = np.indices(means.shape, np.int32).reshape(2, -1)
    return pa.table(
        {
            "cluster": which + 1,
            "n_rows": sizes[which],
            "cohesion": pa.array(cohesion[which], from_pandas=True),
            "output": model.outputs["output"].take(output),
            "mean_prediction": means.ravel(),
        }
    )


def _traits(job: Job, chunk: Chunk, cluster: np.ndarray) -> pa.Table:
    def feature_values(position: int) -> pa.Table:
        numbers, texts = chunk.features[position]
        return pa.table(
            {
                "cluster": cluster + 1,
                "position": np.full(len(chunk), position, np.int32),
                "value": pa.array(numbers, from_pandas=True) if texts is None else pa.nulls(len(chunk), pa.float64()),
                "value_text": pa.nulls(len(chunk), pa.string()) if texts is None else texts.cast(pa.string()),
            }
        )

    found, positions, step = [], range(len(chunk.features)), max(1, MAX_HELD_VALUES // len(chunk))
    for start in positions[::step]:
        with job.session.exposing(fql_values=pa.concat_tables(map(feature_values, positions[start : start + step]))):
            found.append(job.session.arrow("from fql_private.cluster_traits('fql_values')"))
    return pa.concat_tables(found)
