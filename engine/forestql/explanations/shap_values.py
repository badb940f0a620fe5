"""SHAP values: the model as the kernels need it, and their workspace."""

from functools import cache
from weakref import WeakKeyDictionary

import numpy as np
import scipy  # It imports scipy.special on first use, which the path method never needs.

from forestql.errors import ForestQLError
from forestql.execution.job import BLOCK_ROWS
from forestql.kernels.encoding import FIRST_LABEL, encode_values
from forestql.kernels.shap.path_dependent import Batch, Pairs, Quadrature, add_shap
from forestql.kernels.shap.simd import WIDTH, simd_array
from forestql.kernels.shap.split_order import SplitOrder, order_splits
from forestql.kernels.shap.symmetric import Symmetric, add_symmetric_shap, as_symmetric
from forestql.model.compiled import CompiledModel
from forestql.store.shap_tables import NEGATIVE_COVER

BLOCK_WORK = 500_000_000  # Rows times splits times points: a fraction of a second, so that Ctrl-C is prompt.
SYMMETRIC_BLOCK_ROWS = 4_096
SYMMETRIC_OVERRUN = 32  # How many times BLOCK_WORK a block may take, if its rows share that work.

_split_orders: WeakKeyDictionary[CompiledModel, SplitOrder] = WeakKeyDictionary()
_symmetric_forms: WeakKeyDictionary[CompiledModel, Symmetric | None] = WeakKeyDictionary()


def split_order_of(model: CompiledModel) -> SplitOrder:
    """The model's splits in depth-first order. Computed once, and kept for as long as the model is."""
    if model not in _split_orders:
        if not (model.trees.cover >= 0).all():
            raise ForestQLError(NEGATIVE_COVER)
        _split_orders[model] = order_splits(model.trees, model.routes, FIRST_LABEL + model.coding.n_labels)
    return _split_orders[model]


def block_rows(model: CompiledModel, passes: int = 1) -> int:
    """The most rows for one call of `fill_shap`. If they are few, one batch, so that no SIMD lanes are idle."""
    order = split_order_of(model)
    rows = BLOCK_WORK // max(1, passes * order.values[:, 0].size * (_max_points(order) + 2))
    # Symmetric trees cost that much for one row in each leaf, and little for the rest.
    if passes == 1 and _symmetric_form_of(model) and 2 ** (order.n_levels - 1) <= SYMMETRIC_OVERRUN * rows:
        return SYMMETRIC_BLOCK_ROWS
    return min(rows, BLOCK_ROWS) if rows >= 32 * WIDTH else WIDTH


def fill_shap(model: CompiledModel, values: np.ndarray, out: np.ndarray, term: np.ndarray | None = None) -> None:
    """Fill `out`, rows by outputs by terms. With `term`, each pair's index among them, interactions too."""
    order = split_order_of(model)
    encoded, coded = encode_values(values, model.coding)
    n_levels, n_points = order.n_levels + 1, _max_points(order)
    batch, rule = _workspace(order, encoded.shape[1], out.shape[1:]), _quadrature(n_points)
    if term is None and (symmetric := _symmetric_form_of(model)):
        sums, routes = np.zeros((*out.shape[1:], len(out))), model.routes
        add_symmetric_shap(symmetric, rule, model.trees, routes, routes if coded else None, encoded, batch, sums)
        out[:] = np.moveaxis(sums, -1, 0)
        return
    pairs = None
    if term is not None:
        pairs = Pairs(term, np.zeros((n_levels, 3), np.uint64), np.zeros((n_levels, n_points)), simd_array(n_points))
    add_shap(order, rule, model.routes, coded, encoded, batch, pairs, out)


def _symmetric_form_of(model: CompiledModel) -> Symmetric | None:
    if model not in _symmetric_forms:
        _symmetric_forms[model] = as_symmetric(split_order_of(model), model.trees, model.routes, len(model.outputs))
    return _symmetric_forms[model]


def _workspace(order: SplitOrder, n_encoded: int, sums_shape: tuple[int, ...]) -> Batch:
    n_levels, n_points = order.n_levels + 1, _max_points(order)
    batch = Batch(
        encoded=simd_array(n_encoded).view(np.uint64),
        sums=simd_array(*sums_shape),
        follows=simd_array(n_levels, 2),
        pull=simd_array(n_levels),
        reach=simd_array(n_levels, n_points),
        below=simd_array(order.values.shape[2], n_levels, 2, n_points),
        known=np.zeros((n_levels, n_points)),
        growth=np.zeros((n_levels, n_points)),
        path=np.zeros(n_levels, np.uint64),
    )
    batch.follows[0] = batch.reach[1] = 1  # Nothing above the root turns a row away.
    return batch


def _max_points(order: SplitOrder) -> int:
    return max(1, (int(order.max_path_features.max()) + 1) // 2)


@cache
def _quadrature(max_points: int) -> Quadrature:
    rule = Quadrature(*np.zeros((2, max_points + 1, max_points)))
    for count in range(1, max_points + 1):
        rule.points[count, :count], rule.weights[count, :count] = scipy.special.roots_sh_legendre(count)
    return rule
