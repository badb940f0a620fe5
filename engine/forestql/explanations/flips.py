"""The cheapest changes that change a decision. SQL says what to try; kernels walk the trees."""

from collections.abc import Mapping
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from forestql.duck.quoting import literal
from forestql.duck.scalar_macros import evaluate
from forestql.errors import ForestQLError
from forestql.execution.context import Context
from forestql.execution.job import Job
from forestql.execution.rereading import bind_with_types
from forestql.execution.result_columns import Coded, Repeated, ResultColumns
from forestql.execution.results import PerRow
from forestql.explanations.combined_flips import Block, BoxSearch, StartSearch
from forestql.explanations.flip_arguments import ALLOWED, allowed_lists, text_lists
from forestql.explanations.tried_values import TriedValues
from forestql.kernels.flip_options import Prices, costs_of, no_options
from forestql.kernels.nearest_flips import KINDS, Rule, nearest_flips
from forestql.model.compiled import CompiledModel
from forestql.model.links import COMPOSITE
from forestql.names import Names, names_of
from forestql.rows.binding import Chunk

VALUES = f"$2::varchar[], {ALLOWED}, $6::varchar[]"  # features, allowed and integers.
TERMS = "map($7::varchar[], $8::varchar[]), map($9::varchar[], $10::varchar[])"  # directions and costs.
COMBINED_ROWS = 64  # In a block, when each row's search may take a while.


def flips(
    context: Context,
    rows: Any,
    *,
    key: str | None,
    cutoff: float | None,
    output: Any,
    features: Names,
    allowed: Mapping[str, Any] | None,
    directions: Mapping[str, str] | None,
    max_changes: int,
    costs: Mapping[str, float] | None,
    integers: Names,
) -> PerRow:
    session, name = context.session, context.model.info["model"]
    options = (
        name,
        None if features is None else names_of(features),
        *allowed_lists(context.model, allowed),
        names_of(integers),
        *text_lists(directions),
        *text_lists(costs),
    )
    decision = (None if output is None else str(output), cutoff)
    sql = f"select fql_private.flip_error($1, $11::varchar, $12::double, {VALUES}, {TERMS}, $13)"
    if error := session.run(sql, *options, *decision, max_changes)[0][0]:
        raise ForestQLError(error)
    rule = session.arrow(
        "from fql_private.decision_rule(?, ?::varchar, ?::double) order by position asc", name, *decision
    )
    job, types = bind_with_types(context, rows, key)
    with session.exposing(fql_types=types):
        sql = f"""
            from fql_private.flip_values($1, 'fql_types', $11::integer[], {VALUES})
            inner join fql_private.flip_terms($1, {TERMS}) using (position)
            order by value_index asc
        """
        tried = session.arrow(sql, *options, list(job.model.floats))
    n_changes = len(job.model.columns) + sum(range(2, max_changes + 1))
    return job.per_row(Search(job, rule, tried, max_changes).columns, n_changes)


class Found(NamedTuple):
    """Options that flip."""

    row: np.ndarray
    points: np.ndarray  # Options by changes, with -1 where an option has fewer.
    total_cost: np.ndarray
    new_output: np.ndarray
    new_answer: np.ndarray
    new_scores: np.ndarray


class Own(NamedTuple):
    """For each row."""

    values: np.ndarray  # Rows by features, with NaN for a label.
    scores: np.ndarray
    decisions: np.ndarray
    least_cost: np.ndarray
    is_proved: np.ndarray


class Search:
    """The decision and the values to try, laid out for the kernels."""

    def __init__(self, job: Job, rule: pa.Table, tried: pa.Table, max_changes: int) -> None:
        self._job, self._max_changes, model, outputs = job, max_changes, job.model, rule.to_pylist()
        chosen = next((each for each in outputs if each["is_chosen"]), outputs[0] | {"position": -1})
        positions = np.array([each["position"] for each in outputs])
        self._rule = Rule(KINDS.index(chosen["kind"]), positions, chosen["position"], chosen["bar"], chosen["slack"])
        self._answers = list(dict.fromkeys(each[answer] for each in outputs for answer in ("no", "yes")))
        self._answer_codes = np.zeros((len(model.outputs), 2), np.int32)
        for each in outputs:
            self._answer_codes[each["position"]] = self._answers.index(each["no"]), self._answers.index(each["yes"])

        self._tried = values = TriedValues(model, tried)
        terms = (np.array(tried[name].to_numpy(), float) for name in ("span", "weight", "direction"))
        self._prices = Prices(values.positions.astype(np.int64), values.numbers, *terms)
        self._directions = np.zeros(len(model.columns))
        self._directions[values.positions] = self._prices.directions
        self._is_exhaustive = not tried["is_searched"].to_numpy().any()
        # Its predictions stand in for its scores, as in fql_private.decision_rule.
        self._is_composite = model.info["link"] == COMPOSITE
        parts = model, values, self._rule, self._prices
        self._combined = StartSearch(*parts, tried) if values.has_inputs else BoxSearch(*parts)

    def columns(self, chunk: Chunk) -> ResultColumns:
        model, tried = self._job.model, self._tried
        size = tried.block_rows if self._max_changes == 1 else COMBINED_ROWS
        # No rows still give columns of the right types.
        blocks = self._job.in_blocks(len(chunk), partial(self._search, chunk), size)
        blocks = blocks or [self._search(chunk, slice(0, 0))]
        found = Found(*map(np.concatenate, zip(*(each for options, _ in blocks for each in options), strict=True)))
        own = Own(*map(np.concatenate, zip(*(own for _, own in blocks), strict=True)))

        # As floats, costs that differ only by rounding are equal.
        rounded, is_change = found.total_cost.astype(np.float32), found.points >= 0
        order, n_changes = np.lexsort([found.points[:, 0], rounded, found.row]), is_change.sum(axis=1, dtype=np.int32)
        places = np.arange(len(order)) - np.searchsorted(found.row[order], found.row[order]) + 1
        option, point = order.repeat(n_changes[order]), found.points[order][is_change[order]]
        row, output, feature = found.row[option], found.new_output[option], tried.positions[point]
        link = np.asarray if self._is_composite else model.link
        return {
            "row_key": Repeated(chunk.keys.take(row), 1),
            "feature": Coded(feature, model.feature_names),
            "value": own.values[row, feature],
            "new_value": tried.numbers[point],
            "new_value_text": Coded(tried.texts.codes[point], tried.texts.names),
            "new_prediction": link(found.new_scores)[option, output],
            "value_text": _texts(model, chunk, row, feature),
            "prediction": link(own.scores)[row, output],
            "output": Coded(output, model.output_names),
            "decision": Coded(self._answer_codes[own.decisions[row, 0], own.decisions[row, 1]], self._answers),
            "new_decision": Coded(self._answer_codes[output, found.new_answer[option]], self._answers),
            "option": places.astype(np.int32).repeat(n_changes[order]),
            "n_changes": n_changes[option],
            "cost": costs_of(self._prices, point, _placed_numbers(model, own.values)[row, feature]),
            "total_cost": found.total_cost[option],
            "is_cheapest": (rounded[option] <= own.least_cost.astype(np.float32)[row]) & own.is_proved[row],
        }

    def _search(self, chunk: Chunk, rows: slice) -> tuple[list[Found], Own]:
        model, values = self._job.model, chunk.values(rows)
        sums = model.sums(values)
        scores = model.steps(sums) if self._is_composite else sums
        values[model.coding.n_labels >= 0] = np.nan
        block = Block(chunk, rows, sums, scores, _placed_numbers(model, values.T))
        single, decisions = self._single(block)
        options, least, is_complete = [single], np.full(len(scores), np.inf), np.ones(len(scores), bool)
        np.minimum.at(least, single.row, single.total_cost)
        for n_changes in range(2, self._max_changes + 1):
            options.append(self._several(block, n_changes, least, is_complete))
            least[options[-1].row] = options[-1].total_cost
        own = Own(values.T, scores, decisions, least, is_complete & self._is_exhaustive)
        return [found._replace(row=found.row + rows.start) for found in options], own

    def _single(self, block: Block) -> tuple[Found, np.ndarray]:
        """Each feature's nearest flip, and the rows' own decisions."""
        model, tried, (n_rows, n_features) = self._job.model, self._tried, block.numbers.shape
        if self._is_composite:
            jumps = np.diff(tried.predictions(block.chunk, block.rows), prepend=0)
            intercepts = np.zeros(len(model.outputs))
        else:
            jumps, intercepts = tried.jumps(block.chunk, block.rows), model.intercepts
        found, decisions = np.full((n_rows, n_features, 3), -1, np.int32), np.empty((n_rows, 2), np.int32)
        new_scores = np.empty((n_rows, n_features, len(model.outputs)))
        own = self._rule, block.scores, block.numbers, self._directions
        nearest_flips(*own, intercepts, jumps, tried.starts, tried.numbers, decisions, found, new_scores)
        row, feature = np.nonzero(found[:, :, 0] >= 0)
        point, output, answer = found[row, feature].T
        costs = costs_of(self._prices, point.astype(np.int64), block.numbers[row, feature])
        return Found(
            row, self._padded(point[:, np.newaxis]), costs, output, answer, new_scores[row, feature]
        ), decisions

    def _several(self, block: Block, n_changes: int, least: np.ndarray, is_complete: np.ndarray) -> Found:
        """The cheapest option with this many changes, for each row in which it costs less than `least`."""
        best = no_options(n_changes, least, block.scores.shape[1])
        self._combined.fill(block, best, is_complete)
        row = np.flatnonzero(best.points[:, 0] >= 0)
        output, answer = best.decisions[row].T
        return Found(row, self._padded(best.points[row]), best.costs[row], output, answer, best.scores[row])

    def _padded(self, points: np.ndarray) -> np.ndarray:
        return np.hstack([points, np.full((len(points), self._max_changes - points.shape[1]), -1)])


def _placed_numbers(model: CompiledModel, values: np.ndarray) -> np.ndarray:
    """A copy of rows by features, with NaN where fql_private.stands_for_missing."""
    low, high, numbers = model.coding.placeholder_low, model.coding.placeholder_high, values.copy()
    numbers[(low <= numbers) & (numbers <= high) & ((low > 0) | (high < 0))] = np.nan
    return numbers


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
