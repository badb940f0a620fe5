"""Two ways to find the cheapest option that changes several features. Each fills in `options` for a block of rows.

Each also unmarks a row in `is_complete` if it may have missed a cheaper option.
"""

from typing import NamedTuple

import numpy as np
import pyarrow as pa

from forestql.explanations.tried_values import TriedValues
from forestql.explanations.what_ifs import changed_rows
from forestql.kernels.cheapest_flips import cheapest_flips
from forestql.kernels.encoding import CODES
from forestql.kernels.flip_boxes import Grid, scratch
from forestql.kernels.flip_options import CHEAPER, Options, Prices, costs_of, offer_last_changes
from forestql.kernels.link_bounds import FUNCTIONS, TERM, Steps
from forestql.kernels.nearest_flips import Rule
from forestql.model.compiled import CompiledModel
from forestql.model.links import COMPOSITE, NOISE, Stage
from forestql.rows.binding import Chunk

MAX_BRANCHES = 5_000_000  # For one row and number of changes. It takes about a tenth of a second.
MAX_STARTS = 256  # Likewise, and as in fql_private.is_kept_start.


class Block(NamedTuple):
    """Some rows of a chunk. Under a composite link, their predictions stand in for their scores."""

    chunk: Chunk
    rows: slice
    sums: np.ndarray
    scores: np.ndarray
    numbers: np.ndarray  # Rows by features. NaN for a label, and for whatever stands for a missing value.


class BoxSearch:
    """By branch and bound, for features that change alone."""

    def __init__(self, model: CompiledModel, tried: TriedValues, rule: Rule, prices: Prices) -> None:
        self._model, self._rule, self._prices = model, rule, prices
        encoded = tried.encoded[tried.rising_order]
        coded = np.flatnonzero(encoded < CODES)
        codes = np.zeros((len(model.columns), 2), np.int64)
        for position in np.unique(tried.positions[coded]):
            own = coded[tried.positions[coded] == position]
            codes[position] = own[0] - 1, own[-1] + 2  # With the numbers on either side of a placeholder.
        self._grid = Grid(tried.rising_order, encoded, tried.starts, codes)
        self._link = _link_steps(model.steps.stages if model.info["link"] == COMPOSITE else [])

    def fill(self, block: Block, options: Options, is_complete: np.ndarray) -> None:
        model, grid = self._model, self._grid
        encoded = model.walkable(block.chunk.values(block.rows))[2]
        given = model.trees, model.routes, encoded, grid, self._link, self._rule, self._prices
        space = scratch(model.trees, grid, model.n_sums, len(model.outputs))
        own = block.sums, block.scores, block.numbers
        cheapest_flips(*given, *own, *space, options, MAX_BRANCHES, is_complete)


def _link_steps(stages: list[Stage]) -> Steps:
    terms, knots = [], list[tuple[float, float]]()
    for stage in stages:
        for term, group, next_position in zip(stage.terms, stage.groups, stage.next_positions, strict=True):
            own_knots = len(knots), len(knots) + len(term.knots[0])
            terms.append((*term[1:5], FUNCTIONS.index(term.function), group, next_position, *own_knots))
            knots += zip(*term.knots, strict=True)
    starts = np.cumsum([0, *(len(stage.terms) for stage in stages)])
    return Steps(np.array(terms, TERM), starts, np.array(knots, float).reshape(-1, 2), NOISE)


class StartSearch:
    """As fql.flips does it: make all but the dearest change, and try every value for that one.

    It is far slower, but it can change the inputs of derived features.
    """

    def __init__(self, model: CompiledModel, tried: TriedValues, rule: Rule, prices: Prices, table: pa.Table) -> None:
        self._model, self._tried, self._rule, self._prices = model, tried, rule, prices
        self._is_first, self._is_last = (table[name].to_numpy() for name in ("is_first", "is_last"))

    def fill(self, block: Block, options: Options, is_complete: np.ndarray) -> None:
        model, tried = self._model, self._tried
        for row in range(len(block.scores)):
            own = block.numbers[row, tried.positions]
            costs = costs_of(self._prices, np.arange(len(own)), own)
            starts, floors, omitted = self._starts(own, costs, options.points.shape[1], options.costs[row])
            for first in range(0, len(starts), tried.block_rows):
                batch = slice(first, first + tried.block_rows)
                if not len(cases := starts[batch][floors[batch] * CHEAPER <= options.costs[row]]):
                    break
                changed = changed_rows(
                    model, block.chunk, block.rows.start + row, tried.positions[cases], tried.take(cases)
                )
                every = slice(0, len(cases))
                is_composite = model.info["link"] == COMPOSITE
                scores = tried.predictions(changed, every) if is_composite else tried.sums(changed, every)
                offer_last_changes(options, row, self._rule, block.scores[row], self._prices, costs, cases, scores)
            is_complete[row] &= omitted >= options.costs[row] * CHEAPER

    def _starts(
        self, own: np.ndarray, costs: np.ndarray, n_changes: int, limit: float
    ) -> tuple[np.ndarray, np.ndarray, float]:
        """As fql_private.flip_starts: their points, the least that a flip from each can cost, and that for the rest."""
        steps = self._tried.numbers - own
        points = np.flatnonzero(np.where(steps > 0, self._is_first, np.where(steps < 0, self._is_last, steps != 0)))
        kept, omitted = self._thinned(2 * costs[points], limit)
        points = points[kept]
        if n_changes == 2:
            return points[:, np.newaxis], 2 * costs[points], omitted
        pairs = points[np.column_stack(np.triu_indices(len(points), 1))]
        pairs = pairs[self._tried.positions[pairs[:, 0]] != self._tried.positions[pairs[:, 1]]]
        floors = costs[pairs[:, 0]] + 2 * costs[pairs[:, 1]]
        kept, omitted_pair = self._thinned(floors, limit)
        return pairs[kept], floors[kept], min(omitted, omitted_pair)

    def _thinned(self, floors: np.ndarray, limit: float) -> tuple[np.ndarray, float]:
        """The indexes of the lowest floors and of an even sample of the others, and the lowest that is left out."""
        order = np.flatnonzero(floors * CHEAPER <= limit)
        order, half = order[np.argsort(floors[order], kind="stable")], MAX_STARTS // 2
        if len(order) <= MAX_STARTS:
            return order, np.inf
        sample = np.linspace(half, len(order) - 1, half + 1).astype(int)[1:]
        return np.append(order[:half], order[sample]), floors[order[half]]
