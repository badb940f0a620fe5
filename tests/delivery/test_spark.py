"""Real Spark in local mode, held to the libraries' own predictions and to forestql's answers without it."""

import shutil
from datetime import UTC, datetime, timedelta
from decimal import Decimal
from importlib.util import find_spec

import numpy as np
import pyarrow as pa
import pytest

import forestql
import zoo
from forestql import ForestQLError
from warehouses import spark_session

pytestmark = pytest.mark.filterwarnings("ignore:PySpark does not yet fully support pandas")


@pytest.fixture(scope="module")
def spark(need, tmp_path_factory):
    need(find_spec("pyspark") and shutil.which("java"), "needs the spark extra and Java 17")
    with spark_session(tmp_path_factory.mktemp("warehouse")) as session:
        yield session


@pytest.fixture(scope="module")
def case(spark):
    """A Pipeline's Forest, and rows with missing values and labels both in pandas and in Spark."""
    model, rows, _ = zoo.fitted("pipeline")
    rows = rows.assign(id=[f"trip {number}" for number in range(len(rows))])
    with forestql.connect() as db:
        db.connection.from_df(rows[:30]).create("usual")
        yield db.add(model), rows, in_spark(spark, rows)


def in_spark(spark, rows):
    return spark.createDataFrame(pa.Table.from_pandas(rows, preserve_index=False)).coalesce(2)


def local(result):
    return result.toArrow().to_pandas()


def test_predictions_are_the_librarys(spark, db):
    model, rows, _ = zoo.fitted("forest of words")
    keyed = rows.assign(id=np.arange(len(rows)))
    found = local(db.add(model).predict(in_spark(spark, keyed), key="id")).sort_values("row_key", kind="stable")
    expected = zoo.native_predictions(model, rows)
    np.testing.assert_allclose(zoo.grid(found, "prediction", len(rows)), expected, atol=zoo.tolerance(model))


@pytest.mark.parametrize(
    "options",
    [{"keep": "stops"}, {"wide": True}, {"method": "shap", "background": "usual"}],
    ids=str,
)
def test_explanations_equal_those_without_spark(case, options):
    forest, rows, frame = case
    zoo.assert_same_rows(local(forest.explain(frame, "id", **options)), forest.explain(rows, "id", **options))


def test_any_names_and_types_pass_through(spark, case):
    forest, rows, _ = case
    start = datetime(2013, 7, 1, tzinfo=UTC)
    rows = rows[:4].assign(**{"at.`time`": [start + timedelta(hours=hour) for hour in range(4)]}, fare=Decimal("1.25"))
    frame = in_spark(spark, rows.rename(columns={"stops": "STOPS"})).repartition(6)  # Some partitions are empty.
    result = forest.predict(frame.selectExpr("*", "map(1, 2) as unused"), "at.`time`", keep="fare")
    assert result.schema["row_key"].dataType == frame.schema["at.`time`"].dataType
    found = local(result).sort_values("row_key")
    assert list(found.row_key) == list(rows["at.`time`"])
    assert set(found.fare) == {Decimal("1.25")}
    np.testing.assert_allclose(found.score, forest.predict(rows).score)


def test_a_call_reads_no_rows_and_the_model_is_broadcast_once(spark, db, case, monkeypatch):
    context, sent = spark.sparkContext, []
    broadcast = context.broadcast
    monkeypatch.setattr(context, "broadcast", lambda value: sent.append(value) or broadcast(value))
    forest = db.add(zoo.fitted("pipeline").model)
    unreadable = case[2].where("raise_error(id) is null")
    forest.predict(unreadable, "id")
    forest.explain(unreadable, "id")
    assert len(sent) == 1


def test_kernels_get_the_tasks_cores(spark):
    def threads(_):
        from forestql.spark import task_session

        with task_session() as session:
            return session.threads

    assert spark.sparkContext.parallelize([0], 1).map(threads).collect() == [2]
    assert threads("on the driver") == 1


def test_bad_calls_are_refused_at_once(case):
    forest, _, frame = case
    for rows, options, why in [
        (frame, {}, "need a key"),
        (frame, {"key": "absent"}, "no key column 'absent'"),
        (frame.drop("stops"), {"key": "id"}, "no column 'stops'. They have: .*'id'"),
        (frame, {"key": "id", "into": "why"}, r"\.write"),
        (frame, {"key": "id", "method": "guess"}, "no method 'guess'"),
        (frame, {"key": "id", "method": "shap", "background": frame}, "must be local"),
    ]:
        with pytest.raises(ForestQLError, match=why):
            forest.explain(rows, **options)


def test_bad_keys_fail_the_job(spark, case):
    forest, rows, _ = case
    one = in_spark(spark, rows[:1])
    with pytest.raises(Exception, match="'trip 0' more than once"):  # Once in each of two partitions.
        forest.predict(one.union(one), "id").where("score >= 0").collect()
    with pytest.raises(Exception, match="'id' has a NULL"):
        forest.predict(one.replace("trip 0", None), "id").collect()
    spark.conf.set("spark.forestql.checkKeys", "false")
    unchecked = forest.predict(one, "id")
    spark.conf.unset("spark.forestql.checkKeys")
    assert "Aggregate" not in unchecked._jdf.queryExecution().toString()
