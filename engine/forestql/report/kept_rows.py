"""One pass over any number of rows keeps the few that the report needs."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from forestql.errors import ForestQLError
from forestql.execution.job import Job
from forestql.explanations.metrics import Target, read_targets
from forestql.explanations.predictions import scores_of
from forestql.rows.binding import Chunk

KEY = "(key)"
NOTABLE_ROWS = 5  # Of each sort, for each output.


@dataclass(frozen=True)
class KeptRows:
    """Some rows, with what is known of each."""

    rows: pa.Table  # The model's features and KEY.
    targets: pa.Table | None
    key_texts: np.ndarray  # As SQL writes them.
    hashes: np.ndarray  # The md5 of each key. The sample is the rows with the lowest, so SQL can draw it again.
    predictions: np.ndarray  # Rows by outputs.
    actual: np.ndarray  # Rows by outputs: the target, or 1 for a member of the class and 0 for others. NaN if unknown.

    def __len__(self) -> int:
        return len(self.rows)

    def take(self, indexes: np.ndarray) -> "KeptRows":
        tables = (None if table is None else table.take(indexes) for table in (self.rows, self.targets))
        return KeptRows(*tables, *(array[indexes] for array in self._arrays))  # type: ignore[arg-type]

    def joined(self, other: "KeptRows") -> "KeptRows":
        targets = None if self.targets is None else pa.concat_tables([self.targets, other.targets])
        arrays = map(np.concatenate, zip(self._arrays, other._arrays, strict=True))
        return KeptRows(pa.concat_tables([self.rows, other.rows]), targets, *arrays)

    def drawn(self, count: int) -> np.ndarray:
        return np.argsort(self.hashes)[:count]

    def notable(self, output: int) -> dict[str, np.ndarray]:
        prediction = self.predictions[:, output]
        orders = {"Highest predicted": -prediction, "Lowest predicted": prediction}
        if self.targets is not None:
            orders["Worst predicted"] = -np.abs(prediction - self.actual[:, output])
        return {sort: _smallest(order) for sort, order in orders.items()}

    @property
    def _arrays(self) -> tuple[np.ndarray, ...]:
        return self.key_texts, self.hashes, self.predictions, self.actual


def read_rows(job: Job, given: pa.Table | None, size: int, outputs: list[int]) -> KeptRows:
    """A random sample of `size` rows, and the notable rows of each output.

    The target is `given`, or else in the job's extra columns, if there is one.
    """
    kept: KeptRows | None = None
    for chunk in job.chunks(len(job.model.outputs)):
        if not len(chunk):
            raise ForestQLError("There are no rows. Leave them out for a report on the model alone.")
        if given is not None and len(given) < job.rows.n_read:
            raise ForestQLError(f"target has {len(given):,} values, but there are more rows.")
        own = None if given is None else given.slice(job.rows.n_read - len(chunk), len(chunk))
        new = _kept(job, chunk, pa.table(chunk.extras) if chunk.extras else own)
        kept = new if kept is None else kept.joined(new)
        notable = [indexes for output in outputs for indexes in kept.notable(output).values()]
        kept = kept.take(np.unique(np.concatenate([kept.drawn(size), *notable])))
    if given is not None and len(given) > job.rows.n_read:
        raise ForestQLError(f"target has {len(given):,} values, but there are {job.rows.n_read:,} rows.")
    assert kept is not None, "there is always a chunk"
    return kept


def _smallest(values: np.ndarray) -> np.ndarray:
    """Ties go to the earlier row, so the choice does not depend on how the rows came in chunks."""
    count = min(NOTABLE_ROWS, len(values))
    near = np.flatnonzero(values <= np.partition(values, count - 1)[count - 1])
    return near[np.argsort(values[near], kind="stable")[:count]]


def _kept(job: Job, chunk: Chunk, targets: pa.Table | None) -> KeptRows:
    columns = {
        name: pa.array(numbers, from_pandas=True) if texts is None else texts.cast(pa.string())
        for name, (numbers, texts) in zip(job.model.feature_names, chunk.features, strict=True)
    }
    for position in job.model.floats:  # They must be scaled as float32 again, when these rows are explained.
        name = job.model.columns[position].name
        columns[name] = columns[name].cast(pa.float32())
    with job.session.exposing(fql_keys=pa.table({"key": chunk.keys})):
        keys = job.session.arrow("select key::varchar as text, md5(text) as hash from fql_keys")
    predictions = job.model.link(scores_of(job, chunk))
    actual = np.full(predictions.shape, np.nan)
    if targets is not None:
        for target in read_targets(job.model, targets):
            actual[:, target.outputs] = _by_output(target)
    hashes = keys["hash"].to_numpy().astype("S32")
    return KeptRows(
        pa.table({**columns, KEY: chunk.keys}), targets, keys["text"].to_numpy(), hashes, predictions, actual
    )


def _by_output(target: Target) -> np.ndarray:
    truth = target.truth[:, np.newaxis]
    return truth if len(target.outputs) == 1 else truth == np.arange(len(target.outputs))
