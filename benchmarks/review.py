"""A review of all 336,776 flights, against pandas and scikit-learn. Usage: python benchmarks/review.py"""

from collections.abc import Iterator
from functools import cache

import numpy as np
import pandas as pd
from lightgbm import LGBMClassifier
from scipy import stats
from sklearn import metrics
from sklearn.calibration import calibration_curve

import forestql
import questions
from harness import compare, run, seconds
from questions import LABELS, NUMBERS

FEATURES = NUMBERS + LABELS


@cache
def flights() -> pd.DataFrame:
    return questions.flights().astype(dict.fromkeys(LABELS, "category"))


@cache
def booster() -> LGBMClassifier:
    rows = flights().sample(50_000, random_state=0)
    return LGBMClassifier(verbose=-1).fit(rows[FEATURES], rows.late)


@cache
def store() -> forestql.Database:
    db = forestql.connect(progress=False)
    db.add(booster(), "LightGBM")
    db.add(questions.model(), "forest")
    return db


def by_scikit_learn(late: np.ndarray, shares: np.ndarray) -> dict[str, float]:
    """The rates all come from one confusion matrix, which is several times as fast as calling a function for each."""
    tn, fp, fn, tp = np.bincount(2 * late + (shares > 0.5), minlength=4)
    observed, predicted = calibration_curve(late, shares, n_bins=10, strategy="quantile")
    return {
        "auc": metrics.roc_auc_score(late, shares),
        "average_precision": metrics.average_precision_score(late, shares),
        "log_loss": metrics.log_loss(late, shares),
        "brier": metrics.brier_score_loss(late, shares),
        "calibration_error": np.abs(observed - predicted).mean(),
        "accuracy": (tp + tn) / len(late),
        "precision": tp / (tp + fp),
        "recall": tp / (tp + fn),
        "false_positive_rate": fp / (fp + tn),
        "bias": shares.mean() - late.mean(),
    }


def by_month(scored: pd.DataFrame) -> pd.DataFrame:
    months = scored.groupby("month")
    return pd.DataFrame({month: by_scikit_learn(own.late.values, own.prediction.values) for month, own in months})


def performance() -> None:
    rows = flights()
    for name, model in ("LightGBM", booster()), ("forest", questions.model()):

        def theirs() -> pd.DataFrame:
            return by_month(rows[["month", "late"]].assign(prediction=model.predict_proba(rows[FEATURES])[:, 1]))

        def ours() -> pd.DataFrame:
            return store()[name].performance(rows, "late", by="month")

        np.testing.assert_allclose(ours().query("metric == 'auc'").value, theirs().loc["auc"], atol=1e-9)
        compare(f"performance by month, {name}", "predict_proba, scikit-learn", seconds(theirs), seconds(ours), 2)


def history() -> None:
    db = store()
    db["LightGBM"].predict(flights(), "flight_id", keep=["month", "late"], into="scored", replace=True)
    theirs = seconds(lambda: by_month(db.sql("select month, late, prediction from scored")))
    ours = seconds(lambda: db.sql("from fql.performance(null, 'scored', 'late', segment := 'month', stored := true)"))
    compare("stored predictions by month, in SQL", "a query, scikit-learn", theirs, ours, 2)


def masks(node: dict, columns: dict[str, np.ndarray], above: np.ndarray | bool, depth: int) -> Iterator[np.ndarray]:
    """The rows of each of a LightGBM tree's upper nodes."""
    if depth and "split_feature" in node:
        values = columns[FEATURES[node["split_feature"]]]
        if node["decision_type"] == "==":
            goes_left = np.isin(values, list(map(int, node["threshold"].split("||"))), kind="table")
        else:
            goes_left = ~(values > node["threshold"]) if node["default_left"] else values <= node["threshold"]
        for child, own in (node["left_child"], above & goes_left), (node["right_child"], above & ~goes_left):
            yield own
            yield from masks(child, columns, own, depth - 1)


def weak_segments() -> None:
    rows = flights()

    def theirs() -> list[float]:
        """It neither merges rules that overlap nor puts them into words."""
        loss = (booster().predict_proba(rows[FEATURES])[:, 1] - rows.late.values) ** 2
        columns = {name: (rows[name].cat.codes if name in LABELS else rows[name]).to_numpy() for name in FEATURES}
        is_choosing = np.random.default_rng(0).random(len(rows)) < 0.5
        excess = np.where(is_choosing, loss - loss[is_choosing].mean(), 0)
        trees = booster().booster_.dump_model()["tree_info"]
        rules = [own for tree in trees for own in masks(tree["tree_structure"], columns, True, 3)]
        best = np.argsort([-(excess @ own) / np.sqrt(np.count_nonzero(own) + 1) for own in rules])[:20]
        tests = ((loss[rules[at] & ~is_choosing], loss[~rules[at] & ~is_choosing]) for at in best)
        return [stats.ttest_ind(*sides, equal_var=False).pvalue for sides in tests]

    ours = seconds(lambda: store()["LightGBM"].weak_segments(rows, "late"))
    compare("weak segments, LightGBM", "predict_proba, NumPy masks", seconds(theirs), ours, 2)


def stability() -> None:
    before, after = flights().query("month <= 6"), flights().query("month > 6")

    def shares(values: pd.Series, edges: np.ndarray | None) -> pd.Series:
        return (values if edges is None else pd.cut(values, edges)).value_counts(normalize=True, dropna=False)

    def theirs() -> dict[str, float]:
        splits, found = booster().booster_.trees_to_dataframe(), {}
        for name in FEATURES:
            cuts = splits.query("split_feature == @name").groupby("threshold").split_gain.sum().nlargest(9)
            edges = None if name in LABELS else np.sort([-np.inf, *cuts.index, np.inf])
            p, q = (shares(rows[name], edges).clip(lower=1e-6) for rows in (before, after))
            found[name] = ((q - p) * np.log(q / p)).sum()
        return found

    ours = seconds(lambda: store()["LightGBM"].stability(before, after))
    compare("stability, LightGBM", "trees_to_dataframe, pandas.cut", seconds(theirs), ours, 2)


if __name__ == "__main__":
    run(performance, history, weak_segments, stability)
