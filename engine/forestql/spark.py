"""Explanations on Spark's executors. Only the model and the arguments leave the driver."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, contextmanager
from typing import Any, cast
from weakref import WeakKeyDictionary

import numpy as np
import pyarrow as pa
from pyspark import Broadcast, SparkContext, TaskContext
from pyspark.sql import Column, DataFrame, functions
from pyspark.sql.pandas.types import from_arrow_schema

from forestql.duck.opening import open_memory
from forestql.duck.session import Session
from forestql.errors import ForestQLError
from forestql.execution.context import Context, open_context
from forestql.execution.job import bind
from forestql.execution.result_columns import Constant, Cycling, Repeated, ResultColumns, to_arrow
from forestql.execution.result_files import Into
from forestql.execution.results import PerRow
from forestql.execution.sinks import to_stream
from forestql.model.compiled import CompiledModel
from forestql.names import locate, names_of

CHECK_KEYS = "spark.forestql.checkKeys"
BATCH_ROWS = 1_000  # Few enough to stay in the cache on their way to Spark.

Explanation = Callable[..., PerRow]

_broadcasts: WeakKeyDictionary[CompiledModel, dict[str, Broadcast]] = WeakKeyDictionary()  # By application.


def on_executors(
    context: Context, explanation: Explanation, rows: DataFrame, into: Into, options: dict[str, Any]
) -> DataFrame:
    """The lazy result of an explanation with these keyword arguments. A wrong argument or column is refused at once."""
    key = options["key"]
    if key is None:
        raise ForestQLError("Spark's rows have no order, so they need a key. Name its column with key=.")
    if into is not None:
        raise ForestQLError("into= would bring every row to the driver. Save the result with its own .write instead.")
    if context.period is not None:
        raise ForestQLError("period= is for a result in the store. On Spark, copy that column with keep=.")
    if "connect" in type(rows).__module__:
        raise ForestQLError("Spark Connect cannot broadcast a model. Use a classic Spark session.")
    model = context.model
    if options.get("background") is not None:
        options = options | {"background": _portable(context, options["background"])}

    # Only the columns in use go to Python. They are numbered on the way, since Spark reads dots in names as paths.
    indexes = locate([*model.raw_names, *names_of(options.get("keep"))], rows.columns)
    [key_index] = locate([key], rows.columns, "key column")
    used = {index: rows.schema[index] for index in [*indexes, key_index]}
    nulls = [functions.lit(None).cast(field.dataType).alias(field.name) for field in used.values()]
    taken = rows.sparkSession.range(0).select(nulls).limit(0).toArrow().schema
    numbered = rows.toDF(*(f"c{index}" for index in range(len(rows.columns)))).select([f"c{index}" for index in used])
    if not rows.isStreaming and str(rows.sparkSession.conf.get(CHECK_KEYS, "true")).lower() != "false":
        numbered = _with_key_check(numbered, f"c{key_index}", key)

    [empty] = _parts(model, explanation, taken.empty_table(), options)
    shared = _broadcast(rows.sparkSession.sparkContext, model)

    def task(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        renamed = (batch.rename_columns(taken.names).cast(taken) for batch in batches)
        partition = pa.RecordBatchReader.from_batches(taken, renamed)
        for batch in map(_packed, _parts(shared.value, explanation, partition, options)):
            yield from (batch.slice(start, BATCH_ROWS) for start in range(0, len(batch), BATCH_ROWS))

    schema = from_arrow_schema(_packed(empty).schema, prefer_timestamp_ntz=True)
    return _unpacked(numbered.mapInArrow(task, schema), empty)


def _packed(part: ResultColumns) -> pa.RecordBatch:
    """Each input row's results as lists. Spark explodes these several times as fast as it takes rows from Python."""
    keys = cast(Repeated, part["row_key"])
    offsets = np.append(0, np.broadcast_to(keys.times, len(keys.values)).cumsum()).astype(np.int32)
    columns = {}
    for index, values in enumerate(part.values()):
        if isinstance(values, Repeated):
            columns[f"c{index}"] = values.values
        elif not isinstance(values, Cycling | Constant):
            flat = to_arrow({"flat": values})["flat"].combine_chunks()
            columns[f"c{index}"] = pa.ListArray.from_arrays(offsets, flat.cast(_decoded(flat.type)))
    return pa.record_batch(columns)


def _unpacked(packed: DataFrame, part: ResultColumns) -> DataFrame:
    def column(index: int, values: object) -> Column:
        if isinstance(values, Constant):
            return functions.lit(values.value).cast("boolean" if isinstance(values.value, bool) else "string")
        if isinstance(values, Cycling):
            return functions.lit(list(values.names))[(element / values.each).cast("int") % len(values.names)]
        return functions.col(f"c{index}") if isinstance(values, Repeated) else functions.col(f"c{index}")[element]

    element = functions.col("element")
    a_list = next(index for index, values in enumerate(part.values()) if isinstance(values, np.ndarray))
    spread = packed.select("*", functions.posexplode(f"c{a_list}").alias("element", "unused"))
    return spread.select([column(index, values).alias(name) for index, (name, values) in enumerate(part.items())])


@contextmanager
def task_session() -> Iterator[Session]:
    """An empty database with as many threads as Spark gives the task. The kernels follow that setting."""
    task = TaskContext.get()
    with open_memory() as connection, closing(Session(connection)) as session:
        session.run(f"set threads = {task.cpus() if task else 1}")
        yield session


def _parts(
    model: CompiledModel, explanation: Explanation, rows: Any, options: dict[str, Any]
) -> Iterator[ResultColumns]:
    """The result for one partition, computed as Spark asks for it. It needs no store."""
    name, kind = model.info["model"], explanation.__name__
    with task_session() as session, open_context(session, name, kind, lambda _: model, show_progress=False) as context:
        yield from to_stream(explanation(context, rows, **options))


def _broadcast(spark: SparkContext, model: CompiledModel) -> Broadcast:
    """Once for each model in each application."""
    by_application = _broadcasts.setdefault(model, {})
    if spark.applicationId not in by_application:
        by_application[spark.applicationId] = spark.broadcast(model)
    return by_application[spark.applicationId]


def _with_key_check(rows: DataFrame, column: str, key: str) -> DataFrame:
    """A task sees only its own keys. This keeps every row, but first fails if two tasks would share one."""
    message = functions.concat(
        functions.lit(f"The key column {key!r} has '"),
        functions.col(column).cast("string"),
        functions.lit("' more than once. Each row needs its own key."),
    )
    repeated = rows.where(functions.col(column).isNotNull()).groupBy(column).count().where("count > 1")
    error = repeated.select(functions.min(functions.raise_error(message).cast("string")))
    return rows.where(error.scalar().isNull())


def _portable(context: Context, background: Any) -> pa.Table:
    """Rows that the executors can read, which a table of the store or a file of the driver's is not."""
    if isinstance(background, DataFrame):
        raise ForestQLError("The background goes to every executor, so it must be local. Pass its .toArrow().")
    features = bind(context, background, keyed=False).rows.whole().features
    columns = [numbers if texts is None else texts.dictionary_decode() for numbers, texts in features]
    return pa.table(columns, context.model.feature_names)


def _decoded(kind: pa.DataType) -> pa.DataType:
    """Spark takes no dictionaries."""
    return kind.value_type if pa.types.is_dictionary(kind) else kind
