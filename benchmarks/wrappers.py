"""Wrappers against the models inside them. Usage: python benchmarks/wrappers.py [part ...]"""

import warnings

import lightgbm
import numpy as np
import pandas as pd
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import TransformedTargetRegressor
from sklearn.ensemble import RandomForestClassifier, VotingClassifier

import forestql
from harness import compare, news, news_rows, run, seconds

FLOOR = 1 / 1.25  # A wrapper may add a quarter.
TRAINING_ROWS = 10_000
N_ROWS = {"path": 20_000, "shap": 2_000}
N_SQL_ROWS = 1_000


def booster(kind=lightgbm.LGBMClassifier):
    return kind(verbose=-1)


def forest():
    return RandomForestClassifier(100, max_depth=8, n_jobs=-1, random_state=0)


def measure(name, wrapper, target, inside):
    """`inside` gives the fitted wrapper's models. Each is explained on the prediction scale, as the wrapper is."""
    with warnings.catch_warnings(action="ignore"):
        wrapper.fit(news()[0][:TRAINING_ROWS], target[:TRAINING_ROWS])
    db = forestql.connect()
    whole, parts = db.add(wrapper, "whole"), [db.add(each, f"part {at}") for at, each in enumerate(inside(wrapper))]
    db.connection.from_df(news_rows(N_SQL_ROWS).reset_index(names="id")).create("articles")

    def time(work, explain):
        for each in (whole, *parts):
            explain(each)  # Compiles the kernels.
        theirs = sum(seconds(lambda part=part: explain(part)) for part in parts)
        compare(f"{work}, {name}", "the models inside", theirs, seconds(lambda: explain(whole)), FLOOR)

    for method, count in N_ROWS.items():
        rows = news_rows(count)
        time(
            f"`explain`, {method}, {count:,} rows",
            lambda model, rows=rows, method=method: model.explain(rows, method=method, scale="prediction"),
        )
    query = "select sum(contribution) from fql.explain('{}', 'articles', 'id', scale := 'prediction')"
    time(f"`fql.explain`, {N_SQL_ROWS:,} rows", lambda model: db.sql(query.format(model.name)))


def calibrated_models(wrapper):
    return [pair.estimator for pair in wrapper.calibrated_classifiers_]


def calibration():
    popular = news()[1]
    for name, model in {
        "one isotonic LightGBM": CalibratedClassifierCV(booster(), method="isotonic", cv=2, ensemble=False),
        "five isotonic LightGBMs": CalibratedClassifierCV(booster(), method="isotonic"),
        "five sigmoid forests": CalibratedClassifierCV(forest()),
    }.items():
        measure(name, model, popular, calibrated_models)


def classes():
    length = pd.qcut(news()[0].n_tokens_content * (1 + news()[1]), 3, labels=False)
    measure("five sigmoid LightGBMs of three classes", CalibratedClassifierCV(booster()), length, calibrated_models)


def target():
    model = TransformedTargetRegressor(booster(lightgbm.LGBMRegressor), func=np.log1p, inverse_func=np.expm1)
    measure("log1p target", model, news()[0].num_hrefs * (1 + news()[1]), lambda fitted: [fitted.regressor_])


def voting():
    model = VotingClassifier([("forest", forest()), ("booster", booster())], voting="soft")
    measure("a vote of a forest and LightGBM", model, news()[1], lambda fitted: fitted.estimators_)


if __name__ == "__main__":
    run(calibration, classes, target, voting)
