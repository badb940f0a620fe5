"""Python's way to the macros that answer an analyst's questions."""

from collections.abc import Sequence
from contextlib import ExitStack
from typing import Any

import pandas as pd
import pyarrow as pa

from forestql.duck.writing import in_pieces
from forestql.errors import ForestQLError
from forestql.execution.job import Job
from forestql.execution.sql_inputs import bind_both, named, read_columns, stored_name
from forestql.explanations.predictions import scores_of
from forestql.explanations.run_origins import INDEX, POSITION, Origin, check_index, checked_origins
from forestql.rows.targets import require_length, target_columns

RUN_COLUMNS = ["row_key", "output", "feature", "value", "value_text", "contribution"]


def ask(job: Job, runs: Sequence[Any], sql: str, *values: Any, n_models: int = 1) -> pd.DataFrame:
    """Run a query whose first parameters are the names of explain results, one of which is of the job's model."""
    checked_origins(job, runs, n_models)
    return _answer(job, runs, sql, *values)


def ask_joined(job: Job, run: Any, rows: Any, key: str | None, column: str, sql: str, *values: Any) -> pd.DataFrame:
    """The same for a query that starts with a run, a business table, its key and one more of its columns."""
    if not isinstance(column, str):
        raise ForestQLError(f"Name one column to group by, not {column!r}. To group by several, join them into one.")
    origins = checked_origins(job, [run], n_models=1)
    if key is None:
        rows, key = _with_index(rows, origins)
    # Columns of periods and intervals are read as text.
    values = tuple(str(each) if isinstance(each, pd.Period | pd.Interval) else each for each in values)
    with named(job.session, rows, "fql_given", [key, column]) as table:
        return _answer(job, [run], sql, table, key, column, *values)


def rules(
    job: Job, rows: Any, target: Any, depth: int, top: int, min_support: float, overlap: float, output: str | None
) -> pd.DataFrame:
    names, given = ([], None) if target is None else target_columns(job.model, target, rows)
    bound = job.bind(rows, extras=names, keyed=False)
    table = read_columns(bound.source, job.model, names)
    bound.n_read = len(table)
    if given is not None:
        require_length(given, len(table))
        table, names = table.append_column("(target)", given[_target_of(job, given.column_names, output)]), ["(target)"]
    name = _target_of(job, names, output) if names else None
    with job.session.exposing(fql_given=in_pieces(table)):
        sql = (
            "from fql.rules(?, 'fql_given', ?::varchar, depth := ?, top := ?, min_support := ?::double, "
            "overlap := ?::double, output := ?::varchar) order by rank asc"
        )
        return job.answer(sql, job.name, name, depth, top, min_support, overlap, output)


def compare_decisions(
    job: Job, other: Job, rows: Any, key: str | None, cutoff: float | None, output: str | None
) -> pd.DataFrame:
    """Kernels give the scores, and the rest is fql.compare_decisions."""
    bind_both(job, other, rows, key)
    with job.session.exposing(fql_first=_scores(job), fql_second=_scores(other)):
        sql = (
            "from fql_private.changed_decisions(?, ?, 'fql_first', 'fql_second', ?::varchar, ?::double) "
            "order by fql_private.spelling(row_key) asc, row_key asc"
        )
        return job.answer(sql, job.name, other.name, output, cutoff)


def _answer(job: Job, runs: Sequence[Any], sql: str, *values: Any) -> pd.DataFrame:
    with ExitStack() as stack:
        names = [
            stored_name(job.session, run)
            or stack.enter_context(named(job.session, run, _alias(run, number), RUN_COLUMNS))
            for number, run in enumerate(runs, start=1)
        ]
        return job.answer(sql, *names, *values)


def _alias(run: Any, number: int) -> str:
    """Its ending tells fql_private.runs_guard what fql.runs would."""
    is_positional = isinstance(run, pd.DataFrame) and run.attrs.get("key") == POSITION
    return f"given run {number}" + " by position" * is_positional


def _with_index(rows: Any, origins: list[Origin]) -> tuple[pd.DataFrame, str]:
    """A DataFrame with its index as a column, and that column's name."""
    if not isinstance(rows, pd.DataFrame) or isinstance(rows.index, pd.MultiIndex):
        raise ForestQLError("Name the column that holds the run's row_key with key=.")
    if rows.index.name is None:
        check_index(rows, origins)
    key = INDEX if rows.index.name is None else f"{rows.index.name} {INDEX}"
    return rows.assign(**{key: rows.index}), key


def _target_of(job: Job, names: list[str], output: str | None) -> str:
    """Which of the given columns goes with the output: by name if they have the targets' names, or else in order."""
    if len(names) == 1:
        return names[0]
    target_by_output = dict(zip(job.model.output_names, job.model.outputs["target"].to_pylist(), strict=True))
    targets = list(dict.fromkeys(target_by_output.values()))
    if len(names) != len(targets):
        raise ForestQLError(f"target has {len(names)} columns. Give one, or one for each target of the model.")
    own = target_by_output.get(output or "", targets[0])  # fql.rules refuses an output that the model lacks.
    return own if set(names) == set(targets) else names[targets.index(own)]


def _scores(job: Job) -> pa.Table:
    outputs = job.model.output_names
    parts = (
        pa.table({"row_key": chunk.keys, "output": pa.repeat(output, len(chunk)), "score": scores})
        for chunk in job.chunks(len(outputs))
        for output, scores in zip(outputs, scores_of(job, chunk).T, strict=True)
    )
    return in_pieces(pa.concat_tables(parts))
