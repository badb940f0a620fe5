"""Publishing to PostgreSQL against pandas, and explaining on Spark against shap.

python benchmarks/delivery.py [postgres] [files] [spark_shallow] [spark_deep]
"""

import os
import runpy
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.ensemble import RandomForestClassifier

import forestql
from harness import compare, news, news_forest, news_rows, run, seconds

SPARK_ROWS = 200_000


def articles(n_rows: int) -> pd.DataFrame:
    return news_rows(n_rows).astype(float).reset_index(names="id")


@contextmanager
def new_server() -> Iterator[str]:
    """PostgreSQL with its default settings, started as the tests start it. Gives a database's URL."""
    with runpy.run_path(str(Path(__file__).parents[1] / "tests" / "support" / "deliveries.py"))[
        "postgres"
    ]() as address:
        yield f"{address}/postgres"


def million_rows() -> forestql.Database:
    """The model is tiny, since the peer loads only the result while forestql publishes the whole store."""
    db = forestql.connect(progress=False)
    model = RandomForestClassifier(10, max_depth=4, random_state=0).fit(*news())
    db.add(model).explain(news_rows(16_950), into="why")
    return db


def postgres() -> None:
    import sqlalchemy

    with new_server() as url, million_rows() as db:
        result = db.sql("from why")
        engine = sqlalchemy.create_engine(url.replace("postgresql:", "postgresql+psycopg:"))
        theirs = seconds(lambda: result.to_sql("why", engine, index=False, if_exists="replace"))
        schemas = iter("abc")

        def send_again() -> None:
            with engine.begin() as connection:  # Otherwise unchanged tables are not sent.
                connection.exec_driver_sql("delete from a.forestql_receipts")
            db.publish(url, schema="a")

        first, again = seconds(lambda: db.publish(url, schema=next(schemas))), seconds(send_again)
        differing = "select count(*) from (table public.why except all table a.why) as rows"
        assert pd.read_sql(differing, engine).iloc[0, 0] == 0
    compare(f"PostgreSQL, {len(result):,} rows", "pandas `to_sql`", theirs, first, 5)
    compare("the same, over a previous publication", "pandas `to_sql`", theirs, again, 5)


def files() -> None:
    with tempfile.TemporaryDirectory() as folder, forestql.connect(progress=False) as db:
        db.add(news_forest("deep")).explain(news_rows(16_950), into="why")
        for target in ("dashboard.duckdb", "lake"):
            taken = seconds(lambda target=target: db.publish(Path(folder, target)))
            print(f"| deep forest and a million rows to `{target}` | none | | {taken:.3g} s | | |")


@contextmanager
def in_spark(n_rows: int) -> Iterator:
    """Articles in a Parquet file for each core."""
    from pyspark.sql import SparkSession

    os.environ |= {"PYSPARK_PYTHON": sys.executable, "SPARK_LOCAL_IP": "127.0.0.1"}
    settings = {"spark.master": "local[*]", "spark.ui.enabled": False, "spark.ui.showConsoleProgress": False}
    with tempfile.TemporaryDirectory() as folder, SparkSession.builder.config(map=settings).getOrCreate() as spark:
        rows, cores = articles(n_rows), spark.sparkContext.defaultParallelism
        for part in range(cores):
            rows[part::cores].to_parquet(Path(folder, f"{part}.parquet"), index=False)
        yield spark.read.parquet(folder)


def with_shap(rows, model):
    """forestql's long table from shap: the explainer is broadcast, and the rows are built with numpy."""
    import shap

    shared = rows.sparkSession.sparkContext.broadcast(shap.TreeExplainer(model))
    features = list(model.feature_names_in_)

    def explain(batches):
        explainer = shared.value
        for batch in batches:
            values, missing = batch[features].to_numpy(), np.full(len(batch), np.nan)
            parts = explainer.shap_values(values, approximate=True, check_additivity=False)[:, :, 1]
            baselines = np.full(len(batch), explainer.expected_value[1])
            yield pd.DataFrame(
                {
                    "row_key": batch["id"].to_numpy().repeat(len(features) + 1),
                    "output": "True",
                    "feature": pd.array([*features, "(baseline)"], "str")[
                        np.tile(np.arange(len(features) + 1), len(batch))
                    ],
                    "value": np.column_stack([values, missing]).ravel(),
                    "value_text": None,
                    "contribution": np.column_stack([parts, baselines]).ravel(),
                }
            )

    columns = "row_key long, output string, feature string, value double, value_text string, contribution double"
    return rows.mapInPandas(explain, columns)


def drain(result) -> None:
    result.write.format("noop").mode("overwrite").save()


def spark_against_shap(name: str) -> None:
    with in_spark(SPARK_ROWS) as rows, forestql.connect(progress=False) as db:
        forest = db.add(news_forest(name))
        few = rows.where("id < 500")  # This also starts the workers, and has them load their code.
        found, expected = (
            result.toArrow().to_pandas().sort_values(["row_key", "feature"], ignore_index=True)
            for result in (forest.explain(few, "id"), with_shap(few, news_forest(name)))
        )
        pd.testing.assert_frame_equal(found[expected.columns], expected, atol=1e-9)
        ours, peer = forest.explain(rows, "id"), with_shap(rows, news_forest(name))
        rows.sparkSession.conf.set("spark.forestql.checkKeys", "false")
        unchecked = forest.explain(rows, "id")
        times = [min(seconds(lambda: drain(result), 1) for _ in range(4)) for result in (ours, unchecked, peer)]
    compare(f"Spark, {name}, {SPARK_ROWS:,} rows", "shap in `mapInPandas`", times[2], times[0], 3)
    compare("the same, with `checkKeys` off", "shap in `mapInPandas`", times[2], times[1])


def spark_shallow() -> None:
    spark_against_shap("shallow")


def spark_deep() -> None:
    spark_against_shap("deep")


if __name__ == "__main__":
    run(postgres, files, spark_shallow, spark_deep)
