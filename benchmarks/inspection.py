"""Dependence, importance, similar rows and clusters against scikit-learn, with all cores on both sides.

python benchmarks/inspection.py [part ...]
"""

import multiprocessing
import resource
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from functools import cache
from pathlib import Path

import numpy as np
from scipy import sparse
from sklearn import inspection

import forestql
from harness import compare, news, news_forest, news_rows, run, seconds

N_ROWS = 10_000
FEATURE, OTHER = "kw_avg_avg", "self_reference_min_shares"  # Important features, which are the slow ones here.


@cache
def stored(name):
    return forestql.connect().add(news_forest(name), name)


def warm(work, tries=3):
    """Without the time to compile."""
    work()
    return seconds(work, tries)


def brute(name, rows, features, points):
    """Its time for one grid point. Each point is one prediction of all rows, whatever the feature."""
    model = news_forest(name)
    return seconds(
        lambda: inspection.partial_dependence(model, rows, features, method="brute", grid_resolution=points), tries=2
    ) / points ** len(features)


def dependence():
    rows = news_rows(N_ROWS).astype(float)
    for name in ("shallow", "deep"):
        forest, each = stored(name), brute(name, rows, [FEATURE], 50)
        peer = "scikit-learn, brute"
        ours = warm(lambda forest=forest: forest.partial_dependence(rows, FEATURE))
        compare(f"dependence, one feature, {name}", peer, 50 * each, ours, 20)

        grid = {feature: np.linspace(*rows[feature].quantile([0.01, 0.99]), 50) for feature in rows}
        ours = warm(lambda forest=forest, grid=grid: forest.partial_dependence(rows, grid=grid))
        compare(f"dependence, 58 features x 50 points, {name}", f"{peer}, scaled", 58 * 50 * each, ours, 200)

        n_points = len(forest.partial_dependence(rows))  # Fewer than 58 x 50, since some columns hold only 0 and 1.
        ours = warm(lambda forest=forest: forest.partial_dependence(rows))
        compare(f"the same, default grid of {n_points:,} points, {name}", f"{peer}, scaled", n_points * each, ours, 200)

        ours = warm(lambda forest=forest: forest.dependence_surface(rows, FEATURE, OTHER))
        theirs = 400 * brute(name, rows, [FEATURE, OTHER], 5)
        compare(f"dependence, one pair, 20 x 20, {name}", f"{peer}, scaled", theirs, ours, 20)


def dependence_of_boosters():
    """woodelf averages the log-odds. For a classifier, forestql averages each row's probabilities as well."""
    from woodelf.pdp import woodelf_pdp
    from xgboost import XGBClassifier, XGBRegressor

    rows = news_rows(390_000).astype(float)
    for kind in (XGBRegressor, XGBClassifier):
        model = kind(n_estimators=100, max_depth=6).fit(*news())
        forest = forestql.connect(progress=False).add(model)
        forest.partial_dependence(rows[:100])
        theirs = seconds(lambda: woodelf_pdp(model, rows, k=50, verbose=False), 1)
        ours = seconds(lambda: forest.partial_dependence(rows))
        compare(f"dependence, all features, 390,000 rows, {kind.__name__}", "woodelf", theirs, ours, 1)


def dependence_in_sql():
    rows = news_rows(2_000).astype(float)
    for name in ("shallow", "deep"):
        with forestql.connect() as db:
            db.add(news_forest(name), name)
            db.connection.from_df(rows).create("articles")
            sql = "from fql.partial_dependence(?, 'articles', ?)"
            ours = seconds(lambda db=db, sql=sql, name=name: db.sql(sql, [name, FEATURE]))
        theirs = 50 * brute(name, rows, [FEATURE], 50)
        compare(f"dependence in pure SQL, 2,000 rows, {name}", "scikit-learn, brute", theirs, ours)


def _importance(name):
    rows = news()[0].sample(N_ROWS, random_state=0)
    model, forest, target = news_forest(name), stored(name), news()[1][rows.index]
    theirs = seconds(lambda: inspection.permutation_importance(model, rows, target, n_repeats=5), 1)
    ours = warm(lambda: forest.permutation_importance(rows, target, 5))
    compare(f"permutation importance, 5 repeats, {name}", "scikit-learn", theirs, ours, 12)


def importance_shallow():
    _importance("shallow")


def importance_deep():
    _importance("deep")


def similar():
    model, forest = news_forest("deep"), stored("deep")
    among = news_rows(100_000)
    rows = among.head(1_000)
    roots = np.cumsum([0] + [tree.tree_.node_count for tree in model.estimators_])

    def one_hot(these):
        leaves = (model.apply(these) + roots[:-1]).astype(np.int32)
        starts = np.arange(0, leaves.size + 1, leaves.shape[1], dtype=np.int32)
        return sparse.csr_array((np.ones(leaves.size, np.float32), leaves.ravel(), starts), (len(these), roots[-1]))

    def by_product():
        shared = (one_hot(among) @ one_hot(rows).T).tocsc()  # Quicker than transposing the large one.
        spans = zip(shared.indptr[:-1], shared.indptr[1:], strict=True)
        return [shared.indices[low:high][np.argpartition(-shared.data[low:high], 5)[:5]] for low, high in spans]

    ours = warm(lambda: forest.similar_rows(rows, among=among))
    compare("similar rows, 1,000 against 100,000, deep", "apply and a sparse product", seconds(by_product), ours, 3)


def _cluster(path, n_rows):
    rows = news_rows(n_rows)
    with forestql.connect(path, read_only=True) as db:
        db["deep"].row_clusters(rows.head(500), n_clusters=8)
        took = seconds(lambda: db["deep"].row_clusters(rows, n_clusters=8), 1)
    return took, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (1e9 if sys.platform == "darwin" else 1e9 / 1024)


def clusters():
    """There is no peer. Each size opens the store in a new process, whose whole peak is given."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "store.duckdb"
        with forestql.connect(path) as db:
            db.add(news_forest("deep"), "deep")
        for n_rows in (25_000, 50_000, 100_000):
            # A spawned process would inherit this one's peak.
            with ProcessPoolExecutor(1, multiprocessing.get_context("forkserver")) as pool:
                took, peak = pool.submit(_cluster, path, n_rows).result()
            print(
                f"| 8 clusters of {n_rows:,} rows, deep | none | | {took:.3g} s, {peak:.2f} GB | | 1.5 GB |", flush=True
            )


if __name__ == "__main__":
    run(dependence, dependence_of_boosters, dependence_in_sql, importance_shallow, importance_deep, similar, clusters)
