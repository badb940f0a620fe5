"""The SQL macros, from a plain read-only client. Usage: python benchmarks/sql.py [part ...]"""

import tempfile
import time
import warnings
from functools import cache
from pathlib import Path

import duckdb
import numpy as np
import pandas as pd

import forestql
from harness import DATA, compare, news_forest, news_rows, run, seconds

FOLDER = tempfile.TemporaryDirectory()
NUMBERS = ["month", "day", "hour", "distance", "seats", "precip", "visib", "humid", "pressure"]
CATEGORIES = dict.fromkeys(["carrier", "origin", "dest"], "category")
warnings.simplefilter("ignore", UserWarning)  # treeinterpreter drops the column names that scikit-learn expects.


def client(name, model, rows, sizes):
    """A connection with no forestql to a store that has the model, and a table rows_N of each size N."""
    path = Path(FOLDER.name) / f"{name}.duckdb"
    with forestql.connect(path) as db:
        db.add(model)
        db.connection.register("sample", rows)
        for size in sizes:
            repeats = f"select sample.* from range({size // len(rows) + 1}), sample limit {size}"
            db.sql(f"create table rows_{size} as select row_number() over () as id, * from ({repeats})")
    connection = duckdb.connect(path, read_only=True)
    connection.execute("set enable_progress_bar = false")
    return connection


@cache
def flights():
    """A default LightGBM classifier of late arrivals on nycflights13, and its client."""
    import lightgbm

    rows, planes, weather = (
        pd.read_csv(DATA / "nycflights13" / name) for name in ("flights.csv.gz", "planes.csv", "weather.csv")
    )
    weather = weather[["origin", "time_hour", *NUMBERS[-4:]]].drop_duplicates(["origin", "time_hour"])
    rows = rows.merge(planes[["tailnum", "seats"]], how="left").merge(weather, how="left")
    features = rows[[*NUMBERS, *CATEGORIES]]
    model = lightgbm.LGBMClassifier(verbose=-1, random_state=0).fit(features.astype(CATEGORIES), rows.arr_delay > 15)
    return model, client("flights", model, features, [1, 1_000_000])


@cache
def news(name):
    return news_forest(name), client(name, news_forest(name), news_rows(39_000), [1, 2_000, 250_000, 1_000_000])


def explain(connection, size, clause="", tries=3):
    """Seconds to plan and run the query, and to fetch its whole result as Arrow."""
    query = f"from fql.explain('model', 'rows_{size}', 'id') {clause}"
    return seconds(connection.sql(query).to_arrow_table, tries)


def bulk():
    import shap

    model, connection = flights()
    fetch = connection.sql("select * exclude (id) from rows_1000000")
    theirs = seconds(lambda: model.predict_proba(fetch.df().astype(CATEGORIES)))
    compare("explain 1,000,000 rows, flights", "fetching and `predict`", theirs, explain(connection, 1_000_000), 1 / 5)
    for name in ("shallow", "deep"):
        (model, connection), rows = news(name), news_rows(250_000)
        theirs = seconds(lambda: shap.TreeExplainer(model).shap_values(rows, approximate=True))
        compare(f"explain 250,000 rows, {name}", "shap, approximate", theirs, explain(connection, 250_000), 1 / 4)


def few():
    from treeinterpreter import treeinterpreter

    rows = news_rows(2_000).to_numpy()
    for name, (_, connection) in {"flights": flights(), "shallow": news("shallow"), "deep": news("deep")}.items():
        one, by_key = explain(connection, 1, tries=10), explain(connection, 1_000_000, "where row_key = 777", 10)
        compare(f"one key of 1,000,000, {name}", "a table of one row", one, by_key, 1 / 2)
    model, connection = news("deep")
    theirs = seconds(lambda: treeinterpreter.predict(model, rows[:1]))
    compare("one row, deep", "treeinterpreter", theirs, explain(connection, 1, tries=10), 50)
    for name in ("shallow", "deep"):
        model, connection = news(name)
        theirs = seconds(lambda: treeinterpreter.predict(model, rows))
        compare(f"explain 2,000 rows, {name}", "treeinterpreter", theirs, explain(connection, 2_000))


def generated(model, n_features, n_classes, size):
    rows = pd.DataFrame(np.random.default_rng(0).normal(size=(5_000, n_features))).add_prefix("x")
    classes = pd.qcut(rows.iloc[:, :8].sum(axis=1), n_classes, labels=False)
    return client(f"{type(model).__name__}_{n_features}", model.fit(rows, classes), rows, [size]), size


def memory():
    """Each result is added up and not fetched, so that the limit is all that bounds memory."""
    from sklearn.ensemble import RandomForestClassifier
    from xgboost import XGBClassifier

    cases = {
        "flights": lambda: (flights()[1], 1_000_000),
        "1,000 trees": lambda: generated(XGBClassifier(n_estimators=1_000, learning_rate=0.02), 40, 2, 100_000),
        "26 classes": lambda: generated(RandomForestClassifier(min_samples_leaf=5, n_jobs=-1), 16, 26, 20_000),
        "500 features": lambda: generated(RandomForestClassifier(max_depth=8, n_jobs=-1), 500, 2, 100_000),
    }
    for name, make in cases.items():
        connection, size = make()
        connection.execute("set memory_limit = '1GB'")
        start = time.perf_counter()
        connection.sql(f"select max(columns(*)) from fql.explain('model', 'rows_{size}', 'id')").fetchall()
        print(f"explain under a memory limit of 1 GB, {name}, {size:,} rows: {time.perf_counter() - start:.0f} s")
        connection.execute("reset memory_limit")


if __name__ == "__main__":
    run(bulk, few, memory)
