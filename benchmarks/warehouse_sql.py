"""The queries of to_sql in PostgreSQL and Spark. Usage: python benchmarks/warehouse_sql.py [part ...]

PostgreSQL is a new server with its default settings. Each timed statement writes its result into a table.
"""

import pickle
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import xgboost
from adbc_driver_postgresql import dbapi
from sklearn.ensemble import RandomForestClassifier
from sklearn.pipeline import Pipeline

import forestql
from delivery import articles, drain, in_spark, new_server
from harness import CACHE, compare, news, news_forest, run, seconds

N_ROWS = 100_000
MODELS = ["XGBoost of depth 6", "shallow"]


@cache
def model(name: str):
    return xgboost.XGBClassifier(n_estimators=100, max_depth=6).fit(*news()) if name == MODELS[0] else news_forest(name)


@contextmanager
def postgres(**tables: pd.DataFrame) -> Iterator:
    """A server with these tables, whose key is `id`. Gives its URL and a cursor."""
    with new_server() as url, dbapi.connect(url, autocommit=True) as connection, connection.cursor() as cursor:
        for name, rows in tables.items():
            cursor.adbc_ingest(name, pa.Table.from_pandas(rows, preserve_index=False))
            cursor.execute(f"alter table {name} add primary key (id)")
            cursor.execute(f"vacuum analyze {name}")
        yield url, cursor


def into_table(cursor, query: str) -> float:
    def work() -> None:
        cursor.execute("drop table if exists result")
        cursor.execute(f"create table result as {query}")

    cursor.execute("checkpoint")
    return seconds(work)


def by_orbital(depth: int) -> tuple[RandomForestClassifier, str]:
    """A forest of 100 trees, and orbital's query for one class's probability. Writing it is slow, so it is kept."""
    path = CACHE / f"orbital_{depth}.pickle"
    if not path.exists():
        import orbital

        rows, target = news()
        forest = RandomForestClassifier(100, max_depth=depth, n_jobs=-1, random_state=0).fit(rows, target.astype(int))
        types = dict.fromkeys(rows, orbital.types.DoubleColumnType())
        query = orbital.export_sql("articles", orbital.parse_pipeline(Pipeline([("model", forest)]), types), "postgres")
        path.write_bytes(pickle.dumps((forest, f'select "output_probability.1" from ({query}) as q')))
    return pickle.loads(path.read_bytes())


def deepest_for_orbital(cursor) -> int:
    """PostgreSQL refuses its query for the shallow forest, of depth 8, which has too many columns."""
    for depth in range(7, 1, -1):
        with suppress(dbapi.Error):
            cursor.execute(f"{by_orbital(depth)[1]} where false")
            return depth
    raise RuntimeError("orbital ran no forest.")


def predict() -> None:
    with postgres(articles=articles(N_ROWS)) as (_, cursor), forestql.connect() as db:
        forest, theirs = by_orbital(depth := deepest_for_orbital(cursor))
        ours = db.add(forest).to_sql("predict", "articles", "id", dialect="postgres")
        for setting, floor in ((None, 1), ("jit = off", None), ("max_parallel_workers_per_gather = 0", None)):
            cursor.execute("reset all")
            if setting:
                cursor.execute(f"set {setting}")
            times = into_table(cursor, theirs), into_table(cursor, ours)
            work = f"`{setting}`" if setting else "default settings"
            compare(f"predict {N_ROWS:,} rows, forest of depth {depth}, {work}", "orbital", *times, floor)


def round_trip(cursor, explainer) -> None:
    """Fetch the rows, explain them with shap, and copy back the same long table, all through Arrow."""
    cursor.execute("select * from articles")
    rows = cursor.fetch_arrow_table().to_pandas()
    keys, values = rows.pop("id").to_numpy(), rows.to_numpy()
    parts = explainer.shap_values(rows, approximate=True, check_additivity=False)
    parts, baseline = parts[..., -1] if parts.ndim == 3 else parts, np.ravel(explainer.expected_value)[-1]
    size = len(rows) * (len(rows.columns) + 1)
    constants = {"output": "True", "model": "model", "model_id": "0" * 32, "method": "path", "scale": "probability"}
    long = {
        "row_key": keys.repeat(len(rows.columns) + 1),
        "feature": pa.array([*rows.columns, "(baseline)"]).take(np.arange(size) % (len(rows.columns) + 1)),
        "value": pa.array(np.column_stack([values, np.full(len(rows), np.nan)]).ravel(), from_pandas=True),
        "value_text": pa.nulls(size, pa.string()),
        "contribution": np.column_stack([parts, np.full(len(rows), baseline)]).ravel(),
        "is_unseen": pa.repeat(False, size),
        **{name: pa.repeat(text, size) for name, text in constants.items()},
    }
    cursor.adbc_ingest("copied", pa.table(long), "replace")


def explain() -> None:
    import shap

    with postgres(articles=articles(N_ROWS)) as (_, cursor), forestql.connect() as db:
        for name in MODELS:
            explainer = shap.TreeExplainer(model(name))
            query = db.add(model(name), replace=True).to_sql("explain", "articles", "id", dialect="postgres")
            theirs, ours = seconds(lambda: round_trip(cursor, explainer)), into_table(cursor, query)
            cursor.execute(
                "select max(abs(a.contribution - b.contribution)) from result as a "
                "join copied as b using (row_key, feature) where row_key < 100"
            )
            assert cursor.fetchone()[0] < 1e-4
            compare(f"explain {N_ROWS:,} rows, {name}", "fetching, shap and copying back", theirs, ours, 1 / 3)


def one_row() -> None:
    with postgres(million=articles(1_000_000), one=articles(1)) as (url, cursor), forestql.connect() as db:

        def ask(table: str, key: int) -> None:
            cursor.execute(f"select * from fql.{table}_model_explanations where row_key = {key}")
            assert len(cursor.fetchall()) == len(news()[0].columns) + 1

        for name in [*MODELS, "deep"]:
            db.add(model(name), replace=True)
            for table in ("one", "million"):
                db.publish(url, views_over=table, key="id")
            times = seconds(lambda: ask("one", 0), 5), seconds(lambda: ask("million", 777), 5)
            compare(f"one key of 1,000,000 through the view, {name}", "a table of one row", *times, 1 / 3)


def spark() -> None:
    with in_spark(N_ROWS) as rows, tempfile.TemporaryDirectory() as folder, forestql.connect(progress=False) as db:
        session = rows.sparkSession
        rows.createTempView("articles")
        for number, name in enumerate(MODELS):
            forest = db.add(model(name), replace=True)
            db.publish(lake := Path(folder, str(number)))
            for table in ("walk_splits", "walk_values"):
                session.read.parquet(str(lake / f"{table}.parquet")).createOrReplaceGlobalTempView(table)
            for kind in ("predict", "explain"):
                query = forest.to_sql(kind, "articles", "id", dialect="spark", schema="global_temp")
                drain(getattr(forest, kind)(rows.limit(100), "id"))  # This starts the workers.
                theirs, ours = (
                    seconds(lambda: drain(getattr(forest, kind)(rows, "id"))),
                    seconds(lambda: drain(session.sql(query))),
                )
                compare(f"{kind} {N_ROWS:,} rows in Spark SQL, {name}", "forestql's Python route", theirs, ours)


if __name__ == "__main__":
    run(predict, explain, one_row, spark)
