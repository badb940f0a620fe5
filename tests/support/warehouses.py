"""Real engines that run forestql's queries, each behind the same three methods."""

import os
import shutil
import sys
import tempfile
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path

import duckdb
import pandas as pd
import pyarrow as pa
import pyarrow.parquet

import deliveries
import zoo

DIALECTS = ["duckdb", "postgres", "clickhouse", "spark"]


def assert_same_explanations(found, expected):
    """A query lacks the labels that change no score, so it may not know whether a label is unseen."""
    keys = ["row_key", "output", "feature"]
    unknown = pd.MultiIndex.from_frame(found.loc[found.is_unseen.isna(), keys])
    is_unknown = pd.MultiIndex.from_frame(expected[keys]).isin(unknown)
    assert expected.value_text[is_unknown].notna().all()
    found = found.assign(is_unseen=found.is_unseen.fillna(False).astype(bool))
    zoo.assert_same_rows(found, expected.assign(is_unseen=expected.is_unseen & ~is_unknown))


class Engine:
    """`load` creates a table, `run` gives a query's result as a DataFrame, and `deliver` publishes a store."""

    def __init__(self, folder):
        self.folder = Path(folder)

    def load(self, name, rows):
        """NaN stays NaN in an Arrow table, and becomes NULL in a DataFrame."""
        rows = pa.Table.from_pandas(rows, preserve_index=False) if isinstance(rows, pd.DataFrame) else rows
        plain = [
            each.with_type(each.type.value_type) if pa.types.is_dictionary(each.type) else each for each in rows.schema
        ]
        with tempfile.NamedTemporaryFile(dir=self.folder, suffix=".parquet", delete=False) as file:
            pyarrow.parquet.write_table(rows.cast(pa.schema(plain)), file, coerce_timestamps="us")
        self.load_file(name, file.name)

    def deliver(self, db):
        db.publish(lake := tempfile.mkdtemp(dir=self.folder))
        for name in ("walk_splits", "walk_values"):
            self.load_file(f"fql.{name}", f"{lake}/{name}.parquet")


class DuckDB(Engine):
    def __init__(self, folder):
        super().__init__(folder)
        self.connection = duckdb.connect()
        self.connection.execute("create schema fql; set TimeZone = 'America/New_York'; set default_collation = nocase")

    def load_file(self, name, path):
        self.connection.execute(f"create or replace table {name} as from '{path}'")

    def run(self, query):
        return self.connection.execute(query).df()


class Postgres(Engine):
    def __init__(self, folder, url):
        import psycopg

        super().__init__(folder)
        self.url, self.connection = url, psycopg.connect(url, autocommit=True)
        self.connection.execute("set timezone = 'America/New_York'")

    def load_file(self, name, path):
        from adbc_driver_postgresql import dbapi

        with dbapi.connect(self.url, autocommit=True) as connection, connection.cursor() as cursor:
            cursor.adbc_ingest(name, pyarrow.parquet.read_table(path), "replace")

    def deliver(self, db):
        db.publish(self.url)

    def run(self, query):
        cursor = self.connection.execute(query)
        if cursor.description is None:
            return None
        doubles = {each.name: float for each in cursor.description if each.type_display == "float8"}
        return pd.DataFrame(cursor.fetchall(), columns=[each.name for each in cursor.description]).astype(doubles)


class ClickHouse(Engine):
    def __init__(self, folder, session):
        super().__init__(folder)
        self.session = session
        session.query("create database fql")

    def load_file(self, name, path):
        self.session.query(f"create or replace table {name} engine = Memory as select * from file('{path}', Parquet)")

    def run(self, query):
        result = self.session.query(query, "Arrow").bytes()
        return pa.ipc.open_file(result).read_pandas() if result else pd.DataFrame()


class Spark(Engine):
    def __init__(self, folder, session):
        super().__init__(folder)
        self.session = session
        session.sql("create database if not exists fql")

    def load_file(self, name, path):
        self.session.sql(f"drop table if exists {name}")
        self.session.sql(f"create table {name} using parquet location '{path}'")

    def run(self, query):
        return self.session.sql(query).toArrow().to_pandas()


@contextmanager
def spark_session(folder):
    from pyspark.sql import SparkSession

    os.environ |= {"PYSPARK_PYTHON": sys.executable, "SPARK_LOCAL_IP": "127.0.0.1"}
    settings = {
        "spark.master": "local[2]",
        "spark.task.cpus": 2,  # So one Python worker serves all tasks.
        "spark.ui.enabled": False,
        "spark.sql.shuffle.partitions": 2,
        "spark.sql.execution.arrow.maxRecordsPerBatch": 70,
        "spark.sql.session.timeZone": "America/New_York",
        "spark.sql.warehouse.dir": str(folder),
        "spark.driver.extraJavaOptions": "-XX:TieredStopAtLevel=1",  # It starts sooner.
    }
    with SparkSession.builder.config(map=settings).getOrCreate() as session:
        yield session


@contextmanager
def started(dialect, need):
    with tempfile.TemporaryDirectory() as folder:
        if dialect == "duckdb":
            yield DuckDB(folder)
        elif dialect == "postgres":
            need(deliveries.postgres_programs(), "needs PostgreSQL's server programs")
            with deliveries.postgres("-F") as address:
                yield Postgres(folder, f"{address}/postgres")
        elif dialect == "clickhouse":
            need(find_spec("chdb"), "needs chdb")
            from chdb.session import Session

            with Session() as session:
                yield ClickHouse(folder, session)
        else:
            need(find_spec("pyspark") and shutil.which("java"), "needs the spark extra and Java 17")
            with spark_session(Path(folder, "warehouse")) as session:
                yield Spark(folder, session)
