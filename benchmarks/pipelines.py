"""Explaining Pipelines and boosters on raw tables. Usage: python benchmarks/pipelines.py [part ...]"""

import lightgbm
import numpy as np
import pandas as pd
import shap
import xgboost
from sklearn.compose import make_column_transformer
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

import forestql
from harness import DATA, compare, news, news_rows, run, seconds

NUMBERS = ["month", "day", "sched_dep_time", "dep_delay", "distance"]
LABELS = ["carrier", "origin", "dest"]


def flights():
    """100,000 flights, and whether each arrived over 15 minutes late."""
    rows = pd.read_csv(DATA / "nycflights13" / "flights.csv.gz").sample(100_000, random_state=0, ignore_index=True)
    return rows[NUMBERS + LABELS], rows.arr_delay > 15


def pipeline():
    rows, late = flights()
    encoder = make_column_transformer(
        (make_pipeline(SimpleImputer(), StandardScaler()), NUMBERS),
        (OneHotEncoder(handle_unknown="ignore", sparse_output=False), LABELS),
    )
    for name, settings in (("depth 8", {"max_depth": 8}), ("deep", {"min_samples_leaf": 5})):
        forest = RandomForestClassifier(100, n_jobs=-1, random_state=0, **settings)
        model = make_pipeline(encoder, forest).fit(rows[:30_000], late[:30_000])
        widths = [1] * len(NUMBERS) + [len(labels) for labels in encoder.transformers_[1][1].categories_]
        starts, explainer = np.cumsum([0, *widths[:-1]]), shap.TreeExplainer(forest)
        theirs = seconds(
            lambda: np.add.reduceat(
                explainer.shap_values(encoder.transform(rows), approximate=True)[..., 1], starts, axis=1
            )
        )
        stored = forestql.connect().add(model)
        stored.explain(rows[:1])  # Compiles the kernels.
        ours = seconds(lambda: stored.explain(rows))
        compare(
            f"`explain`, 100,000 flights, one-hot Pipeline, {name}", "transform, shap approximate, sum", theirs, ours, 5
        )


def booster_cases():
    """Each data set's name, its training rows and target, and 100,000 rows to score."""
    trips, late = flights()
    trips = trips.astype(dict.fromkeys(LABELS, "category"))
    return ("flights", (trips, late), trips), ("articles", news(), news_rows(100_000))


def boosted():
    for name, training, rows in booster_cases():
        model = xgboost.XGBClassifier(n_estimators=100, max_depth=6, enable_categorical=True).fit(*training)
        booster, stored = model.get_booster(), forestql.connect().add(model)
        theirs = seconds(
            lambda: booster.predict(
                xgboost.DMatrix(rows, enable_categorical=True), pred_contribs=True, approx_contribs=True
            )
        )
        stored.explain(rows[:1])  # Compiles the kernels.
        ours = seconds(lambda: stored.explain(rows))
        compare(f"`explain`, 100,000 {name}, XGBoost of depth 6", "XGBoost `approx_contribs`", theirs, ours, 2)


def predictions():
    """Each library's own predict_proba, with its default settings."""
    for name, training, rows in booster_cases():
        for model in (
            xgboost.XGBClassifier(enable_categorical=True),
            lightgbm.LGBMClassifier(verbose=-1),
            HistGradientBoostingClassifier(early_stopping=False),
        ):
            stored = forestql.connect().add(model.fit(*training))
            theirs, ours = seconds(lambda: model.predict_proba(rows)), seconds(lambda: stored.predict(rows))
            compare(f"`predict`, 100,000 {name}", type(model).__name__, theirs, ours)


if __name__ == "__main__":
    run(pipeline, boosted, predictions)
