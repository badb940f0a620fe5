"""The whole report, beside three of scikit-learn's dependence curves on the same 39,000 rows."""

import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.ensemble import RandomForestClassifier
from sklearn.inspection import partial_dependence

import forestql
import harness

FEATURE = "kw_avg_avg"
POINTS = 50  # As many as the report's curves have; scikit-learn's default is 100.


def deep() -> None:
    rows, target = harness.news()
    model, floats = harness.news_forest("deep"), rows.astype(float)
    with forestql.connect() as db, tempfile.TemporaryDirectory() as folder:
        forest, path = db.add(model), Path(folder) / "report.html"
        forest.report(path, rows[:50], target[:50], features=FEATURE)  # Compiles the kernels.
        ours = harness.seconds(lambda: forest.report(path, rows, target), 1)
        size = path.stat().st_size
    # Any curve costs scikit-learn one prediction of all rows for each point, so one is timed and counted thrice.
    curve = harness.seconds(lambda: partial_dependence(model, floats, [FEATURE], grid_resolution=POINTS), 1)
    harness.compare(f"report, deep, 39,000 rows ({size / 1e6:.2f} MB)", "scikit-learn, 3 curves", 3 * curve, ours, 1)


def parts() -> None:
    """What the review adds: the same rows without a target, and with earlier rows and groups as well."""
    rows, target = harness.news()
    with forestql.connect() as db, tempfile.TemporaryDirectory() as folder:
        forest = db.add(harness.news_forest("deep"))
        forest.report(Path(folder) / "report.html", rows[:50], target[:50], features=FEATURE, reference=rows[:50])
        _alone("no target, deep, 39,000 rows", forest, rows)
        _alone("by and reference, deep, 39,000 rows", forest, rows, target, by="is_weekend", reference=rows[:10_000])


def others() -> None:
    """With no peer: every row averaged, SHAP, and a million rows."""
    rows, target = harness.news()
    many = np.arange(1_000_000) % len(rows)
    with forestql.connect() as db:
        forest = db.add(harness.news_forest("deep"))
        _alone("no sampling, deep, 39,000 rows", forest, rows, target, sample=len(rows))
        _alone("SHAP, deep, 39,000 rows", forest, rows, target, method="shap")
        _alone("deep, 1,000,000 rows", forest, rows.iloc[many].reset_index(drop=True), target.to_numpy()[many])


def widest() -> None:
    """Models at the limits of what a report holds, on noise, which packs worst."""
    rows = pd.DataFrame(np.random.default_rng(0).normal(size=(5_000, 600))).add_prefix("a_feature_with_a_long_name_")
    for n_features, n_classes in ((200, 2), (600, 2), (200, 30)):
        own, target = rows.iloc[:, :n_features], np.arange(len(rows)) % n_classes
        with forestql.connect() as db:
            forest = db.add(RandomForestClassifier(30, max_depth=10, random_state=0, n_jobs=-1).fit(own, target))
            _alone(f"{n_features} features, {n_classes} classes", forest, own, target)


def _alone(work: str, forest: forestql.Forest, *arguments, **options) -> None:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "report.html"
        seconds = harness.seconds(lambda: forest.report(path, *arguments, **options), 1)
        print(f"| report, {work} ({path.stat().st_size / 1e6:.2f} MB) | | | {seconds:.3g} s | | |", flush=True)


if __name__ == "__main__":
    harness.run(deep, parts, others, widest)
