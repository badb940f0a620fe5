"""Adding, summarising, scoring and explaining random forests. Usage: python benchmarks/forests.py [part ...]"""

import subprocess
import sys
import tempfile
import warnings
from pathlib import Path

import numpy as np
import pandas as pd

import forestql
from harness import compare, fit_news, news_forest, news_rows, run, seconds

FOLDER = tempfile.TemporaryDirectory()
warnings.simplefilter("ignore", UserWarning)  # treeinterpreter drops the column names that scikit-learn expects.


# VmHWM is the process's own peak. getrusage would report the parent's, if that was higher.
STREAM = """
import re, sys, time, forestql
with forestql.connect(sys.argv[1]) as db:
    start = time.perf_counter()
    db["model"].explain(sys.argv[2], "id", into="why", replace=True)
peak = re.search("VmHWM:(.*)kB", open("/proc/self/status").read())[1]
print(f"{time.perf_counter() - start:.1f} {int(peak) * 1024 / 1e9:.2f}")
"""


def on_disk(name):
    return forestql.connect(Path(FOLDER.name) / f"{name}.duckdb")


def bulk():
    import shap

    rows = news_rows(100_000)
    month = rows.assign(month=pd.Timestamp("2024-03-01"))
    for name, stored_floor in (("shallow", 3), ("deep", 3)):
        model = news_forest(name)
        with on_disk(f"bulk_{name}") as db:
            forest, explainer = db.add(model), shap.TreeExplainer(model)
            forest.explain(rows[:1])  # Compiles the kernels.
            theirs = seconds(lambda: explainer.shap_values(rows, approximate=True))
            for work, ours, floor in (
                ("`explain` to a DataFrame", lambda: forest.explain(rows), 6),
                ("`average_contributions`", lambda: forest.average_contributions(rows), 6),
                ("`explain(into=)` on disk", lambda: forest.explain(rows, into="why", replace=True), stored_floor),
                (
                    "the same with `period=`",
                    lambda: forest.explain(month, period="month", into="h", replace=True),
                    None,
                ),
            ):
                compare(f"{work}, 100,000 rows, {name}", "shap, approximate", theirs, seconds(ours), floor)
            theirs, ours = seconds(lambda: model.predict_proba(rows), 5), seconds(lambda: forest.predict(rows), 5)
            compare(f"`predict`, 100,000 rows, {name}", "scikit-learn, both cores", theirs, ours, 2)


def one_row():
    from treeinterpreter import treeinterpreter

    model, row = news_forest("deep"), news_rows(1)
    with on_disk("one_row") as db:
        forest, theirs = db.add(model), seconds(lambda: treeinterpreter.predict(model, row.to_numpy()))
        compare("one row in Python, deep", "treeinterpreter", theirs, seconds(lambda: forest.explain(row)), 20)


def split_table(model):
    """Every split of a forest, the way one would get it with numpy and pandas."""
    parts = []
    for number, tree in enumerate(member.tree_ for member in model.estimators_):
        inner = np.flatnonzero(tree.children_left >= 0)
        left, right = tree.children_left[inner], tree.children_right[inner]
        total, value = tree.weighted_n_node_samples * tree.impurity, tree.value[:, 0, 1]
        parts.append(
            {
                "tree": np.full(len(inner), number),
                "feature": tree.feature[inner],
                "threshold": tree.threshold[inner],
                "depth": tree.compute_node_depths()[inner] - 1,
                "gain": total[inner] - total[left] - total[right],
                "greater": value[right] > value[left],
            }
        )
    return pd.DataFrame({name: np.concatenate([part[name] for part in parts]) for name in parts[0]})


def pandas_histograms(model):
    splits = split_table(model)
    ends = splits.groupby("feature").threshold.agg(["min", "max"]).loc[splits.feature].to_numpy().T
    bins = np.nan_to_num(20 * (splits.threshold - ends[0]) / (ends[1] - ends[0])).clip(0, 19).astype(int)
    return splits.assign(bin=bins).groupby(["feature", "greater", "bin"]).gain.agg(["size", "sum"])


def pandas_split_stats(model):
    trees = (
        split_table(model)
        .groupby(["feature", "tree"])
        .agg(n=("gain", "size"), gain=("gain", "sum"), depth=("depth", "min"))
    )
    trees = trees.assign(root=trees.depth == 0, share=trees.gain / trees.groupby("tree").gain.transform("sum"))
    return trees.groupby("feature").agg(
        {"n": ["sum", "size"], "gain": "sum", "depth": "mean", "root": "sum", "share": "sum"}
    )


def structure():
    model = news_forest("unpruned")
    with on_disk("structure") as db:
        db.add(news_forest("shallow"), "warm-up")
        ours = seconds(lambda: db.add(model), 1)
        compare("`add`, unpruned, on disk", "fitting it", seconds(lambda: fit_news("unpruned"), 1), ours, 1)
        forest = db["model"]
        for work, peer, ours in (
            ("all histograms", pandas_histograms, forest.threshold_histograms),
            ("`split_stats`", pandas_split_stats, forest.split_stats),
        ):
            compare(f"{work}, unpruned", "numpy and pandas", seconds(lambda: peer(model)), seconds(ours), 3)


def streaming():
    """Each size in a process of its own, so that its peak memory is its own."""
    store = Path(FOLDER.name) / "streaming.duckdb"
    with forestql.connect(store) as db:
        db.add(news_forest("shallow"))
        db.connection.register("sample", news_rows(39_000))
        for count in (1_000_000, 5_000_000):
            rows = f"select row_number() over () as id, sample.* from range(129), sample limit {count}"
            db.connection.sql(rows).write_parquet(f"{FOLDER.name}/{count}.parquet")
    for count in (1_000_000, 5_000_000):
        command = [sys.executable, "-c", STREAM, store, f"{FOLDER.name}/{count}.parquet"]
        taken, peak = subprocess.run(command, check=True, capture_output=True, text=True).stdout.split()[-2:]
        print(f"explain(into=), {count:,} rows from Parquet, shallow: {taken} s, peak {peak} GB", flush=True)


if __name__ == "__main__":
    run(bulk, one_row, structure, streaming)
