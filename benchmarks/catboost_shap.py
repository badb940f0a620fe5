"""Exact SHAP for CatBoost's models, beside its own. Both use every core. Adding a model and compiling are not timed."""

from functools import partial

import catboost
import numpy as np
import pandas as pd

import forestql
from harness import compare, news, news_rows, run, seconds

FLOOR = 2


def with_categories(rows: pd.DataFrame) -> pd.DataFrame:
    """The columns that flag an article's channel and weekday, as two columns of labels."""
    for name, prefix in {"channel": "data_channel_is_", "weekday": "weekday_is_"}.items():
        flags = rows.filter(like=prefix)
        rows = rows.drop(columns=flags.columns).assign(**{name: flags.idxmax(axis=1)})
    return rows


def measure(title: str, sizes: list[int], *, categories: bool = False, **settings: object) -> None:
    prepare = with_categories if categories else pd.DataFrame
    labels = ["channel", "weekday"] if categories else None
    training, target = prepare(news()[0]), news()[1]
    model = catboost.CatBoostClassifier(
        cat_features=labels, max_ctr_complexity=1, verbose=0, allow_writing_files=False, **settings
    ).fit(training, target)
    explain = partial(forestql.connect().add(model, rows=training).explain, method="shap")

    def theirs(rows: pd.DataFrame) -> np.ndarray:
        return model.get_feature_importance(catboost.Pool(rows, cat_features=labels), type="ShapValues")

    if "grow_policy" not in settings:  # Otherwise CatBoost's own values may not add up to the score.
        np.testing.assert_allclose(explain(training[:20]).contribution, theirs(training[:20]).ravel(), atol=1e-9)
    for size in sizes:
        rows = prepare(news_rows(size))
        times = seconds(lambda: theirs(rows)), seconds(lambda: explain(rows))
        compare(f"SHAP, {title}, {size:,} rows", "CatBoost", *times, FLOOR)


def default() -> None:
    measure("1,000 trees of depth 6", [100, 10_000, 100_000])


def small() -> None:
    measure("100 trees of depth 4", [100, 10_000, 100_000], iterations=100, depth=4)


def deep() -> None:
    measure("100 trees of depth 8", [100, 100_000], iterations=100, depth=8)


def categories() -> None:
    measure("300 trees with categories", [100, 100_000], categories=True, iterations=300)


def depthwise() -> None:
    measure("100 depthwise trees", [100, 2_000], iterations=100, grow_policy="Depthwise")


if __name__ == "__main__":
    run(default, small, deep, categories, depthwise)
