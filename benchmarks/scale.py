"""How time and memory grow when one thing at a time gets ten times as large. It reads memory as Linux shows it.

Usage: python benchmarks/scale.py [feature ...]
"""

import contextlib
import re
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.compose import make_column_transformer
from sklearn.ensemble import RandomForestClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

import forestql
from catalogue import FEATURES, add_table, in_python, in_sql
from harness import seconds

USUAL = {"rows": 2_000, "trees": 100, "features": 200, "classes": 3, "labels": 500}
LARGE = {"rows": 20_000, "trees": 1_000, "features": 2_000, "classes": 26, "labels": 5_000}
TRAINING_ROWS = 20_000
ON_FEW_ROWS = {"shap_interactions", "flips, two changes"}


def generate(trees, features, classes, labels, **_):
    """Rows of noise, three numbers and one category of which decide the class, and a scaled, one-hot Pipeline."""
    random = np.random.default_rng(0)
    names = ["a", "b", *(f"x{index}" for index in range(features - 3))]
    rows = pd.DataFrame(random.normal(size=(TRAINING_ROWS, len(names))).round(3), columns=names)
    codes = random.integers(labels, size=TRAINING_ROWS)
    rows["c"] = np.char.add("L", codes.astype(str))
    truth = pd.qcut(rows.a + rows.b * rows.x0 + np.sin(codes), classes, labels=False)
    one_hot = OneHotEncoder(handle_unknown="ignore", sparse_output=False)
    steps = make_column_transformer((one_hot, ["c"]), remainder=StandardScaler())
    forest = RandomForestClassifier(trees, max_depth=8, max_samples=0.2, n_jobs=-1, random_state=0)
    return make_pipeline(steps, forest).fit(rows, truth), rows.assign(y=truth)


def peak_gigabytes():
    return int(re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[1]) / 1e6


def cost(work):
    """Seconds, and how far memory rose."""
    Path("/proc/self/clear_refs").write_text("5")  # Resets the peak.
    before = peak_gigabytes()
    return seconds(work, 1), peak_gigabytes() - before


def measure(shape):
    model, rows = generate(**shape)
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder), forestql.connect("scale.duckdb") as db:
        db.sql("set memory_limit = '4GB'; set max_temp_directory_size = '0MB'")  # So that a bad join order fails.
        costs = {"add": cost(lambda: db.add(model, "m"))}
        db.add(model, "other")
        for table, count in {"many": shape["rows"], "few": shape["rows"] // 10, "background": 100}.items():
            add_table(db, table, rows[:count])
        for name in sys.argv[1:] or FEATURES:
            feature = FEATURES[name]
            costs[name] = cost(lambda: in_python(db, feature, "few" if name in ON_FEW_ROWS else "many"))
            if feature.sql and feature.reads == "rows":  # Otherwise the method is that same SQL.
                costs[f"{name}, SQL"] = cost(lambda: in_sql(db, feature, "few"))
        costs["publish"] = cost(lambda: db.publish("snapshot.duckdb"))
    return costs


def main():
    measure(USUAL)  # Loads the kernels.
    usual, large = measure(USUAL), [measure(USUAL | {name: size}) for name, size in LARGE.items()]
    headers = [f"{size:,} {name}" for name, size in LARGE.items()]
    print(f"| feature | usual | {' | '.join(headers)} | most memory |\n{'|---' * (len(LARGE) + 3)}|")
    for name, (time, _) in usual.items():
        ratios = " | ".join(f"{costs[name][0] / time:.1f}x" for costs in large)
        print(f"| {name} | {time:.2g} s | {ratios} | {max(costs[name][1] for costs in large):.1f} GB |")


if __name__ == "__main__":
    main()
