"""Python's way to the macros that answer an analyst's questions."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from typing import Any

import pandas as pd
import pyarrow as pa

from forestql.errors import ForestQLError
from forestql.methods.job import Job
from forestql.methods.predictions import scores_of
from forestql.methods.tables import named, stored_name
from forestql.rows.names import names_of
from forestql.store.writing import in_pieces

RUN_COLUMNS = ["row_key", "output", "feature", "value", "value_text", "contribution"]
ORIGIN = pa.schema(dict.fromkeys(["run", "model", "model_id", "kind", "method", "scale"], pa.string()))


def ask(job: Job, runs: Sequence[Any], sql: str, *values: Any, n_models: int = 1) -> pd.DataFrame:
    """Run a query whose first parameters are the names of explain results, one of which is of the job's model."""
    stored = {number: name for number, run in enumerate(runs) if (name := stored_name(job.session, run))}
    _check_origins(job, runs, list(stored.values()), n_models)
    with ExitStack() as lent:
        names = [
            stored.get(number) or lent.enter_context(named(job.session, run, f"fql_run_{number + 1}", RUN_COLUMNS))
            for number, run in enumerate(runs)
        ]
        return job.answer(sql, *names, *values)


def ask_joined(job: Job, run: Any, rows: Any, key: str | None, column: str, sql: str, *values: Any) -> pd.DataFrame:
    """The same for a query that starts with a run, a business table, its key and one more of its columns."""
    with _keyed(job, rows, key, column) as (table, key):
        return ask(job, [run], sql, table, key, column, *values)


def rules(job: Job, rows: Any, target: str | None, *options: Any) -> pd.DataFrame:
    wanted = job.model.feature_names + names_of(target)
    with named(job.session, rows, "fql_given", wanted, job.model) as table:
        sql = (
            "from fql.rules(?, ?, ?::varchar, depth := ?, top := ?, min_support := ?::double, overlap := ?::double, "
            "output := ?::varchar) order by rank"
        )
        return job.answer(sql, job.name, table, target, *options)


def compare_decisions(
    job: Job, other: Job, rows: Any, key: str | None, cutoff: float | None, output: str | None
) -> pd.DataFrame:
    """Kernels give the scores, and the rest is fql.compare_decisions."""
    if isinstance(rows, pa.RecordBatchReader):  # Each model reads the rows for itself.
        rows = rows.read_all()
    with job.session.exposing(fql_first=_scores(job, rows, key), fql_second=_scores(other, rows, key)):
        sql = (
            "from fql_private.changed_decisions(?, ?, 'fql_first', "
            "'fql_second', ?::varchar, ?::double) order by row_key"
        )
        return job.answer(sql, job.name, other.name, output, cutoff)


def _scores(job: Job, rows: Any, key: str | None) -> pa.Table:
    job.bind(rows, key=key)
    outputs = job.model.output_names
    parts = (
        pa.table({"row_key": chunk.keys, "output": pa.repeat(output, len(chunk)), "score": scores})
        for chunk in job.chunks(len(outputs))
        for output, scores in zip(outputs, scores_of(job, chunk).T, strict=True)
    )
    return in_pieces(pa.concat_tables(parts))


@contextmanager
def _keyed(job: Job, rows: Any, key: str | None, column: str) -> Iterator[tuple[str, str]]:
    if not isinstance(column, str):
        raise ForestQLError(f"Name one column to group by, not {column!r}. To group by several, join them into one.")
    if key is None:
        if not isinstance(rows, pd.DataFrame) or isinstance(rows.index, pd.MultiIndex):
            raise ForestQLError("Name the column that holds the run's row_key with key=.")
        rows, key = rows.assign(fql_index=rows.index), "fql_index"
    with named(job.session, rows, "fql_given", [key, column]) as table:
        yield table, key


def _check_origins(job: Job, runs: Sequence[Any], stored: list[str], n_models: int) -> None:
    """As the macros do, but a DataFrame from explain says in its attrs what fql.runs would."""
    recorded = job.session.run("from fql_private.origins(?)", stored) if stored else []
    origins = [dict(zip(ORIGIN.names, line, strict=True)) for line in recorded]
    for number, run in enumerate(runs):
        if isinstance(run, pd.DataFrame) and {"model", "kind"} <= run.attrs.keys():
            origins.append(run.attrs | {"run": f"DataFrame {number + 1}" if len(runs) > 1 else "the DataFrame"})
    if len(stored) < len(runs):
        with job.session.exposing(fql_origins=pa.Table.from_pylist(origins, ORIGIN)):
            if fault := job.session.run("select fql_private.origins_fault('fql_origins', ?)", n_models)[0][0]:
                raise ForestQLError(fault)
    is_known = len({origin["run"] for origin in origins}) >= min(len(runs), n_models)
    if is_known and job.name not in {origin["model"] for origin in origins}:
        raise ForestQLError(f"{origins[0]['run']!r} explains model {origins[0]['model']!r}, not {job.name!r}.")
    # Of a table that forestql did not make, neither is known.
    job.method, job.scale = (origins[0]["method"], origins[0]["scale"]) if origins else ("unknown", "unknown")
