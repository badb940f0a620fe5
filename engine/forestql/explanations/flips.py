"""The smallest change to one feature that changes a decision. SQL says what to try; kernels walk the trees."""

from collections.abc import Callable, Iterable, Mapping
from itertools import islice, pairwise
from typing import Any

import numpy as np
import pyarrow as pa

from forestql.checks import limits
from forestql.duck.quoting import literal
from forestql.duck.scalar_macros import evaluate
from forestql.errors import ForestQLError
from forestql.execution.context import Context
from forestql.execution.job import Job
from forestql.execution.rereading import bind_with_types
from forestql.execution.result_columns import Coded, Repeated, ResultColumns
from forestql.execution.results import PerRow
from forestql.explanations.what_ifs import sums_at_points
from forestql.kernels.encoding import FIRST_LABEL, encode_numbers
from forestql.kernels.grid_reach import reach_of
from forestql.kernels.grid_scores import add_curves
from forestql.kernels.nearest_flips import KINDS, Rule, nearest_flips
from forestql.model.compiled import CompiledModel
from forestql.model.links import COMPOSITE
from forestql.names import Names, names_of
from forestql.rows.binding import Chunk
from forestql.rows.values import Values

BLOCK_SCORES = 100_000  # Scores that a thread holds at once: few enough to stay in its cache.
OPTIONS = (
    "$2::varchar[], map($3::varchar[], $4::varchar[][]::varchar[]), $5::varchar[]"  # features, allowed and integers.
)


def flips(
    context: Context,
    rows: Any,
    *,
    key: str | None,
    cutoff: float | None,
    output: Any,
    features: Names,
    allowed: Mapping[str, Iterable[Any]] | None,
    directions: Mapping[str, str] | None,
    max_changes: int,
    costs: Mapping[str, float] | None,
    integers: Names,
) -> PerRow:
    if directions or costs or max_changes != 1:
        raise ForestQLError("flips does not yet take directions, costs or max_changes.")
    session, name = context.session, context.model.info["model"]
    options = (name, None if features is None else names_of(features), *_listed(allowed), names_of(integers))
    decision = (None if output is None else str(output), cutoff)
    sql = f"select fql_private.flip_error($1, $6::varchar, $7::double, {OPTIONS})"
    if error := session.run(sql, *options, *decision)[0][0]:
        raise ForestQLError(error)
    rule = session.arrow(
        "from fql_private.decision_rule(?, ?::varchar, ?::double) order by position asc", name, *decision
    )
    job, types = bind_with_types(context, rows, key)
    with session.exposing(fql_types=types):
        sql = f"from fql_private.flip_values($1, 'fql_types', $6::integer[], {OPTIONS}) order by value_index asc"
        tried = session.arrow(sql, *options, list(job.model.floats))
    return job.per_row(Search(job, rule, tried).columns, len(job.model.columns))


def _listed(allowed: Mapping[str, Iterable[Any]] | None) -> tuple[list[str], list[list[str]]]:
    """Names and values as text, in which doubles are exact."""
    if allowed is None:
        return [], []
    if not isinstance(allowed, Mapping):
        raise ForestQLError(f"allowed must map features to their values, as in {{'hour': range(24)}}, not {allowed!r}.")
    lists = []
    for values in allowed.values():
        several = np.iterable(values) and not isinstance(values, str)
        lists.append(list(islice(values, limits.LIMITS["grid points"] + 1)) if several else [values])
        limits.enforce("grid points", len(lists[-1]))
    return list(map(str, allowed)), [[_text(value) for value in values] for values in lists]


def _text(value: Any) -> str:
    return str(float(value) if isinstance(value, bool | np.bool_ | np.floating) else value)


class Search:
    """The values to try, laid out for the kernels."""

    def __init__(self, job: Job, rule: pa.Table, tried: pa.Table) -> None:
        self._job, model, outputs = job, job.model, rule.to_pylist()
        chosen = next((each for each in outputs if each["is_chosen"]), outputs[0] | {"position": -1})
        positions = np.array([each["position"] for each in outputs])
        self._rule = Rule(KINDS.index(chosen["kind"]), positions, chosen["position"], chosen["bar"], chosen["slack"])
        self._answers = list(dict.fromkeys(each[answer] for each in outputs for answer in ("no", "yes")))
        self._answer_codes = np.zeros((len(model.outputs), 2), np.int32)
        for each in outputs:
            self._answer_codes[each["position"]] = self._answers.index(each["no"]), self._answers.index(each["yes"])

        self._numbers = np.array(tried["value"].to_numpy(), float)
        texts = tried["value_text"].combine_chunks().dictionary_encode()
        self._texts = Coded(texts.indices.fill_null(-1).to_numpy(), texts.dictionary.to_pylist())
        self._starts = np.searchsorted(tried["position"].to_numpy(), np.arange(len(model.columns) + 1))
        is_number, codes = tried["code"].is_null().to_numpy(), tried["code"].fill_null(0).to_numpy()
        points = np.where(is_number, encode_numbers(self._numbers), codes.astype(np.uint64))
        self._reach = reach_of(model.trees, model.routes, points, self._starts)
        # The values to try for each feature that derived ones are computed from.
        numbers = np.where(tried["value"].is_null().to_numpy(), codes - FIRST_LABEL, self._numbers)
        self._inputs = {
            position: Values(numbers, None if column.labels is None else texts).take(np.arange(start, end))
            for position, (column, (start, end)) in enumerate(zip(model.columns, pairwise(self._starts), strict=True))
            if column.is_input and start < end
        }

    def columns(self, chunk: Chunk) -> ResultColumns:
        model = self._job.model
        n_scores = model.n_sums * (len(self._numbers) + 1)
        blocks = self._job.in_blocks(
            len(chunk), lambda rows: self._flips(chunk, rows), max(16, BLOCK_SCORES // n_scores)
        )
        if not blocks:  # No rows still give columns of the right types.
            blocks = [self._flips(chunk, slice(0, 0))]
        parts = zip(*blocks, strict=True)
        row, feature, found, value, prediction, new_prediction = map(np.concatenate, parts)
        point, output, answer, new_output, new_answer = found.T
        return {
            "row_key": Repeated(chunk.keys.take(row), 1),
            "feature": Coded(feature.astype(np.int32), model.feature_names),
            "value": value,
            "new_value": self._numbers[point],
            "new_value_text": Coded(self._texts.codes[point], self._texts.names),
            "new_prediction": new_prediction,
            "value_text": _texts(model, chunk, row, feature),
            "prediction": prediction,
            "output": Coded(new_output.copy(), model.output_names),
            "decision": Coded(self._answer_codes[output, answer], self._answers),
            "new_decision": Coded(self._answer_codes[new_output, new_answer], self._answers),
        }

    def _flips(self, chunk: Chunk, rows: slice) -> tuple[np.ndarray, ...]:
        model, values = self._job.model, chunk.values(rows)
        (n_features, n_rows), n_outputs = values.shape, len(model.outputs)
        scores, intercepts = model.sums(values), model.intercepts
        jumps = np.zeros((n_rows, model.n_sums, len(self._numbers) + 1))
        add_curves(*model.walkable(values), self._reach, np.arange(n_rows, dtype=np.uint32), jumps)
        if self._inputs:
            sums = jumps.cumsum(axis=2)
            for position, points in self._inputs.items():
                own = slice(self._starts[position], self._starts[position + 1])
                sums[:, :, own] = sums_at_points(model, chunk, rows, {position: points})
            jumps = np.diff(sums, prepend=0)
        link: Callable[[np.ndarray], np.ndarray] = model.link
        if model.info["link"] == COMPOSITE:  # Its predictions stand in for its scores, as in fql_private.decision_rule.
            scores, jumps = model.steps(scores), _prediction_jumps(model, jumps)
            intercepts, link = np.zeros(n_outputs), np.asarray
        values[model.coding.n_labels >= 0] = np.nan
        found = np.full((n_rows, n_features, 5), -1, np.int32)
        new_scores = np.empty((n_rows, n_features, n_outputs))
        nearest_flips(self._rule, scores, values, intercepts, jumps, self._starts, self._numbers, found, new_scores)
        row, feature = np.nonzero(found[:, :, 0] >= 0)
        found = found[row, feature]
        output = found[:, 3]
        new_prediction = link(new_scores[row, feature])[np.arange(len(row)), output]
        return row + rows.start, feature, found, values[feature, row], link(scores)[row, output], new_prediction


def _prediction_jumps(model: CompiledModel, jumps: np.ndarray) -> np.ndarray:
    """The predictions' moves from each point to the next, given those of the sums of trees."""
    sums = jumps.cumsum(axis=2) + model.intercepts[:, np.newaxis]
    return np.ascontiguousarray(np.diff(model.steps(sums.swapaxes(1, 2)).swapaxes(1, 2), prepend=0))


def _texts(model: CompiledModel, chunk: Chunk, row: np.ndarray, feature: np.ndarray) -> Coded:
    """The row's own label or date, for each flip."""
    codes, names = np.full(len(row), -1, np.int32), dict[str, int]()
    for position, (column, (numbers, texts)) in enumerate(zip(model.columns, chunk.features, strict=True)):
        if texts is None and column.value_type == "timestamp":
            sql = f"fql_private.number_text(number, 'timestamp', {literal(str(column.time_unit))})"
            texts = evaluate(sql, number=pa.array(numbers, from_pandas=True))[0].combine_chunks().dictionary_encode()
        if texts is not None:
            own = [names.setdefault(text, len(names)) for text in texts.dictionary.to_pylist()]
            is_own = feature == position
            codes[is_own] = np.array([*own, -1])[texts.indices.fill_null(-1).to_numpy()[row[is_own]]]
    return Coded(codes, list(names))
