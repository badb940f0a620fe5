"""Predictions against what happened. Kernels predict, and fql_private.measures does the rest, as in fql.performance."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from forestql.duck.arrow_tables import in_row_groups
from forestql.duck.scalar_macros import spellings
from forestql.errors import ForestQLError
from forestql.execution.context import Context
from forestql.execution.groups import Groups
from forestql.execution.job import Job, bind_source, source_of
from forestql.execution.rereading import held
from forestql.execution.results import Provenance, Summary
from forestql.explanations.predictions import scores_of
from forestql.names import Names, names_of
from forestql.rows.binding import BoundRows, Chunk
from forestql.rows.source import Source
from forestql.rows.targets import require_length, target_columns
from forestql.rows.values import is_text

STORED_COLUMNS = ["row_key", "output", "prediction", "model", "model_id"]  # What marks a result of predict.
YEAR = r"^[^,]*\b(19|20)\d\d\b[^,]*$"  # A comma would make it a band, or several columns.
CHECK = "from fql_private.guard(fql_private.performance_error(?::varchar[], ?::varchar[], ?::double))"
PREDICTED = "with fql_predictions as not materialized (select *, [{truths}] as truths from fql_given)"
STORED = """
    with fql_reviewed as not materialized (
        select *, segment as "fql segment", [{truths}] as "fql truths" from fql_given
    ),
    fql_predictions as not materialized (from fql_private.past_predictions(null, 'fql_reviewed'))
"""
MEASURES = """
    select * exclude (sort_key) from fql_private.measures('fql_predictions', ?::varchar[], ?::varchar[], ?::double)
    order by list_position(?, model), sort_key
"""


def performance(
    context: Context, rows: Any, *, target: Any, by: Names, metric: Names, cutoff: float | None, others: Sequence[str]
) -> Summary:
    models, segments = list(dict.fromkeys([context.name, *others])), names_of(by)
    names, given = target_columns(context.model, target, rows)
    targets = names if given is None else given.column_names
    context.session.run(CHECK, targets, segments, cutoff)

    source, reader = source_of(context, rows), _Reader(names, given, segments)
    if is_stored := set(STORED_COLUMNS) <= set(source.names or []):
        table, bound = reader.stored(source, models)
    else:
        jobs = _jobs(context, rows, source, models, [*names, *segments])
        table, bound = pa.concat_tables(part for job in jobs for part in reader.predicted(job)), jobs[0].rows
    if not len(table):
        raise ForestQLError("There are no rows, and performance needs some.")

    truths = ", ".join(f"truth_{index}{'::varchar' * (len(targets) > 1)}" for index in range(len(targets)))
    start = (STORED if is_stored else PREDICTED).format(truths=truths)
    with context.session.exposing(fql_given=in_row_groups(table)):
        if is_stored:
            context.session.run(f"{start} from fql_private.guard(fql_private.history_error('fql_predictions'))")
        result = context.session.arrow(start + MEASURES, targets, names_of(metric) or None, cutoff, models)

    originals = {name: bound.original_types[name] for name in segments if name in bound.original_types}
    types = {"segment" if len(segments) == 1 else name: original for name, original in originals.items()}
    provenance = replace(
        Provenance.without_rows(context), source=source.description, n_rows=bound.n_read, original_types=types
    )
    return Summary(provenance, _in_order_of_time(context, _with_segments(result, reader.groups, segments)))


class _Reader:
    """Gives predictions with the columns truth_0, truth_1 and so on, and with their segment as a number."""

    def __init__(self, names: list[str], given: pa.Table | None, segments: list[str]) -> None:
        self._names, self._given, self._segments = names, given, segments
        self.groups = Groups()

    def predicted(self, job: Job) -> Iterator[pa.Table]:
        model = job.model
        for chunk in job.chunks(model.n_sums):
            predictions, known = model.link(scores_of(job, chunk)), self._known(chunk, job.rows)
            for output, own in zip(model.output_names, predictions.T, strict=True):
                texts = {"model_id": model.info["model_id"], "output": output}
                constants = {name: _constant(text, len(chunk)) for name, text in texts.items()}
                yield pa.table({"row_id": chunk.keys, "prediction": own, **constants, **known})
        if self._given is not None:
            require_length(self._given, job.rows.n_read)

    def stored(self, source: Source, models: list[str]) -> tuple[pa.Table, BoundRows]:
        columns = STORED_COLUMNS + ["period"] * ("period" in (source.names or []))
        rows = BoundRows(source, [], 0, extras=[*columns, *self._names, *self._segments], keyed=False)
        chunk = rows.whole()
        if self._given is not None:
            require_length(self._given, len(chunk))
        table = pa.table({name: chunk.extras[name] for name in columns} | self._known(chunk, rows))
        present = table["model"].cast(pa.string())
        if absent := [name for name in models if name not in present.unique().to_pylist()]:
            raise ForestQLError(f"The rows have no predictions of model {absent[0]!r}.")
        return table.filter(pc.is_in(present, pa.array(models))), rows

    def _known(self, chunk: Chunk, rows: BoundRows) -> dict[str, Any]:
        if self._given is None:
            truths = [chunk.extras[name] for name in self._names]
        else:
            if rows.n_read > len(self._given):
                raise ForestQLError(f"target has {len(self._given):,} values, but there are more rows.")
            truths = self._given.slice(rows.n_read - len(chunk), len(chunk)).columns
        numbers = self.groups.number(replace(chunk, extras={name: chunk.extras[name] for name in self._segments}))
        return {"segment": numbers} | {f"truth_{index}": truth for index, truth in enumerate(truths)}


def _constant(text: str, size: int) -> pa.DictionaryArray:
    return pa.DictionaryArray.from_arrays(np.zeros(size, np.int8), [text])


def _jobs(context: Context, rows: Any, source: Source, models: list[str], extras: list[str]) -> list[Job]:
    """Give all the models the same rows, even if those are a sample or a stream."""
    contexts = [context, *(replace(context, name=name) for name in models[1:])]
    if len(models) > 1:
        source = held(source, [*extras, *(name for each in contexts for name in each.model.raw_names)])
    can_reopen = source.notation or source.n_rows is not None  # Each model reads a text file or array in its own way.
    sources = [source, *(source_of(each, rows) if can_reopen else source for each in contexts[1:])]
    jobs = [bind_source(each, own, extras=extras, keyed=False) for each, own in zip(contexts, sources, strict=True)]
    if context.progress.total:
        context.progress.total *= len(jobs)
    return jobs


def _in_order_of_time(context: Context, result: pa.Table) -> pa.Table:
    """Sort segments such as "Feb 2024" as the periods of a history are. Other text stays in alphabetical order."""
    if not is_text(result["segment"].type) or not pc.all(pc.match_substring_regex(result["segment"], YEAR)).as_py():
        return result
    sql = "select number from fql_rows order by segment is null, fql_private.period_order(segment), number"
    with context.session.exposing(fql_rows=pa.table({"number": np.arange(len(result)), "segment": result["segment"]})):
        return result.take(context.session.arrow(sql)["number"])


def _with_segments(result: pa.Table, groups: Groups, segments: list[str]) -> pa.Table:
    """The result with the user's own values in place of the segments' numbers, and in their order."""
    numbers = pa.table({"segment": result["segment"], " row": np.arange(len(result))})
    named = groups.named(numbers)
    result, values = result.take(named[" row"]), named.columns[:-1]
    if len(segments) > 1:
        for name, column in zip(segments, values, strict=True):
            result = result.append_column(name, column)
        texts = [spellings(column)["text"].cast(pa.string()) for column in values]
        segment = pc.binary_join_element_wise(*texts, ", ", null_handling="replace", null_replacement="missing")
    else:
        segment = values[0] if values else pa.nulls(len(result), pa.string())
    return result.set_column(result.column_names.index("segment"), "segment", segment)
