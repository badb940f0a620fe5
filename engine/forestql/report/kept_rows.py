"""One pass over any number of rows keeps the few that the report needs."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa

from forestql.errors import ForestQLError
from forestql.execution.job import Job
from forestql.explanations.metrics import Target, read_targets
from forestql.explanations.predictions import scores_of
from forestql.rows.binding import Chunk
from forestql.rows.targets import target_columns

KEY = "(key)"
NOTABLE_ROWS = 5  # Of each sort, for each output.


@dataclass(frozen=True)
class Held:
    """Some rows, with what is known of each."""

    rows: pa.Table  # The model's features and KEY.
    targets: pa.Table | None
    key_texts: np.ndarray  # As SQL writes them.
    lots: np.ndarray  # The md5 of each key. The sample is the rows with the lowest, so SQL can draw it again.
    predictions: np.ndarray  # Rows by outputs.
    actual: np.ndarray  # Rows by outputs: the target, or 1 for a member of the class and 0 for others. NaN if unknown.

    def __len__(self) -> int:
        return len(self.rows)

    def take(self, places: np.ndarray) -> "Held":
        tables = (None if table is None else table.take(places) for table in (self.rows, self.targets))
        return Held(*tables, *(array[places] for array in self._arrays))  # type: ignore[arg-type]

    def joined(self, other: "Held") -> "Held":
        targets = None if self.targets is None else pa.concat_tables([self.targets, other.targets])
        arrays = map(np.concatenate, zip(self._arrays, other._arrays, strict=True))
        return Held(pa.concat_tables([self.rows, other.rows]), targets, *arrays)

    def drawn(self, count: int) -> np.ndarray:
        return np.argsort(self.lots)[:count]

    def notable(self, output: int) -> dict[str, np.ndarray]:
        prediction = self.predictions[:, output]
        orders = {"Highest predicted": -prediction, "Lowest predicted": prediction}
        if self.targets is not None:
            orders["Worst predicted"] = -np.abs(prediction - self.actual[:, output])
        return {sort: _smallest(order) for sort, order in orders.items()}

    @property
    def _arrays(self) -> tuple[np.ndarray, ...]:
        return self.key_texts, self.lots, self.predictions, self.actual


def read_rows(job: Job, rows: Any, key: str | None, target: Any, size: int, outputs: list[int]) -> Held:
    """A random sample of `size` rows, and the notable rows of each output. job.rows then knows how many there were."""
    names, given = ([], None) if target is None else target_columns(job.model, target, rows)
    job.bind(rows, key=key, extras=names)
    held: Held | None = None
    for chunk in job.chunks(len(job.model.outputs)):
        if not len(chunk):
            raise ForestQLError("There are no rows. Leave them out for a report on the model alone.")
        if given is not None and len(given) < job.rows.n_read:
            raise ForestQLError(f"target has {len(given):,} values, but there are more rows.")
        own = None if given is None else given.slice(job.rows.n_read - len(chunk), len(chunk))
        new = _held(job, chunk, pa.table(chunk.extras) if names else own)
        held = new if held is None else held.joined(new)
        notable = [places for output in outputs for places in held.notable(output).values()]
        held = held.take(np.unique(np.concatenate([held.drawn(size), *notable])))
    if given is not None and len(given) > job.rows.n_read:
        raise ForestQLError(f"target has {len(given):,} values, but there are {job.rows.n_read:,} rows.")
    assert held is not None, "there is always a chunk"
    return held


def _smallest(values: np.ndarray) -> np.ndarray:
    """Ties go to the earlier row, so the choice does not depend on how the rows came in chunks."""
    count = min(NOTABLE_ROWS, len(values))
    near = np.flatnonzero(values <= np.partition(values, count - 1)[count - 1])
    return near[np.argsort(values[near], kind="stable")[:count]]


def _held(job: Job, chunk: Chunk, targets: pa.Table | None) -> Held:
    columns = {
        name: pa.array(numbers, from_pandas=True) if texts is None else texts.cast(pa.string())
        for name, (numbers, texts) in zip(job.model.feature_names, chunk.features, strict=True)
    }
    for position in job.model.floats:  # They must be scaled as float32 again, when these rows are explained.
        name = job.model.columns[position].name
        columns[name] = columns[name].cast(pa.float32())
    with job.session.exposing(fql_keys=pa.table({"key": chunk.keys})):
        keys = job.session.arrow("select key::varchar as text, md5(text) as lot from fql_keys")
    predictions = job.model.link(scores_of(job, chunk))
    actual = np.full(predictions.shape, np.nan)
    if targets is not None:
        for target in read_targets(job.model, targets):
            actual[:, target.outputs] = _by_output(target)
    lots = keys["lot"].to_numpy().astype("S32")
    return Held(pa.table({**columns, KEY: chunk.keys}), targets, keys["text"].to_numpy(), lots, predictions, actual)


def _by_output(target: Target) -> np.ndarray:
    truth = target.truth[:, np.newaxis]
    return truth if len(target.outputs) == 1 else truth == np.arange(len(target.outputs))
