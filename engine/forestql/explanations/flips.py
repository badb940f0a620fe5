"""The cheapest changes that change a decision. SQL says what to try; kernels walk the trees."""

from collections.abc import Mapping
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from forestql.duck.quoting import literal
from forestql.duck.scalar_macros import evaluate
from forestql.execution.context import Context
from forestql.execution.job import Job
from forestql.execution.rereading import bind_with_types
from forestql.execution.result_columns import Coded, Repeated, ResultColumns
from forestql.execution.results import PerRow
from forestql.explanations.combined_flips import Block, BoxSearch, StartSearch
from forestql.explanations.flip_arguments import Arguments, allowed_lists, text_lists
from forestql.explanations.flip_plans import checked, values_to_try
from forestql.explanations.tried_values import TriedValues
from forestql.kernels.flip_options import Prices, costs_of, no_options
from forestql.kernels.nearest_flips import KINDS, Rule, nearest_flips
from forestql.model.compiled import CompiledModel
from forestql.model.links import COMPOSITE
from forestql.names import Names, names_of
from forestql.rows.binding import Chunk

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
    arguments = Arguments(
        model=context.model.info["model"],
        output=None if output is None else str(output),
        cutoff=cutoff,
        features=None if features is None else names_of(features),
        integers=names_of(integers),
        max_changes=max_changes,
        allowed=allowed_lists(context.model, allowed),
        directions=text_lists(directions),
        costs=text_lists(costs),
    )
    plan = checked(context, arguments)
    job, types = bind_with_types(context, rows, key)
    search = Search(job, plan.rule, values_to_try(job, plan, types), max_changes)
    return job.per_row(search.columns, len(job.model.columns) + sum(range(2, max_changes + 1)))


class Found(NamedTuple):
    """Options that flip. One with no changes stands for a row whose search was cut short with nothing found."""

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
        ranks = np.empty(len(order), np.int32)
        ranks[order] = np.arange(len(order)) - np.searchsorted(found.row[order], found.row[order]) + 1
        is_shown = is_change | (np.arange(self._max_changes) == 0)
        option, point = order.repeat(is_shown.sum(axis=1)[order]), found.points[order][is_shown[order]]
        row, output, is_found = found.row[option], found.new_output[option], point >= 0
        link = np.asarray if self._is_composite else model.link

        changed_row, point = row[is_found], point[is_found]
        feature = tried.positions[point]
        texts = _texts(model, chunk, changed_row, feature)
        costs = costs_of(self._prices, point, _ordinary_numbers(model, own.values)[changed_row, feature])
        new_answers = self._answer_codes[output, found.new_answer[option]]
        spread = partial(_with_nulls, is_found)
        return {
            "row_key": Repeated(chunk.keys.take(row), 1),
            "feature": Coded(spread(feature), model.feature_names),
            "value": spread(own.values[changed_row, feature]),
            "new_value": spread(tried.numbers[point]),
            "new_value_text": Coded(spread(tried.texts.codes[point]), tried.texts.names),
            "new_prediction": spread(link(found.new_scores)[option, output][is_found]),
            "value_text": Coded(spread(texts.codes), texts.names),
            "prediction": link(own.scores)[row, output],
            "output": Coded(output, model.output_names),
            "decision": Coded(self._answer_codes[own.decisions[row, 0], own.decisions[row, 1]], self._answers),
            "new_decision": Coded(spread(new_answers[is_found]), self._answers),
            "option": ranks[option] * is_found,
            "n_changes": n_changes[option],
            "cost": spread(costs),
            "total_cost": found.total_cost[option],
            "is_cheapest": (rounded[option] <= own.least_cost.astype(np.float32)[row]) & own.is_proved[row],
        }

    def _search(self, chunk: Chunk, rows: slice) -> tuple[list[Found], Own]:
        model, values = self._job.model, chunk.values(rows)
        sums = model.sums(values)
        scores = model.steps(sums) if self._is_composite else sums
        values[model.coding.n_labels >= 0] = np.nan
        block = Block(chunk, rows, sums, scores, _ordinary_numbers(model, values.T))
        single, decisions = self._single(block)
        options, least, is_complete = [single], np.full(len(scores), np.inf), np.ones(len(scores), bool)
        np.minimum.at(least, single.row, single.total_cost)
        for n_changes in range(2, self._max_changes + 1):
            options.append(self._several(block, n_changes, least, is_complete))
            least[options[-1].row] = options[-1].total_cost
        own = Own(values.T, scores, decisions, least, is_complete & self._is_exhaustive)
        row = np.flatnonzero(~own.is_proved & np.isinf(least))
        no_points, no_costs = np.full((len(row), self._max_changes), -1), np.full(len(row), np.nan)
        options.append(Found(row, no_points, no_costs, decisions[row, 0], decisions[row, 1], scores[row]))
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
        points = self._padded(point[:, np.newaxis])
        return Found(row, points, costs, output, answer, new_scores[row, feature]), decisions

    def _several(self, block: Block, n_changes: int, least: np.ndarray, is_complete: np.ndarray) -> Found:
        """The cheapest option with this many changes, for each row in which it costs less than `least`."""
        best = no_options(n_changes, least, block.scores.shape[1])
        self._combined.fill(block, best, is_complete)
        row = np.flatnonzero(best.points[:, 0] >= 0)
        output, answer = best.decisions[row].T
        return Found(row, self._padded(best.points[row]), best.costs[row], output, answer, best.scores[row])

    def _padded(self, points: np.ndarray) -> np.ndarray:
        return np.hstack([points, np.full((len(points), self._max_changes - points.shape[1]), -1)])


def _with_nulls(is_present: np.ndarray, values: np.ndarray) -> np.ndarray:
    """Numbers or codes, with NaN or -1 put in wherever `is_present` is false."""
    if len(values) == len(is_present):
        return values
    spread = np.full(len(is_present), np.nan if values.dtype.kind == "f" else -1, values.dtype)
    spread[is_present] = values
    return spread


def _ordinary_numbers(model: CompiledModel, values: np.ndarray) -> np.ndarray:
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
