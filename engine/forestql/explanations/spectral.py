"""Spectral clustering of rows by their leaves, in time and memory that grow with rows times trees.

Picture a walk that goes from a row to another in the same leaf of some tree. A cluster is a set of rows that the
walk seldom leaves, and each such set gives the walk an eigenvalue near 1.
"""

import warnings
from collections.abc import Callable

import numpy as np
from scipy.sparse.linalg import lobpcg
from sklearn.cluster import KMeans

# Multiplies vectors, as rows by columns, by the affinity matrix: for each row, the sum over trees of the mean vector of
# the other rows in its leaf.
Affinity = Callable[[np.ndarray], np.ndarray]

MAX_FOUND = 12  # The most clusters looked for when no number is given.
ROUNDS = 20
# The walk must leave the best next cluster this many times as readily as the last. Rows that lie evenly along a
# line, which has no clusters, reach 4.
MIN_EIGENGAP = 8.0
MIN_ESCAPE = 1e-3  # Rates of leaving below this are beyond what ROUNDS rounds can tell apart.


def cluster(affinity: Affinity, n_rows: int, n_clusters: int | None, seed: int) -> np.ndarray:
    """Each row's cluster, from 0 for the largest. With no `n_clusters`, as many as stand clearly apart."""
    degrees = affinity(np.ones((n_rows, 1)))
    if n_clusters == 1 or not degrees.any():
        return np.zeros(n_rows, np.int32)
    # Without a floor, two stray rows that meet in one leaf and are otherwise alone would be a perfect cluster.
    scale = np.maximum(degrees, degrees.mean() / 2) ** -0.5
    values, vectors = _leading(
        lambda block: scale * affinity(scale * block), n_rows, (n_clusters or MAX_FOUND) + 4, seed
    )
    # Eigenvalues that are not positive tell apart rows that are alike, and even those that are the same.
    count = min(n_clusters or _natural_count(values), np.count_nonzero(values > 1e-6))
    embedding = vectors[:, :count] / np.linalg.norm(vectors[:, :count], axis=1, keepdims=True).clip(min=1e-12)
    found = KMeans(count, n_init=4, random_state=seed).fit_predict(embedding)
    _, first_rows, found, sizes = np.unique(found, return_index=True, return_inverse=True, return_counts=True)
    return np.lexsort((first_rows, -sizes)).argsort().astype(np.int32)[found]


def _leading(walk: Affinity, n_rows: int, count: int, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """The largest eigenvalues, in falling order, and their vectors."""
    if n_rows <= 5 * count:  # Too few for lobpcg.
        values, vectors = np.linalg.eigh(walk(np.eye(n_rows)))
    else:
        start = np.random.default_rng(seed).normal(size=(n_rows, count))
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # The rounds are few on purpose.
            values, vectors = lobpcg(walk, start, maxiter=ROUNDS, tol=1e-3)
    order = np.argsort(-values)[:count]
    return values[order], vectors[:, order]


def _natural_count(values: np.ndarray) -> int:
    escapes = (1 - values[1 : MAX_FOUND + 1]).clip(min=MIN_ESCAPE)
    eigengaps = escapes[1:] / escapes[:-1]
    return int(eigengaps.argmax()) + 2 if eigengaps.max(initial=0) >= MIN_EIGENGAP else 1
