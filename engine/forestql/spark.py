"""Forest's own methods on Spark's executors. Only the model and the arguments leave the driver."""

import weakref
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, contextmanager
from typing import Any, cast

import numpy as np
import pyarrow as pa
from pyspark import Broadcast, SparkContext, TaskContext
from pyspark.sql import Column, DataFrame, functions
from pyspark.sql.pandas.types import from_arrow_schema

from forestql.duck.opening import open_memory
from forestql.duck.session import Session
from forestql.errors import ForestQLError
from forestql.execution.job import Job
from forestql.execution.result_columns import Cycling, Repeated, ResultColumns, to_arrow
from forestql.execution.sinks import Into
from forestql.forest import Forest
from forestql.model.compiled import CompiledModel
from forestql.names import locate, names_of
from forestql.rows.binding import Chunk

CHECK_KEYS = "spark.forestql.checkKeys"
BATCH_ROWS = 1_000  # Few enough to stay in the cache on their way to Spark.

_broadcasts: dict[tuple[str, int], Broadcast] = {}


def on_executors(forest: Forest, name: str, /, rows: DataFrame, key: str | None = None, **options: Any) -> DataFrame:
    """The lazy result of `forest.<name>(rows, key, **options)`. A wrong argument or column is refused at once."""
    if key is None:
        raise ForestQLError("Spark's rows have no order, so they need a key. Name its column with key=.")
    if options.get("into") is not None:
        raise ForestQLError("into= would bring every row to the driver. Save the result with its own .write instead.")
    if "connect" in type(rows).__module__:
        raise ForestQLError("Spark Connect cannot broadcast a model. Use a classic Spark session.")
    model = forest._models.compiled(forest.name)
    if options.get("background") is not None:
        options["background"] = _portable(options["background"], forest)
    options["key"] = key

    # Only the columns in use go to Python. They are numbered on the way, since Spark reads dots in names as paths.
    places = locate([*model.feature_names, *names_of(options.get("keep"))], rows.columns)
    [key_place] = locate([key], rows.columns, "key column")
    used = {place: rows.schema[place] for place in [*places, key_place]}
    nulls = [functions.lit(None).cast(field.dataType).alias(field.name) for field in used.values()]
    taken = rows.sparkSession.range(0).select(nulls).limit(0).toArrow().schema
    numbered = rows.toDF(*(f"c{place}" for place in range(len(rows.columns)))).select([f"c{place}" for place in used])
    if not rows.isStreaming and str(rows.sparkSession.conf.get(CHECK_KEYS, "true")).lower() != "false":
        numbered = _with_key_check(numbered, f"c{key_place}", key)

    [empty] = _lines(model, name, taken.empty_table(), options)
    shared = _broadcast(rows.sparkSession.sparkContext, model)

    def task(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        renamed = (batch.rename_columns(taken.names).cast(taken) for batch in batches)
        partition = pa.RecordBatchReader.from_batches(taken, renamed)
        for batch in map(_packed, _lines(shared.value, name, partition, options)):
            yield from (batch.slice(start, BATCH_ROWS) for start in range(0, len(batch), BATCH_ROWS))

    schema = from_arrow_schema(_packed(empty).schema, prefer_timestamp_ntz=True)
    return _unpacked(numbered.mapInArrow(task, schema), empty)


def _packed(lines: ResultColumns) -> pa.RecordBatch:
    """A row's lines as lists. Spark spreads these into lines several times as fast as it takes lines from Python."""
    keys = cast(Repeated, lines["row_key"])
    offsets = np.append(0, np.broadcast_to(keys.times, len(keys.values)).cumsum()).astype(np.int32)
    columns = {}
    for place, values in enumerate(lines.values()):
        if isinstance(values, Repeated):
            columns[f"c{place}"] = values.values
        elif not isinstance(values, Cycling):
            flat = to_arrow({"flat": values})["flat"].combine_chunks()
            columns[f"c{place}"] = pa.ListArray.from_arrays(offsets, flat.cast(_decoded(flat.type)))
    return pa.record_batch(columns)


def _unpacked(packed: DataFrame, lines: ResultColumns) -> DataFrame:
    def column(place: int, values: object) -> Column:
        if isinstance(values, Cycling):
            return functions.lit(list(values.names))[(line / values.each).cast("int") % len(values.names)]
        return functions.col(f"c{place}") if isinstance(values, Repeated) else functions.col(f"c{place}")[line]

    line = functions.col("line")
    a_list = next(place for place, values in enumerate(lines.values()) if isinstance(values, np.ndarray))
    spread = packed.select("*", functions.posexplode(f"c{a_list}").alias("line", "unused"))
    return spread.select([column(place, values).alias(name) for place, (name, values) in enumerate(lines.items())])


@contextmanager
def task_session() -> Iterator[Session]:
    """An empty database with as many threads as Spark gives the task. The kernels follow that setting."""
    task = TaskContext.get()
    with open_memory() as connection, closing(Session(connection)) as session:
        session.run(f"set threads = {task.cpus() if task else 1}")
        yield session


def _lines(model: CompiledModel, name: str, rows: Any, options: dict[str, Any]) -> Iterator[ResultColumns]:
    with task_session() as session, StreamingJob(session, model, name, into=None, progress=False) as job:
        yield from getattr(Storeless(job), name)(rows, **options)


class StreamingJob(Job):
    def per_row(self, lines_of: Callable[[Chunk], ResultColumns], lines_per_row: int) -> Any:
        """Each chunk's lines, computed when Spark asks for them."""
        return map(lines_of, self.chunks(lines_per_row))


class Storeless(Forest):
    """A forest whose one job outlasts the call, and which needs no store."""

    def __init__(self, job: Job) -> None:
        self.name, self._only_job = job.name, job

    @contextmanager
    def _job(self, kind: str, into: Into, replace: bool = False) -> Iterator[Job]:
        yield self._only_job


def _broadcast(context: SparkContext, model: CompiledModel) -> Broadcast:
    """Once for each model in each application."""
    pair = (context.applicationId, id(model))
    if pair not in _broadcasts:
        _broadcasts[pair] = context.broadcast(model)
        weakref.finalize(model, _broadcasts.pop, pair)
    return _broadcasts[pair]


def _with_key_check(rows: DataFrame, column: str, key: str) -> DataFrame:
    """A task sees only its own keys. This keeps every row, but first fails if two tasks would share one."""
    message = functions.concat(
        functions.lit(f"The key column {key!r} has '"),
        functions.col(column).cast("string"),
        functions.lit("' more than once. Each row needs its own key."),
    )
    repeated = rows.where(functions.col(column).isNotNull()).groupBy(column).count().where("count > 1")
    fault = repeated.select(functions.min(functions.raise_error(message).cast("string")))
    return rows.where(fault.scalar().isNull())


def _portable(background: Any, forest: Forest) -> pa.Table:
    """Rows that the executors can read, which a table of the store or a file of the driver's is not."""
    if isinstance(background, DataFrame):
        raise ForestQLError("The background goes to every executor, so it must be local. Pass its .toArrow().")
    with forest._job("background", None) as job:
        features = job.bind(background, keyed=False).whole().features
    columns = [numbers if texts is None else texts.dictionary_decode() for numbers, texts in features]
    return pa.table(columns, job.model.feature_names)


def _decoded(kind: pa.DataType) -> pa.DataType:
    """Spark takes no dictionaries."""
    return kind.value_type if pa.types.is_dictionary(kind) else kind
