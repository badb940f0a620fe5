"""Every feature through every interface, on a model that nothing was tuned to.

Usage: python benchmarks/wide.py [feature ...]
"""

import contextlib
import subprocess
import sys
import tempfile

import pandas as pd
from sklearn.ensemble import HistGradientBoostingClassifier

import forestql
from catalogue import FEATURES, Feature, add_table, in_python, in_sql
from harness import DATA, seconds

COLUMNS = "a workclass weight education years married c relation race sex gain loss b country y"
SIZES = [1, 1_000, 1_000_000]
STORE = "wide.duckdb"
FEATURES = FEATURES | {
    f"explain, {given} to {written}": Feature(
        lambda m, t, given=given: m.explain(f"{t}.{given}", "id"),
        None,
        f"explain {{t}}.{given} --key id --out out.{written} --replace",
    )
    for given, written in [("csv", "csv"), ("parquet", "parquet"), ("csv", "json")]
}
NEED_SEVERAL_ROWS = {
    "permutation_importance",
    "redundant_features",
    "interaction_strength",
    "row_clusters",
    "weak_segments",
}
# With a million rows, these would take minutes in SQL.
ONLY_FEW_IN_SQL = {
    "shap",
    "flips",
    "partial_dependence",
    "similar_rows",
    "compare_decisions",
    "monotonicity, with rows",
}


def adult():
    """With its categories and missing values. `a` is age, `b` hours, `c` job, and `y` the target."""
    rows = pd.read_csv(DATA / "adult.data", names=COLUMNS.split(), skipinitialspace=True, na_values="?")
    return rows.assign(y=(rows.y == ">50K").astype(int))


def boosted(rows, rounds=100):
    features = rows.drop(columns="y")
    features = features.astype(dict.fromkeys(features.select_dtypes(exclude="number"), "category"))
    return HistGradientBoostingClassifier(max_iter=rounds, early_stopping=False).fit(features, rows.y)


def build():
    rows = adult()
    with forestql.connect(STORE) as db:
        db.add(boosted(rows), "m")
        db.add(boosted(rows, 50), "other")
        add_table(db, "background", rows[-100:])
        for size in SIZES:
            add_table(db, f"t{size}", rows.sample(size, replace=True, random_state=0))
            db.sql(f"copy t{size} to 't{size}.csv'; copy t{size} to 't{size}.parquet'")


def whole_store_work():
    """The store holds 30 million rows of explanations by now, and the last result that a command stored."""
    for name, line in {
        "fit, 1,000 rows": "fit new.duckdb t1000.csv --target y --drop id",
        "publish, snapshot": f"publish {STORE} snapshot.duckdb",
        "publish, Parquet": f"publish {STORE} folder",
    }.items():
        print(f"| {name} | | | {cell([cold(line.split())])} |", flush=True)


def cold(line):
    words = [sys.executable, "-m", "forestql_cli", *line]
    return seconds(lambda: subprocess.run(words, check=True, capture_output=True), 1)


def measure(name, size):
    """Seconds in Python, in SQL, and as a command from a cold start."""
    feature, table, tries = FEATURES[name], f"t{size}", 1 if size == SIZES[-1] else 2
    times = [None, None, None]
    with forestql.connect(STORE, read_only=True) as db:
        in_python(db, feature, "t1000")
        times[0] = seconds(lambda: in_python(db, feature, table), tries)
        if feature.sql and not (size == SIZES[-1] and name in ONLY_FEW_IN_SQL):
            times[1] = seconds(lambda: in_sql(db, feature, table), tries)
    if feature.command:
        command, *words = feature.command.format(t=table).split()
        line = [command, STORE, *words, "--model", "m"]
    elif times[1] and times[1] < 10:  # Past that, the command's own second is lost in the noise.
        line = ["sql", STORE, "from " + feature.sql.format(t=table), "--out", "out.parquet", "--replace"]
    else:
        return times
    return [*times[:2], cold(line)]


def cell(times):
    return " / ".join(f"{float(f'{each:.2g}'):g}" if each else "-" for each in times) if any(times) else ""


def main():
    build()
    print("| feature | Python | SQL | command |\n|---|---|---|---|")
    for name in sys.argv[1:] or FEATURES:
        sizes = SIZES[:1] if FEATURES[name].reads == "trees" else SIZES
        times = [[None] * 3 if size == 1 and name in NEED_SEVERAL_ROWS else measure(name, size) for size in sizes]
        print(f"| {name} | {' | '.join(map(cell, zip(*times, strict=True)))} |", flush=True)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        main()
        whole_store_work()
