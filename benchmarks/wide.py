"""Every feature through every interface, on a model that nothing was tuned to.

Usage: python benchmarks/wide.py [feature ...]
"""

import subprocess
import sys
import tempfile
from pathlib import Path

import pandas as pd
from sklearn.ensemble import HistGradientBoostingClassifier

import forestql
from harness import DATA, seconds

COLUMNS = "age workclass weight education years married job relation race sex gain loss hours country income"
SIZES = [1, 1_000, 1_000_000]
MOST_IN_SQL = 1_000  # For the macros that walk trees.

# A feature -> its Python call, its SQL and its command. `t` is a table of rows, and `t`_why their explanations.
FEATURES = {
    "split_stats": (lambda f, t: f.split_stats(), "fql.split_stats", "splits {s}"),
    "threshold_histogram": (
        lambda f, t: f.threshold_histogram("age"),
        "fql.threshold_histogram('m', 'age')",
        "thresholds {s} age",
    ),
    "interactions": (lambda f, t: f.interactions(), "fql.interactions", None),
    "predict": (
        lambda f, t: f.predict(t, "id"),
        "fql.predict('m', '{t}', 'id')",
        "predict {s} {t} --key id --into out",
    ),
    "explain": (
        lambda f, t: f.explain(t, "id"),
        "fql.explain('m', '{t}', 'id')",
        "explain {s} {t} --key id --into out",
    ),
    "average_contributions": (
        lambda f, t: f.average_contributions(t),
        "fql.average_contributions('m', '{t}')",
        "explain {s} {t} --average",
    ),
    "shap": (lambda f, t: f.explain(t, "id", method="shap"), None, "explain {s} {t} --key id --method shap --into out"),
    "partial_dependence": (
        lambda f, t: f.partial_dependence(t, "age"),
        "fql.partial_dependence('m', '{t}', 'age')",
        "dependence {s} {t} --feature age",
    ),
    "permutation_importance": (
        lambda f, t: f.permutation_importance(t, "income", repeats=1),
        None,
        "importance {s} {t} --target income --repeats 1",
    ),
    "reasons": (lambda f, t: f.reasons(f"{t}_why"), "fql.reasons('{t}_why')", None),
    "drivers": (
        lambda f, t: f.drivers(f"{t}_why", t, "id", segment="job"),
        "fql.drivers('{t}_why', '{t}', 'id', 'job')",
        None,
    ),
}
NEED_NO_ROWS = {"split_stats", "threshold_histogram", "interactions"}


def build(store):
    """Adult, with its eight categories and their gaps, under 100 rounds of HistGradientBoosting."""
    rows = pd.read_csv(DATA / "adult.data", names=COLUMNS.split(), skipinitialspace=True, na_values="?")
    features = rows.drop(columns="income")
    features = features.astype(dict.fromkeys(features.select_dtypes(exclude="number"), "category"))
    model = HistGradientBoostingClassifier(early_stopping=False, random_state=0).fit(features, rows.income)
    with forestql.connect(store) as db:
        forest = db.add(model, "m")
        for size in SIZES:
            sample = rows.sample(size, replace=True, random_state=0, ignore_index=True).reset_index(names="id")
            db.connection.from_df(sample).create(f"t{size}")
            forest.explain(f"t{size}", "id", into=f"t{size}_why")


def measure(store, name, size):
    """Seconds in Python, in SQL, and as a command from a cold start."""
    call, query, command = FEATURES[name]
    table, tries = f"t{size}", 1 if size == SIZES[-1] else 2
    with forestql.connect(store, read_only=True) as db:
        forest = db["m"]
        call(forest, "t1000")
        times = [seconds(lambda: call(forest, table), tries), None, None]
        if query and (size <= MOST_IN_SQL or "_why" in query):
            times[1] = seconds(lambda: db.connection.sql("from " + query.format(t=table)).to_arrow_table(), tries)
    if command:
        words = [sys.executable, "-m", "forestql_cli", *command.format(s=store, t=table).split()]
        times[2] = seconds(lambda: subprocess.run(words, check=True, capture_output=True), 1)
    return times


def main():
    with tempfile.TemporaryDirectory() as folder:
        store = Path(folder) / "wide.duckdb"
        build(store)
        print("| feature | rows | Python | SQL | command |\n|---|---|---|---|---|")
        for name in sys.argv[1:] or FEATURES:
            # One row cannot be shuffled.
            for size in [0] if name in NEED_NO_ROWS else SIZES[name == "permutation_importance" :]:
                cells = ["" if each is None else f"{each:.2g} s" for each in measure(store, name, size)]
                print(f"| `{name}` | {f'{size:,}' if size else ''} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
