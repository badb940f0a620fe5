"""Parts of a result, as one Arrow stream that DuckDB reads while the next part is computed."""

from collections import deque
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from itertools import chain
from queue import Queue
from threading import Event
from typing import Any

import pyarrow as pa

from forestql.duck.arrow_tables import ROW_GROUP

QUEUED_BATCHES = 4


def stream(parts: Iterable[pa.Table], read: Callable[[Any, pa.Schema], None]) -> None:
    """Call `read` on another thread with a stream of the parts, of which there must be at least one.

    The parts are computed on this thread, which holds the session's lock and receives Ctrl-C.
    """
    parts = iter(parts)
    first = next(parts)
    schema = pa.schema(map(_widened, first.schema))
    batches = (batch.cast(schema) for part in chain([first], parts) for batch in part.to_batches(ROW_GROUP))
    queue: Queue[pa.RecordBatch | None] = Queue(QUEUED_BATCHES)
    stopped = Event()

    def consume() -> None:
        received = iter(queue.get, None)
        try:
            # As a capsule, since DuckDB would hand a reader to pyarrow's scanner, which reads ahead without limit.
            read(pa.RecordBatchReader.from_batches(schema, received).__arrow_c_stream__(), schema)
        finally:
            stopped.set()
            deque(received, maxlen=0)  # After an error, nothing may be left waiting on a full queue.

    with ThreadPoolExecutor(1) as pool:
        reading = pool.submit(consume)
        try:
            for batch in batches:
                if stopped.is_set():
                    break
                queue.put(batch)
        finally:
            queue.put(None)
        reading.result()


def _widened(field: pa.Field) -> pa.Field:
    """A later part may have more labels than the first one's codes can number."""
    if pa.types.is_dictionary(field.type):
        return field.with_type(pa.dictionary(pa.int32(), field.type.value_type))
    return field
