"""One pass over any number of rows keeps those that the report needs."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from forestql.errors import ForestQLError, listed
from forestql.execution.job import Job
from forestql.explanations.predictions import scores_of
from forestql.explanations.targets import Target, read_targets
from forestql.names import folded
from forestql.rows.binding import Chunk

NOTABLE_ROWS = 5  # Of each sort, for each output.
# The hash is the start of the key's md5, which sorts as the whole of it does.
KEYS = "select key::varchar as text, ('0x' || left(md5(text), 16))::ubigint as hash from fql_keys"


@dataclass(frozen=True)
class Columns:
    """The names of the columns besides the features."""

    key: str
    targets: Sequence[str] = ()
    by: str | None = None

    def apart_from(self, features: Sequence[str]) -> "Columns":
        """The same, but changed where two columns would have one name."""
        taken = set(map(folded, features))

        def free(name: str) -> str:
            while folded(name) in taken:
                name += "_"
            taken.add(folded(name))
            return name

        return Columns(free(self.key), list(map(free, self.targets)), None if self.by is None else free(self.by))


@dataclass(frozen=True)
class KeptRows:
    """Some rows, with what is known of each."""

    columns: Columns
    rows: pa.Table  # The model's features, and `columns`.
    key_texts: np.ndarray  # As SQL writes them.
    hashes: np.ndarray  # Of each key. The sample is the rows with the lowest, so SQL can draw it again.
    is_included: np.ndarray  # Whether the row was asked for by its key.
    predictions: np.ndarray  # Rows by outputs.
    actual: np.ndarray  # Rows by outputs: the target, or 1 for a member of the class and 0 for others. NaN if unknown.

    def __len__(self) -> int:
        return len(self.rows)

    def take(self, indexes: np.ndarray) -> "KeptRows":
        return KeptRows(self.columns, self.rows.take(indexes), *(array[indexes] for array in self._arrays))

    def joined(self, other: "KeptRows") -> "KeptRows":
        arrays = map(np.concatenate, zip(self._arrays, other._arrays, strict=True))
        return KeptRows(self.columns, pa.concat_tables([self.rows, other.rows]), *arrays)

    def drawn(self, count: int) -> np.ndarray:
        return np.argsort(self.hashes)[:count]

    @property
    def is_known(self) -> np.ndarray:
        """Whether each row has its true values."""
        return ~np.isnan(self.actual[:, 0])

    def notable(self, output: int) -> dict[str, np.ndarray]:
        prediction = self.predictions[:, output]
        orders = {"Highest predicted": -prediction, "Lowest predicted": prediction}
        if self.is_known.any():
            orders["Worst predicted"] = -np.abs(prediction - self.actual[:, output])
        return {sort: _smallest(order) for sort, order in orders.items()}

    def wanted(self, count: int, outputs: Sequence[int]) -> np.ndarray:
        """A sample of `count` rows, the included rows, and the notable rows of each output, in the order given."""
        notable = [indexes for output in outputs for indexes in self.notable(output).values()]
        return np.unique(np.concatenate([self.drawn(count), np.flatnonzero(self.is_included), *notable]))

    @property
    def _arrays(self) -> tuple[np.ndarray, ...]:
        return self.key_texts, self.hashes, self.is_included, self.predictions, self.actual


def read_rows(
    job: Job, columns: Columns, given: pa.Table | None, count: int, outputs: Sequence[int], keys: Sequence[str] = ()
) -> KeptRows:
    """The rows that KeptRows.wanted names. The target is `given`, or else among the job's extra columns."""
    kept: KeptRows | None = None
    for chunk in job.chunks(len(job.model.outputs)):
        if not len(chunk):
            raise ForestQLError("There are no rows. Leave them out for a report on the model alone.")
        if given is not None and len(given) < job.rows.n_read:
            raise ForestQLError(f"target has {len(given):,} values, but there are more rows.")
        if given is None:
            targets = [chunk.extras[name] for name in columns.targets]
        else:
            targets = given.slice(job.rows.n_read - len(chunk), len(chunk)).columns
        new = _kept(job, chunk, columns, targets)
        if keys:
            keys = keys if kept else _as_written(job, keys, chunk.keys)
            is_included = pc.is_in(pa.array(new.key_texts, pa.string()), pa.array(keys))
            new = replace(new, is_included=is_included.to_numpy(zero_copy_only=False))
        kept = new if kept is None else kept.joined(new)
        if len(kept) > count:
            kept = kept.take(kept.wanted(count, outputs))
    if given is not None and len(given) > job.rows.n_read:
        raise ForestQLError(f"target has {len(given):,} values, but there are {job.rows.n_read:,} rows.")
    assert kept is not None, "there is always a chunk"
    found = set(kept.key_texts[kept.is_included])
    if absent := [key for key in keys if key not in found]:
        remedy = " Without key= (--key), a row's key is its position from 0." * (job.rows.key_name == "(position)")
        raise ForestQLError(f"No row has the key {listed(absent)}.{remedy}")
    return kept


def _as_written(job: Job, texts: Sequence[str], keys: pa.Array) -> list[str]:
    """Keys match by value, so each text is written again as a key of that type would be."""
    if pa.types.is_integer(keys.type):  # A cast would round 1.5 to another row's key.
        return [text.removesuffix(".0") for text in texts]
    with job.session.exposing(fql_texts=pa.table({"text": texts, "key": pa.nulls(len(texts), keys.type)})):
        found = job.session.run("select coalesce(try(cast_to_type(text, key))::varchar, text) from fql_texts")
    return [text for (text,) in found]


def _smallest(values: np.ndarray) -> np.ndarray:
    """Ties go to the earlier row, so the choice does not depend on how the rows came in chunks."""
    count = min(NOTABLE_ROWS, int(np.count_nonzero(~np.isnan(values))))
    near = np.flatnonzero(values <= np.partition(values, count - 1)[count - 1])
    return near[np.argsort(values[near], kind="stable")[:count]]


def _kept(job: Job, chunk: Chunk, given: Columns, targets: Sequence[pa.Array]) -> KeptRows:
    columns = given.apart_from(job.model.feature_names)
    rows = {
        name: pa.array(numbers, from_pandas=True) if texts is None else texts.cast(pa.string())
        for name, (numbers, texts) in zip(job.model.feature_names, chunk.features, strict=True)
    }
    for position in job.model.floats:  # They must be scaled as float32 again, when these rows are explained.
        name = job.model.columns[position].name
        rows[name] = rows[name].cast(pa.float32())
    rows |= {columns.key: chunk.keys, **dict(zip(columns.targets, targets, strict=True))}
    if given.by is not None and columns.by is not None:
        rows[columns.by] = chunk.extras[given.by]
    with job.session.exposing(fql_keys=pa.table({"key": chunk.keys})):
        keys = job.session.arrow(KEYS)
    predictions = job.model.link(scores_of(job, chunk))
    actual = np.full(predictions.shape, np.nan)
    if targets:
        known = np.flatnonzero(~np.any([pc.is_null(each, nan_is_null=True) for each in targets], axis=0))
        truths = pa.table(list(targets), list(given.targets)).take(known)
        for target in read_targets(job.model, truths) if len(known) else ():
            actual[known[:, np.newaxis], target.outputs] = _by_output(target)
    texts, hashes = keys["text"].to_numpy(), keys["hash"].to_numpy()
    return KeptRows(columns, pa.table(rows), texts, hashes, np.zeros(len(chunk), bool), predictions, actual)


def _by_output(target: Target) -> np.ndarray:
    truth = target.truth[:, np.newaxis]
    return truth if len(target.outputs) == 1 else truth == np.arange(len(target.outputs))
